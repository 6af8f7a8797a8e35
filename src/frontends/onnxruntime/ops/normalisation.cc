// Normalising layers.

#include "ops/layers/normalisation.h"

#include "frontends/onnxruntime/ops/indexing.h"
#include "frontends/onnxruntime/ops/table.h"
#include "ops/batch_normalisation.h"
#include "ops/pooling.h"
#include "ops/reductions.h"
#include "ops/shapes.h"

namespace samebits::onnx {
namespace {

float epsilon_of(const Op& op, float otherwise = 1e-5F) {
  return op.node.get("epsilon", otherwise);
}

// The outputs after the first are the mean, if there is one, and the inverse deviation.
Row layer_norm_row(std::string_view type, bool centres) {
  return {type, [centres](Op& op) {
            const View input = op[0];
            const Dims axes = axis_range(op.axis(-1, input.rank()), input.rank());
            const ops::Standardiser layer(op, input, axes, epsilon_of(op), centres);
            layer.store(op[1], op.optional(2), op.output(input.shape));
            if (layer.mean()) op.give(*layer.mean(), 1);
            op.give(layer.inverse_deviation(), centres ? 2 : 1);
          }};
}

// Normalises (input + skip) + bias along the last axis.
Row skip_norm_row(std::string_view type, bool centres) {
  const auto kernel = [centres](Op& op) {
    const View input = op[0];
    const int last = resolve_axis(-1, input.rank());
    const Dims width = {input.shape[last]};
    const std::optional<View> bias = op.optional(centres ? 4 : 3, width, "bias");
    const View sum = op.map(input.shape, [&](Expression& e) {
      const Value x = e.load(input);
      const Value both = x + e.load(op[1]);
      return bias ? both + e.load(*bias) : both;
    });
    const ops::Standardiser layer(op, sum, {last}, epsilon_of(op, 1e-12F), centres);
    layer.store(op.shaped(2, width, "gamma"),
                centres ? op.optional(3, width, "beta") : std::nullopt, op.output(input.shape));
    op.give(layer.mean().value_or(op.zeros(sum.dtype, layer.inverse_deviation().shape)), 1);
    op.give(layer.inverse_deviation(), 2);
    op.give(sum, 3);
  };
  return {.type = type, .kernel = kernel, .refusal = knowing(centres ? 5 : 4, {"epsilon"})};
}

// Normalises (word + position) + segment.
void embed_and_normalise(Op& op) {
  const View ids = op.ranked(0, 2, "input_ids");
  const View words = gathered(op, op.ranked(2, 2, "word_embedding"), ids);
  const int64_t width = words.shape[2];
  const View places =
      op.has(8)
          ? op.ranked(8, 2, "position_ids")
          : op.map({ids.shape[1]}, [](Expression& e) { return e.coordinate(DType::kInt64, 0); });
  const View positions = gathered(op, op.shaped(3, {-1, width}, "position_embedding"), places);
  std::optional<View> segments;
  if (op.has(1)) segments = gathered(op, op.shaped(4, {-1, width}, "segment_embedding"), op[1]);
  const View sum = op.map(words.shape, [&](Expression& e) {
    const Value word = e.load(words);
    const Value both = word + e.load(positions);
    return segments ? both + e.load(*segments) : both;
  });
  ops::Standardiser(op, sum, {2}, epsilon_of(op, 1e-12F), true)
      .store(op.shaped(5, {width}, "gamma"), op.shaped(6, {width}, "beta"), op.output(sum.shape));
  const View lengths = op.reduce(Function::kAdd, ids.shape, {1}, [&](Expression& e) {
    return op.has(7) ? cast(equal(e.load(op[7]), 1), DType::kInt32) : e.constant(DType::kInt32, 0);
  });
  op.give_as(lengths, {ids.shape[0]}, 1);
  op.give(sum, 2);
}

// The moments of a group are taken channel by channel, whichever layout the images have.
void normalise_groups(Op& op, int64_t groups, bool scales_by_group) {
  const View image = op.image(0);
  const int64_t channels = image.shape.back();
  require(groups > 0 && channels % groups == 0, groups, " groups do not divide ", channels,
          " channels");
  const auto grouped = [&](const View& view) {
    return view.moved(view.rank() - 1, 1).split(1, groups);
  };
  const View input = grouped(image);
  const auto parameter = [&](int index, const char* name) {
    const View vector = op.shaped(index, {scales_by_group ? groups : channels}, name);
    return ops::vector_along(vector.split(0, groups), 2, input.rank());
  };
  const ops::Standardiser layer(op, input, axis_range(2, input.rank()), epsilon_of(op), true);
  layer.store(parameter(1, "the scale"), parameter(2, "the bias"),
              grouped(op.image_output(image.shape)));
}

void normalise_batch(Op& op) {
  const View input = op[0];
  const View images = input.reshaped(
      input.rank() == 1 ? Dims{input.count(), 1, 1}
                        : ops::around_axis(input.shape, resolve_axis(op.channel_axis(input.rank()),
                                                                     input.rank())));
  const DType type = compute_type(input.dtype);
  const auto column = [&](int index, const char* name) {
    return op.converted(op.shaped(index, {images.shape[1]}, name), type).expanded(1);
  };
  const ops::Moments running{column(3, "the mean"), column(4, "the variance")};
  ops::Moments used = running;
  if (op.node.get("training_mode", 0) != 0) {
    used = {op.array(type, running.mean.shape), op.array(type, running.mean.shape)};
    ops::training_moments(op.backend(), images, running, 1, used,
                          {op.array(type, running.mean.shape), op.array(type, running.mean.shape)});
    const auto give_moved = [&](int index, const View& old, const View& fresh) {
      const View moved = op.map(old.shape, [&](Expression& e) {
        const Value momentum = e.parameter(type, op.node.get("momentum", 0.9F));
        const Value kept = e.load(old) * momentum;
        return kept + e.load(fresh) * (like(kept, 1) - momentum);
      });
      op.give_as(moved, {images.shape[1]}, index);
    };
    give_moved(1, running.mean, used.mean);
    give_moved(2, running.variance, used.variance);
  }
  ops::normalise(op.backend(), {images, used, column(1, "the scale"), epsilon_of(op)},
                 column(2, "the bias"), op.output(input.shape).reshaped(images.shape));
}

std::optional<std::string> refuse_old_training(const Node& node) {
  const bool trains = node.get("training_mode", 0) != 0;
  for (int i = 1; i < std::ssize(node.outputs); ++i) {
    if (node.has_output(i) && !trains) return "training before opset 14";
  }
  return node.get("spatial", 1) == 0 ? std::optional<std::string>("not spatial") : std::nullopt;
}

void normalise_mean_and_variance(Op& op) {
  const View input = op[0];
  const Dims axes = ops::reduced_axes(op.node.get("axes", Dims{0, 2, 3}), input.rank());
  const ops::Standardiser layer(op, input, axes, 0, true);
  op.store(op.output(input.shape), [&](Expression& e) {
    const Value inverse = e.load(layer.inverse_deviation());
    return layer.centred(e) / (like(inverse, 1) / inverse + 1e-9);
  });
}

void normalise_length(Op& op) {
  const View input = op[0];
  const int64_t p = op.node.get("p", 2);
  require(p == 1 || p == 2, "p must be 1 or 2, but is ", p);
  const View sums =
      op.reduce(Function::kAdd, input.shape, {op.axis(-1, input.rank())}, [&](Expression& e) {
        const Value x = e.load(input);
        return p == 1 ? unary<Function::kAbsolute>(x) : x * x;
      });
  op.store(op.output(input.shape), [&](Expression& e) {
    const Value length = p == 1 ? e.load(sums) : unary<Function::kSquareRoot>(e.load(sums));
    return select(equal(length, 0), like(length, 0), e.load(input) / length);
  });
}

// x * (bias + alpha / size * the sum of the squares of the nearby channels) ^ -beta
void normalise_locally(Op& op) {
  const View input = op[0];
  const int axis = resolve_axis(op.channel_axis(input.rank()), input.rank());
  const int64_t size = op.node.get("size", 0);
  ops::WindowGeometry geometry;
  for (const int64_t extent : input.shape) geometry.push_back({extent});
  geometry[axis] = ops::WindowAxis::same(input.shape[axis], size, 1, 1);
  const View squares = op.map(input.shape, [&](Expression& e) {
    const Value x = e.load(input);
    return x * x;
  });
  const View sums = op.array(squares.dtype, input.shape);
  ops::sum_windows(op.backend(), geometry, squares, sums);
  op.store(op.output(input.shape), [&](Expression& e) {
    const auto number = [&](float value) { return e.parameter(sums.dtype, value); };
    const Value scaled =
        e.load(sums) * number(op.node.get("alpha", 1e-4F) / static_cast<float>(size));
    const Value factor = call(Function::kPow, {scaled + number(op.node.get("bias", 1.0F)),
                                               number(-op.node.get("beta", 0.75F))});
    return e.load(input) * factor;
  });
}

}  // namespace

Rows normalisation_rows() {
  constexpr Images kFollows = Images::kFirstInput;
  return {
      layer_norm_row("LayerNormalization", true),
      layer_norm_row("RMSNormalization", false),
      layer_norm_row("SimplifiedLayerNormalization", false),
      skip_norm_row("com.microsoft.SkipLayerNormalization", true),
      skip_norm_row("com.microsoft.SkipSimplifiedLayerNormalization", false),
      {.type = "com.microsoft.EmbedLayerNormalization",
       .kernel = embed_and_normalise,
       .refusal = knowing(9, {"epsilon", "mask_index_type"})},
      {.type = "BatchNormalization",
       .kernel = normalise_batch,
       .images = kFollows,
       .refusal = refuse_old_training},
      {"GroupNormalization",
       [](Op& op) { normalise_groups(op, op.node.get("num_groups", 0), op.node.version < 21); },
       {},
       kFollows},
      {"InstanceNormalization",
       [](Op& op) { normalise_groups(op, op.image(0).shape.back(), false); },
       {},
       kFollows},
      {"LpNormalization", normalise_length},
      {"LRN", normalise_locally, {}, kFollows},
      {"MeanVarianceNormalization", normalise_mean_and_variance},
  };
}

}  // namespace samebits::onnx
