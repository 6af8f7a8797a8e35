// The table of the ONNX ops that are inside the contract. Each file in this folder has the kernels
// of one family, and ends with their rows.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "frontends/onnxruntime/ops/op.h"
#include "inference/model_runner.h"

namespace samebits::onnx {

// The newest opset whose definitions the kernels follow. An op that has changed since is refused.
inline constexpr int kNewestOpset = 28;

// How an op takes part in channels_last.h.
enum class Images : uint8_t {
  kNone,
  kConvolves,    // It asks for channels last, in input 0 and in its filter.
  kFirstInput,   // It follows input 0, and its kernel knows both layouts.
  kJoins,        // Likewise, for all its inputs.
  kElementwise,  // Any layout will do, if all inputs have the same.
};

// The graph of a branch or of a loop's body.
struct Body {
  struct Output {
    DType dtype;
    Dims shape;  // As it is declared, with 0 for each extent that is not known.
  };

  std::shared_ptr<inference::ModelRunner> runner;
  // Where the values that it captures are among the inputs of the node.
  size_t first_captured = 0;
  size_t captured_count = 0;
  std::vector<Output> outputs = {};
};
using Bodies = std::map<std::string, Body>;

// One run of a node that has bodies, or that handles sequences.
struct Control {
  const Node& node;
  const Bodies& bodies;
  const inference::Data& inputs;
  const inference::Devices& devices;
};

struct Row {
  // The type without its domain.
  std::string_view op() const { return type.substr(type.rfind('.') + 1); }

  std::string_view type;
  std::function<void(Op&)> kernel = nullptr;
  Dims host_inputs = {};  // Those whose elements the kernel reads itself, such as a list of axes.
  Images images = Images::kNone;
  inference::Node::Kind kind = inference::Node::Kind::kFusible;
  graph::OpTraits::Kind traits = graph::OpTraits::Kind::kComputes;
  int filter = 1;  // The input that is a convolution's filter.
  // Names a feature of the node that is outside the contract, or gives nothing.
  std::function<std::optional<std::string>(const Node&)> refusal = nullptr;
  // Takes the place of the kernel, if there is none or the output is a sequence.
  inference::Data (*control)(const Control&) = nullptr;
};
using Rows = std::vector<Row>;

// For the ops of com.microsoft, which gain features without a new version. It refuses a node with
// more than `inputs` inputs, or with an attribute that is not `known` and is not 0 or "NONE".
std::function<std::optional<std::string>(const Node&)> knowing(int inputs,
                                                               std::vector<std::string> known);

const std::map<std::string_view, Row>& op_table();
// Null if the op is not in the table.
const Row* find_row(std::string_view type);
// Why the node, whose op is in the table, is outside the contract. Nothing if it is inside.
std::optional<std::string> refusal_of(const Node& node);

Rows activation_rows();
Rows arithmetic_rows();
Rows attention_rows();
Rows control_rows();
Rows convolution_rows();
Rows creation_rows();
Rows indexing_rows();
Rows loss_rows();
Rows matrix_rows();
Rows normalisation_rows();
Rows pooling_rows();
Rows quantisation_rows();
Rows random_rows();
Rows rearranging_rows();
Rows recurrent_rows();
Rows reduction_rows();
Rows resizing_rows();
Rows searching_rows();
Rows sequence_rows();
Rows shape_rows();
Rows signal_rows();
Rows transformer_rows();

}  // namespace samebits::onnx
