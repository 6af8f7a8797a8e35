#include "graph/region_plan.h"

#include <algorithm>

#include "graph/recording.h"

namespace samebits::graph {
namespace {

using fusion::Buffer;
using fusion::buffer_of;

// A region keeps as many plans as fit in this much memory, within these two counts.
constexpr int64_t kKeptBytes = int64_t{32} << 20;
constexpr int64_t kFewestKept = 64;
constexpr int64_t kMostKept = 2048;
// Of those, it keeps ready as many as have this many steps, each of which takes a few kilobytes.
constexpr int64_t kReadySteps = 2048;
constexpr int64_t kFewestReady = 8;
// On a GPU, only a plan that stays ready can be replayed.
constexpr int64_t kReadyOnGpu = 64;

class Planner final : public Recording {
 public:
  using Recording::Recording;

  RegionPlan plan() {
    record_ops();
    plan_.input_buffers = input_buffers_;
    plan_.is_folded = is_folded_;
    if (target_.fault_flag()) keep_variables_if_faulted(recorder_.final_fault_flag());
    list_results();

    fusion::Program program = recorder_.take_program();
    mark_results(program);
    plan_.steps =
        std::make_shared<fusion::PackedPlan>(std::move(program), fusion_target(), keeper_);
    for (RegionPlan::NewBuffer& fresh : plan_.new_buffers)
      fresh.reusable_input = input_with_buffer(plan_.steps->donor_of(fresh.buffer));
    plan_.new_buffers.shrink_to_fit();
    return std::move(plan_);
  }

 private:
  void list_results() {
    plan_.outputs.reserve(region_.outputs().size());
    plan_.variables.reserve(region_.variable_count());
    for (int i = 0; i < std::ssize(region_.outputs()); ++i)
      plan_.outputs.push_back(result_of(values_[region_.outputs()[i]], region_.is_host_output(i)));
    for (int i = 0; i < region_.variable_count(); ++i) {
      const std::optional<View> value = changed_value(i);
      plan_.variables.push_back(value ? std::optional(result_of(*value, false)) : std::nullopt);
    }
  }

  RegionPlan::Result result_of(const View& value, bool is_for_host) {
    const std::byte* known = recorder_.known_values(value);
    if (known == nullptr && value.count() > 0) {
      ensure(!is_for_host, "a fused op's output is needed on the host, but is not known");
      return {value.dtype, value.shape, buffer_of(value)};
    }
    const int64_t bytes = value.count() * size_of(value.dtype);
    plan_.constants.push_back({value.dtype, value.shape, is_for_host, {known, known + bytes}});
    return {value.dtype, value.shape, -1, static_cast<int>(plan_.constants.size()) - 1};
  }

  // Tells fusion which buffers outlive the run, and which inputs those may overwrite.
  void mark_results(fusion::Program& program) {
    std::vector<bool> is_result(program.buffers.size());
    for (const RegionPlan::Result& result : plan_.outputs) {
      if (result.buffer >= 0) is_result[result.buffer] = true;
    }
    for (const std::optional<RegionPlan::Result>& result : plan_.variables) {
      if (result && result->buffer >= 0) is_result[result->buffer] = true;
    }
    for (int i = 0; i < region_.first_variable(); ++i) {
      const int buffer = plan_.input_buffers[i];
      if (buffer >= 0) program.buffers[buffer].is_spare = !is_result[buffer];
    }
    const auto mark = [&](const RegionPlan::Result& result, int replaced_buffer) {
      if (result.buffer < 0 || program.buffers[result.buffer].kind != Buffer::Kind::kTemporary)
        return;
      Buffer& buffer = program.buffers[result.buffer];
      buffer.kind = Buffer::Kind::kOutput;
      if (replaced_buffer >= 0 && !is_result[replaced_buffer]) buffer.replaces = replaced_buffer;
      plan_.new_buffers.push_back({result.buffer, result.dtype, result.shape});
    };
    for (int i = 0; i < region_.variable_count(); ++i) {
      if (const std::optional<RegionPlan::Result>& result = plan_.variables[i])
        mark(*result, plan_.input_buffers[region_.first_variable() + i]);
    }
    for (const RegionPlan::Result& result : plan_.outputs) mark(result, -1);
  }

  int input_with_buffer(int buffer) const {
    if (buffer < 0) return -1;
    const std::vector<int>& buffers = plan_.input_buffers;
    return static_cast<int>(std::find(buffers.begin(), buffers.end(), buffer) - buffers.begin());
  }

  RegionPlan plan_;
};

}  // namespace

RegionPlan plan_region(const Region& region, const RegionInputs& inputs, TensorAllocator& allocator,
                       Backend& backend, Backend& host) {
  return Planner(region, inputs, allocator, backend, host).plan();
}

size_t RegionPlan::most_to_keep() const {
  // With its share of the signature, an input or a result takes about this much.
  constexpr int64_t kBytesOfValue = 128;
  int64_t bytes = steps->bytes() + kBytesOfValue * (1 + std::ssize(input_buffers) +
                                                    std::ssize(outputs) + std::ssize(new_buffers));
  for (const Constant& constant : constants) bytes += std::ssize(constant.contents);
  return std::clamp(kKeptBytes / bytes, kFewestKept, kMostKept);
}

ReadyPlan::ReadyPlan(std::shared_ptr<const RegionPlan> kept, TensorAllocator& allocator,
                     Backend& backend, Backend& host)
    : plan(std::move(kept)),
      steps(plan->steps, keeper_of_constants(backend, host)),
      is_for_gpu(backend.is_gpu()) {
  for (const auto& [dtype, shape, is_for_host, contents] : plan->constants) {
    const Tensor& tensor = constants.emplace_back(
        is_for_host ? allocator.allocate_on_host(dtype, shape) : allocator.allocate(dtype, shape));
    if (!contents.empty())
      (is_for_host ? host : backend).upload(tensor.data, contents.data(), tensor.bytes());
  }
}

size_t ReadyPlan::most_to_keep() const {
  if (is_for_gpu) return kReadyOnGpu;
  const int64_t most = std::max(kFewestReady, kReadySteps / (1 + plan->steps->step_count()));
  return std::min<size_t>(most, plan->most_to_keep());
}

}  // namespace samebits::graph
