// The pass that makes one step of small reductions that differ only in their buffers, such as the
// norms of a model's gradients. Those buffers become the slots of one array, so that the step only
// needs one more axis. A GPU then launches one kernel in place of dozens.

#include <algorithm>
#include <map>
#include <set>

#include "fusion/batching.h"
#include "fusion/passes.h"
#include "fusion/splicer.h"
#include "fusion/step_graph.h"

namespace samebits::fusion {
namespace {

// An array lasts from its first slot's write to its last slot's read, which is longer than its
// slots would have lasted by themselves. So the arrays of one program are limited to this size.
constexpr int64_t kMostArrayBytes = int64_t{32} << 20;

// The expression over the same positions with axis `axis` folded into the next one.
Expression joined(const Expression& e, int axis) {
  const auto join = [&](Dims& shape) {
    shape[axis + 1] *= shape[axis];
    shape.erase(axis);
  };
  Dims shape = e.shape();
  Views views = e.views();
  for (View& view : views) {
    view.strides.erase(shape[axis + 1] == 1 ? axis + 1 : axis);
    join(view.shape);
  }
  join(shape);
  Splicer splicer(shape);
  Fragment fragment(e, views);
  splicer.copy_effects(fragment);
  return splicer.take_expression();
}

// The same reduction with as few axes as its views allow, so that [4, 32] is like [128].
Step with_fewest_axes(Step step) {
  for (int axis = step.expressions[0].shape().size() - 2; axis >= 0; --axis) {
    const auto can_join = [&](const Expression& e) {
      return std::all_of(e.views().begin(), e.views().end(), [&](const View& view) {
        return view.shape[axis] == 1 || view.shape[axis + 1] == 1 ||
               view.strides[axis] == view.strides[axis + 1] * view.shape[axis + 1];
      });
    };
    if (step.axes.contains(axis) != step.axes.contains(axis + 1) ||
        !std::all_of(step.expressions.begin(), step.expressions.end(), can_join)) {
      continue;
    }
    for (Expression& e : step.expressions) e = joined(e, axis);
    Dims axes;
    for (const int64_t each : step.axes) {
      if (each != axis) axes.push_back(each > axis ? each - 1 : each);
    }
    step.axes = axes;
  }
  return step;
}

class ReductionBatcher {
 public:
  ReductionBatcher(Program& program, const Target& target)
      : program_(program),
        target_(target),
        graph_(program),
        slots_(program.buffers.size()),
        is_gone_(program.steps.size()) {}

  void run() {
    // The key starts with minus the size. So large reductions come first, and the small ones that
    // read their results find those in arrays already.
    std::map<std::vector<int64_t>, std::vector<Member>> by_form;
    for (int index = 0; index < std::ssize(program_.steps); ++index) {
      const Step& step = program_.steps[index];
      if (step.kind != Step::Kind::kReduce ||
          element_count(step.expressions[0].shape()) > target_.most_small_elements) {
        continue;
      }
      Member member{index, with_fewest_axes(step)};
      const std::vector<int64_t> form = form_of(member);
      if (!member.buffers.empty()) by_form[form].push_back(std::move(member));
    }
    for (auto& [form, members] : by_form) batch(members);
    if (first_array_ < std::ssize(program_.buffers)) finish();
  }

 private:
  struct Member {
    int index;
    Step step;
    std::vector<int> buffers = {};  // The temporaries that it touches, in the order of its views.
  };
  struct Slot {
    int array = -1;
    int64_t number = 0;
    // NOLINTNEXTLINE(modernize-use-nullptr): the 0 is in the comparison that the compiler writes.
    auto operator<=>(const Slot& other) const = default;
  };

  // Lists the member's buffers, and returns numbers that are equal for steps that differ in those
  // alone. It lists none if the step cannot be batched.
  std::vector<int64_t> form_of(Member& member) const {
    const Step& step = member.step;
    std::vector<int64_t> form = {-element_count(step.expressions[0].shape()),
                                 static_cast<int64_t>(step.function), step.axes.size()};
    form.insert(form.end(), step.axes.begin(), step.axes.end());
    for (const Expression& e : step.expressions) {
      form.insert(form.end(), {e.shape().size(), e.nodes().size(), e.stores().size(), e.yielded()});
      form.insert(form.end(), e.shape().begin(), e.shape().end());
      for (const Node& node : e.nodes()) {
        form.insert(form.end(),
                    {static_cast<int64_t>(node.kind), static_cast<int64_t>(node.type),
                     static_cast<int64_t>(node.function), static_cast<int64_t>(node.payload)});
        form.insert(form.end(), node.operands.begin(), node.operands.end());
      }
      for (const Store& store : e.stores()) form.insert(form.end(), {store.view, store.node});
      for (const View& view : e.views()) {
        form.insert(form.end(), {static_cast<int64_t>(view.dtype), view.offset});
        for (int axis = 0; axis < view.rank(); ++axis)
          form.push_back(view.shape[axis] == 1 ? 0 : view.strides[axis]);
      }
    }
    std::vector<int> buffers;
    for (const Access& access : accesses_of(step)) {
      const Buffer& buffer = program_.buffers[access.buffer];
      if (buffer.kind != Buffer::Kind::kTemporary) {
        if (access.writes) return {};
        form.insert(form.end(), {-1, access.buffer});
        continue;
      }
      // Every slot must be aligned for whichever type another step views it as.
      if (!access.is_positional || (buffer.bytes % 8 != 0 && buffer.bytes != 4)) return {};
      const auto place = std::ranges::find(buffers, access.buffer) - buffers.begin();
      if (place == std::ssize(buffers)) buffers.push_back(access.buffer);
      form.insert(form.end(), {place, buffer.bytes});
    }
    member.buffers = std::move(buffers);
    return form;
  }

