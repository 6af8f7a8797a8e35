#include "backends/cpu/branches.h"

#include <algorithm>

namespace samebits::cpu {
namespace {

// Testing a tile's conditions costs about as much as one simple node.
constexpr int64_t kLeastBranchCost = 10;

// Gives each node a scope: the innermost side of a select that all its uses go through. Scope 0 is
// the whole expression.
class Scopes {
 public:
  explicit Scopes(const Expression& e) : of_node_(e.nodes().size(), -1), sides_(of_node_.size()) {
    for (const Store& store : e.stores()) of_node_[store.node] = 0;
    for (int i = e.nodes().size() - 1; i >= 0; --i) {
      const Node& node = e.nodes()[i];
      if (node.kind == NodeKind::kCheck) of_node_[i] = 0;
      if (of_node_[i] < 0) continue;
      members_[of_node_[i]].push_back(i);
      sides_[i] = static_cast<int>(parents_.size()) - 1;
      for (int j = 0; j < node.arity; ++j) {
        const bool is_side = node.kind == NodeKind::kSelect && j > 0;
        use(node.operands[j], is_side ? open(of_node_[i]) : of_node_[i]);
      }
    }
  }

  // The scope's own nodes, the last first.
  const std::vector<int>& members(int scope) const { return members_[scope]; }
  int side_of(int select, int side) const { return sides_[select] + side; }

 private:
  int open(int parent) {
    parents_.push_back(parent);
    members_.emplace_back();
    return static_cast<int>(parents_.size()) - 1;
  }

  // A scope's number is above its parent's, so raising the higher one finds the common ancestor.
  void use(int node, int scope) {
    int& own = of_node_[node];
    while (own >= 0 && own != scope) {
      int& deeper = own > scope ? own : scope;
      deeper = parents_[deeper];
    }
    own = scope;
  }

  std::vector<int> of_node_;  // -1 for a node that nothing needs.
  std::vector<int> sides_;    // For a select, the number before those of its two sides.
  std::vector<int> parents_ = {0};
  std::vector<std::vector<int>> members_ = {{}};
};

class Arranger {
 public:
  Arranger(const Expression& original, BranchingExpression& result)
      : original_(original), result_(result), scopes_(original), places_(original.nodes().size()) {
    add_scope(0);
    Expression& e = result.expression;
    for (const Store& store : original.stores()) {
      e.store(original.views()[store.view],
              {&e, places_[store.node], original.nodes()[store.node].type});
    }
    e.set_fault_message(original.fault_message());
  }

 private:
  // Returns the cost of the scope.
  int64_t add_scope(int scope) {
    int64_t cost = 0;
    const std::vector<int>& members = scopes_.members(scope);
    for (auto index = members.rbegin(); index != members.rend(); ++index) {
      Node node = original_.nodes()[*index];
      SmallVector<Branch, 2> own;
      for (int side = 1; node.kind == NodeKind::kSelect && side <= 2; ++side) {
        const int first = next_place();
        const int64_t side_cost = add_scope(scopes_.side_of(*index, side));
        if (side_cost >= kLeastBranchCost) own.push_back({first, next_place(), 0, side});
        cost += side_cost;
      }
      for (int j = 0; j < node.arity; ++j) node.operands[j] = places_[node.operands[j]];
      if (node.has_view())
        node.payload = result_.expression.add_view(original_.views()[node.view()]);
      places_[*index] = result_.expression.add_node(node).node;
      for (const Branch& branch : own)
        result_.branches.push_back({branch.first, branch.end, places_[*index], branch.side});
      cost += cost_of(node);
    }
    return cost;
  }

  int next_place() const { return result_.expression.nodes().size(); }

  const Expression& original_;
  BranchingExpression& result_;
  const Scopes scopes_;
  std::vector<int> places_;  // Where each node of the original stands now.
};

}  // namespace

BranchingExpression::BranchingExpression(const Expression& original)
    : expression(original.shape()) {
  const Arranger arranger(original, *this);
  std::sort(branches.begin(), branches.end(), [](const Branch& a, const Branch& b) {
    return a.first != b.first ? a.first < b.first : a.end > b.end;
  });
}

int64_t cost_of(const Node& node) {
  if (node.kind != NodeKind::kCall) return node.arity > 0 ? 1 : 0;
  const bool divides = node.function == Function::kDivide || node.function == Function::kSquareRoot;
  const bool is_costly = node.function >= Function::kExp || node.function == Function::kRemainder;
  return is_costly ? 10 : (divides ? 4 : 1);
}

}  // namespace samebits::cpu
