#include "ops/softmax.h"

#include "core/shortcuts.h"
#include "core/value.h"
#include "numerics/numerics.h"
#include "ops/reductions.h"

namespace samebits::ops {
namespace {

// Computes each row's maximum, its exponentials and their sum. They are kept in the compute type,
// so 16-bit logits are not rounded between the steps.
class Rows {
 public:
  Rows(Backend& backend, const View& logits)
      : logits_(logits),
        axes_{logits.rank() - 1},
        peak_(backend, compute_type(logits.dtype), collapse_axes(logits.shape, axes_)),
        total_(backend, peak_.view().dtype, peak_.view().shape),
        weights_(backend, peak_.view().dtype, logits.shape) {
    reduce(backend, Function::kMaximum, logits, axes_, peak_.view());
    Expression terms(logits.shape);
    const Value weight = unary<Function::kExp>(shifted(terms));
    terms.store(weights_.view(), weight);
    terms.yield(weight);
    backend.reduce({Function::kAdd, axes_, terms, Expression::writing(total_.view())});
  }

  const Dims& axes() const { return axes_; }
  Value shifted(Expression& e) const { return e.load(logits_) - e.load(peak_.view()); }
  Value log_total(Expression& e) const { return unary<Function::kLog>(e.load(total_.view())); }
  Value probability(Expression& e) const { return e.load(weights_.view()) / e.load(total_.view()); }

 private:
  const View& logits_;
  const Dims axes_;
  const Array peak_;
  const Array total_;
  const Array weights_;
};

Value is_label(Expression& e, Value label) { return equal(label, e.coordinate(label.type, 1)); }

// Stores formula(rows, e) for each element. The back end may take a few rows at a time, so that
// they stay in its cache between the steps.
template <class RowFormula>
void map_rows(Backend& backend, const View& logits, const View& output, const RowFormula& formula) {
  require(logits.rank() >= 1, "logits must have >= 1 dimension, got ", logits.shape);
  const auto map = [&](Backend& engine, const View& from, const View& to) {
    const Rows rows(engine, from);
    Expression e(from.shape);
    e.store(to, formula(rows, e));
    engine.elementwise(e);
  };
  if (logits.rank() < 2 || logits.count() == 0) {
    map(backend, logits, output);
    return;
  }
  backend.by_rows(logits.shape[0], logits.count() / logits.shape[0],
                  [&](Backend& engine, int64_t first, int64_t count) {
                    map(engine, logits.sliced(0, first, count), output.sliced(0, first, count));
                  });
}

void compose_softmax(Backend& backend, const View& logits, const View& output) {
  map_rows(backend, logits, output,
           [](const Rows& rows, Expression& e) { return rows.probability(e); });
}

bool suits_shortcut(const View& view) {
  return view.dtype == DType::kFloat32 && view.rank() >= 1 && view.count() > 0 &&
         view.shape.back() <= numerics::kSumChunk && view.is_row_major();
}

}  // namespace

void softmax(Backend& backend, const View& logits, const View& output) {
  if (!suits_shortcut(logits) || !suits_shortcut(output)) {
    compose_softmax(backend, logits, output);
    return;
  }
  by_shortcut_or(
      backend, {logits, output},
      [](Shortcuts& shortcuts, auto views) { shortcuts.softmax(views[0], views[1]); },
      [](Backend& own, auto views) { compose_softmax(own, views[0], views[1]); });
}

void log_softmax(Backend& backend, const View& logits, const View& output) {
  map_rows(backend, logits, output,
           [](const Rows& rows, Expression& e) { return rows.shifted(e) - rows.log_total(e); });
}

Dims cross_entropy_shape(const Dims& logits, const Dims& labels) {
  Dims shape = broadcast_shapes(logits, labels);
  require(shape.size() == 2, "logits and labels must broadcast to 2 dimensions, not ", shape);
  return shape;
}

void cross_entropy(Backend& backend, const View& logits, const View& labels, const View& loss,
                   const View& gradient) {
  const View all_logits = logits.broadcast_to(gradient.shape);
  const Rows rows(backend, all_logits);
  Expression terms(gradient.shape);
  terms.yield(terms.load(labels) * (rows.log_total(terms) - rows.shifted(terms)));
  backend.reduce({Function::kAdd, rows.axes(), terms, Expression::writing(loss.expanded(1))});

  Expression e(gradient.shape);
  e.store(gradient, rows.probability(e) - e.load(labels));
  backend.elementwise(e);
}

void require_label_per_row(const Dims& logits, const Dims& labels) {
  require(logits.size() == 2, "logits must be 2-D, but got shape ", logits);
  require(labels == Dims{logits[0]},
          "labels must be 1-D with the first dimension of logits, got logits shape ", logits,
          " and labels shape ", labels);
  require(logits[1] > 0, "Must have at least one class, but got logits shape ", logits);
}

void sparse_cross_entropy(Backend& backend, std::string_view op, const View& logits,
                          const View& labels, const View& loss, const View& gradient) {
  const Rows rows(backend, logits);
  const View column = labels.expanded(1);
  Expression terms(logits.shape);
  const Value shifted = rows.shifted(terms);
  terms.yield(select(is_label(terms, terms.load(column)), shifted, like(shifted, 0)));
  Expression losses(column.shape);
  losses.store(loss.expanded(1), rows.log_total(losses) - losses.result(logits.dtype));
  backend.reduce({Function::kAdd, rows.axes(), terms, losses});

  const int64_t classes = logits.shape[1];
  Expression e(logits.shape);
  const Value given = e.load(column);
  const Value label = e.check((given >= 0) & (given < e.parameter(given.type, classes)), given,
                              [op, classes](int64_t position, int64_t value) {
                                return text(op, ": Received a label value of ", value,
                                            " which is outside the valid range of [0, ", classes,
                                            "), at labels[", position / classes, "]");
                              });
  const Value probability = rows.probability(e);
  e.store(gradient, probability - cast(is_label(e, label), probability.type));
  backend.elementwise(e);
}

}  // namespace samebits::ops
