// Runs a loop's plan: gives each buffer its array of slots, and moves through those.

#include <algorithm>

#include "graph/loop_plan.h"
#include "platform/interruption.h"

namespace samebits::graph {

class LoopPlan::Run {
 public:
  Run(const LoopPlan& plan, const RegularLoop& loop, int64_t iterations, TensorAllocator& allocator,
      Backend& backend, std::span<double> seconds)
      : plan_(plan),
        split_(plan.split_),
        loop_(loop),
        iterations_(iterations),
        chunk_(std::min(split_.chunk(), iterations)),
        allocator_(allocator),
        backend_(backend),
        seconds_(seconds) {}

  std::vector<Sequence> run() {
    place_inputs();
    place_results();
    run_phase(plan_.once_, 0);
    std::vector<fusion::Repetition::Motion> motions(split_.buffers().size());
    for (const auto& [buffer, place] : places_) motions[buffer] = place.motion();
    for (int64_t first = 0; first < iterations_; first += chunk_) {
      Interruption::check();
      allocator_.check_cancellation();
      const int64_t count = std::min(chunk_, iterations_ - first);
      for (const int input : counters_) {
        const Sequence values = loop_.inputs[input].values.at(Series{first, 1});
        values.write(backend_, places_.at(plan_.recorded_.input_buffers[input]).at(first), count,
                     values.first.dtype, 1);
      }
      const auto& [before, after] = plan_.plans_for_chunk(count);
      run_phase(*before, first);
      run_phase(plan_.each_, first, {static_cast<int>(count), motions});
      run_phase(*after, first);
    }
    std::vector<Sequence> results;
    results.reserve(loop_.keeps_all.size());
    for (int output = 0; output < std::ssize(loop_.keeps_all); ++output)
      results.push_back(result(output));
    return results;
  }

 private:
  using Phase = fusion::SplitLoop::Phase;

  // Says in which slot of an array each iteration finds a buffer.
  struct Place {
    Tensor array;               // It starts at slot 0.
    int64_t stride = 0;         // From one slot to the next, in bytes.
    int64_t slots = INT64_MAX;  // After so many, the slots are used again from the first.
    int64_t shift = 0;          // The slot of the first iteration.
    int64_t span = 1;           // How many iterations share a slot.

    void* at(int64_t iteration) const {
      return static_cast<std::byte*>(array.data) + (iteration / span + shift) % slots * stride;
    }
    // Within a chunk. Only a pair of slots is used again so soon, and every chunk starts at an even
    // iteration.
    fusion::Repetition::Motion motion() const {
      return {static_cast<std::byte*>(at(1)) - static_cast<std::byte*>(at(0)), slots == 2};
    }
  };

  Place new_place(int buffer, int64_t slots) {
    const int64_t bytes = split_.buffers()[buffer].bytes;
    return {allocator_.allocate(DType::kUint8, {slots, bytes}), bytes, slots};
  }

  bool is_kept_whole(int buffer) const {
    for (size_t i = 0; i < loop_.keeps_all.size(); ++i) {
      if (loop_.keeps_all[i] && plan_.recorded_.outputs[i].buffer == buffer) return true;
    }
    return false;
  }

  void place_inputs() {
    for (int i = 0; i < std::ssize(loop_.inputs); ++i) {
      const int buffer = plan_.recorded_.input_buffers[i];
      const Sequence& values = loop_.inputs[i].values;
      if (buffer < 0) continue;
      if (loop_.inputs[i].carried_output >= 0) {
        place_carry(*std::ranges::find(split_.carries(), buffer, &fusion::Carry::input), values);
      } else if (!split_.is_read(buffer)) {
        continue;
      } else if (values.rule == Sequence::Rule::kKnown && values.step != 0) {
        places_[buffer] = new_place(buffer, chunk_);
        counters_.push_back(i);
      } else {
        places_[buffer] = {values.on_device(allocator_, backend_),
                           values.step * values.first.bytes()};
      }
    }
  }

