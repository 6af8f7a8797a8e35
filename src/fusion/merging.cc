// The merging pass: joins two steps that visit the same number of positions into one step, so that
// one kernel does the work of both.

#include <algorithm>
#include <cstdlib>
#include <map>

#include "fusion/passes.h"
#include "fusion/splicer.h"
#include "fusion/step_graph.h"

namespace samebits::fusion {
namespace {

using StepKind = Step::Kind;

// How many of the latest small steps of the same size a small step tries to merge with.
constexpr size_t kNeighboursTried = 6;

// Whether two views of the same shape certainly share no element. It recognises the parts of a
// concatenation, and answers false when it cannot tell.
bool are_disjoint(const View& a, const View& b) {
  View moved = b;
  moved.offset = a.offset;
  if (!are_aligned(a, moved)) return false;
  const int64_t distance = std::abs(a.offset - b.offset);
  const auto is_apart_modulo = [&](int64_t period) {
    int64_t reach = 1;
    for (int axis = 0; axis < a.rank(); ++axis) {
      const int64_t stride = std::abs(a.strides[axis]);
      if (stride % period != 0) reach += stride * (a.shape[axis] - 1);
    }
    return distance % period >= reach && period - distance % period >= reach;
  };
  return is_apart_modulo(INT64_MAX) ||
         std::any_of(a.strides.begin(), a.strides.end(), [&](int64_t stride) {
           return stride != 0 && is_apart_modulo(std::abs(stride));
         });
}

// Returns one expression that does `first` and then `second` at each position of `shape`. Returns
// nothing if either touches an element that the other stores at a different position.
std::optional<Expression> in_sequence(const Dims& shape, const Expression& first,
                                      const Views& first_views, const Expression& second,
                                      const Views& second_views) {
  const auto clashes = [](const View& a, const View& b) {
    return a.base == b.base && !are_aligned(a, b) && !are_disjoint(a, b);
  };
  const auto clashes_with_stores = [&](const Expression& e, const Views& views,
                                       const Views& others) {
    return std::any_of(e.stores().begin(), e.stores().end(), [&](const Store& store) {
      return std::any_of(others.begin(), others.end(),
                         [&](const View& other) { return clashes(views[store.view], other); });
    });
  };
  if (clashes_with_stores(first, first_views, second_views) ||
      clashes_with_stores(second, second_views, first_views)) {
    return {};
  }
  Fragment earlier(first, first_views);
  bool forwards_all = true;
  Fragment later(second, second_views,
                 [&](Splicer& splicer, const View& load) -> std::optional<Value> {
                   for (const Store& store : first.stores()) {
                     if (!are_aligned(first_views[store.view], load)) continue;
                     if (can_forward(first, store, load.dtype))
                       return splicer.forward(earlier, store, load.dtype);
                     forwards_all = false;
                   }
                   return {};
                 });
  Splicer splicer(shape);
  splicer.copy_effects(earlier, [&](const View& view) {
    return std::none_of(second.stores().begin(), second.stores().end(), [&](const Store& store) {
      return are_aligned(second_views[store.view], view);
    });
  });
  splicer.copy_effects(later);
  if (!forwards_all) return {};
  return splicer.take_expression();
}

class Merger {
 public:
  Merger(Program& program, const Target& target)
      : program_(program), target_(target), graph_(program), is_gone_(program.steps.size()) {}

  // Merges each step with the steps that it depends on, wherever `allows(kind of the earlier, kind
  // of the later)` is true.
  template <class Test>
  void merge_producers(const Test& allows) {
    for (const int second : std::vector(graph_.order())) {
      for (bool merged = true; merged;) {
        std::vector<int> candidates = graph_.earlier(second);
        std::sort(candidates.begin(), candidates.end(),
                  [&](int a, int b) { return graph_.place(a) > graph_.place(b); });
        merged = std::any_of(candidates.begin(), candidates.end(), [&](int first) {
          return allows(program_.steps[first].kind, program_.steps[second].kind) &&
                 try_to_merge(first, second);
        });
      }
    }
  }

  void merge_small_steps() {
    std::map<int64_t, std::vector<int>> by_size;
    for (const int step : std::vector(graph_.order())) {
      const Step& own = program_.steps[step];
      if (is_gone_[step] || own.kind != StepKind::kElementwise || own.has_check()) continue;
      const int64_t size = element_count(own.expressions[0].shape());
      if (size > target_.most_small_elements) continue;
      std::vector<int>& others = by_size[size];
      int merged = step;
      for (size_t i = others.size(); i > 0 && i + kNeighboursTried > others.size(); --i) {
        const int other = others[i - 1];
        const auto [first, second] = graph_.place(other) < graph_.place(step)
                                         ? std::pair(other, step)
                                         : std::pair(step, other);
        if (!try_to_merge(first, second)) continue;
        others.erase(others.begin() + static_cast<ptrdiff_t>(i) - 1);
        merged = second;
        break;
      }
      others.push_back(merged);
    }
  }

