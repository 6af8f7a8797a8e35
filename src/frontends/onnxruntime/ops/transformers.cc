// The attention ops of com.microsoft, which ONNX Runtime's tools put into transformers.

#include "frontends/onnxruntime/ops/attention.h"
#include "frontends/onnxruntime/ops/quantisation.h"
#include "frontends/onnxruntime/ops/table.h"
#include "ops/joining.h"
#include "ops/layers/attention.h"
#include "ops/layers/normalisation.h"
#include "ops/offsets.h"

namespace samebits::onnx {
namespace {

using ops::by_heads;
using ops::kOffset;

// Whether a key counts, by a mask of ones and zeros, or by each row's end and perhaps its start.
Value is_unmasked(Expression& e, const View& mask) {
  const Dims& shape = e.shape();
  if (mask.rank() == 2) return e.load(mask.expanded(1).expanded(1)) > 0;
  if (mask.rank() == 3) return e.load(mask.expanded(1)) > 0;
  require(mask.rank() == 1 && (mask.shape[0] == shape[0] || mask.shape[0] == 2 * shape[0]),
          "a mask of shape ", mask.shape, " does not suit scores of shape ", shape);
  const auto bound = [&](int64_t first) {
    return ops::as_computed(e.load(ops::vector_along(mask.sliced(0, first, shape[0]), 0, 4)),
                            kOffset);
  };
  const Value key = e.coordinate(kOffset, 3);
  const Value is_before_end = key < bound(0);
  return mask.shape[0] == shape[0] ? is_before_end : is_before_end & (key >= bound(shape[0]));
}

// Runs the attention with the mask and the bias of those inputs. `past` keys come before the
// queries.
void attend_with_masks(Op& op, ops::Attention attention, int mask, int bias, int64_t past) {
  attention.scale = op.node.get("scale", 0.0F);
  attention.mask = [&](Expression& e, Value score) {
    if (op.has(bias)) score = score + e.load(op[bias]);
    if (op.has(mask)) {
      const Value lowered =
          score + ops::parameter_like(score, op.node.get("mask_filter_value", -10000.0F));
      score = select(is_unmasked(e, op[mask]), score, lowered);
    }
    const ops::Visibility visibility{-1, op.node.get("unidirectional", 0) != 0 ? 0 : -1};
    return visibility.apply(e, e.parameter(kOffset, past), score);
  };
  attention.run(op, output_by_heads(op, attention.query, attention.value));
}

// `projected` has the queries, keys and values side by side. The past and the present have the keys
// and values stacked.
void attend_to_projection(Op& op, const View& projected, int mask, int past, int bias) {
  const int64_t width = projected.shape[2];
  const Dims sizes =
      ops::split_sizes(op.node.get("qkv_hidden_sizes", Dims(3, width / 3)), width, 3);
  const int64_t heads = op.node.get("num_heads", 0);
  ops::Attention attention{by_heads(projected.sliced(2, 0, sizes[0]), heads),
                           by_heads(projected.sliced(2, sizes[0], sizes[1]), heads),
                           by_heads(projected.from(2, sizes[0] + sizes[1]), heads)};
  int64_t earlier = 0;
  if (op.has(past) || op.wants(1)) {
    const Dims& fresh = attention.key.shape;
    require(fresh == attention.value.shape, "with a past, keys and values must be equally wide");
    Dims shape = {2, fresh[0], heads, -1, fresh[3]};
    const std::optional<View> old = op.optional(past, shape, "the past");
    earlier = old ? old->shape[3] : 0;
    shape[3] = earlier + fresh[2];
    const View present = op.output_or_array(1, projected.dtype, shape);
    if (old) op.backend().copy(*old, present.sliced(3, 0, earlier));
    for (const auto& [index, view] : {std::pair(0, &attention.key), {1, &attention.value}}) {
      const View all = present.sliced(0, index, 1).permuted({1, 2, 3, 4});
      op.backend().copy(std::exchange(*view, all), all.from(2, earlier));
    }
  }
  attend_with_masks(op, attention, mask, bias, earlier);
}

View with_bias(Op& op, const View& input, const std::optional<View>& bias, DType dtype) {
  const View sum = op.array(dtype, input.shape);
  op.store(sum, [&](Expression& e) {
    const Value x = e.load(input);
    return bias ? x + e.load(*bias) : x;
  });
  return sum;
}

void project_and_attend(Op& op) {
  const View product = op.product(op.ranked(0, 3, "the input"), op.ranked(1, 2, "the weights"));
  attend_to_projection(op, with_bias(op, product, op.optional(2), op.output_type()), 3, 4, 5);
}

void project_levels_and_attend(Op& op) {
  const View product = scaled_product(op, {op.ranked(0, 3, "the input"), op.optional(6)}, op[3],
                                      {op.ranked(1, 2, "the weight"), op.optional(7)}, op[4]);
  attend_to_projection(op, with_bias(op, product, op.optional(2), op.output_type()), 5, 8,
                       op.input_count());
}

void attend_by_heads(Op& op) {
  const int64_t heads = op.node.get("num_heads", 0);
  std::array<View, 3> parts;
  int64_t bias_start = 0;
  for (int i = 0; i < 3; ++i) {
    // Inputs may be packed, as [batch, position, head, which, channel].
    const int source = op.has(i) ? i : op.has(1) ? 1 : 0;
    const View given = op[source];
    if (given.rank() == 5) {
      require(given.shape[3] == 3 - source, "a packed input cannot have shape ", given.shape);
      parts[i] = given.sliced(3, i - source, 1).permuted({0, 2, 1, 4});
    } else {
      parts[i] = given.rank() == 4 && i > 0 ? op[i] : by_heads(op[i], heads);
    }
    const int64_t width = parts[i].shape[1] * parts[i].shape[3];
    // Keys and values that come by heads are those of an encoder, and have their bias already.
    if (op.has(3) && given.rank() != 4) {
      const View bias = op.ranked(3, 1, "the bias");
      require(bias_start + width <= bias.count(), "the bias is too short");
      parts[i] = with_bias(
          op, parts[i], bias.sliced(0, bias_start, width).split(0, parts[i].shape[1]).expanded(1),
          given.dtype);
    }
    bias_start += width;
  }
  ops::Attention attention{parts[0], with_past(op, 6, parts[1], 1), with_past(op, 7, parts[2], 2)};
  if (op.wants(3)) {
    attention.scores = op.output(attention.score_shape(), 3);
    attention.stage = ops::Attention::Stage::kMasked;
  }
  attend_with_masks(op, attention, 4, 5, op.has(6) ? op[6].shape[2] : 0);
}

// The int64 positions first + 0, first + 1, ... for each element of the vector `first`.
View positions_from(Op& op, const View& first, int64_t count) {
  return op.map({first.shape[0], count}, [&](Expression& e) {
    return e.load(first.expanded(1)) + e.coordinate(kOffset, 1);
  });
}

void rotate_by_position(Op& op) {
  const View input = op[0];
  require(input.rank() == 3 || input.rank() == 4, "the input cannot have shape ", input.shape);
  const View ids = op[1];
  const View positions = ids.rank() < 2 && ids.count() == 1
                             ? positions_from(op, ids.reshaped({1}), input.shape[input.rank() - 2])
                             : op.ranked(1, 2, "position_ids");
  const Rotation rotation = rotation_at(op, 2, 3, positions);
  const int64_t heads = op.node.get("num_heads", 0);
  give_rotated(
      op, rotation,
      heads > 0 ? heads : input.shape.back() / std::max<int64_t>(1, 2 * rotation.cosines.shape[3]));
}

// GroupQueryAttention, whose rows may each have a past of another length within one cache.
class GroupedAttention {
 public:
  explicit GroupedAttention(Op& op) : op_(op), total_(op.integer(6, "total_sequence_length")) {
    const int64_t heads = op.node.get("num_heads", 0);
    const int64_t groups = op.node.get("kv_num_heads", 0);
    require(0 < groups && groups <= heads && heads <= INT32_MAX, "cannot have ", heads,
            " heads in ", groups, " groups");
    if (op.has(1)) {
      attention_ = {by_heads(op[0], heads), by_heads(op[1], groups), by_heads(op[2], groups)};
    } else {
      const View all = by_heads(op[0], heads + 2 * groups);
      attention_ = {all.sliced(1, 0, heads), all.sliced(1, heads, groups),
                    all.from(1, heads + groups)};
    }
    const Dims shape = attention_.score_shape();
    require(shape[2] == shape[3] && shape[2] <= total_,
            "the query, the key and total_sequence_length do not agree in length");
    require(op[5].count() == shape[0],
            "seqlens_k must have an element for each row, but has shape ", op[5].shape);
    last_ = op[5].reshaped({shape[0]});
    first_ = op.map(last_.shape, [&](Expression& e) {
      // A first prompt starts at 0, and is padded at its end.
      if (shape[2] == total_) return e.constant(kOffset, 0);
      return cast(e.load(last_), kOffset) - e.parameter(kOffset, shape[2] - 1);
    });
  }

