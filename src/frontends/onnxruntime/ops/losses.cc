// The losses of classification.

#include "frontends/onnxruntime/ops/table.h"
#include "ops/offsets.h"
#include "ops/shapes.h"
#include "ops/softmax.h"

namespace samebits::onnx {
namespace {

using ops::kOffset;

// `scores` has the logarithms of probabilities, with the classes along axis 1.
void give_likelihood_loss(Op& op, const View& scores) {
  const View table =
      scores.reshaped(ops::around_axis(scores.shape, resolve_axis(1, scores.rank())));
  const int64_t classes = table.shape[1];
  const Dims shape = {table.shape[0], table.shape[2]};
  const View labels = op.shaped(1, remove_axes(scores.shape, {1}), "the labels").reshaped(shape);
  const std::optional<View> class_weights = op.optional(2, {classes}, "the weights");
  const View weights = op.array(compute_type(scores.dtype), shape);
  const View losses = op.map(shape, [&](Expression& e) {
    const Value label = ops::as_computed(e.load(labels), kOffset);
    const Value is_ignored =
        op.node.has("ignore_index")
            ? equal(label, e.parameter(kOffset, op.node.get("ignore_index", 0)))
            : e.constant(DType::kBool, 0);
    e.check(is_ignored | ops::is_within(label, 0, classes - 1), label,
            [name = op.label(), classes](int64_t position, int64_t value) {
              return text(name, ": label ", position, " is ", value, ", which is not in [0, ",
                          classes, ")");
            });
    const Value score = e.lookup_clamped(
        table, e.index(kOffset, {table.strides[0], 1}) + label * e.parameter(kOffset, shape[1]));
    const Value weight = class_weights ? e.lookup_clamped(*class_weights, label) : like(score, 1);
    e.store(weights, select(is_ignored, like(weight, 0), weight));
    return select(is_ignored, like(score, 0), -score * weight);
  });
  const int reduction = op.node.choice("reduction", {"mean", "sum", "none"});
  if (reduction == 2) {
    op.give_as(losses, op[1].shape);
    return;
  }
  const auto sum_of = [&](const View& terms) {
    return op.reduce(Function::kAdd, shape, {0, 1}, [&](Expression& e) { return e.load(terms); })
        .reshaped({});
  };
  const View total = sum_of(losses);
  const View weight = reduction == 0 ? sum_of(weights) : total;
  op.store(op.output({}), [&](Expression& e) {
    const Value sum = e.load(total);
    return reduction == 0 ? sum / e.load(weight) : sum;
  });
}

void cross_entropy(Op& op) {
  const View logits = op.image(0);
  const View logarithms = op.array(compute_type(logits.dtype), op[0].shape);
  ops::log_softmax(op.backend(), logits, logarithms.moved(1, logits.rank() - 1));
  op.give(logarithms, 1);
  give_likelihood_loss(op, logarithms);
}

}  // namespace

Rows loss_rows() {
  return {
      {"NegativeLogLikelihoodLoss", [](Op& op) { give_likelihood_loss(op, op[0]); }},
      {"SoftmaxCrossEntropyLoss", cross_entropy},
  };
}

}  // namespace samebits::onnx
