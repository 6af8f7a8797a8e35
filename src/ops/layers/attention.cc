#include "ops/layers/attention.h"

#include <cmath>
#include <limits>

#include "ops/elementwise.h"
#include "ops/matmul.h"

namespace samebits::ops {
namespace {

constexpr float kHidden = -std::numeric_limits<float>::infinity();

// Multiplies each head of `left` by the head of `right` that its group shares.
void multiply_by_groups(Backend& backend, const View& left, const View& right, const View& output) {
  if (output.count() == 0) return;
  const int64_t groups = right.shape[1];
  contract(backend, left.split(1, groups), right, output.split(1, groups), {.rows = 2});
}

// The softmax of ops/softmax.h, but for the sinks and the rows that see no key.
View probabilities_of(Scratch& scratch, const View& logits, const std::optional<View>& sinks) {
  const auto sink = [&](Expression& e) { return as_computed(e.load(*sinks), logits.dtype); };
  const View largest = scratch.reduce(Function::kMaximum, logits.shape, {3},
                                      [&](Expression& e) { return e.load(logits); });
  const View peak = scratch.map(largest.shape, [&](Expression& e) {
    const Value x = sinks ? maximum(e.load(largest), sink(e)) : e.load(largest);
    return select(equal(x, kHidden), like(x, 0), x);
  });
  const View weights = scratch.array(logits.dtype, logits.shape);
  const View sum = scratch.reduce(Function::kAdd, logits.shape, {3}, [&](Expression& e) {
    const Value weight = unary<Function::kExp>(e.load(logits) - e.load(peak));
    e.store(weights, weight);
    return weight;
  });
  const View total = scratch.map(sum.shape, [&](Expression& e) {
    Value x = e.load(sum);
    if (sinks) x = x + unary<Function::kExp>(sink(e) - e.load(peak));
    return select(equal(x, 0), like(x, 1), x);
  });
  return scratch.map(logits.shape, [&](Expression& e) { return e.load(weights) / e.load(total); });
}

}  // namespace

View by_heads(const View& tensor, int64_t heads) {
  require(tensor.rank() == 3 && heads > 0 && tensor.shape[2] % heads == 0, "shape ", tensor.shape,
          " is not [batch, length, channels] with channels for ", heads, " heads");
  return tensor.split(2, heads).moved(2, 1);
}

Dims Attention::score_shape() const {
  const Dims& q = query.shape;
  const Dims& k = key.shape;
  require(q.size() == 4 && k.size() == 4 && value.rank() == 4 && q[0] == k[0] && q[3] == k[3] &&
              k[1] > 0 && q[1] % k[1] == 0 && k.part(0, 3) == value.shape.part(0, 3),
          "as [batch, head, position, channel], the query ", q, ", key ", k, " and value ",
          value.shape, " do not fit each other");
  return {q[0], q[1], q[2], k[2]};
}

void Attention::run(Scratch& scratch, const View& output) const {
  const View products = scratch.array(compute_type(query.dtype), score_shape());
  multiply_by_groups(scratch.backend(), query, key.transposed(), products);
  const double factor = scale != 0 ? scale : 1 / std::sqrt(static_cast<double>(query.shape[3]));
  const auto score_at = [&](Stage last) {
    return [&, last](Expression& e) {
      Value x = e.load(products) * e.parameter(products.dtype, factor);
      if (last >= Stage::kCapped && softcap > 0)
        x = unary<Function::kTanh>(x / parameter_like(x, softcap)) * parameter_like(x, softcap);
      return last >= Stage::kMasked && mask ? mask(e, x) : x;
    };
  };
  const View logits = scratch.map(products.shape, score_at(Stage::kMasked));
  const View probabilities = probabilities_of(scratch, logits, sinks);
  if (scores && stage == Stage::kProbabilities) cast(scratch.backend(), probabilities, *scores);
  if (scores && stage != Stage::kProbabilities) scratch.store(*scores, score_at(stage));
  multiply_by_groups(scratch.backend(), probabilities, value, output);
}

Value Visibility::apply(Expression& e, Value first, Value score) const {
  if (most_before < 0 && most_after < 0) return score;
  const Value ahead = e.index(DType::kInt64, {0, 0, -1, 1}) - first;
  if (most_after >= 0) score = hide_unless(ahead <= parameter_like(ahead, most_after), score);
  if (most_before >= 0) score = hide_unless(ahead >= parameter_like(ahead, -most_before), score);
  return score;
}

Value hide_unless(Value is_seen, Value score) {
  return select(is_seen, score, like(score, kHidden));
}

void write_into_cache(Scratch& scratch, std::string_view op, const std::optional<View>& past,
                      const View& fresh, const View& first, bool wraps, const View& cache) {
  const int64_t length = cache.shape[2];
  const int64_t kept = past ? past->shape[2] : 0;
  if (past) scratch.backend().copy(*past, cache.sliced(2, 0, kept));
  fill(scratch.backend(), cache.from(2, kept), 0);
  if (fresh.count() == 0) return;
  const View rows = scratch.map(fresh.shape.part(0, 3), [&](Expression& e) {
    Value place = e.load(vector_along(first, 0, 3)) + e.coordinate(DType::kInt64, 2);
    if (wraps) place = place % parameter_like(place, length);
    const Value is_inside = (place >= 0) & (place < parameter_like(place, length));
    e.check(is_inside, place, [op, length](int64_t, int64_t value) {
      return text(op, ": position ", value, " is outside a cache of length ", length);
    });
    const Value start = e.index(DType::kInt64, {cache.shape[1] * length, length, 0});
    return select(is_inside, start + place, like(place, -1));
  });
  const int64_t width = fresh.shape[3];
  scratch.backend().scatter({{},
                             cache.reshaped({cache.count() / width, width}),
                             rows.reshaped({rows.count()}),
                             scratch.row_major(fresh).reshaped({rows.count(), width})});
}

void rotate_pairs(Scratch& scratch, const View& input, const View& cosines, const View& sines,
                  bool interleaves, const View& output) {
  const int64_t pairs = cosines.shape.back();
  require(2 * pairs <= input.shape[3], "cannot rotate ", 2 * pairs, " of ", input.shape[3],
          " channels");
  const auto half = [&](const View& view, int which) {
    return interleaves ? view.sliced(3, which, pairs, 2) : view.sliced(3, which * pairs, pairs);
  };
  Expression e(half(input, 0).shape);
  const Value x = e.load(half(input, 0));
  const Value y = e.load(half(input, 1));
  const Value cosine = as_computed(e.load(cosines), x.type);
  const Value sine = as_computed(e.load(sines), x.type);
  e.store(half(output, 0), x * cosine - y * sine);
  e.store(half(output, 1), x * sine + y * cosine);
  scratch.backend().elementwise(e);
  scratch.backend().copy(input.from(3, 2 * pairs), output.from(3, 2 * pairs));
}

}  // namespace samebits::ops
