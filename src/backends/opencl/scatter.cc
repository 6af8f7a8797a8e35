#include "backends/opencl/backend.h"
#include "backends/opencl/sources.h"

namespace samebits::opencl {

void OpenClBackend::scatter(const Scatter& scatter) {
  if (scatter.target.count() == 0 || scatter.updates.count() == 0) return;
  const int64_t count = scatter.updates.shape[0];
  const Array order(*this, DType::kInt64, {1, count});
  sort({scatter.indices.expanded(0), order.view()});

  const DType dtype =
      scatter.function ? scatter.target.dtype : carrier_type(size_of(scatter.target.dtype));
  const Expression updates = Expression::reading(scatter.updates.as(dtype));
  const Expression before = Expression::reading(scatter.target.as(dtype));
  const Expression after = Expression::writing(scatter.target.as(dtype));
  const Binding update("UPDATE", updates, std::array<Dims, 2>{{{0}, {1}}});
  const Binding old("OLD", before);
  const Binding output("OUTPUT", after);
  Kernel kernel{
      .name = "scatter",
      .source = kScatterSource,
      .macros = {{"LANE", std::string(lane_type_name(dtype))},
                 {"JOINED", scatter.function
                                ? function_name(*scatter.function, dtype) + "(total, update)"
                                : "update"}},
      .arguments = {number(count), number(scatter.target.shape[0]), number(scatter.target.shape[1]),
                    memory(scatter.indices), memory(order.view())},
      .bindings = {&update, &old, &output},
      .groups = divide_up(scatter.updates.count(), group_size_),
      .group_size = group_size_};
  if (scatter.function && is_float(dtype)) kernel.functions.push_back(*scatter.function);
  run(kernel);
}

}  // namespace samebits::opencl
