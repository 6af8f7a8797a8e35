#include "backends/opencl/queue.h"

#include <algorithm>
#include <utility>

#include "core/status.h"

namespace samebits::opencl {
namespace {

// Some drivers start nothing until a flush, and others are slow to flush.
constexpr int kCommandsPerFlush = 16;
// Queued work cannot be cancelled, so Ctrl-C and exit wait for it. The queue is kept about this
// long, which is still ample to keep a device busy.
constexpr std::chrono::milliseconds kLongestLead{200};
constexpr size_t kFewestInFlight = 1;
constexpr size_t kMostInFlight = 256;

}  // namespace

EventId* Queue::next_event() {
  event_ = nullptr;
  return unflushed_ + 1 >= std::min<int64_t>(kCommandsPerFlush, 2 * most_in_flight_) ? &event_
                                                                                     : nullptr;
}

void Queue::note_command() {
  ++unflushed_;
  if (event_ == nullptr) return;
  unflushed_ = 0;
  in_flight_.push_back({Owned<EventId>(std::exchange(event_, nullptr)), {}});
  check(api().Flush(id()), "clFlush");
  retire();
}

void Queue::note_write(Owned<EventId> event, std::vector<std::byte> staged) {
  staged_bytes_ += std::ssize(staged);
  in_flight_.push_back({std::move(event), std::move(staged)});
  retire();
}

void Queue::check_wait(int32_t status, const char* call) {
  if (status == kEarlierCommandFailed) failure_ = status;
  require_sound();
  check(status, call);
}

void Queue::require_sound() const {
  if (failure_ == 0) return;
  fail(is_out_of_memory(failure_) ? Code::kResourceExhausted : Code::kInternal,
       "work that was queued on the GPU failed with OpenCL error ", failure_,
       ", so nothing in its memory can be trusted; start the process again");
}

void Queue::retire() {
  while (!in_flight_.empty()) {
    const InFlight& oldest = in_flight_.front();
    int32_t state = 0;
    check(api().GetEventInfo(oldest.event.get(), kEventStatus, sizeof state, &state, nullptr),
          "clGetEventInfo");
    if (state < 0) failure_ = state;
    if (state > kComplete) {
      if (in_flight_.size() <= most_in_flight_ && staged_bytes_ <= kMostStagedBytes &&
          Clock::now() - oldest.queued <= kLongestLead) {
        break;
      }
      wait_for(oldest);
    }
    staged_bytes_ -= std::ssize(oldest.staged);
    in_flight_.pop_front();
  }
  require_sound();
}

void Queue::wait_for(const InFlight& work) {
  EventId event = work.event.get();
  check_wait(api().WaitForEvents(1, &event), "clWaitForEvents");
  const Clock::duration lead = Clock::now() - work.queued;
  if (lead > kLongestLead) most_in_flight_ = std::max(most_in_flight_ / 2, kFewestInFlight);
  if (lead < kLongestLead / 2) most_in_flight_ = std::min(most_in_flight_ + 1, kMostInFlight);
}

}  // namespace samebits::opencl
