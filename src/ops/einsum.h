// Einstein summation of one or two inputs.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/backend.h"

namespace samebits::ops {

// A label that only one input has is summed there first. Those that both have and the output lacks
// make one dot product, in the order of the first input.
class Einsum {
 public:
  // Fails if the equation does not parse, or the shapes do not fit it.
  Einsum(const std::string& equation, std::span<const View> inputs);

  Dims output_shape() const { return extents_of(output_); }
  void run(Backend& backend, const View& output) const;

 private:
  // A label is its character. The axes of an ellipsis count down from -1, from the right.
  using Labels = Dims;

  struct Operand {
    Labels labels;
    View view;
  };

  void add_input(const std::string& term, const View& view);
  Dims extents_of(const Labels& labels) const;
  // The operand with one axis for each of `labels`. A repeated label takes the diagonal.
  View arranged(const Operand& operand, const Labels& labels) const;

  std::vector<Operand> inputs_;
  Labels output_;
  Labels known_;
  Dims extents_;
};

}  // namespace samebits::ops
