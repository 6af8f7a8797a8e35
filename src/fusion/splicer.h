// Builds one expression out of parts of others. No arithmetic is added, dropped or reordered. The
// only change is that a store followed by a load of the same element becomes the rounding that the
// store would have done.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/expression.h"

namespace samebits::fusion {

using Views = SmallVector<View, 4>;

// Whether two views of the same shape refer to the same bytes at each position.
bool are_aligned(const View& a, const View& b);

// Restates the expression's views over the shape of `positions`. `positions` serves only as a map:
// the element offset that it has at each point is the row-major index of the matching position of
// the expression. Returns nothing if strides cannot express the result.
std::optional<Views> views_through(const Expression& expression, const View& positions);

// Whether `Splicer::forward` can replace that store and a load of the same element as `dtype`.
bool can_forward(const Expression& expression, const Store& store, DType dtype);

class Splicer;
// Called for each load that is copied. It may return a value to use in place of the load.
using Substitute = std::function<std::optional<Value>(Splicer&, const View&)>;
using StoreFilter = std::function<bool(const View&)>;

// An expression from which a Splicer copies nodes. `views` are its views, restated over the
// splicer's shape.
struct Fragment {
  Fragment(const Expression& expression, const Views& views, Substitute substitute = nullptr)
      : expression(expression),
        views(views),
        substitute(std::move(substitute)),
        copies(expression.nodes().size(), -1) {}

  const Expression& expression;
  const Views& views;
  const Substitute substitute;
  // For each node, the index of its copy in the splicer's expression, or -1.
  SmallVector<int, 32> copies;
};

// Builds the new expression. It copies only the nodes that are asked for, and shares equal nodes.
class Splicer {
 public:
  explicit Splicer(const Dims& shape) : expression_(shape) {}

  Value copy(Fragment& fragment, int node);
  // Copies the fragment's check, its yield and its stores, with all the nodes that they need. With
  // `keeps`, only the stores whose views it accepts are copied.
  void copy_effects(Fragment& fragment, const StoreFilter& keeps = nullptr);
  // Returns the value that loading the stored element as `dtype` would give, without the store.
  Value forward(Fragment& fragment, const Store& store, DType dtype);
  Value parameter(DType dtype, Scalar scalar);

  // Ends the splicing.
  Expression take_expression() { return std::move(expression_); }

 private:
  Value add(const Node& node);
  Value copy_anew(Fragment& fragment, Node node);
  Value value_of(int node) { return {&expression_, node, expression_.nodes()[node].type}; }

  Expression expression_;
};

// A copy of `expression` in which `substitute` may replace loads and `keeps` may drop stores. Nodes
// that nothing uses are left out.
Expression rewritten(const Expression& expression, const Substitute& substitute,
                     const StoreFilter& keeps = nullptr);

}  // namespace samebits::fusion