  // An iteration writes the next value one slot after the one that it reads.
  void place_carry(const fusion::Carry& carry, const Sequence& start) {
    const bool is_sum = split_.phase_of(carry.next) == Phase::kAfter;
    const bool is_in_place = !is_sum && plan_.each_.packed().donor_of(carry.next) == carry.input;
    const bool is_whole = is_kept_whole(carry.input) || is_kept_whole(carry.next);
    Place place = new_place(carry.input, is_whole ? iterations_ + 1 : (is_in_place ? 1 : 2));
    if (is_sum) place.span = chunk_;
    if (split_.is_read(carry.input) || carry.is_exposed)
      start.write(backend_, place.at(0), 1, start.first.dtype, element_count(start.first.shape));
    places_[carry.input] = place;
    place.shift = 1;
    places_[carry.next] = place;
  }

  void place_results() {
    for (int buffer = 0; buffer < std::ssize(split_.buffers()); ++buffer) {
      if (!split_.leaves_its_phase(buffer) || places_.contains(buffer)) continue;
      const Phase phase = split_.phase_of(buffer);
      int64_t slots = phase != Phase::kEach || split_.is_read_after(buffer) ? chunk_ : 1;
      if (is_kept_whole(buffer)) slots = iterations_;
      places_[buffer] = new_place(buffer, phase == Phase::kOnce ? 1 : slots);
    }
  }

  void run_phase(const fusion::Plan& plan, int64_t iteration,
                 const fusion::Repetition& repetition = {}) {
    if (plan.packed().step_count() == 0) return;
    std::vector<void*> addresses(plan.packed().buffer_count());
    for (const auto& [buffer, place] : places_) addresses[buffer] = place.at(iteration);
    std::vector<Tensor> arenas;
    std::vector<void*> arena_addresses;
    for (const int64_t bytes : plan.packed().arena_bytes())
      arena_addresses.push_back(
          arenas.emplace_back(allocator_.allocate(DType::kUint8, {bytes})).data);
    plan.run(backend_, addresses, arena_addresses, seconds_, repetition);
  }

  Sequence copied(const Sequence& value) {
    const Tensor& from = value.first;
    const Tensor copy = allocator_.allocate(from.dtype, from.shape);
    value.write(backend_, copy.data, 1, from.dtype, element_count(from.shape));
    return Sequence::stored(copy);
  }

  Sequence result(int output) {
    const auto& [buffer, value] = plan_.recorded_.outputs[output];
    if (buffer < 0) return value;
    const int64_t first = loop_.keeps_all[output] ? 0 : iterations_ - 1;
    const auto typed = [&model = value.first](const Tensor& tensor) {
      return tensor.viewed_as(model.dtype, model.shape);
    };
    const std::vector<int>& inputs = plan_.recorded_.input_buffers;
    const int64_t input = std::ranges::find(inputs, buffer) - inputs.begin();
    if (input < std::ssize(inputs) && loop_.inputs[input].carried_output < 0) {
      Sequence same = loop_.inputs[input].values.at(Series{first, loop_.keeps_all[output] ? 1 : 0});
      same.first = typed(same.first);
      const int64_t variable = input - std::ssize(inputs) + std::ssize(loop_.variables);
      return variable >= 0 && loop_.variables[variable].needs_own_memory ? copied(same) : same;
    }
    const Place& place = places_.at(buffer);
    Sequence slots = Sequence::stored(typed(place.array), place.slots > 1 ? 1 : 0);
    slots.first.data = place.at(first);
    // A lone slot must not keep its whole array alive.
    return loop_.keeps_all[output] || place.slots == 1 ? slots : copied(slots);
  }

  const LoopPlan& plan_;
  const fusion::SplitLoop& split_;
  const RegularLoop& loop_;
  const int64_t iterations_;
  const int64_t chunk_;
  TensorAllocator& allocator_;
  Backend& backend_;
  const std::span<double> seconds_;
  std::map<int, Place> places_;  // By buffer.
  std::vector<int> counters_;    // The inputs whose values must be written for each chunk.
};

std::vector<Sequence> LoopPlan::run(const RegularLoop& loop, int64_t iterations,
                                    TensorAllocator& allocator, Backend& backend,
                                    std::span<double> seconds) const {
  return Run(*this, loop, iterations, allocator, backend, seconds).run();
}

}  // namespace samebits::graph
