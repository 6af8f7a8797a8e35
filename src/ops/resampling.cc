#include "ops/resampling.h"

#include <algorithm>
#include <list>

#include "core/shortcuts.h"
#include "core/value.h"
#include "numerics/numerics.h"
#include "ops/elementwise.h"
#include "ops/widening.h"

namespace samebits::ops {
namespace {

// Each pass adds this many terms to every output. The number is fixed so that one GPU program
// serves every map.
constexpr int64_t kTermsPerPass = 4;

// `input` and `sums` are [outer, positions, inner].
void compose_axis(Backend& backend, const View& input, const Resampling& map, const View& sums) {
  fill(backend, sums, 0);
  if (input.count() == 0 || sums.count() == 0) return;
  const int64_t inner = sums.shape[2];
  // If the inner axis is short, the tables are repeated along it, so that a CPU can read them in
  // whole SIMD vectors.
  const int64_t repeats = inner < 16 ? inner : 1;
  const Dims table_shape = {kTermsPerPass, sums.shape[1], repeats};
  size_t most = 0;
  for (const auto& terms : map.outputs) most = std::max(most, terms.size());

  for (size_t first = 0; first < most; first += kTermsPerPass) {
    std::vector<int64_t> offsets;
    std::vector<float> weights;
    for (size_t i = first; i < first + kTermsPerPass; ++i) {
      for (const auto& terms : map.outputs) {
        const Resampling::Term term = i < terms.size() ? terms[i] : Resampling::Term{0, 0};
        offsets.insert(offsets.end(), repeats, term.source * inner);
        weights.insert(weights.end(), repeats, term.weight);
      }
    }
    const Array offset_table(backend, DType::kInt64, table_shape, offsets.data());
    const Array weight_table(backend, DType::kFloat32, table_shape, weights.data());
    Expression e(sums.shape);
    const Value line = e.index(DType::kInt64, {input.strides[0], 0, 1});
    Value sum = e.load(sums);
    for (int64_t i = 0; i < kTermsPerPass; ++i) {
      const Value x =
          cast(e.lookup(input, line + e.load(offset_table.view().sliced(0, i, 1))), sum.type);
      const Value weight = cast(e.load(weight_table.view().sliced(0, i, 1)), sum.type);
      sum = select(equal(weight, 0), sum, call(Function::kMultiplyAdd, {weight, x, sum}));
    }
    e.store(sums, sum);
    backend.elementwise(e);
  }
}

// The terms of a map that count, as flat lists.
struct ListedTerms {
  explicit ListedTerms(const Resampling& map) {
    for (const auto& terms : map.outputs) {
      for (const Resampling::Term& term : terms) {
        if (numerics::equal(term.weight, 0.0F)) continue;
        sources.push_back(term.source);
        weights.push_back(term.weight);
      }
      starts.push_back(std::ssize(sources));
    }
  }

  std::vector<int64_t> starts = {0};
  std::vector<int64_t> sources;
  std::vector<float> weights;
};

void resample_axis(Backend& backend, const View& input, const Resampling& map, const View& sums) {
  if (backend.is_gpu() || sums.dtype != DType::kFloat32 || input.count() == 0 ||
      sums.count() == 0) {
    compose_axis(backend, input, map, sums);
    return;
  }
  by_shortcut_or(
      backend, {input, sums},
      [listed = ListedTerms(map)](Shortcuts& shortcuts, auto views) {
        shortcuts.resample({listed.starts.data(), listed.sources.data(), listed.weights.data()},
                           views[0], views[1]);
      },
      [map](Backend& own, auto views) { compose_axis(own, views[0], map, views[1]); });
}

}  // namespace

Resampling Resampling::picking(int64_t sources, const std::vector<int64_t>& positions) {
  Resampling map{sources, {}};
  for (const int64_t position : positions) map.outputs.push_back({{position, 1}});
  return map;
}

Resampling Resampling::transposed() const {
  Resampling back{std::ssize(outputs), std::vector<std::vector<Term>>(sources)};
  for (int64_t i = 0; i < std::ssize(outputs); ++i) {
    for (const Term& term : outputs[i]) back.outputs[term.source].push_back({i, term.weight});
  }
  return back;
}

void resample(Backend& backend, const View& input, int first_axis,
              const std::vector<Resampling>& maps, const View& output) {
  std::list<Array> stages;
  View current = input;
  int axis = first_axis;
  for (const Resampling& map : maps) {
    Dims shape = current.shape;
    const int64_t outer = element_count(shape.part(0, axis));
    const int64_t inner = element_count(shape.part(axis + 1, shape.size()));
    shape[axis++] = std::ssize(map.outputs);
    const View& sums = stages.emplace_back(backend, compute_type(output.dtype), shape).view();
    resample_axis(backend, current.reshaped({outer, map.sources, inner}), map,
                  sums.reshaped({outer, std::ssize(map.outputs), inner}));
    current = sums;
  }
  convert_storage(backend, current, output);
}

}  // namespace samebits::ops
