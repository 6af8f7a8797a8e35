// A group of nodes that ONNX Runtime has handed over, and runs as one node.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "frontends/onnxruntime/api.h"
#include "frontends/onnxruntime/translation.h"

namespace samebits::onnx {

class CompiledGroup final : public OrtNodeComputeInfo {
 public:
  using Work = std::function<void(const inference::Devices&)>;

  // `with_devices` does some work on the provider's back ends, of which `devices` are those of now.
  CompiledGroup(Graph graph, Session& session, const inference::Devices& devices, bool fuses,
                std::function<void(const Work&)> with_devices);

 private:
  // A constant that is read in ONNX Runtime's memory. It may have moved by the first run, and stays
  // put from then on.
  struct Loan {
    std::shared_ptr<inference::Datum> constant;
    size_t input;
  };

  void run(const Ort::KernelContext& context);
  void give_output(const Ort::KernelContext& context, const inference::Devices& devices,
                   size_t index, inference::Datum& result) const;

  const std::function<void(const Work&)> with_devices_;
  const std::vector<Node::Port> outputs_;
  std::vector<size_t> changing_inputs_;  // Those that are not constants.
  std::vector<Loan> loans_;
  std::once_flag has_found_loans_;
  std::shared_ptr<inference::ModelRunner> runner_;
};

}  // namespace samebits::onnx
