// Finds the work that only one side of a select needs. An evaluator skips it in a tile where no
// position takes that side, as the rare cases of a special function are skipped.
#pragma once

#include <vector>

#include "core/expression.h"

namespace samebits::cpu {

// The nodes [first, end) serve only operand number `side`, 1 or 2, of the node `select`.
struct Branch {
  int first;
  int end;
  int select;
  int side;
};

struct BranchingExpression {
  // Takes an expression that stores and does not yield. Puts its nodes in an order in which those
  // of each side of a select stand together, after the condition.
  explicit BranchingExpression(const Expression& original);

  Expression expression;
  // The costly branches, by their first nodes. A branch comes before those that it contains.
  std::vector<Branch> branches;
};

// A rough count of the node's simple operations.
int64_t cost_of(const Node& node);

}  // namespace samebits::cpu
