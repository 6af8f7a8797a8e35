// The inlining pass: replaces a load of a temporary with the expression that produces it, so that
// the temporary need not be stored.

#include <algorithm>

#include "fusion/passes.h"
#include "fusion/splicer.h"

namespace samebits::fusion {
namespace {

// A GPU reads each factor of a dot many times, so the input of a dot may grow only to this many
// nodes.
constexpr int kMostNodesBeforeDot = 3;

// Whether the expression does no arithmetic, as in a slice, transpose, broadcast or fill.
bool only_moves(const Expression& e) { return e.nodes().size() == 1; }

// Whether computing the expression again for each reader costs less than storing its result and
// loading that.
bool is_cheap(const Expression& e) {
  constexpr int kMostCalls = 4;
  const int64_t count = element_count(e.shape());
  int calls = 0;
  int large_loads = 0;
  for (const Node& node : e.nodes()) {
    if (node.kind == NodeKind::kCall &&
        (node.function == Function::kDivide || node.function >= Function::kSquareRoot))
      return false;
    calls += node.arity > 0 ? 1 : 0;
    if (node.kind != NodeKind::kLoad) continue;
    const View& view = e.views()[node.view()];
    int64_t elements = 1;
    for (int axis = 0; axis < view.rank(); ++axis)
      elements *= view.strides[axis] == 0 ? 1 : view.shape[axis];
    large_loads += elements == count ? 1 : 0;
    if (elements == count && size_of(view.dtype) > size_of(e.views()[e.stores()[0].view].dtype))
      return false;
  }
  return calls <= kMostCalls && large_loads == 1;
}

// Whether the view is contiguous along its innermost axis of extent above 1.
bool has_dense_runs(const View& view) {
  for (int axis = view.rank() - 1; axis >= 0; --axis) {
    if (view.shape[axis] > 1) return view.strides[axis] == 1;
  }
  return true;
}

class Inliner {
 public:
  // With `takes_moves`, only producers that do no arithmetic are inlined, into all of their
  // readers. Without it, a producer is inlined if it has one reader or is cheap.
  Inliner(Program& program, const Target& target, bool takes_moves)
      : program_(program),
        target_(target),
        takes_moves_(takes_moves),
        uses_(program.buffers.size()) {
    for (int i = 0; i < std::ssize(program.steps); ++i) {
      for (const Access& access : accesses_of(program.steps[i])) {
        Uses& uses = uses_[access.buffer];
        ++(access.writes ? uses.writes : uses.reads);
        if (access.writes) uses.last_writer = i;
        const Step::Kind kind = program.steps[i].kind;
        if (!access.is_positional || kind == Step::Kind::kDot ||
            kind == Step::Kind::kWindowedReduce)
          uses.must_be_stored = true;
      }
    }
  }

  void run() {
    std::vector<std::pair<int, Step>> small_steps;  // Each with the step that it goes before.
    for (int i = 0; i < std::ssize(program_.steps); ++i) {
      Step& step = program_.steps[i];
      for (size_t j = 0; j < step.expressions.size(); ++j) inline_into(step, j);
      if (!takes_moves_) continue;
      if (std::optional<Step> small = take_out_repeats(step, i))
        small_steps.emplace_back(i, std::move(*small));
    }
    if (!small_steps.empty()) {
      std::vector<Step> steps;
      steps.reserve(program_.steps.size() + small_steps.size());
      auto small = small_steps.begin();
      for (int i = 0; i < std::ssize(program_.steps); ++i) {
        if (small != small_steps.end() && small->first == i)
          steps.push_back(std::move(small++->second));
        steps.push_back(std::move(program_.steps[i]));
      }
      program_.steps = std::move(steps);
    }
    program_.drop_unused();
  }

 private:
  struct Uses {
    int reads = 0;
    int writes = 0;
    int last_writer = -1;  // The index of the last step that writes the buffer.
    // Set if a dot, a windowed reduction or an access that is not positional touches the buffer.
    // Its producer is then inlined only if there is one reader, or it only moves data.
    bool must_be_stored = false;
  };

