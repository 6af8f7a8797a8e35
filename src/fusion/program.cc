#include "fusion/program.h"

#include <algorithm>

#include "fusion/splicer.h"

namespace samebits::fusion {
namespace {

// Finds the axes for `Step::fast_axes`: the innermost axis of each matrix dimension, or of the
// batch if the dot runs along that.
Dims fast_axes_of(const Expression& input, const Dot::Groups& groups, bool along_batch) {
  Dims axes;
  for (const size_t group : {size_t{0}, size_t{1}, size_t{2}}) {
    if ((group == 0) != along_batch) continue;
    const auto last = std::find_if(std::make_reverse_iterator(groups[group].end()),
                                   std::make_reverse_iterator(groups[group].begin()),
                                   [&](int64_t axis) { return input.shape()[axis] > 1; });
    if (last.base() != groups[group].begin()) axes.push_back(*last);
  }
  return axes;
}

// A list in braces would copy each expression twice.
template <class... Expressions>
std::vector<Expression> list_of(Expressions&&... expressions) {
  std::vector<Expression> list;
  list.reserve(sizeof...(expressions));
  (list.push_back(std::forward<Expressions>(expressions)), ...);
  return list;
}

}  // namespace

Step Step::of(Expression elementwise, int origin) {
  return {.expressions = list_of(std::move(elementwise)), .origin = origin};
}

Step Step::of(const Reduce& reduce) {
  return {.kind = reduce.windows.empty() ? Kind::kReduce : Kind::kWindowedReduce,
          .expressions = list_of(reduce.input, reduce.output),
          .function = reduce.function,
          .axes = reduce.axes,
          .windows = reduce.windows};
}

Step Step::of(const Dot& dot) {
  return {.kind = Kind::kDot,
          .expressions = list_of(dot.left, dot.right, dot.output),
          .views = dot.sum_start ? std::vector{*dot.sum_start} : std::vector<View>{},
          .fast_axes = {fast_axes_of(dot.left, dot.left_groups(), dot.runs_along_batch()),
                        fast_axes_of(dot.right, dot.right_groups(), dot.runs_along_batch())},
          .ranks = {dot.row_rank, dot.depth_rank, dot.column_rank},
          .has_many_zeros = dot.has_many_zeros,
          .least_right = dot.least_right};
}

Step Step::of(const Scan& scan) {
  return {
      .kind = Kind::kOther,
      .views = {scan.values},
      .call = [function = scan.function, chunk = scan.chunk](Backend& backend, const Step& step) {
        backend.scan({function, step.views[0], chunk});
      }};
}

Step Step::copying(const View& from, const View& to) {
  Expression e(to.shape);
  e.store(to, e.load(from));
  return of(std::move(e));
}

Reduce Step::as_reduce() const { return {function, axes, expressions[0], expressions[1], windows}; }

Dot Step::as_dot() const {
  return {expressions[0], expressions[1],
          expressions[2], ranks[0],
          ranks[1],       ranks[2],
          has_many_zeros, views.empty() ? std::nullopt : std::optional(views[0]),
          least_right};
}

void Step::run(Backend& backend) const {
  if (kind == Kind::kDot) return backend.dot(as_dot());
  if (kind == Kind::kReduce || kind == Kind::kWindowedReduce) return backend.reduce(as_reduce());
  if (kind != Kind::kElementwise) return call(backend, *this);
  const Expression& e = expressions[0];
  const bool only_copies = e.nodes().size() == 1 && e.nodes()[0].kind == NodeKind::kLoad &&
                           e.views().size() == 2 && e.views()[0].dtype == e.views()[1].dtype;
  if (!only_copies) {
    backend.elementwise(e);
  } else if (e.views()[0].address() != e.views()[1].address()) {
    backend.copy(e.views()[e.nodes()[0].view()], e.views()[e.stores()[0].view]);
  }
}

SmallVector<Access, 16> accesses_of(const Step& step) {
  SmallVector<Access, 16> accesses;
  const auto add = [&](const View& view, int expression, bool writes, bool is_positional) {
    if (view.base != nullptr)
      accesses.push_back({&view, buffer_of(view), expression, writes, is_positional});
  };
  for (const View& view : step.views) {
    add(view, -1, step.expressions.empty() && &view == &step.views.back(), false);
  }
  for (int i = 0; i < std::ssize(step.expressions); ++i) {
    const Expression& e = step.expressions[i];
    for (const Node& node : e.nodes()) {
      if (node.has_view()) add(e.views()[node.view()], i, false, node.kind == NodeKind::kLoad);
    }
    for (const Store& store : e.stores()) add(e.views()[store.view], i, true, true);
  }
  return accesses;
}

bool Program::is_whole(const View& view) const {
  return view.offset == 0 && view.is_row_major() &&
         view.count() * size_of(view.dtype) == buffers[buffer_of(view)].bytes;
}

void Program::drop_unused() {
  std::vector<bool> is_used(buffers.size());
  for (size_t i = 0; i < buffers.size(); ++i) is_used[i] = buffers[i].kind == Buffer::Kind::kOutput;
  const auto keeps = [&](const View& view) { return static_cast<bool>(is_used[buffer_of(view)]); };
  // The steps that stay are moved to the end, from `kept` on.
  auto kept = steps.rbegin();
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    auto accesses = accesses_of(*step);
    const auto matters = [&](const Access& access) { return access.writes && keeps(*access.view); };
    if (!step->has_check() && std::none_of(accesses.begin(), accesses.end(), matters)) continue;
    for (Expression& e : step->expressions) {
      const auto is_kept = [&](const Store& store) { return keeps(e.views()[store.view]); };
      const auto kept_stores = std::count_if(e.stores().begin(), e.stores().end(), is_kept);
      // An expression that yields nothing must keep at least one store.
      const bool may_drop = kept_stores > 0 || e.yielded() >= 0;
      if (kept_stores == e.stores().size() || !may_drop) continue;
      e = rewritten(e, nullptr, keeps);
      accesses = accesses_of(*step);
    }
    for (const Access& access : accesses) {
      if (!access.writes) is_used[access.buffer] = true;
    }
    if (kept != step) *kept = std::move(*step);
    ++kept;
  }
  steps.erase(steps.begin(), kept.base());
}

std::vector<std::vector<int>> Program::dependencies() const {
  std::vector<std::vector<int>> earlier(steps.size());
  std::vector<int> writer(buffers.size(), -1);
  std::vector<SmallVector<int, 4>> readers(buffers.size());
  for (int i = 0; i < std::ssize(steps); ++i) {
    std::vector<int>& own = earlier[i];
    const auto accesses = accesses_of(steps[i]);
    own.reserve(accesses.size());
    for (const Access& access : accesses) {
      if (writer[access.buffer] >= 0) own.push_back(writer[access.buffer]);
      if (access.writes)
        own.insert(own.end(), readers[access.buffer].begin(), readers[access.buffer].end());
    }
    for (int other = 0; steps[i].writes_fault_flag && other < i; ++other) {
      if (steps[other].can_fault()) own.push_back(other);
    }
    for (const Access& access : accesses) {
      if (access.writes) {
        writer[access.buffer] = i;
        readers[access.buffer].clear();
      } else {
        readers[access.buffer].push_back(i);
      }
    }
    std::sort(own.begin(), own.end());
    own.erase(std::unique(own.begin(), own.end()), own.end());
  }
  return earlier;
}

}  // namespace samebits::fusion
