#include "frontends/onnxruntime/provider.h"

#include <algorithm>
#include <tuple>

#include "frontends/onnxruntime/claims.h"
#include "frontends/onnxruntime/compiled_group.h"
#include "frontends/onnxruntime/reading.h"
#include "platform/messages.h"

namespace samebits::onnx {
namespace {

Backend* open_gpu(Gpus& gpus, const Options& options) {
  if (!options.is_enabled || !options.wants_gpu) return nullptr;
  const int count = gpus.are_usable() ? static_cast<int>(gpus.admitted().size()) : 0;
  require(options.named_gpu < count, "the option device asks for GPU ", options.named_gpu,
          ", but the number of GPUs is ", count,
          "; `python -m onnxruntime_ep_samebits` shows the devices");
  if (count == 0) return nullptr;
  return &gpus.open(gpus.admitted()[std::max(0, options.named_gpu)], 0, INT64_MAX).backend;
}

}  // namespace

Provider::Provider(Engines& engines, Options options)
    : OrtEp{},
      engines_(engines),
      options_(std::move(options)),
      engine_(engines.with(options_.settings)),
      gpu_(open_gpu(engine_.session.gpus, options_)),
      threads_(std::make_unique<ThreadPool>(options_.threads)) {
  if (options_.is_enabled && !options_.is_unoptimised) {
    tell_once(
        "warning: ONNX Runtime's graph optimisations compute with stock kernels before a provider "
        "sees the graph; use onnxruntime_ep_samebits.InferenceSession, or set the level "
        "ORT_DISABLE_ALL and say so with the provider option unoptimized=1");
  }
  ort_version_supported = ORT_API_VERSION;
  GetName = [](const OrtEp*) noexcept { return kProviderName; };
  GetCapability = [](OrtEp* self, const OrtGraph* graph, OrtEpGraphSupportInfo* support) noexcept {
    return guarded([&] { static_cast<Provider*>(self)->claim(Ort::ConstGraph(graph), support); });
  };
  Compile = [](OrtEp* self, const OrtGraph** graphs, const OrtNode** fused, size_t count,
               OrtNodeComputeInfo** results, OrtNode**) noexcept {
    return guarded([&] { static_cast<Provider*>(self)->compile(graphs, fused, count, results); });
  };
  ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo** groups, size_t count) noexcept {
    for (size_t i = 0; i < count; ++i) delete static_cast<CompiledGroup*>(groups[i]);
  };
  // If nothing was claimed, this is the first call that comes after the graph is final.
  OnRunStart = [](OrtEp* self, const OrtRunOptions*) noexcept {
    return guarded([&] { static_cast<Provider*>(self)->report_outsiders(); });
  };
}

Provider::~Provider() {
  // A forked child has none of the pool's threads, and would wait for them for ever.
  if (witness_.is_inherited()) std::ignore = threads_.release();
}

void Provider::with_devices(const std::function<void(const inference::Devices&)>& use) {
  CallingThread alone;
  Threads& threads = witness_.is_inherited() ? static_cast<Threads&>(alone) : *threads_;
  engine_.session.run_on_cpu(threads, [&](Backend& cpu) {
    const inference::Devices devices{cpu, gpu_, engines_.observers.if_any(), &engines_.plan_count};
    if (gpu_ == nullptr) {
      use(devices);
      return;
    }
    if (witness_.is_inherited())
      fail(Code::kFailedPrecondition,
           "a GPU cannot be used after a fork; open the session in the child, or spawn it");
    const std::lock_guard turn(engine_.turn_on(*gpu_));
    Session::run_on_gpu(*gpu_, [&](Backend& gpu) {
      use(devices);
      gpu.finish();
    });
  });
}

void Provider::claim(Ort::ConstGraph graph, OrtEpGraphSupportInfo* support) {
  if (!options_.is_enabled) return;
  Claims claims = claim_nodes(graph, kProviderName);
  if (graph.GetParentNode() == nullptr) {
    std::erase_if(claims.outsiders, [&](const Outsider& each) {
      return options_.settings.allowed_ops.contains(lower_case(each.op));
    });
    outsiders_ = describe(claims.outsiders);
    std::set<std::string> ops;
    for (const Outsider& each : claims.outsiders) ops.insert(each.op);
    outside_ops_.clear();
    for (const std::string& op : ops) outside_ops_ += (outside_ops_.empty() ? "" : ",") + op;

    const bool is_final = std::ranges::none_of(claims.outsiders, &Outsider::may_be_function);
    if (is_final && !options_.settings.is_strict) report_outsiders();
    // ONNX Runtime only logs an error of this call. So a model is refused by claiming it whole, and
    // failing to compile it.
    if (is_final && options_.settings.is_strict && !outsiders_.empty())
      claims.groups = {graph.GetNodes()};
  }
  // The CPU reads the weights where ONNX Runtime has them, while a GPU needs them only once.
  const OrtNodeFusionOptions fusion{ORT_API_VERSION, gpu_ != nullptr};
  for (const std::vector<Ort::ConstNode>& group : claims.groups) {
    const std::vector<const OrtNode*> nodes(group.begin(), group.end());
    Ort::ThrowOnError(Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(support, nodes.data(),
                                                                        nodes.size(), &fusion));
  }
}

void Provider::compile(const OrtGraph** graphs, const OrtNode** fused, size_t count,
                       OrtNodeComputeInfo** results) {
  report_outsiders();
  std::vector<std::unique_ptr<CompiledGroup>> groups;
  with_devices([&](const inference::Devices& devices) {
    for (size_t i = 0; i < count; ++i) {
      groups.push_back(std::make_unique<CompiledGroup>(
          read_graph(Ort::ConstGraph(graphs[i]), Ort::ConstNode(fused[i])), engine_.session,
          devices, options_.fuses,
          [this](const CompiledGroup::Work& work) { with_devices(work); }));
    }
  });
  for (size_t i = 0; i < count; ++i) results[i] = groups[i].release();
}

void Provider::report_outsiders() {
  if (outsiders_.empty()) return;
  if (options_.settings.is_strict) {
    fail(Code::kUnimplemented,
         "SAMEBITS_STRICT is set, and these nodes are outside the contract: ", outsiders_,
         ". SAMEBITS_ALLOW=", outside_ops_, " lets them run on stock kernels");
  }
  tell_once(
      text("warning: these nodes are outside the contract, and run on stock kernels whose bits "
           "may differ between machines: ",
           outsiders_, ". SAMEBITS_STRICT=1 makes this an error, and SAMEBITS_ALLOW=", outside_ops_,
           " accepts it"));
}

}  // namespace samebits::onnx