  std::vector<Slot> slots_of(const Member& member) const {
    std::vector<Slot> slots;
    slots.reserve(member.buffers.size());
    for (const int buffer : member.buffers) slots.push_back(slots_[buffer]);
    return slots;
  }

  int64_t bytes_outside_arrays(const Member& member) const {
    int64_t bytes = 0;
    for (const int buffer : member.buffers)
      bytes += slots_[buffer].array < 0 ? program_.buffers[buffer].bytes : 0;
    return bytes;
  }

  // Whether each buffer of `next` lies in the slot after that of `last`, or can be put there.
  bool can_follow(const Member& last, const Member& next, const std::set<int>& taken) const {
    for (size_t i = 0; i < next.buffers.size(); ++i) {
      Slot wanted = slots_[last.buffers[i]];
      if (wanted.array >= 0) ++wanted.number;
      if (slots_[next.buffers[i]] != wanted || taken.contains(next.buffers[i])) return false;
    }
    return true;
  }

  // Makes one step of two in the graph if neither depends on the other, and returns that step.
  std::optional<int> try_to_unite(int a, int b) {
    const auto [first, second] =
        graph_.place(a) < graph_.place(b) ? std::pair(a, b) : std::pair(b, a);
    if (std::ranges::count(graph_.earlier(second), first) > 0 ||
        graph_.has_step_between(first, second)) {
      return {};
    }
    graph_.absorb(first, second);
    is_gone_[first] = true;
    return second;
  }

  void batch(std::vector<Member>& members) {
    std::ranges::stable_sort(members, {}, [&](const Member& member) { return slots_of(member); });
    const std::vector<int64_t> strides(program_.buffers.size(), 1);
    if (!fits(Batcher(program_.buffers, strides, 2).batched(members[0].step), target_)) return;
    for (size_t first = 0, end = 1; first < members.size(); first = end++) {
      int step = members[first].index;
      int64_t bytes = bytes_outside_arrays(members[first]);
      std::set<int> taken(members[first].buffers.begin(), members[first].buffers.end());
      for (; end < members.size() && can_follow(members[end - 1], members[end], taken); ++end) {
        bytes += bytes_outside_arrays(members[end]);
        const std::optional<int> united = array_bytes_ + bytes > kMostArrayBytes
                                              ? std::nullopt
                                              : try_to_unite(step, members[end].index);
        if (!united) break;
        step = *united;
        taken.insert(members[end].buffers.begin(), members[end].buffers.end());
      }
      if (end - first > 1) program_.steps[step] = as_one({&members[first], end - first});
    }
  }

  // The result still views the first member's buffers, which `finish` moves into their arrays.
  Step as_one(std::span<const Member> members) {
    std::vector<int64_t> strides(program_.buffers.size());
    for (size_t i = 0; i < members[0].buffers.size(); ++i) {
      const int buffer = members[0].buffers[i];
      strides[buffer] = 1;
      if (slots_[buffer].array >= 0) continue;
      const int array = static_cast<int>(program_.buffers.size());
      program_.buffers.push_back({.bytes = program_.buffers[buffer].bytes * std::ssize(members)});
      array_bytes_ += program_.buffers.back().bytes;
      for (int64_t slot = 0; slot < std::ssize(members); ++slot)
        slots_[members[slot].buffers[i]] = {array, slot};
    }
    return Batcher(program_.buffers, strides, std::ssize(members)).batched(members[0].step);
  }

  void finish() {
    std::vector<Step> steps;
    for (const int index : graph_.order()) {
      if (is_gone_[index]) continue;
      edit_views(steps.emplace_back(std::move(program_.steps[index])), [&](View& view) {
        const auto [array, number] = slots_[buffer_of(view)];
        if (array < 0) return;
        view.offset += number * program_.buffers[buffer_of(view)].bytes / size_of(view.dtype);
        view.base = base_of(array);
      });
    }
    program_.steps = std::move(steps);
  }

  Program& program_;
  const Target& target_;
  StepGraph graph_;
  const int64_t first_array_ = std::ssize(program_.buffers);
  std::vector<Slot> slots_;  // For each buffer that the program came with.
  std::vector<bool> is_gone_;
  int64_t array_bytes_ = 0;
};

}  // namespace

void batch_alike_reductions(Program& program, const Target& target) {
  if (target.compiles) ReductionBatcher(program, target).run();
}

}  // namespace samebits::fusion
