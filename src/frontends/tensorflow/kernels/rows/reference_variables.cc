// The rows for TensorFlow 1: its other optimizers, and the ops on its reference variables.

#include "frontends/tensorflow/kernels/rows/rows.h"

#include <algorithm>

namespace samebits::tf_plugin::rows {
namespace {

Table older_optimizers() {
  return {
      optimizer<ops::proximal_descent, 1, 4>("ResourceApplyProximalGradientDescent"),
      sparse_optimizer<ops::proximal_descent, 1, 4>("ResourceSparseApplyProximalGradientDescent"),
      optimizer<ops::proximal_descent, 2, 5>("ResourceApplyProximalAdagrad"),
      sparse_optimizer<ops::proximal_descent, 2, 5>("ResourceSparseApplyProximalAdagrad"),
      optimizer<ops::dual_averaging, 3, 3>("ResourceApplyAdagradDA"),
      sparse_optimizer<ops::dual_averaging, 3, 3>("ResourceSparseApplyAdagradDA"),
      optimizer<ops::add_sign, 2, 6>("ResourceApplyAddSign"),
      optimizer<ops::power_sign, 2, 6>("ResourceApplyPowerSign"),
  };
}

// The row of a reference variable's op, from that of a resource variable's, whose bits it gives.
OpRow twin_of(OpRow row, std::string_view name) {
  row.name = name;
  row.constraints = {{"T", row.constraints[0].types & (kFloats | type_bit(DType::kInt64))}};
  return unfused(int32_on_device(row));
}

}  // namespace

void add_reference_variables(Table& table) {
  std::ranges::copy(older_optimizers(), std::back_inserter(table));
  constexpr std::string_view kPrefix = "Resource";
  // AssignVariableOp has no row, since it only moves data, so Assign's is made from a nameless one.
  Table twins = {twin_of(row_named(table, "AssignAddVariableOp"), "AssignAdd"),
                 twin_of(row_named(table, "AssignSubVariableOp"), "AssignSub"),
                 twin_of(moves("", assign_reference), "Assign")};
  for (const OpRow& row : table) {
    const bool has_twin = row.name.starts_with(kPrefix) &&
                          !row.name.starts_with("ResourceGather") &&
                          !row.name.ends_with("KerasMomentum") && !row.name.ends_with("Amsgrad");
    if (has_twin) twins.push_back(twin_of(row, row.name.substr(kPrefix.size())));
  }
  std::ranges::copy(twins, std::back_inserter(table));
}

}  // namespace samebits::tf_plugin::rows
