#include "ops/host/candidates.h"

#include <algorithm>
#include <unordered_set>

#include "core/value.h"
#include "numerics/numerics.h"
#include "ops/host/values.h"

namespace samebits::ops::host {
namespace {

template <class T>
void apply(Backend& backend, Function function, std::vector<T>& values) {
  Expression e({std::ssize(values)});
  e.store(view_of(values), call(function, {e.load(view_of(values))}));
  backend.elementwise(e);
}

// The base of the samplers that need no math function.
class PlainSampler : public ClassSampler {
 public:
  using ClassSampler::ClassSampler;

 private:
  virtual int64_t draw_one(Words& words) const = 0;
  virtual float probability(int64_t number) const = 0;

  std::vector<int64_t> draw(Backend& /*backend*/, Words& words, int64_t size) const final {
    std::vector<int64_t> classes(size);
    for (int64_t& number : classes) number = draw_one(words);
    return classes;
  }
  std::vector<float> probabilities(Backend& /*backend*/,
                                   std::span<const int64_t> classes) const final {
    std::vector<float> chances(classes.size());
    for (size_t i = 0; i < classes.size(); ++i) chances[i] = probability(classes[i]);
    return chances;
  }
};

class UniformClasses final : public PlainSampler {
 public:
  using PlainSampler::PlainSampler;

 private:
  int64_t draw_one(Words& words) const override {
    return static_cast<int64_t>(words.below(static_cast<uint64_t>(count())));
  }
  float probability(int64_t /*number*/) const override {
    return static_cast<float>(1 / static_cast<double>(count()));
  }
};

class LogUniformClasses final : public ClassSampler {
 public:
  using ClassSampler::ClassSampler;

 private:
  std::vector<int64_t> draw(Backend& backend, Words& words, int64_t size) const override {
    std::vector<double> positions(size);
    for (double& position : positions) position = words.float64() * log_count_;
    apply(backend, Function::kExp, positions);
    std::vector<int64_t> classes(size);
    for (int64_t i = 0; i < size; ++i) {
      const int64_t number = static_cast<int64_t>(std::min(positions[i], 0x1p62)) - 1;
      classes[i] = number < count() ? number : number % count();
    }
    return classes;
  }
  std::vector<float> probabilities(Backend& backend,
                                   std::span<const int64_t> classes) const override {
    std::vector<double> widths(classes.size());
    for (size_t i = 0; i < classes.size(); ++i)
      widths[i] = 1 / (static_cast<double>(classes[i]) + 1);
    apply(backend, Function::kLog1p, widths);
    std::vector<float> chances(classes.size());
    for (size_t i = 0; i < classes.size(); ++i)
      chances[i] = static_cast<float>(widths[i] / log_count_);
    return chances;
  }

  double log_count_ = numerics::logarithm_of_one_plus(static_cast<double>(count()));
};

// The weights' running totals are kept in a Fenwick tree.
class LearnedClasses final : public PlainSampler {
 public:
  explicit LearnedClasses(int64_t count)
      : PlainSampler(count), weights_(count, 1), tree_(count + 1), total_(count) {
    for (int64_t i = 1; i <= count; ++i) tree_[i] = static_cast<int32_t>(i & -i);
  }

 private:
  int64_t draw_one(Words& words) const override {
    int64_t left = words.below(static_cast<uint32_t>(total_));
    int64_t passed = 0;
    for (int64_t step = std::bit_floor(static_cast<uint32_t>(count())); step > 0; step /= 2) {
      if (passed + step > count() || tree_[passed + step] > left) continue;
      passed += step;
      left -= tree_[passed];
    }
    return passed;
  }
  float probability(int64_t number) const override {
    return static_cast<float>(weights_[number]) / static_cast<float>(total_);
  }
  void learn(int64_t number) override {
    if (total_ == INT32_MAX) return;
    ++total_;
    ++weights_[number];
    for (int64_t i = number + 1; i <= count(); i += i & -i) ++tree_[i];
  }

