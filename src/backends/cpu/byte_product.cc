#include "backends/cpu/byte_product.h"

#include <cstring>

namespace samebits::cpu {
namespace {

// A task of many rows has at most this many, which then stay in the L2 cache.
constexpr int64_t kTallestTask = 192;

// The view that a node loads, if that holds 8-bit integers, or with `may_be_short` int16.
const View* bytes_loaded_by(const Expression& e, int index, bool may_be_short) {
  const Node& node = e.nodes()[index];
  if (node.kind != NodeKind::kLoad) return nullptr;
  const View& view = e.views()[node.view()];
  const bool is_byte = view.dtype == DType::kInt8 || view.dtype == DType::kUint8;
  return is_byte || (may_be_short && view.dtype == DType::kInt16) ? &view : nullptr;
}

// Takes from the end of `axes` those along which the view does not move.
Dims take_repeated(Dims& axes, const View& view) {
  int first = axes.size();
  while (first > 0 && (view.strides[axes[first - 1]] == 0 || view.shape[axes[first - 1]] == 1))
    --first;
  Dims taken = axes.part(first, axes.size());
  axes.resize(first, 0);
  return taken;
}

}  // namespace

ByteProduct::ByteProduct(const Reduce& reduce, const View& left, const View& right)
    : left_(left), right_(right), batch_(reduce.kept_axes()), depth_(reduce.axes) {
  columns_ = take_repeated(batch_, left);
  rows_ = take_repeated(batch_, right);
}

std::optional<ByteProduct> ByteProduct::of(const Reduce& reduce) {
  const Expression& e = reduce.input;
  const Node& term = e.nodes()[e.yielded()];
  if (reduce.function != Function::kAdd || term.kind != NodeKind::kCall ||
      term.function != Function::kMultiply || !e.stores().empty() || !reduce.windows.empty())
    return {};
  const View* left = bytes_loaded_by(e, term.operands[0], true);
  const View* right = bytes_loaded_by(e, term.operands[1], false);
  if (left == nullptr || right == nullptr) return {};
  ByteProduct product(reduce, *left, *right);
  const Axes depth(*right, product.depth_);
  const Axes columns(*right, product.columns_);
  const bool is_matrix = depth.shape.size() == 1 && columns.shape.size() == 1;
  if (!is_matrix || columns.shape[0] == 1 || (depth.stride() != 1 && columns.stride() != 1))
    return {};
  return product;
}

void ByteProduct::run(CpuBackend& backend, std::byte* out) const {
  const Axes batches(right_, batch_);
  const Axes depth(right_, depth_);
  const Axes columns(right_, columns_);
  const int64_t matrices = element_count(batches.shape);
  const int64_t rows = left_.permuted(rows_).count();
  const int64_t width = columns.shape[0];

  // The left matrices are widened to 16 bits, and each row is padded with zeros.
  const int64_t padded = round_up(depth.shape[0], kStep);
  const Array factors(backend, DType::kInt16, {matrices * rows, padded});
  std::memset(factors.view().base, 0, factors.view().count() * sizeof(int16_t));
  Dims order = batch_;
  order.append(rows_);
  const int outer = order.size();
  order.append(depth_);
  const View given = left_.permuted(order);
  View widened = View::row_major(DType::kInt16, factors.view().base, given.shape);
  for (int axis = 0; axis < outer; ++axis)
    widened.strides[axis] = widened.strides[axis] / depth.shape[0] * padded;
  backend.elementwise(Expression::reading(given).with_yield_to(widened));

  const int64_t down = divide_up(rows, columns.stride() == 1 ? kTallestTask : kMostByteRows);
  const int64_t height = divide_up(rows, down);
  const int64_t least_across =
      height > kMostByteRows ? 1 : divide_up(width, kMostByteSums / height / kStep * kStep);
  const int64_t across = round_up(least_across, divide_up(backend.thread_count(), matrices * down));
  const int64_t length = round_up(divide_up(width, across), kStep);
  const int64_t strips = divide_up(width, length);
  const int64_t grain = divide_up(2 * kThreadGrain, height * length * padded);
  backend.split(matrices * strips * down, grain, [&](int64_t first, int64_t last) {
    for (int64_t task = first; task < last; ++task) {
      const int64_t matrix = task / down / strips;
      const Range own_rows = Range{matrix * rows, rows}.part(task % down * height, height);
      const Range strip = Range{0, width}.part(task / down % strips * length, length);
      backend.kernels().multiply_bytes(
          {reinterpret_cast<const int16_t*>(factors.view().address(own_rows.first * padded)),
           padded,
           own_rows.count,
           right_.dtype,
           right_.address(batches.offset(matrix) + strip.first * columns.stride()),
           {depth.shape[0], strip.count, depth.stride(), columns.stride()},
           reinterpret_cast<int32_t*>(out) + own_rows.first * width + strip.first,
           width});
    }
  });
}

}  // namespace samebits::cpu
