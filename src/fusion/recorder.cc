#include "fusion/recorder.h"

#include <algorithm>
#include <cstring>

#include "core/storage.h"
#include "fusion/splicer.h"

namespace samebits::fusion {
namespace {

// Work on a buffer of more elements than this is left to the device, even if its inputs are known
// while recording.
constexpr int64_t kMostKnownElements = 128;

}  // namespace

void* Recorder::allocate(int64_t bytes) {
  if (bytes >> kOffsetBits != 0) fail(Code::kResourceExhausted, "no room for ", bytes, " bytes");
  program_.buffers.push_back({.bytes = bytes});
  states_.emplace_back();
  return base_of(static_cast<int>(states_.size()) - 1);
}

View Recorder::temporary(DType dtype, const Dims& shape) {
  const int64_t bytes = element_count({element_count(shape), size_of(dtype)});
  return View::row_major(dtype, bytes == 0 ? nullptr : allocate(bytes), shape);
}

View Recorder::input(DType dtype, const Dims& shape) {
  View view = temporary(dtype, shape);
  if (view.base == nullptr) return view;
  program_.buffers.back().kind = Buffer::Kind::kInput;
  states_.back().is_unknown = true;
  return view;
}

View Recorder::final_fault_flag() {
  View flag = input(DType::kInt32, {});
  program_.fault_flag = buffer_of(flag);
  program_.steps.push_back({.kind = Step::Kind::kOther,
                            .views = {flag},
                            .call = [](Backend& /*backend*/, const Step& /*step*/) {},
                            .writes_fault_flag = true});
  return flag;
}

std::byte* Recorder::known_values(const View& view) {
  if (view.base == nullptr) return nullptr;
  State& state = states_[buffer_of(view)];
  if (state.is_unknown) return nullptr;
  state.values.resize(program_.buffers[buffer_of(view)].bytes);
  return state.values.data();
}

void Recorder::start_op(int origin, bool must_know) {
  origin_ = origin;
  must_know_ = must_know;
}

void Recorder::upload(void* memory, const void* host, int64_t bytes) {
  if (bytes == 0) return;
  const View view = View::row_major(DType::kUint8, memory, {bytes});
  std::byte* values = known_values(view);
  ensure(values != nullptr, "a fused op uploads into a computed tensor");
  std::memcpy(values + offset_in_buffer(memory), host, bytes);
  states_[buffer_of(view)].constant = -1;
}

void Recorder::download(void* /*host*/, const void* /*memory*/, int64_t /*bytes*/) {
  fail(Code::kInternal, "a fused op reads a tensor back");
}

bool Recorder::run_now(Step& step) {
  const auto accesses = accesses_of(step);
  for (const Access& access : accesses) {
    const int64_t most = kMostKnownElements * size_of(access.view->dtype);
    if (states_[access.buffer].is_unknown) return false;
    if (!must_know_ && program_.buffers[access.buffer].bytes > most) return false;
  }
  for (const Access& access : accesses) {
    if (access.writes) states_[access.buffer].constant = -1;
  }
  edit_views(step, [&](View& view) { view.base = known_values(view); });
  step.run(host_);
  return true;
}

int Recorder::constant_for(int buffer) {
  State& state = states_[buffer];
  if (state.constant < 0) {
    allocate(program_.buffers[buffer].bytes);
    state.constant = static_cast<int>(states_.size()) - 1;
    state.values.resize(program_.buffers[buffer].bytes);
    program_.buffers.back().kind = Buffer::Kind::kConstant;
    program_.buffers.back().contents = state.values;
    states_.back().is_unknown = true;
  }
  return state.constant;
}

// Prepares a step that will run on the device but touches buffers whose values are known. A known
// buffer that the step writes is first filled with its values by a copy step. A known buffer that
// the step reads becomes a parameter if all its elements are equal, and otherwise a constant
// buffer.
void Recorder::read_constants(Step& step) {
  for (const Access& access : accesses_of(step)) {
    State& state = states_[access.buffer];
    if (!access.writes || state.is_unknown) continue;
    if (!state.values.empty()) {
      const DType dtype = carrier_type(size_of(access.view->dtype));
      const Dims shape = {std::ssize(state.values) / size_of(dtype)};
      const View start = View::row_major(dtype, base_of(constant_for(access.buffer)), shape);
      program_.steps.push_back(
          Step::of(Expression::copying(start, View::row_major(dtype, access.view->base, shape))));
    }
    state.is_unknown = true;
  }
  const Substitute as_parameter = [&](Splicer& splicer, const View& view) -> std::optional<Value> {
    const std::byte* values = known_values(view);
    if (values == nullptr) return {};
    const int64_t size = size_of(view.dtype);
    const int64_t bytes = program_.buffers[buffer_of(view)].bytes;
    if (std::memcmp(values, values + size, bytes - size) != 0) return {};
    return splicer.parameter(view.dtype, load_element(view.dtype, values));
  };
  for (Expression& e : step.expressions) {
    if (step.kind != Step::Kind::kDot) e = rewritten(e, as_parameter);
  }
  edit_views(step, [&](View& view) {
    if (!states_[buffer_of(view)].is_unknown) view.base = base_of(constant_for(buffer_of(view)));
  });
}

void Recorder::record(Step step) {
  bool writes_anything = false;
  edit_views(step, [&](View& view) {
    if (view.count() == 0) {
      view.base = nullptr;
      return;
    }
    view.offset += offset_in_buffer(view.base) / size_of(view.dtype);
    view.base = base_of(buffer_of(view));
  });
  for (const Access& access : accesses_of(step)) writes_anything = writes_anything || access.writes;
  step.origin = origin_;
  if (!writes_anything || run_now(step)) return;
  read_constants(step);
  program_.steps.push_back(std::move(step));
}

void Recorder::elementwise(const Expression& expression) { record(Step::of(expression)); }

void Recorder::copy(const View& from, const View& to) {
  // A copy keeps its dtype where it can, so that fusion can pass the value on to the next op
  // without storing it.
  if (from.dtype != to.dtype || !computes(to.dtype)) {
    elementwise(Expression::copying(from, to));
    return;
  }
  record(Step::copying(from, to));
}

void Recorder::reduce(const Reduce& reduce) { record(Step::of(reduce)); }

void Recorder::dot(const Dot& dot) { record(Step::of(dot)); }

void Recorder::random(const Random& random) {
  record({.kind = Step::Kind::kRandom,
          .expressions = {random.output},
          .views = {random.key, random.counter},
          .call = [distribution = random.distribution](Backend& backend, const Step& step) {
            backend.random({distribution, step.views[0], step.views[1], step.expressions[0]});
          }});
}

void Recorder::gather(const Gather& gather) {
  record({.kind = Step::Kind::kOther,
          .views = {gather.table, gather.indices, gather.output},
          .call =
              [message = gather.fault_message](Backend& backend, const Step& step) {
                backend.gather({step.views[0], step.views[1], step.views[2], message});
              },
          .checks_indices = true});
}

void Recorder::scatter(const Scatter& scatter) {
  record({.kind = Step::Kind::kOther,
          .views = {scatter.indices, scatter.updates, scatter.target},
          .call = [function = scatter.function](Backend& backend, const Step& step) {
            backend.scatter({function, step.views[2], step.views[0], step.views[1]});
          }});
}

void Recorder::sort(const Sort& sort) {
  record({.kind = Step::Kind::kOther,
          .views = {sort.keys, sort.order},
          .call = [](Backend& backend, const Step& step) {
            backend.sort({step.views[0], step.views[1]});
          }});
}

void Recorder::as_one_step(std::initializer_list<View> views, const StepWork& work) {
  if (is_gpu()) {
    work(*this, views);
    return;
  }
  record({.kind = Step::Kind::kOther,
          .views = views,
          .call = [work](Backend& backend, const Step& step) { work(backend, step.views); }});
}

void Recorder::scan(const Scan& scan) { record(Step::of(scan)); }

}  // namespace samebits::fusion
