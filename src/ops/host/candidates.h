// The samplers that draw the negative classes of a sampled softmax.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "ops/host/words.h"

namespace samebits::ops::host {

// A distribution over the classes 0 to count - 1. Only one thread at a time may use it.
class ClassSampler {
 public:
  explicit ClassSampler(int64_t count) : count_(count) {}
  virtual ~ClassSampler() = default;

  struct Batch {
    std::vector<int64_t> classes;
    // How often such a batch is expected to hold each of `classes`, and each of the true classes.
    std::vector<float> expected;
    std::vector<float> expected_of_true;
  };
  // Fails if a true class is out of range, or there are too few classes for a unique batch.
  Batch draw_batch(Backend& backend, Words& words, int64_t size, bool is_unique,
                   std::span<const int64_t> true_classes);

 protected:
  int64_t count() const { return count_; }

 private:
  // These two take many classes at a time, so that math functions can run on vectors.
  virtual std::vector<int64_t> draw(Backend& backend, Words& words, int64_t size) const = 0;
  virtual std::vector<float> probabilities(Backend& backend,
                                           std::span<const int64_t> classes) const = 0;
  // How many classes have a probability above zero.
  virtual int64_t possible_count() const { return count_; }
  // It is told the true classes after each batch.
  virtual void learn(int64_t /*number*/) {}

  int64_t count_;
};

std::unique_ptr<ClassSampler> uniform_classes(int64_t count);
// Zipf's law: class i has the probability log((i + 2) / (i + 1)) / log(count + 1).
std::unique_ptr<ClassSampler> log_uniform_classes(int64_t count);
// A class's weight is 1 more than how often it has been a true class.
std::unique_ptr<ClassSampler> learned_classes(int64_t count);
// The first `reserved` classes are never drawn, and the others in proportion to count^power.
std::unique_ptr<ClassSampler> weighted_classes(int64_t reserved, std::span<const float> counts,
                                               float power);

}  // namespace samebits::ops::host
