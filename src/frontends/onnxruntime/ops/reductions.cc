// Reductions, scans, and the ops that rank elements.

#include "ops/reductions.h"

#include "frontends/onnxruntime/ops/table.h"
#include "ops/formulas.h"
#include "ops/offsets.h"
#include "ops/ordering.h"
#include "ops/scan.h"

namespace samebits::onnx {
namespace {

// The output has the input's rank, and `axes` is not empty.
using Reducer = std::function<void(Op&, const View& input, const Dims& axes, const View& output)>;

View reduced_output(Op& op, const Dims& shape, const Dims& axes) {
  const Dims kept = collapse_axes(shape, axes);
  return op.output(op.node.get("keepdims", 1) != 0 ? kept : remove_axes(shape, axes))
      .reshaped(kept);
}

Row reduction_row(std::string_view type, const Reducer& reducer) {
  const auto kernel = [reducer](Op& op) {
    const View input = op[0];
    Dims axes = ops::reduced_axes(op.integers(1, "axes"), input.rank());
    if (axes.empty() && op.node.get("noop_with_empty_axes", 0) == 0)
      axes = axis_range(0, input.rank());
    const View output = reduced_output(op, input.shape, axes);
    if (axes.empty()) {
      reducer(op, input.expanded(0), {0}, output.expanded(0));
    } else {
      reducer(op, input, axes, output);
    }
  };
  return {type, kernel, {1}};
}

Reducer by_function(Function function) {
  return [function](Op& op, const View& input, const Dims& axes, const View& output) {
    ops::reduce(op.backend(), function, input, axes, output);
  };
}

Value as_real(Value x) { return is_float(x.type) ? x : cast(x, DType::kFloat32); }
Value unchanged(Value x) { return x; }
Value squared(Value x) { return x * x; }
Value root(Value x) { return unary<Function::kSquareRoot>(as_real(x)); }
Value logarithm(Value x) { return unary<Function::kLog>(as_real(x)); }

// after(sum(before(x)))
Reducer by_sum(Value (*before)(Value), Value (*after)(Value)) {
  return [=](Op& op, const View& input, const Dims& axes, const View& output) {
    const View sum = op.reduce(Function::kAdd, input.shape, axes,
                               [&](Expression& e) { return before(e.load(input)); });
    op.store(output, [&](Expression& e) { return after(e.load(sum)); });
  };
}

void reduce_mean(Op& op, const View& input, const Dims& axes, const View& output) {
  ops::mean(op.backend(), input, axes, output);
}

// log(sum(exp(x - m))) + m, where m is the maximum if that is finite, and otherwise 0.
void log_sum_exp(Op& op, const View& input, const Dims& axes, const View& output) {
  const View largest = op.reduce(Function::kMaximum, input.shape, axes,
                                 [&](Expression& e) { return as_real(e.load(input)); });
  const View shift = op.map(largest.shape, [&](Expression& e) {
    const Value x = e.load(largest);
    return select(ops::is_finite({x, x, x, x.type, 0, {}}), x, like(x, 0));
  });
  const View sum = op.reduce(Function::kAdd, input.shape, axes, [&](Expression& e) {
    const Value x = as_real(e.load(input));
    return unary<Function::kExp>(x - e.load(shift));
  });
  op.store(output, [&](Expression& e) {
    const Value rest = logarithm(e.load(sum));
    return rest + e.load(shift);
  });
}

Row arg_extreme_row(std::string_view type, Function function) {
  return {type, [function](Op& op) {
            const View input = op[0];
            const int axis = ops::arg_extreme_axis(op.node.get("axis", 0), input.shape);
            const View output = reduced_output(op, input.shape, {axis});
            if (op.node.get("select_last_index", 0) == 0) {
              ops::arg_extreme(op.backend(), function, input, axis, output);
              return;
            }
            const int64_t extent = input.shape[axis];
            const View from_end = op.array(output.dtype, output.shape);
            ops::arg_extreme(op.backend(), function,
                             op.row_major(input.sliced(axis, extent - 1, extent, -1)), axis,
                             from_end);
            op.store(output, [&](Expression& e) {
              return e.parameter(output.dtype, extent - 1) - e.load(from_end);
            });
          }};
}

Row scan_row(std::string_view type, Function function) {
  const auto kernel = [function](Op& op) {
    const ops::ScanSettings settings{function, op.node.get("exclusive", 0) != 0,
                                     op.node.get("reverse", 0) != 0};
    const int axis = resolve_axis(op.integer(1, "axis"), op[0].rank());
    ops::scan_along(op.backend(), settings, op[0], axis, op.output(op[0].shape));
  };
  return {type, kernel, {1}};
}

void top_k(Op& op) {
  const int axis = op.axis(-1, op[0].rank());
  const int last = op[0].rank() - 1;
  const View rows = op.row_major(op[0].moved(axis, last));
  const Dims shape =
      ops::top_k_shape(rows.shape, op.has(1) ? op.integer(1, "K") : op.node.get("k", 0));
  const View values = op.array(rows.dtype, shape);
  const View indices = op.array(ops::kOffset, shape);
  if (op.node.get("largest", 1) != 0) {
    ops::top_k(op.backend(), rows, values, indices);
  } else {
    const View keys =
        op.map(rows.shape, [&](Expression& e) { return ops::sort_key(e.load(rows)) ^ -1; });
    ops::top_k(op.backend(), keys, op.array(keys.dtype, shape), indices);
    op.store(ops::as_bits(values), [&](Expression& e) {
      Dims strides = rows.strides;
      strides.back() = 0;
      return e.lookup_clamped(ops::as_bits(rows), e.index(ops::kOffset, strides) + e.load(indices));
    });
  }
  op.give(values.moved(last, axis), 0);
  op.give(indices.moved(last, axis), 1);
}

}  // namespace

Rows reduction_rows() {
  using enum Function;
  return {
      reduction_row("ReduceL1", by_sum(unary<kAbsolute>, unchanged)),
      reduction_row("ReduceL2", by_sum(squared, root)),
      reduction_row("ReduceLogSum", by_sum(unchanged, logarithm)),
      reduction_row("ReduceLogSumExp", log_sum_exp),
      reduction_row("ReduceMax", by_function(kMaximum)),
      reduction_row("ReduceMean", reduce_mean),
      reduction_row("ReduceMin", by_function(kMinimum)),
      reduction_row("ReduceProd", by_function(kMultiply)),
      reduction_row("ReduceSum", by_function(kAdd)),
      reduction_row("ReduceSumSquare", by_sum(squared, unchanged)),
      arg_extreme_row("ArgMax", kMaximum),
      arg_extreme_row("ArgMin", kMinimum),
      scan_row("CumProd", kMultiply),
      scan_row("CumSum", kAdd),
      {"TopK", top_k, {1}},
  };
}

}  // namespace samebits::onnx
