// Activations, and softmax with its relatives.

#include "ops/layers/activations.h"

#include "frontends/onnxruntime/ops/table.h"
#include "ops/formulas.h"
#include "ops/reductions.h"
#include "ops/softmax.h"

namespace samebits::onnx {
namespace {

using ops::parameter_like;

using NodeFormula = Value (*)(const Node& node, Value x);

// If the op has a second input, that is a bias, which is added first.
Row activation_row(std::string_view type, NodeFormula formula) {
  const auto kernel = [formula](Op& op) {
    op.store(op.output(op[0].shape), [&](Expression& e) {
      const Value x = e.load(op[0]);
      return formula(op.node, op.has(1) ? x + e.load(op[1]) : x);
    });
  };
  return {type, kernel, {}, Images::kElementwise};
}

template <Value (*kFormula)(Value)>
Value of_input(const Node& /*node*/, Value x) {
  return kFormula(x);
}

template <ops::Formula kFormula>
Value as_in_tensorflow(const Node& /*node*/, Value x) {
  return kFormula({x, x, x, x.type, 0, {}});
}

Value scaled_selu(const Node& node, Value x) {
  constexpr float kAlpha = 1.67326319217681884765625F;
  constexpr float kGamma = 1.05070102214813232421875F;
  const float alpha = node.get("alpha", kAlpha);
  const float gamma = node.get("gamma", kGamma);
  if (alpha == kAlpha && gamma == kGamma) return as_in_tensorflow<ops::selu>(node, x);
  return ops::scaled_elu(x, alpha) * parameter_like(x, gamma);
}

Value celu(const Node& node, Value x) {
  const Value alpha = parameter_like(x, node.get("alpha", 1.0F));
  return maximum(x, 0) + minimum(unary<Function::kExpm1>(x / alpha) * alpha, 0);
}

Value shrink(const Node& node, Value given) {
  const Value x = is_float(given.type) ? given : cast(given, DType::kFloat32);
  const Value bound = parameter_like(x, node.get("lambd", 0.5F));
  const Value bias = parameter_like(x, node.get("bias", 0.0F));
  return select(x < -bound, x + bias, select(x > bound, x - bias, like(x, 0)));
}

Value gelu(const Node& node, Value x) {
  return node.choice("approximate", {"none", "tanh"}) == 0 ? ops::exact_gelu(x) : ops::tanh_gelu(x);
}

void parametric_relu(Op& op) {
  op.store(op.output(op[0].shape), [&](Expression& e) {
    const Value x = e.load(op[0]);
    return ops::leak(x, e.load(op[1]));
  });
}

void swish_gate(Op& op) {
  op.store(op.output(op[0].shape), [&](Expression& e) {
    const Value gate = ops::swish(e.load(op[0]), op.node.get("alpha", 1.0F));
    return gate * e.load(op.shaped(1, op[0].shape, "B"));
  });
}

void hardmax(Backend& backend, const View& logits, const View& output) {
  const int last = logits.rank() - 1;
  ops::Scratch scratch(backend);
  const View best = scratch.array(DType::kInt64, collapse_axes(logits.shape, {last}));
  ops::arg_extreme(backend, Function::kMaximum, logits, last, best);
  scratch.store(output, [&](Expression& e) {
    return equal(e.load(best), e.coordinate(DType::kInt64, last));
  });
}

// Before opset 13, a row is all the axes from `axis` on.
Row softmax_row(std::string_view type, void (*along_rows)(Backend&, const View&, const View&)) {
  return {type, [along_rows](Op& op) {
            const View logits = op[0];
            const bool flattens = op.node.version < 13;
            const int axis = op.axis(flattens ? 1 : -1, logits.rank());
            const View output = op.output(logits.shape);
            if (output.count() == 0) return;
            const int64_t rows = element_count(logits.shape.part(0, axis));
            const auto as_rows = [&](const View& view) {
              if (flattens || axis + 1 == view.rank())
                return view.reshaped({rows, view.count() / rows});
              return view.moved(axis, view.rank() - 1);
            };
            along_rows(op.backend(), as_rows(logits), as_rows(output));
          }};
}

}  // namespace

Rows activation_rows() {
  return {
      activation_row("Celu", celu),
      activation_row(
          "Elu", [](const Node& n, Value x) { return ops::scaled_elu(x, n.get("alpha", 1.0F)); }),
      activation_row("Gelu", gelu),
      activation_row("HardSigmoid",
                     [](const Node& n, Value x) {
                       return ops::hard_sigmoid(x, n.get("alpha", 0.2F), n.get("beta", 0.5F));
                     }),
      activation_row("HardSwish",
                     [](const Node&, Value x) { return x * ops::hard_sigmoid(x, 1.0F / 6, 0.5F); }),
      activation_row("LeakyRelu",
                     [](const Node& n, Value x) {
                       return ops::leak(x, parameter_like(x, n.get("alpha", 0.01F)));
                     }),
      activation_row("Mish", of_input<ops::mish>),
      activation_row("Relu", as_in_tensorflow<ops::relu>),
      activation_row("Selu", scaled_selu),
      activation_row("Shrink", shrink),
      activation_row("Sigmoid", of_input<ops::logistic>),
      activation_row("Softplus", of_input<unary<Function::kSoftplus>>),
      activation_row("Softsign", as_in_tensorflow<ops::softsign>),
      activation_row("Swish",
                     [](const Node& n, Value x) { return ops::swish(x, n.get("alpha", 1.0F)); }),
      activation_row("Tanh", of_input<unary<Function::kTanh>>),
      activation_row(
          "ThresholdedRelu",
          [](const Node& n, Value x) { return ops::thresholded(x, n.get("alpha", 1.0F)); }),
      activation_row("com.microsoft.Gelu", of_input<ops::exact_gelu>),
      activation_row("com.microsoft.BiasGelu", of_input<ops::exact_gelu>),
      activation_row("com.microsoft.FastGelu", of_input<ops::tanh_gelu>),
      activation_row("com.microsoft.QuickGelu",
                     [](const Node& n, Value x) { return ops::swish(x, n.get("alpha", 1.702F)); }),
      {"PRelu", parametric_relu, {}, Images::kElementwise},
      {"SwiGLU", swish_gate},
      softmax_row("Hardmax", hardmax),
      softmax_row("LogSoftmax", ops::log_softmax),
      softmax_row("Softmax", ops::softmax),
  };
}

}  // namespace samebits::onnx
