#include "graph/loop_runner.h"

#include <algorithm>

#include "graph/iteration.h"
#include "graph/recording.h"

namespace samebits::graph {
namespace {

using SourceKind = Loop::Source::Kind;

// Restates one run of a loop as a RegularLoop, and hands that one's results back to the lists.
class Regularised {
 public:
  Regularised(const Loop& loop, const Region& body, LoopValues& values)
      : loop_(loop), body_(body), values_(values), count_(values.iterations) {}

  // Returns null if some input follows no rule, or if some position is out of range.
  const RegularLoop* find() {
    for (const Loop::Source& source : loop_.sources) {
      const std::optional<RegularLoop::Input> input = input_from(source);
      if (!input) return nullptr;
      sources_.push_back(*input);
    }
    regular_.keeps_all.resize(values_.carried.size());
    for (const Loop::Write& write : loop_.writes) {
      const int64_t length = values_.lists[write.list].length();
      const std::optional<Series> positions =
          write.position < 0 ? Series{length, 1}
                             : positions_from(write.position, write.may_grow ? INT64_MAX : length);
      if (!positions) return nullptr;
      written_.push_back(*positions);
      regular_.keeps_all.push_back(positions->step != 0);
    }
    for (const int source : loop_.inputs) {
      const auto& [values, carried_output] = sources_[source];
      const bool is_on_host = std::ssize(regular_.inputs) < body_.host_inputs();
      const bool is_constant = values.rule == Sequence::Rule::kKnown && values.step == 0;
      if (carried_output >= 0 ? values.is_absent() : is_on_host && !is_constant) return nullptr;
      regular_.inputs.push_back(sources_[source]);
    }
    for (const std::optional<Tensor>& variable : values_.variable_values)
      regular_.inputs.push_back({variable ? Sequence::stored(*variable) : Sequence()});
    regular_.variables = values_.variables;
    return &regular_;
  }

  void take(const std::vector<Sequence>& results, TensorAllocator& allocator, Backend& backend) {
    const size_t carried = values_.carried.size();
    for (size_t i = 0; i < carried; ++i)
      values_.carried[i] = results[i].on_device(allocator, backend);
    for (const Loop::Source& source : loop_.sources) {
      if (source.kind != SourceKind::kPopped) continue;
      values_.lists[source.index].shorten(values_.lists[source.index].length() - count_);
    }
    for (size_t i = 0; i < written_.size(); ++i) {
      values_.lists[loop_.writes[i].list].set(written_[i], written_[i].step == 0 ? 1 : count_,
                                              results[carried + i]);
    }
  }

 private:
  std::optional<Series> positions_from(int source, int64_t length) const {
    const auto& [values, carried_output] = sources_[source];
    if (carried_output >= 0 || values.rule != Sequence::Rule::kKnown) return {};
    return within(values.integers(), length);
  }

  std::optional<Series> within(Series positions, int64_t length) const {
    const auto [lowest, highest] = std::minmax({positions.start, positions.at(count_ - 1)});
    return lowest >= 0 && highest < length ? std::optional(positions) : std::nullopt;
  }

  std::optional<RegularLoop::Input> input_from(const Loop::Source& source) const {
    if (source.kind == SourceKind::kGiven) return RegularLoop::Input{values_.given[source.index]};
    if (source.kind == SourceKind::kCarried)
      return RegularLoop::Input{Sequence::stored(values_.carried[source.index]), source.index};
    const List& list = values_.lists[source.index];
    const std::optional<Series> positions = source.kind == SourceKind::kPopped
                                                ? within({list.length() - 1, -1}, list.length())
                                                : positions_from(source.position, list.length());
    if (!positions || (positions->step != 0 && list.regular() == nullptr)) return {};
    if (positions->step != 0) return RegularLoop::Input{list.regular()->at(*positions)};
    // An element that every iteration reads and then writes is a carried value.
    const auto write = std::ranges::find(loop_.writes, source.index, &Loop::Write::list);
    const int64_t output = std::ssize(values_.carried) + (write - loop_.writes.begin());
    return RegularLoop::Input{list.at(positions->start),
                              write == loop_.writes.end() ? -1 : static_cast<int>(output)};
  }

  const Loop& loop_;
  const Region& body_;
  LoopValues& values_;
  const int64_t count_;
  std::vector<RegularLoop::Input> sources_;
  std::vector<Series> written_;  // The positions of each write.
  RegularLoop regular_;
};

}  // namespace

int64_t iterations_until(Series counter, int64_t limit, bool is_inclusive) {
  const bool rises = counter.step > 0;
  if (rises ? counter.start > limit : counter.start < limit) return 0;
  // The distance is unsigned, since it may not fit in 63 bits.
  const auto [low, high] = std::minmax(counter.start, limit);
  const uint64_t distance = static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
  const auto stride = static_cast<uint64_t>(std::abs(counter.step));
  const uint64_t whole = std::min<uint64_t>(distance / stride, INT64_MAX - 1);
  return static_cast<int64_t>(whole) + (is_inclusive || distance % stride != 0 ? 1 : 0);
}

std::shared_ptr<const LoopPlan> LoopRunner::run(LoopValues& values, TensorAllocator& allocator,
                                                Backend& backend, const Report& report,
                                                bool is_timed) {
  Regularised regularised(loop_, body(), values);
  const RegularLoop* regular = values.iterations > 0 ? regularised.find() : nullptr;
  std::shared_ptr<const LoopPlan> plan;
  RunSummary summary;
  if (regular != nullptr) {
    plan = plans_.find_or_make(regular->signature(body()), [&] {
      summary.made_plan = true;
      std::shared_ptr<const LoopPlan> made;
      try_to_plan([&] { made = LoopPlan::make(body(), *regular, allocator, backend, host_); });
      return made;
    });
  }
  if (plan == nullptr) {
    for (int64_t i = 0; i < values.iterations; ++i) {
      allocator.check_cancellation();
      summary = run_iteration(loop_, body_, i, values, allocator, backend, is_timed);
      if (report) report(summary);
    }
    return nullptr;
  }
  summary.is_folded = &plan->is_folded();
  if (is_timed) summary.seconds.resize(body().ops().size());
  blaming_ops(body(), [&] {
    regularised.take(plan->run(*regular, values.iterations, allocator, backend, summary.seconds),
                     allocator, backend);
  });
  for (int64_t i = 0; report && i < values.iterations; ++i) {
    report(summary);
    summary.made_plan = false;
    std::ranges::fill(summary.seconds, 0);
  }
  return plan;
}

}  // namespace samebits::graph
