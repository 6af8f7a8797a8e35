// A device's one in-order queue, and how far the host may run ahead of it. It is not thread-safe.
#pragma once

#include <chrono>
#include <cstddef>
#include <deque>
#include <vector>

#include "backends/opencl/api.h"

namespace samebits::opencl {

class Queue {
 public:
  static constexpr int64_t kMostStagedBytes = int64_t{64} << 20;

  Queue(ContextId context, DeviceId device)
      : queue_(create("clCreateCommandQueue", api().CreateCommandQueue, context, device, 0)) {}
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): `api` has already succeeded in the constructor.
  ~Queue() { api().Finish(queue_.get()); }

  QueueId id() const { return queue_.get(); }

  // Where the next command should put its event: some are followed, and for the others it is null.
  EventId* next_event();
  // After each command that `next_event` was given to.
  void note_command();
  // Keeps the bytes that a write reads from until it is done.
  void note_write(Owned<EventId> event, std::vector<std::byte> staged);

  // Takes the status of a call that waited for the queue.
  void check_wait(int32_t status, const char* call);
  // Forgets finished work, waiting for it only if the host is too far ahead.
  void retire();
  // Once a queued command has failed, any buffer may hold anything. So this fails ever after.
  void require_sound() const;

 private:
  using Clock = std::chrono::steady_clock;

  struct InFlight {
    Owned<EventId> event;
    std::vector<std::byte> staged;
    Clock::time_point queued = Clock::now();
  };

  void wait_for(const InFlight& work);

  // First, so that the staged bytes outlast the queue.
  std::deque<InFlight> in_flight_;
  const Owned<QueueId> queue_;
  int64_t staged_bytes_ = 0;
  size_t most_in_flight_ = 2;
  int unflushed_ = 0;
  EventId event_ = nullptr;
  int32_t failure_ = 0;
};

}  // namespace samebits::opencl
