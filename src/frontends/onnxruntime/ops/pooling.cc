// Pooling over windows and over whole images, and its inverse.

#include "ops/pooling.h"

#include <algorithm>

#include "frontends/onnxruntime/ops/table.h"
#include "frontends/onnxruntime/ops/windows.h"
#include "ops/elementwise.h"
#include "ops/reductions.h"
#include "ops/scatter.h"

namespace samebits::onnx {
namespace {

// The windows over input 0, in the order of its axes in memory.
struct Pooling {
  explicit Pooling(const Op& op)
      : input(op[0]),
        taps(op.node.get("kernel_shape", Dims())),
        window(op.node, taps.size()),
        first_axis(op.node.has_channels_last ? 1 : 2) {
    op.ranked(0, taps.size() + 2, "the input");
    for (const int64_t extent : input.shape) geometry.push_back({extent});
    for (int axis = 0; axis < taps.size(); ++axis) {
      ops::WindowAxis& along = geometry[first_axis + axis];
      along = window.along(axis, along.input, taps[axis]);
      require(
          std::max(window.before[axis], window.after[axis]) <= (along.taps - 1) * along.dilation,
          "pads must be smaller than the window");
    }
    shape = ops::output_shape_of(geometry);
  }

  // For each window along a spatial axis, how many of its taps count in an average.
  std::vector<int64_t> counts(int axis, bool counts_padding) const {
    const ops::WindowAxis& along = geometry[first_axis + axis];
    const int64_t after = window.auto_pad == AutoPad::kNotSet ? window.after[axis] : along.after();
    const int64_t lowest = counts_padding ? -along.before : 0;
    const int64_t end = along.input + (counts_padding ? after : 0);
    std::vector<int64_t> result;
    for (int64_t place = 0; place < along.output; ++place) {
      const auto taps_below = [&](int64_t bound) {
        const int64_t distance = bound - (place * along.stride - along.before);
        return std::min(along.taps, divide_up(std::max<int64_t>(0, distance), along.dilation));
      };
      result.push_back(taps_below(end) - taps_below(lowest));
    }
    return result;
  }

  const View input;
  const Dims taps;
  const WindowAttributes window;
  const int first_axis;  // Of the spatial ones.
  ops::WindowGeometry geometry;
  Dims shape;
};

void max_pool(Op& op) {
  const Pooling pooling(op);
  const View peaks = op.output(pooling.shape);
  if (peaks.count() > 0) ops::max_pool(op.backend(), pooling.geometry, pooling.input, peaks);
  if (!op.wants(1)) return;
  Dims strides = pooling.input.strides;
  if (op.node.get("storage_order", 0) != 0) {
    for (int axis = 2; axis < strides.size(); ++axis)
      strides[axis] = element_count(pooling.input.shape.part(2, axis));
  }
  ops::locate_peaks(op.backend(), pooling.geometry, pooling.input, peaks, strides,
                    op.output(pooling.shape, 1));
}

void average_pool(Op& op) {
  const Pooling pooling(op);
  const View sums = op.array(compute_type(op.output_type()), pooling.shape);
  ops::sum_windows(op.backend(), pooling.geometry, pooling.input, sums);
  op.store(op.output(pooling.shape), [&](Expression& e) {
    Value count = e.constant(DType::kInt64, 1);
    for (int axis = 0; axis < pooling.taps.size(); ++axis) {
      const View counts = op.table(pooling.counts(axis, op.node.get("count_include_pad", 0) != 0));
      count = count * e.load(ops::vector_along(counts, pooling.first_axis + axis, sums.rank()));
    }
    return e.load(sums) / cast(count, sums.dtype);
  });
}

int64_t norm_order(const Op& op) {
  const int64_t p = op.node.get("p", 2);
  require(p > 0, "p must be positive, but is ", p);
  return p;
}

Value norm_term(int64_t p, Value x) {
  if (p == 2) return x * x;
  const Value size = unary<Function::kAbsolute>(x);
  return p == 1 ? size : call(Function::kPow, {size, ops::parameter_like(x, p)});
}

Value norm_of_sum(int64_t p, Value sum) {
  if (p == 2) return unary<Function::kSquareRoot>(sum);
  return p == 1
             ? sum
             : call(Function::kPow, {sum, ops::parameter_like(sum, 1.0 / static_cast<double>(p))});
}

void norm_pool(Op& op) {
  const Pooling pooling(op);
  const int64_t p = norm_order(op);
  const View terms = op.map(pooling.input.shape,
                            [&](Expression& e) { return norm_term(p, e.load(pooling.input)); });
  const View sums = op.array(terms.dtype, pooling.shape);
  ops::sum_windows(op.backend(), pooling.geometry, terms, sums);
  op.store(op.output(pooling.shape), [&](Expression& e) { return norm_of_sum(p, e.load(sums)); });
}

using GlobalPool = void (*)(Op&, const View& input, const Dims& axes, const View& output);

Row global_row(std::string_view type, GlobalPool pool) {
  const auto kernel = [pool](Op& op) {
    const View input = op.image(0).expanded(1);
    const Dims axes = axis_range(1, input.rank() - 1);
    const View output = op.image_output(remove_axes(collapse_axes(input.shape, axes), {1}));
    pool(op, input, axes, output.expanded(1));
  };
  return {type, kernel, {}, Images::kFirstInput};
}

void global_average(Op& op, const View& input, const Dims& axes, const View& output) {
  ops::mean(op.backend(), input, axes, output);
}

void global_maximum(Op& op, const View& input, const Dims& axes, const View& output) {
  ops::reduce(op.backend(), Function::kMaximum, input, axes, output);
}

void global_norm(Op& op, const View& input, const Dims& axes, const View& output) {
  const int64_t p = norm_order(op);
  const View sums = op.reduce(Function::kAdd, input.shape, axes,
                              [&](Expression& e) { return norm_term(p, e.load(input)); });
  op.store(output, [&](Expression& e) { return norm_of_sum(p, e.load(sums)); });
}

// The indices are offsets in the whole output.
void max_unpool(Op& op) {
  const Dims taps = op.node.get("kernel_shape", Dims());
  const View input = op.ranked(0, taps.size() + 2, "the input");
  const WindowAttributes window(op.node, taps.size());
  Dims shape = input.shape;
  for (int axis = 0; axis < taps.size(); ++axis) {
    const ops::WindowAxis along =
        window.along(axis, std::max<int64_t>(0, taps[axis]) % INT32_MAX, taps[axis]);
    shape[2 + axis] =
        (shape[2 + axis] - 1) * along.stride + along.taps - along.before - window.after[axis];
  }
  const View output = op.output(op.has(2) ? op.integers(2) : shape);
  ops::fill(op.backend(), output, 0);
  const auto flat = [](const View& view) { return view.reshaped({view.count()}); };
  ops::scatter_rows(op.backend(), {op.label(), {}}, flat(op.shaped(1, input.shape, "the indices")),
                    flat(input), flat(output));
}

}  // namespace

Rows pooling_rows() {
  return {
      {"AveragePool", average_pool, {}, Images::kFirstInput},
      {"LpPool", norm_pool, {}, Images::kFirstInput},
      {"MaxPool", max_pool, {}, Images::kFirstInput},
      {"MaxUnpool", max_unpool, {2}},
      global_row("GlobalAveragePool", global_average),
      global_row("GlobalLpPool", global_norm),
      global_row("GlobalMaxPool", global_maximum),
  };
}

}  // namespace samebits::onnx