  void run() {
    normalise(attention_.query, 14, "q_norm_epsilon");
    normalise(attention_.key, 15, "k_norm_epsilon");
    if (op_.node.get("do_rotary", 0) != 0) rotate();
    attention_.key = cached(attention_.key, 3, 1);
    attention_.value = cached(attention_.value, 4, 2);
    attention_.scale = op_.node.get("scale", 0.0F);
    attention_.softcap = op_.node.get("softcap", 0.0F);
    attention_.mask = [&](Expression& e, Value score) { return mask(e, score); };
    if (op_.has(11)) {
      attention_.sinks =
          ops::vector_along(op_.shaped(11, {attention_.query.shape[1]}, "head_sink"), 1, 4);
    } else if (op_.node.get("smooth_softmax", 0) == 1) {
      attention_.sinks = op_.zeros(DType::kFloat32, {});
    }
    attention_.run(op_, output_by_heads(op_, attention_.query, attention_.value));
  }

 private:
  void normalise(View& view, int weight, const char* epsilon) {
    if (!op_.has(weight)) return;
    const ops::Standardiser layer(
        op_, view, {3}, op_.node.get(epsilon, op_.node.get("qk_norm_epsilon", 1e-6F)), false);
    view = op_.array(view.dtype, view.shape);
    layer.store(op_[weight], {}, view);
  }

