// The threads on which the CPU back end runs. A front end can supply its framework's own pool by
// subclassing `Threads`, as the TensorFlow plug-in does.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "platform/rounding.h"

namespace samebits {

class Threads {
 public:
  Threads() = default;
  Threads(const Threads&) = delete;
  Threads& operator=(const Threads&) = delete;
  virtual ~Threads() = default;

  // How many threads may work at once, the caller included.
  virtual int count() const = 0;

  // Calls body(first, last) on ranges that cover [0, total). The length of every range but the last
  // is a multiple of `grain`. The calling thread works too, and never waits for a helper thread
  // that has not started. If several ranges throw, the exception of the lowest one is rethrown.
  template <class Body>
  void split(int64_t total, int64_t grain, const Body& body) {
    if (total <= 0) return;
    if (total <= grain || count() == 1) {
      body(0, total);
      return;
    }
    const int64_t step = round_up(divide_up(total, int64_t{kRangesPerThread} * count()), grain);
    run(divide_up(total, step),
        [&](int64_t i) { body(i * step, std::min(total, (i + 1) * step)); });
  }

 private:
  static constexpr int kRangesPerThread = 8;

  // Has another thread call `work` at some later time.
  virtual void schedule(std::function<void()> work) = 0;
  void run(int64_t tasks, const std::function<void(int64_t)>& task);
};

// Only the caller, for work that is already one of several tasks.
class CallingThread final : public Threads {
 public:
  int count() const override { return 1; }

 private:
  void schedule(std::function<void()> work) override { work(); }
};

// A pool that starts its own threads, for use without a framework. `count` includes the caller.
class ThreadPool final : public Threads {
 public:
  explicit ThreadPool(int count);
  ~ThreadPool() override;

  int count() const override { return static_cast<int>(helpers_.size()) + 1; }

 private:
  void schedule(std::function<void()> work) override;
  void serve();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> queue_;
  bool stopping_ = false;
  std::vector<std::thread> helpers_;
};

}  // namespace samebits
