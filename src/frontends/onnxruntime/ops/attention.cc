// ONNX's own attention ops.

#include "frontends/onnxruntime/ops/attention.h"

#include <cmath>

#include "frontends/onnxruntime/ops/indexing.h"
#include "frontends/onnxruntime/ops/table.h"
#include "ops/joining.h"
#include "ops/layers/attention.h"
#include "ops/layers/linear_attention.h"
#include "ops/offsets.h"
#include "ops/padding.h"

namespace samebits::onnx {
namespace {

// The mask of input 3, with a column for each key. Keys past `given_length` are to be hidden.
std::optional<View> full_mask(Op& op, int64_t keys, int64_t& given_length) {
  given_length = keys;
  std::optional<View> mask = op.optional(3);
  if (!mask || mask->rank() == 0 || mask->shape.back() >= keys || mask->shape.back() == 1)
    return mask;
  given_length = mask->shape.back();
  Dims shape = mask->shape;
  shape.back() = keys;
  View padded = op.array(mask->dtype, shape);
  ops::pad_with_zeros(op.backend(), *mask, {}, padded);
  return padded;
}

void attend(Op& op) {
  const bool has_heads = op[0].rank() == 4;
  const auto heads = [&](int index, const char* name, const char* count) {
    return has_heads ? op.ranked(index, 4, name) : ops::by_heads(op[index], op.node.get(count, 0));
  };
  require(op.has(4) == op.has(5), "past_key and past_value must come together");
  ops::Attention attention{heads(0, "Q", "q_num_heads"),
                           with_past(op, 4, heads(1, "K", "kv_num_heads"), 1),
                           with_past(op, 5, heads(2, "V", "kv_num_heads"), 2),
                           op.node.get("scale", 0.0F), op.node.get("softcap", 0.0F)};
  const Dims shape = attention.score_shape();
  int64_t masked_keys = 0;
  const std::optional<View> mask = full_mask(op, shape[3], masked_keys);
  const std::optional<View> lengths = op.optional(6, {shape[0]}, "nonpad_kv_seqlen");
  const ops::Visibility visibility{
      op.node.get("left_window_size", -1),
      op.node.get("is_causal", 0) != 0 ? 0 : op.node.get("right_window_size", -1)};
  attention.mask = [&](Expression& e, Value score) {
    if (mask && mask->dtype == DType::kBool) score = ops::hide_unless(e.load(*mask), score);
    if (mask && mask->dtype != DType::kBool)
      score = score + ops::as_computed(e.load(*mask), score.type);
    const auto hide_from = [&](Value end) {
      score = ops::hide_unless(e.coordinate(ops::kOffset, 3) < end, score);
    };
    if (masked_keys < shape[3]) hide_from(e.parameter(ops::kOffset, masked_keys));
    if (!lengths)
      return visibility.apply(e, e.parameter(ops::kOffset, op.has(4) ? op[4].shape[2] : 0), score);
    const Value length = e.load(ops::vector_along(*lengths, 0, 4));
    hide_from(length);
    return visibility.apply(e, length - ops::parameter_like(length, shape[2]), score);
  };
  if (op.wants(3)) {
    const int64_t mode = op.node.get("qk_matmul_output_mode", 0);
    require(0 <= mode && mode <= 3, "qk_matmul_output_mode cannot be ", mode);
    attention.scores = op.output(shape, 3);
    attention.stage = ops::Attention::Stage(mode);
  }
  attention.run(op, has_heads ? op.output({shape[0], shape[1], shape[2], attention.value.shape[3]})
                              : output_by_heads(op, attention.query, attention.value));
}

void rotate(Op& op) {
  const Rotation rotation = op.has(3) ? rotation_at(op, 1, 2, op.ranked(3, 2, "position_ids"))
                                      : Rotation{op.ranked(1, 3, "cos_cache").expanded(1),
                                                 op.ranked(2, 3, "sin_cache").expanded(1)};
  give_rotated(op, rotation, op.node.get("num_heads", 0));
}

void attend_linearly(Op& op) {
  const int64_t heads = op.node.get("kv_num_heads", 0);
  ops::LinearAttention layer{ops::by_heads(op[0], op.node.get("q_num_heads", 0)),
                             ops::by_heads(op[1], heads),
                             ops::by_heads(op[2], heads),
                             {},
                             {},
                             op.node.get("scale", 0.0F)};
  const Dims shape = ops::Attention{layer.query, layer.key, layer.value}.score_shape();
  require(shape[2] == shape[3], "the query and the key differ in length");
  if (layer.scale == 0) layer.scale = 1 / std::sqrt(static_cast<double>(layer.key.shape[3]));
  const int rule = op.node.choice("update_rule", {"gated_delta", "gated", "delta", "linear"});
  if (rule < 2) layer.log_decay = ops::by_heads(op[4], heads);
  if (rule % 2 == 0) layer.rate = op.ranked(5, 3, "beta").moved(2, 1).expanded(3);
  const View state = op.zeros(compute_type(layer.key.dtype),
                              {shape[0], heads, layer.key.shape[3], layer.value.shape[3]});
  if (op.has(3))
    op.store(state, [&](Expression& e) { return e.load(op.shaped(3, state.shape, "past_state")); });
  layer.run(op.backend(), state, output_by_heads(op, layer.query, layer.value));
  op.give(state, 1);
}

}  // namespace

View with_past(Op& op, int past, const View& fresh, int present) {
  if (!op.has(past)) {
    op.give(fresh, present);
    return fresh;
  }
  const std::array parts = {op.ranked(past, 4, "the past"), fresh};
  View all = op.output_or_array(present, fresh.dtype, ops::concatenated_shape(parts, 2));
  ops::concatenate(op.backend(), parts, 2, all);
  return all;
}

View output_by_heads(Op& op, const View& query, const View& value) {
  return ops::by_heads(op.output({query.shape[0], query.shape[2], query.shape[1] * value.shape[3]}),
                       query.shape[1]);
}

Rotation rotation_at(Op& op, int cosines, int sines, const View& positions) {
  const View table = op.ranked(cosines, 2, "cos_cache");
  return {gathered(op, table, positions).expanded(1),
          gathered(op, op.shaped(sines, table.shape, "sin_cache"), positions).expanded(1)};
}

void give_rotated(Op& op, const Rotation& rotation, int64_t heads) {
  const auto viewed = [&](const View& view) {
    return view.rank() == 4 ? view : ops::by_heads(view, heads);
  };
  const View input = viewed(op[0]);
  const int64_t turned = op.node.get("rotary_embedding_dim", 0);
  const int64_t pairs = (turned > 0 ? turned : input.shape[3]) / 2;
  require(rotation.cosines.shape[3] >= pairs && rotation.sines.shape[3] >= pairs,
          "the caches must have ", pairs, " columns");
  ops::rotate_pairs(op, input, rotation.cosines.sliced(3, 0, pairs),
                    rotation.sines.sliced(3, 0, pairs), op.node.get("interleaved", 0) != 0,
                    viewed(op.output(op[0].shape)));
}

Rows attention_rows() {
  return {
      {"Attention", attend},
      {.type = "LinearAttention", .kernel = attend_linearly, .kind = inference::Node::Kind::kAlone},
      {"RotaryEmbedding", rotate},
  };
}

}  // namespace samebits::onnx
