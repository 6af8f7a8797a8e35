// The provider of one inference session.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "frontends/onnxruntime/api.h"
#include "frontends/onnxruntime/engines.h"
#include "frontends/onnxruntime/options.h"
#include "inference/devices.h"
#include "platform/forks.h"

namespace samebits::onnx {

inline constexpr const char* kProviderName = "SamebitsExecutionProvider";

class Provider final : public OrtEp {
 public:
  Provider(Engines& engines, Options options);
  Provider(const Provider&) = delete;
  Provider& operator=(const Provider&) = delete;
  ~Provider();

 private:
  // Calls `use` with the back ends, and waits for the GPU's work.
  void with_devices(const std::function<void(const inference::Devices&)>& use);
  void claim(Ort::ConstGraph graph, OrtEpGraphSupportInfo* support);
  void compile(const OrtGraph** graphs, const OrtNode** fused, size_t count,
               OrtNodeComputeInfo** results);
  // Warns of the nodes outside the contract, or in strict mode fails.
  void report_outsiders();

  Engines& engines_;
  const Options options_;
  Engine& engine_;
  Backend* gpu_ = nullptr;
  std::unique_ptr<ThreadPool> threads_;
  const ForkWitness witness_;
  std::string outsiders_;    // Describes the nodes outside the contract that are not allowed.
  std::string outside_ops_;  // Their ops, as a value of SAMEBITS_ALLOW.
};

}  // namespace samebits::onnx
