// The work is done on U = L^T, whose rows are contiguous in memory. Like LU, it is recursive.

#include "ops/cholesky.h"

#include <limits>

#include "core/value.h"
#include "ops/triangular.h"

namespace samebits::ops {
namespace {

// Finishes the first rows of `rows`, which has at least as many columns, one by one. `roots` takes
// their diagonal, which in `rows` is left as its square.
void factorise_rows(Backend& backend, const View& rows, const View& roots) {
  Shortcuts* shortcuts = backend.shortcuts();
  if (shortcuts != nullptr && shortcuts->cholesky_rows(rows, roots)) return;
  const int64_t count = rows.shape[1];
  for (int64_t i = 0; i < count; ++i) {
    const View row = rows.sliced(1, i, 1);
    const View above = rows.sliced(1, 0, i).from(2, i);
    if (i > 0) subtract_product(backend, above.sliced(2, 0, 1).transposed(), above, row.from(2, i));
    Expression head(row.sliced(2, i, 1).shape);
    head.store(roots.sliced(1, i, 1), unary<Function::kSquareRoot>(head.load(row.sliced(2, i, 1))));
    backend.elementwise(head);
    const View rest = row.from(2, i + 1);
    Expression divide(rest.shape);
    divide.store(rest, divide.load(rest) / divide.load(roots.sliced(1, i, 1)));
    backend.elementwise(divide);
  }
}

// target -= rows^T rows, in strips, so that little is computed left of the diagonal.
void subtract_square(Backend& backend, const View& rows, const View& target) {
  constexpr int64_t kStrip = 192;
  for (int64_t first = 0; first < target.shape[1]; first += kStrip) {
    const int64_t height = std::min(kStrip, target.shape[1] - first);
    subtract_product(backend, rows.sliced(2, first, height).transposed(), rows.from(2, first),
                     target.sliced(1, first, height).from(2, first));
  }
}

// What lies left of the diagonal may be changed, but is never used.
void factorise_upper(Backend& backend, const View& rows, const View& roots) {
  const int64_t count = rows.shape[1];
  if (count <= kLargestUnsplitMatrix) {
    factorise_rows(backend, rows, roots);
    return;
  }
  const int64_t cut = first_part_of(count);
  factorise_upper(backend, rows.sliced(1, 0, cut), roots.sliced(1, 0, cut));
  const View later = rows.from(1, cut).from(2, cut);
  // In an ill-conditioned matrix the first rows take away most of the rest. Subtracting them early,
  // in groups that double in size, keeps the later sums and their rounding errors small.
  for (int64_t done = 0; done < cut;) {
    const int64_t group = std::min(std::max(done, kLargestUnsplitMatrix), cut - done);
    subtract_square(backend, rows.sliced(1, done, group).from(2, cut), later);
    done += group;
  }
  factorise_upper(backend, later, roots.from(1, cut));
}

}  // namespace

void cholesky(Backend& backend, const View& input, const View& output) {
  if (output.count() == 0) return;
  const Array upper(backend, input.dtype, input.shape);
  const Array roots(backend, input.dtype, collapse_axes(input.shape, {2}));
  backend.copy(input.transposed(), upper.view());
  factorise_upper(backend, upper.view(), roots.view());

  const Array least(backend, input.dtype, collapse_axes(input.shape, {1, 2}));
  backend.reduce({Function::kMinimum,
                  {1},
                  Expression::reading(roots.view()),
                  Expression::writing(least.view())});
  backend.copy(upper.view().transposed(), output);
  Expression e(output.shape);
  const Value depth = e.index(DType::kInt32, {0, 1, -1});
  const Value factor = select(equal(depth, 0), e.load(roots.view()), e.load(output));
  e.store(output, select(depth < 0, like(factor, 0),
                         select(e.load(least.view()) > 0, factor,
                                like(factor, std::numeric_limits<double>::quiet_NaN()))));
  backend.elementwise(e);
}

}  // namespace samebits::ops