  void finish() {
    std::vector<Step> steps;
    steps.reserve(program_.steps.size());
    for (const int step : graph_.order()) {
      if (!is_gone_[step]) steps.push_back(std::move(program_.steps[step]));
    }
    program_.steps = std::move(steps);
    program_.drop_unused();
  }

 private:
  // Whether every buffer that one step writes and the other touches is accessed position by
  // position, and only by the last expression of `first` and the first expression of `second`.
  static bool meet_only_in_bodies(const Step& first, const Step& second) {
    const int body = static_cast<int>(first.expressions.size()) - 1;
    const auto later = accesses_of(second);
    for (const Access& a : accesses_of(first)) {
      for (const Access& b : later) {
        if (a.buffer != b.buffer || !(a.writes || b.writes)) continue;
        if (!a.is_positional || !b.is_positional || a.expression != body || b.expression != 0)
          return false;
      }
    }
    return true;
  }

  // Pairs the positions of `first` with those of `second`, as a view for `views_through`. If
  // `second` reads the whole of a buffer that `first` stores, each position is paired with the one
  // that reads what it stored. Otherwise both are taken in row-major order.
  View matching_positions(const Expression& first, const Expression& second) const {
    for (const Store& store : first.stores()) {
      const View& stored = first.views()[store.view];
      const auto reads_it = [&](const View& view) {
        return view.base == stored.base && program_.is_whole(view) &&
               size_of(view.dtype) == size_of(stored.dtype);
      };
      if (std::any_of(second.views().begin(), second.views().end(), reads_it)) return stored;
    }
    return View::row_major({}, nullptr, first.shape());
  }

  // The expression that does the last one of `first` and then the first one of `second`.
  std::optional<Expression> joined(const Step& first, const Step& second) const {
    const Expression& a = first.expressions.back();
    const Expression& b = second.expressions[0];
    std::optional<Expression> both;
    if (second.kind == StepKind::kElementwise) {
      if (const std::optional<Views> views = views_through(b, matching_positions(a, b)))
        both = in_sequence(a.shape(), a, a.views(), b, *views);
    }
    if (!both && first.kind == StepKind::kElementwise) {
      if (const auto views = views_through(a, View::row_major({}, nullptr, b.shape())))
        both = in_sequence(b.shape(), a, *views, b, b.views());
    }
    return both;
  }

  bool try_to_merge(int first, int second) {
    Step& a = program_.steps[first];
    Step& b = program_.steps[second];
    const int checks = (a.has_check() ? 1 : 0) + (b.has_check() ? 1 : 0);
    if (checks > (a.kind == b.kind ? 1 : 0) ||
        element_count(a.expressions.back().shape()) != element_count(b.expressions[0].shape()) ||
        !meet_only_in_bodies(a, b) || graph_.has_step_between(first, second)) {
      return false;
    }
    std::optional<Expression> both = joined(a, b);
    const bool extends_first = b.kind == StepKind::kElementwise;
    Step& extended = extends_first ? a : b;
    const size_t index = extends_first ? a.expressions.size() - 1 : 0;
    if (!both || !fits(extended, index, *both, target_)) return false;
    if (b.has_check()) extended.origin = b.origin;
    extended.expressions[index] = std::move(*both);
    if (extends_first) b = std::move(a);
    is_gone_[first] = true;
    graph_.absorb(first, second);
    return true;
  }

  Program& program_;
  const Target& target_;
  StepGraph graph_;
  std::vector<bool> is_gone_;
};

}  // namespace

// Each round ends by dropping the stores that nothing reads any more, which leaves room in the
// kernels for the next round.
void merge_steps(Program& program, const Target& target) {
  const auto round = [&](const auto& allows) {
    Merger merger(program, target);
    merger.merge_producers(allows);
    merger.finish();
  };
  constexpr StepKind kElementwise = StepKind::kElementwise;
  round([](StepKind first, StepKind second) { return first == kElementwise && second == first; });
  round([](StepKind first, StepKind second) {
    return first != StepKind::kOther && second == kElementwise;
  });
  round([](StepKind first, StepKind second) {
    return first == kElementwise && second == StepKind::kReduce;
  });
  Merger merger(program, target);
  merger.merge_small_steps();
  merger.finish();
}

}  // namespace samebits::fusion
