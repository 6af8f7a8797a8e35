// The pass for an elementwise step that reads several buffers which were put together from parts.
// The gradients of the slices of one tensor are the usual case: each is padded with zeros, and then
// all are added. The step is cut into the same parts, each of which reads its sources directly, so
// the padded buffers are never stored.

#include <algorithm>
#include <set>

#include "fusion/passes.h"
#include "fusion/splicer.h"

namespace samebits::fusion {
namespace {

constexpr size_t kMostParts = 8;

// The indices [first, end) along the axis of the cut, which one step fills or copies.
struct Slab {
  int64_t first;
  int64_t end;
  const Expression* writer;
};

Expression sliced(const Expression& e, int axis, int64_t first, int64_t extent,
                  const Substitute& substitute = nullptr) {
  Dims shape = e.shape();
  shape[axis] = extent;
  Views views = e.views();
  for (View& view : views) view = view.sliced(axis, first, extent);
  Splicer splicer(shape);
  Fragment fragment(e, views, substitute);
  splicer.copy_effects(fragment);
  return splicer.take_expression();
}

class PartCutter {
 public:
  explicit PartCutter(const Program& program)
      : program_(program), reads_(program.buffers.size()), writers_(program.buffers.size()) {
    for (int step = 0; step < std::ssize(program.steps); ++step) {
      for (const Access& access : accesses_of(program.steps[step])) {
        if (access.writes) writers_[access.buffer].push_back(step);
        if (!access.writes) ++reads_[access.buffer];
      }
    }
  }

  // The steps that do the work of step `index` part by part, or none if it should stay whole.
  std::vector<Step> cut(int index) const {
    const Step& step = program_.steps[index];
    if (step.kind != Step::Kind::kElementwise || step.has_check()) return {};
    const Expression& e = step.expressions[0];
    const auto accesses = accesses_of(step);
    const auto is_joined = [&](const Access& access) {
      return !access.writes && writers_[access.buffer].size() > 1;
    };
    const auto is_positional = [](const Access& access) { return access.is_positional; };
    if (std::count_if(accesses.begin(), accesses.end(), is_joined) < 2 ||
        !std::all_of(accesses.begin(), accesses.end(), is_positional)) {
      return {};
    }
    for (int axis = 0; axis < e.shape().size(); ++axis) {
      std::set<int64_t> bounds;
      int joined = 0;
      for (const Access& access : accesses) {
        const std::vector<Slab> slabs = slabs_of(*access.view, axis, index);
        joined += slabs.empty() ? 0 : 1;
        for (const Slab& slab : slabs) bounds.insert({slab.first, slab.end});
      }
      bounds.insert({0, e.shape()[axis]});
      if (joined < 2 || bounds.size() > kMostParts + 1) continue;
      std::vector<Step> parts;
      for (auto first = bounds.begin(), end = std::next(first); end != bounds.end(); first = end++)
        parts.push_back({.expressions = {part(index, axis, *first, *end)}, .origin = step.origin});
      return parts;
    }
    return {};
  }

 private:
  // The writes that make up the whole buffer that step `reader` loads, in their order. Empty unless
  // each only fills or copies a slab along `axis`, and no other step reads the buffer.
  std::vector<Slab> slabs_of(const View& load, int axis, int reader) const {
    const int buffer = buffer_of(load);
    if (program_.buffers[buffer].kind != Buffer::Kind::kTemporary || reads_[buffer] != 1 ||
        writers_[buffer].size() < 2 || writers_[buffer].back() >= reader ||
        !program_.is_whole(load) || load.shape[axis] == 1) {
      return {};
    }
    std::vector<Slab> slabs;
    for (const int index : writers_[buffer]) {
      const Step& step = program_.steps[index];
      if (step.kind != Step::Kind::kElementwise) return {};
      const Expression& e = step.expressions[0];
      if (e.nodes().size() != 1 || e.stores().size() != 1 ||
          !can_forward(e, e.stores()[0], load.dtype)) {
        return {};
      }
      for (const Access& access : accesses_of(step)) {
        const std::vector<int>& writers = writers_[access.buffer];
        if (!access.writes && !writers.empty() && writers.back() >= index) return {};
      }
      const View& stored = e.views()[e.stores()[0].view];
      if (stored.rank() != load.rank()) return {};
      const int64_t first = stored.offset / load.strides[axis];
      const View slab = load.sliced(axis, first, stored.shape[axis]);
      if (slab.shape != stored.shape || first + stored.shape[axis] > load.shape[axis] ||
          !are_aligned(slab, stored)) {
        return {};
      }
      slabs.push_back({first, first + stored.shape[axis], &e});
    }
    return slabs;
  }

  Expression part(int index, int axis, int64_t first, int64_t end) const {
    const Expression& e = program_.steps[index].expressions[0];
    const auto from_source = [&](Splicer& splicer, const View& load) -> std::optional<Value> {
      const View& whole = *std::find_if(e.views().begin(), e.views().end(),
                                        [&](const View& view) { return view.base == load.base; });
      const std::vector<Slab> slabs = slabs_of(whole, axis, index);
      const auto last = std::find_if(slabs.rbegin(), slabs.rend(), [&](const Slab& slab) {
        return slab.first <= first && end <= slab.end;
      });
      if (last == slabs.rend()) return {};
      const Expression source = sliced(*last->writer, axis, first - last->first, end - first);
      Fragment fragment(source, source.views());
      return splicer.forward(fragment, source.stores()[0], load.dtype);
    };
    return sliced(e, axis, first, end - first, from_source);
  }

  const Program& program_;
  std::vector<int> reads_;                 // For each buffer, how many views read it.
  std::vector<std::vector<int>> writers_;  // For each buffer, the steps that write it.
};

}  // namespace

void read_joined_parts(Program& program) {
  std::vector<std::vector<Step>> parts(program.steps.size());
  const PartCutter cutter(program);
  bool has_cut = false;
  for (int step = 0; step < std::ssize(parts); ++step) {
    parts[step] = cutter.cut(step);
    has_cut = has_cut || !parts[step].empty();
  }
  if (!has_cut) return;
  std::vector<Step> steps;
  for (size_t step = 0; step < parts.size(); ++step) {
    if (parts[step].empty()) steps.push_back(std::move(program.steps[step]));
    steps.insert(steps.end(), parts[step].begin(), parts[step].end());
  }
  program.steps = std::move(steps);
  program.drop_unused();
}

}  // namespace samebits::fusion
