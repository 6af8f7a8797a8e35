#include "ops/qr.h"

#include <algorithm>

#include "core/shortcuts.h"
#include "core/value.h"
#include "ops/shapes.h"
#include "ops/widening.h"

namespace samebits::ops {
namespace {

void make_identity(Backend& backend, const View& matrices) {
  Expression e(matrices.shape);
  e.store(matrices, cast(equal(e.index(DType::kInt64, {0, 1, -1}), 0), matrices.dtype));
  backend.elementwise(e);
}

// A sequence of Householder reflections I - tau v v^T. They act on the matrix's columns, which are
// stored here as rows. Reflection j leaves the first j elements of a vector alone.
class Reflections {
 public:
  Reflections(Backend& backend, DType type, int64_t batches, int64_t count, int64_t length)
      : backend_(backend),
        vectors_(backend, type, {batches, count, length}),
        taus_(backend, type, {batches, count, 1}),
        scalars_(backend, type, {2, batches, 1, 1}) {}

  // Finds reflection j, which turns the elements of `row` after element j into zeros, and applies
  // it to that row.
  void find(int64_t j, const View& row) const {
    const View x = row.from(2, j);
    const auto scalar = [&](int64_t i) {
      return scalars_.view().sliced(0, i, 1).reshaped({x.shape[0], 1, 1});
    };
    Expression squares(x.from(2, 1).shape);
    const Value element = squares.load(x.from(2, 1));
    squares.yield(element * element);
    Expression head({x.shape[0], 1, 1});
    const Value first = head.load(x.sliced(2, 0, 1));
    const Value rest = head.result(x.dtype);
    const Value norm = unary<Function::kSquareRoot>(first * first + rest);
    const Value is_done = equal(rest, 0);
    const Value beta = select(is_done, first, select(first >= 0, -norm, norm));
    head.store(tau(j), select(is_done, like(beta, 0), (beta - first) / beta));
    head.store(scalar(0), beta);
    head.store(scalar(1), select(is_done, like(beta, 1), first - beta));
    backend_.reduce({Function::kAdd, {2}, squares, head});

    Expression e(x.shape);
    const Value is_first = equal(e.coordinate(DType::kInt64, 2), 0);
    e.store(vector(j), select(is_first, e.constant(x.dtype, 1), e.load(x) / e.load(scalar(1))));
    e.store(x, select(is_first, e.load(scalar(0)), e.constant(x.dtype, 0)));
    backend_.elementwise(e);
  }

  // Applies `count` reflections in turn to each of `rows`, in place: `first`, `first + step` and so
  // on.
  void apply(int64_t first, int64_t count, int64_t step, const View& rows) const {
    if (rows.count() == 0) return;
    Shortcuts* shortcuts = backend_.shortcuts();
    if (shortcuts != nullptr &&
        shortcuts->reflect(vectors_.view().sliced(1, first, count, step),
                           taus_.view().sliced(1, first, count, step), first, step, rows))
      return;
    for (int64_t i = 0; i < count; ++i) apply_one(first + i * step, rows);
  }

 private:
  void apply_one(int64_t j, const View& rows) const {
    const View block = rows.from(2, j);
    const Array weights(backend_, block.dtype, collapse_axes(block.shape, {2}));
    Expression terms(block.shape);
    terms.yield(terms.load(block) * terms.load(vector(j)));
    Expression weigh(weights.view().shape);
    weigh.store(weights.view(), weigh.result(block.dtype) * weigh.load(tau(j)));
    backend_.reduce({Function::kAdd, {2}, terms, weigh});
    Expression e(block.shape);
    e.store(block, e.load(block) - e.load(weights.view()) * e.load(vector(j)));
    backend_.elementwise(e);
  }

  View vector(int64_t j) const { return vectors_.view().sliced(1, j, 1).from(2, j); }
  View tau(int64_t j) const { return taus_.view().sliced(1, j, 1); }

  Backend& backend_;
  const Array vectors_;
  const Array taus_;
  const Array scalars_;  // Scratch for `find`: the new first element, and the divisor of v.
};

}  // namespace

QrShapes qr_shapes(const Dims& input, bool is_full) {
  const int rows = matrix_batch(input).size();
  const int64_t inner = is_full ? input[rows] : std::min(input[rows], input.back());
  QrShapes shapes{input, input};
  shapes.q.back() = inner;
  shapes.r[rows] = inner;
  return shapes;
}

void qr(Backend& backend, const View& input, const View& q, const View& r) {
  const DType type = compute_type(input.dtype);
  const int64_t steps = std::min(input.shape[1], input.shape[2]);
  const Reflections reflections(backend, type, input.shape[0], steps, input.shape[1]);
  const Array columns(backend, type, input.transposed().shape);
  convert_storage(backend, input.transposed(), columns.view());
  // The columns after a panel wait for all its reflections, so that a shortcut can take each
  // through them while it is in the cache. A GPU would only pay more launches.
  constexpr int64_t kPanel = 32;
  const int64_t panel = backend.is_gpu() ? std::max(input.shape[1], input.shape[2]) : kPanel;
  for (int64_t first = 0; first < steps; first += panel) {
    const int64_t end = std::min(first + panel, input.shape[2]);
    const int64_t last = std::min(end, steps);
    for (int64_t j = first; j < last; ++j) {
      reflections.find(j, columns.view().sliced(1, j, 1));
      reflections.apply(j, 1, 1, columns.view().sliced(1, j + 1, end - j - 1));
    }
    reflections.apply(first, last - first, 1, columns.view().from(1, end));
  }
  convert_storage(backend, columns.view().transposed().sliced(1, 0, r.shape[1]), r);

  const Array basis(backend, type, q.transposed().shape);
  make_identity(backend, basis.view());
  for (int64_t last = steps; last > 0;) {
    const int64_t first = (last - 1) / panel * panel;
    const int64_t end = std::min(first + panel, basis.view().shape[1]);
    reflections.apply(last - 1, last - first, -1, basis.view().from(1, end));
    for (; last > first; --last)
      reflections.apply(last - 1, 1, 1, basis.view().sliced(1, last - 1, end - last + 1));
  }
  convert_storage(backend, basis.view().transposed(), q);
}

}  // namespace samebits::ops
