#include "backends/opencl/backend.h"
#include "backends/opencl/sources.h"
#include "core/chunks.h"
#include "numerics/numerics.h"

namespace samebits::opencl {

void OpenClBackend::reduce(const Reduce& reduce) {
  const int64_t outputs = element_count(reduce.output.shape());
  if (outputs == 0) return;
  const int64_t terms = reduce.term_count();
  if (terms == 0) {
    elementwise(reduce.output.with_result(reduce.identity()));
    return;
  }
  const DType type = reduce.input.yielded_type();
  const int64_t chunks = divide_up(terms, numerics::kSumChunk);
  // Neighbouring work-items must read neighbouring memory, be that terms or outputs.
  const bool across_outputs = reduce.parallel_axis() >= 0;
  const int64_t lane_items = across_outputs ? 8 : numerics::kSumLanes;
  const Binding input("INPUT", reduce.input, std::array{reduce.kept_axes(), reduce.axes}, &reduce);

  const auto reduce_chunks = [&](const Expression& results) {
    const Binding output("OUTPUT", results);
    Kernel kernel{.name = "reduce",
                  .source = kReduceSource,
                  .macros = {{"LANE", std::string(lane_type_name(type))},
                             {"JOIN", function_name(reduce.function, type)},
                             {"IDENTITY", literal(type, reduce.identity())},
                             {"LANE_ITEMS", std::to_string(lane_items)},
                             {"ACROSS_OUTPUTS", across_outputs ? "1" : "0"}},
                  .arguments = {number(outputs), number(terms)},
                  .bindings = {&input, &output},
                  .groups = chunks * divide_up(outputs, group_size_ / lane_items),
                  .group_size = group_size_};
    if (is_float(type)) kernel.functions.push_back(reduce.function);
    run(kernel);
  };
  if (chunks == 1) {
    reduce_chunks(reduce.output);
  } else {
    reduce_in_chunks(*this, reduce,
                     [&](const View& to) { reduce_chunks(Expression::writing(to)); });
  }
}

}  // namespace samebits::opencl