  void rotate() {
    const View positions = op_.has(9) ? op_.ranked(9, 2, "position_ids")
                                      : positions_from(op_, first_, attention_.query.shape[2]);
    const Rotation rotation = rotation_at(op_, 7, 8, positions);
    for (View* view : {&attention_.query, &attention_.key}) {
      const View turned = op_.array(view->dtype, view->shape);
      ops::rotate_pairs(op_, std::exchange(*view, turned), rotation.cosines, rotation.sines,
                        op_.node.get("rotary_interleaved", 0) != 0, turned);
    }
  }

  // Gives the present, and returns the part of it that any row may see.
  View cached(const View& fresh, int past, int present) {
    Dims shape = fresh.shape;
    shape[2] = -1;
    const std::optional<View> old = op_.optional(past, shape, "the past");
    shape[2] = std::max(total_, old ? old->shape[2] : 0);
    const View cache = op_.output_or_array(present, fresh.dtype, shape);
    ops::write_into_cache(op_, op_.label(), old, fresh, first_, false, cache);
    return cache.sliced(2, 0, total_);
  }

  Value mask(Expression& e, Value score) const {
    if (op_.has(10)) {
      const View bias = op_.ranked(10, 4, "attention_bias");
      score = score + e.load(bias.sliced(3, 0, std::min(total_, bias.shape[3])));
    }
    const int64_t window = op_.node.get("local_window_size", -1);
    const bool is_causal = op_.node.get("causal", 1) != 0;
    if (!is_causal)
      score = ops::hide_unless(
          e.coordinate(kOffset, 3) <= cast(e.load(ops::vector_along(last_, 0, 4)), kOffset), score);
    const ops::Visibility visibility{window > 0 ? window - 1 : -1, is_causal ? 0 : -1};
    return visibility.apply(e, e.load(ops::vector_along(first_, 0, 4)), score);
  }

  Op& op_;
  const int64_t total_;  // The keys of the longest row, old and new.
  ops::Attention attention_;
  View last_;   // For each row, the position of its last key.
  View first_;  // And that of its first new one.
};

std::optional<std::string> refuse_grouped_extras(const Node& node) {
  if (node.has_input(12) || node.has_input(13)) return "with a quantised cache";
  return knowing(16, {"num_heads", "kv_num_heads", "scale", "softcap", "local_window_size",
                      "do_rotary", "rotary_interleaved", "smooth_softmax", "causal",
                      "qk_norm_epsilon", "q_norm_epsilon", "k_norm_epsilon"})(node);
}

}  // namespace

Rows transformer_rows() {
  const std::vector<std::string> usual = {"num_heads", "scale", "mask_filter_value",
                                          "unidirectional", "qkv_hidden_sizes"};
  return {
      {.type = "com.microsoft.Attention",
       .kernel = project_and_attend,
       .refusal = knowing(6, usual)},
      {.type = "com.microsoft.QAttention",
       .kernel = project_levels_and_attend,
       .refusal = knowing(9, usual)},
      {.type = "com.microsoft.MultiHeadAttention",
       .kernel = attend_by_heads,
       .refusal = knowing(8, usual)},
      {.type = "com.microsoft.GroupQueryAttention",
       .kernel = [](Op& op) { GroupedAttention(op).run(); },
       .host_inputs = {6},
       .refusal = refuse_grouped_extras},
      {.type = "com.microsoft.RotaryEmbedding",
       .kernel = rotate_by_position,
       .refusal = knowing(4, {"num_heads", "rotary_embedding_dim", "interleaved", "scale"})},
  };
}

}  // namespace samebits::onnx