  // Returns the expression that produces what `load` reads, if it may be inlined, and otherwise
  // null.
  const Expression* producer_of(const View& load) const {
    const int buffer = buffer_of(load);
    if (buffer < 0 || uses_[buffer].writes != 1) return nullptr;
    const int index = uses_[buffer].last_writer;
    const Step& step = program_.steps[index];
    if (step.kind != Step::Kind::kElementwise || step.has_check()) return nullptr;
    const Expression& e = step.expressions[0];
    if (e.stores().size() != 1 || !program_.is_whole(e.views()[e.stores()[0].view]) ||
        !can_forward(e, e.stores()[0], load.dtype)) {
      return nullptr;
    }
    // The producer's inputs must still hold the same values where the reader runs.
    for (const Access& access : accesses_of(step)) {
      if (!access.writes && uses_[access.buffer].last_writer >= index &&
          uses_[access.buffer].writes > 0) {
        return nullptr;
      }
    }
    if (takes_moves_) return only_moves(e) ? &e : nullptr;
    const bool may_go = uses_[buffer].reads == 1 || (!uses_[buffer].must_be_stored && is_cheap(e));
    const bool is_no_more_work = load.count() <= element_count(e.shape()) && has_dense_runs(load);
    return may_go && is_no_more_work && program_.buffers[buffer].kind == Buffer::Kind::kTemporary
               ? &e
               : nullptr;
  }

  // Whether a dot can read `input` about as fast as it would read a stored matrix.
  bool suits_dot(const Expression& input, const Dims& fast_axes) const {
    if (input.views().size() != 1) return false;
    const bool may_compute = target_.compiles && fast_axes.size() == 2;
    if (input.nodes().size() > (may_compute ? kMostNodesBeforeDot : 1)) return false;
    const View& view = input.views()[0];
    return std::any_of(fast_axes.begin(), fast_axes.end(),
                       [&](int64_t axis) { return view.strides[axis] == 1; });
  }

  void inline_into(Step& step, size_t index) {
    const Expression& e = step.expressions[index];
    bool has_any = false;
    for (const Node& node : e.nodes()) {
      has_any = has_any || (node.kind == NodeKind::kLoad && producer_of(e.views()[node.view()]));
    }
    if (!has_any) return;
    Expression other =
        rewritten(e, [&](Splicer& splicer, const View& load) -> std::optional<Value> {
          const Expression* producer = producer_of(load);
          const std::optional<Views> views =
              producer ? views_through(*producer, load) : std::nullopt;
          if (!views) return {};
          Fragment fragment(*producer, *views);
          return splicer.forward(fragment, producer->stores()[0], load.dtype);
        });
    if (index < step.fast_axes.size() && !suits_dot(other, step.fast_axes[index])) return;
    if (fits(step, index, other, target_)) step.expressions[index] = std::move(other);
  }

  // If the step computes the same value all along some axes, turns it into a broadcast of a smaller
  // step, and returns that smaller step.
  std::optional<Step> take_out_repeats(Step& step, int index) {
    if (step.kind != Step::Kind::kElementwise || step.has_check()) return {};
    const Expression& e = step.expressions[0];
    if (e.stores().size() != 1 || only_moves(e)) return {};
    const Store store = e.stores()[0];
    Dims shape(e.shape().size(), 1);
    for (int view = 0; view < e.views().size(); ++view) {
      for (int axis = 0; view != store.view && axis < shape.size(); ++axis) {
        if (e.views()[view].strides[axis] != 0) shape[axis] = e.shape()[axis];
      }
    }
    if (shape == e.shape()) return {};
    const View output = e.views()[store.view];
    Views views = e.views();
    for (View& view : views) view.shape = shape;
    const View small =
        View::row_major(output.dtype, base_of(static_cast<int>(program_.buffers.size())), shape);
    program_.buffers.push_back({.bytes = small.count() * size_of(small.dtype)});
    uses_.push_back({.last_writer = index});
    views[store.view] = small;
    Splicer splicer(shape);
    Fragment fragment(e, views);
    splicer.copy_effects(fragment);

    Expression broadcast(output.shape);
    broadcast.store(output, broadcast.load(small));
    step.expressions[0] = broadcast;
    return Step::of(splicer.take_expression(), step.origin);
  }

  Program& program_;
  const Target& target_;
  const bool takes_moves_;
  std::vector<Uses> uses_;
};

}  // namespace

void inline_producers(Program& program, const Target& target) {
  read_joined_parts(program);
  for (const bool takes_moves : {true, false}) Inliner(program, target, takes_moves).run();
}

}  // namespace samebits::fusion