  std::vector<int32_t> weights_;
  std::vector<int32_t> tree_;
  int64_t total_;
};

// Walker's alias method: a uniform class is kept with some probability, or else gives way to its
// alias.
class WeightedClasses final : public PlainSampler {
 public:
  explicit WeightedClasses(std::vector<float> weights)
      : PlainSampler(std::ssize(weights)),
        weights_(std::move(weights)),
        shares_(count()),
        aliases_(count(), -1) {
    for (const float weight : weights_) total_ += weight;
    require(std::isfinite(total_) && total_ > 0 &&
                *std::min_element(weights_.begin(), weights_.end()) >= 0,
            "the classes' weights must be finite, not negative, and not all zero");
    std::array<std::vector<int64_t>, 2> piles;  // Of classes below their fair share, and others.
    const auto file = [&](int64_t i) { piles[shares_[i] < 1 ? 0 : 1].push_back(i); };
    for (int64_t i = 0; i < count(); ++i) {
      shares_[i] = weights_[i] * static_cast<float>(count()) / total_;
      file(i);
    }
    while (!piles[0].empty() && !piles[1].empty()) {
      const int64_t poor = piles[0].back();
      const int64_t rich = piles[1].back();
      for (std::vector<int64_t>& pile : piles) pile.pop_back();
      aliases_[poor] = rich;
      shares_[rich] -= 1 - shares_[poor];
      file(rich);
    }
  }

 private:
  int64_t draw_one(Words& words) const override {
    const float chance = words.float32();
    const int64_t number = words.below(static_cast<uint32_t>(count()));
    const bool is_kept = aliases_[number] < 0 || chance < static_cast<float>(shares_[number]);
    return is_kept ? number : aliases_[number];
  }
  float probability(int64_t number) const override {
    return static_cast<float>(weights_[number] / total_);
  }
  int64_t possible_count() const override { return possible_; }

  std::vector<float> weights_;
  std::vector<double> shares_;
  std::vector<int64_t> aliases_;
  double total_ = 0;
  int64_t possible_ = count() - std::count(weights_.begin(), weights_.end(), 0.0F);
};

}  // namespace

ClassSampler::Batch ClassSampler::draw_batch(Backend& backend, Words& words, int64_t size,
                                             bool is_unique,
                                             std::span<const int64_t> true_classes) {
  for (const int64_t number : true_classes)
    require(0 <= number && number < count_, "the class ", number, " is outside [0, ", count_, ")");
  require(!is_unique || size <= possible_count(), "cannot draw ", size, " different classes from ",
          possible_count());
  const FlushMode mode(false);
  Batch batch;
  std::unordered_set<int64_t> seen(is_unique ? size : 0);
  int64_t tries = 0;
  while (std::ssize(batch.classes) < size) {
    constexpr int64_t kLeastDraws = 64;
    require(tries < INT32_MAX, "found no ", size, " different classes in ", tries, " draws");
    const int64_t missing = size - std::ssize(batch.classes);
    for (const int64_t number : draw(backend, words, std::max(missing, kLeastDraws))) {
      if (std::ssize(batch.classes) == size) break;
      ++tries;
      if (!is_unique || seen.insert(number).second) batch.classes.push_back(number);
    }
  }
  // After repeated draws, this is the chance of being drawn at least once in that many tries.
  const auto expected = [&](std::span<const int64_t> classes) {
    std::vector<float> counts = probabilities(backend, classes);
    if (tries == size) {
      for (float& count : counts) count *= static_cast<float>(size);
      return counts;
    }
    const View view = view_of(counts);
    Expression e(view.shape);
    const Value missed = unary<Function::kLog1p>(-e.load(view)) * e.parameter(view.dtype, tries);
    e.store(view, -unary<Function::kExpm1>(missed));
    backend.elementwise(e);
    return counts;
  };
  batch.expected = expected(batch.classes);
  batch.expected_of_true = expected(true_classes);
  for (const int64_t number : true_classes) learn(number);
  return batch;
}

std::unique_ptr<ClassSampler> uniform_classes(int64_t count) {
  return std::make_unique<UniformClasses>(count);
}

std::unique_ptr<ClassSampler> log_uniform_classes(int64_t count) {
  return std::make_unique<LogUniformClasses>(count);
}

std::unique_ptr<ClassSampler> learned_classes(int64_t count) {
  require(count < INT32_MAX, "range_max must be below ", INT32_MAX, ", not ", count);
  return std::make_unique<LearnedClasses>(count);
}

std::unique_ptr<ClassSampler> weighted_classes(int64_t reserved, std::span<const float> counts,
                                               float power) {
  const FlushMode mode(false);
  std::vector<float> weights(reserved);
  for (const double count : counts)
    weights.push_back(
        static_cast<float>(power == 1 ? count : numerics::power(count, double{power})));
  return std::make_unique<WeightedClasses>(std::move(weights));
}

}  // namespace samebits::ops::host
