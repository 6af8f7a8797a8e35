// Random ops. Each node has a Philox stream, which its seed selects, or else its name. So a session
// gives new draws in each run, and every session gives the same series of them.

#include "ops/random.h"

#include <bit>

#include "frontends/onnxruntime/ops/table.h"
#include "ops/layers/activations.h"
#include "platform/digest.h"

namespace samebits::onnx {
namespace {

// As many as the TensorFlow plug-in's streams advance by.
constexpr uint64_t kCountersPerElement = 256;

ops::Philox next_draws(Op& op, int64_t count) {
  uint64_t key = std::stoull(digest(op.node.name), nullptr, 16);
  if (const auto seed = op.node.attributes.find("seed"); seed != op.node.attributes.end()) {
    key = std::holds_alternative<std::vector<float>>(seed->second)
              ? std::bit_cast<uint32_t>(op.node.get("seed", 0.0F))
              : static_cast<uint64_t>(op.node.get("seed", 0));
  }
  const uint64_t counter = op.state.random_counter.fetch_add(kCountersPerElement * count);
  const View words =
      op.table({static_cast<int64_t>(key), static_cast<int64_t>(counter), 0}).as(DType::kUint64);
  return {words.sliced(0, 0, 1), words.from(0, 1)};
}

using Sampler = void (*)(Backend&, const ops::Philox&, const View&);

View draws(Op& op, Sampler sampler, DType dtype, const Dims& shape) {
  View values = op.array(compute_type(dtype), shape);
  if (values.count() > 0) sampler(op.backend(), next_draws(op, values.count()), values);
  return values;
}

void give_draws(Op& op, Sampler sampler, float scale, float offset) {
  const View output = op.output(op.has(0) ? op[0].shape : op.node.get("shape", Dims()));
  const View values = draws(op, sampler, output.dtype, output.shape);
  op.store(output, [&](Expression& e) { return ops::affine(e.load(values), scale, offset); });
}

void random_normal(Op& op) {
  give_draws(op, ops::normal, op.node.get("scale", 1.0F), op.node.get("mean", 0.0F));
}

void random_uniform(Op& op) {
  const float low = op.node.get("low", 0.0F);
  give_draws(op, ops::uniform, op.node.get("high", 1.0F) - low, low);
}

void bernoulli(Op& op) {
  const View chances = draws(op, ops::uniform, op[0].dtype, op[0].shape);
  op.store(op.output(op[0].shape), [&](Expression& e) {
    const Value drawn = e.load(chances);
    return cast(drawn < e.load(op[0]), op.output_type());
  });
}

void multinomial(Op& op) {
  const View logits = op.ranked(0, 2, "the input");
  require(logits.shape[1] > 0, "there are no classes");
  const View output = op.output({logits.shape[0], op.node.get("sample_size", 1)});
  ops::categorical(op.backend(), next_draws(op, output.count()), logits, output);
}

void dropout(Op& op) {
  const View input = op[0];
  const double ratio = op.has(1) ? op.number(1, "ratio") : 0.5;
  if (!op.has(2) || op.integer(2, "training_mode") == 0 || ratio == 0) {
    op.alias(input.shape);
    if (op.wants(1))
      op.store(op.output(input.shape, 1),
               [](Expression& e) { return e.constant(DType::kBool, 1); });
    return;
  }
  require(0 < ratio && ratio < 1, "ratio must be in [0, 1), but is ", ratio);
  const View chances = draws(op, ops::uniform, DType::kFloat32, input.shape);
  const View mask = op.output_or_array(1, DType::kBool, input.shape);
  op.store(op.output(input.shape), [&](Expression& e) {
    const Value is_kept = e.load(chances) >= e.parameter(chances.dtype, ratio);
    e.store(mask, is_kept);
    const Value x = e.load(input);
    return select(is_kept, x * ops::parameter_like(x, 1 / (1 - ratio)), like(x, 0));
  });
}

Row random_row(std::string_view type, void (*kernel)(Op&), const Dims& host_inputs = {}) {
  return {type, kernel, host_inputs, Images::kNone, inference::Node::Kind::kRandom};
}

}  // namespace

Rows random_rows() {
  return {
      random_row("Bernoulli", bernoulli),
      random_row("Dropout", dropout, {1, 2}),
      random_row("Multinomial", multinomial),
      random_row("RandomNormal", random_normal),
      random_row("RandomNormalLike", random_normal),
      random_row("RandomUniform", random_uniform),
      random_row("RandomUniformLike", random_uniform),
  };
}

}  // namespace samebits::onnx
