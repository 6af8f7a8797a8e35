// An expression as a function in a GPU kernel, with the kernel parameters that it needs.
//
// The kernel's text calls NAME(i, j, ...), with one flat row-major index for each group of axes
// and, for an output, the result last. It lists NAME_PARAMETERS among its own. Extents, strides and
// addresses are arguments, so one program serves every shape.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "backends/opencl/device.h"
#include "core/layout.h"
#include "core/primitives.h"

namespace samebits::opencl {

// The OpenCL C names of a stored type and of the type that it is computed in.
std::string_view stored_type_name(DType dtype);
std::string_view lane_type_name(DType dtype);
std::string literal(DType type, Lane lane);
std::string function_name(Function function, DType type);

class Binding {
 public:
  // Where `reduce` has padding, the function reads nothing and gives the identity.
  Binding(std::string name, const Expression& expression, std::initializer_list<Dims> groups,
          const Reduce* reduce = nullptr);

  // Appends the binding's share of the key and the arguments.
  void add_to(Launch& launch) const;
  std::string source() const;
  // Adds the float32 functions that `source` calls.
  void list_functions(std::set<Function>& functions) const;
  bool needs_wide_indices() const;
  // Whether neighbours in the group are neighbours in the memory of the first view.
  bool is_dense(int group) const { return !views_.empty() && pattern(0, group) == Pattern::kDense; }

 private:
  enum class Pattern : char { kUniform = 'u', kDense = 'd', kStrided = 's' };

  struct Parameter {
    Argument argument;
    char role;  // With `index` and `axis`, it makes the name.
    int index;
    int axis;
  };

  int group_count() const { return bounds_.size() - 1; }
  Pattern pattern(int view, int group) const;
  bool is_strided(int group) const;
  bool has_memory(int view) const { return has_memory_[view]; }
  SmallVector<Parameter, 32> parameters() const;
  std::string offset_source(int view) const;
  std::string element_source(int view) const;
  std::string node_source(int index) const;
  std::string body_source() const;

  const std::string name_;
  const Expression& expression_;
  const Reduce* reduce_;
  // The expression's, then an index for each window.
  SmallVector<View, 4> views_;
  SmallVector<bool, 8> has_memory_;
  Layout layout_;
  // Group g has loops [bounds_[g], bounds_[g + 1]).
  SmallVector<int, 4> bounds_ = {0};
};

}  // namespace samebits::opencl
