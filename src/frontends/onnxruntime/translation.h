// Turns an ONNX graph into a model that the engine runs.
#pragma once

#include <memory>

#include "frontends/onnxruntime/graph.h"
#include "inference/model_runner.h"
#include "runtime/session.h"

namespace samebits::onnx {

struct Target {
  Session& session;
  const inference::Devices& devices;  // For the work on constants, and to hold them.
  bool fuses;
  inference::Lender lender;
  int64_t& panel_budget;  // As in weight_panels.h.
};

// Every node must have a row in the op table.
std::shared_ptr<inference::ModelRunner> translate(Graph graph, const Target& target);

}  // namespace samebits::onnx
