#include "ops/special/series.h"

#include <list>

#include "ops/reductions.h"
#include "ops/special/terms.h"
#include "ops/widening.h"
#include "platform/interruption.h"

namespace samebits::ops::special {
namespace {

// Changing either number changes the results' bits.
constexpr int kStepsInPass = 4;
constexpr int kMostSteps = 4096;

Series::Values load_all(Expression& e, std::span<const View> views) {
  Series::Values values;
  for (const View& view : views) values.push_back(e.load(view));
  return values;
}

bool is_any_set(Backend& backend, const View& flags) {
  const Array any(backend, flags.dtype, {1});
  reduce(backend, Function::kMaximum, flags, {0}, any.view());
  int32_t answer = 0;
  backend.download(&answer, any.view().base, sizeof answer);
  return answer != 0;
}

}  // namespace

Value Series::is_negligible(Value term, Value sum) {
  return !(abs(term) > abs(sum) * by_precision(sum, 0x1p-26, 0x1p-55));
}

void Series::sum(Backend& backend, std::span<const View> inputs, const View& output) const {
  constexpr int64_t kWidth = 8;  // About how many values an element takes, with its state.
  if (output.count() == 0) return;
  std::list<WidenedView> dense;
  for (const View& input : inputs) dense.emplace_back(backend, input.broadcast_to(output.shape));
  Interruption::check();
  backend.by_rows(output.count(), kWidth, [&](Backend& part, int64_t first, int64_t count) {
    const auto flat = [&](const View& view) {
      return view.reshaped({output.count()}).sliced(0, first, count);
    };
    SmallVector<View, 3> flat_inputs;
    for (const WidenedView& input : dense) flat_inputs.push_back(flat(input.view()));
    sum_flat(part, flat_inputs, flat(output));
  });
}

void Series::sum_flat(Backend& backend, std::span<const View> inputs, const View& output) const {
  Expression begin(output.shape);
  const Values first = start(load_all(begin, inputs));
  const Array memory(backend, inputs[0].dtype, {first.size(), output.count()});
  const Array is_open(backend, DType::kInt32, output.shape);
  SmallVector<View, 8> state;
  for (int i = 0; i < first.size(); ++i) {
    state.push_back(memory.view().sliced(0, i, 1).reshaped(output.shape));
    begin.store(state[i], first[i]);
  }
  begin.store(is_open.view(), begin.constant(DType::kInt32, 1));
  backend.elementwise(begin);

  for (int done = 0; done < kMostSteps && is_any_set(backend, is_open.view());
       done += kStepsInPass) {
    Expression e(output.shape);
    const Values given = load_all(e, inputs);
    const Values before = load_all(e, state);
    const Value was_open = e.load(is_open.view()) > 0;
    Values after = before;
    Value has_converged = was_open;
    for (int step = 1; step <= kStepsInPass; ++step)
      has_converged = advance(given, e.parameter(given[0].type, done) + step, after);
    for (int i = 0; i < state.size(); ++i) e.store(state[i], select(was_open, after[i], before[i]));
    e.store(is_open.view(), cast(was_open & !has_converged, DType::kInt32));
    backend.elementwise(e);
  }

  Expression end(output.shape);
  Values last = load_all(end, state);
  for (Value& value : last) value = unless(end.load(is_open.view()) > 0, kUndefined, value);
  end.store(output, unary<Function::kCanonical>(finish(load_all(end, inputs), last)));
  backend.elementwise(end);
}

}  // namespace samebits::ops::special
