#include "core/threads.h"

#include <atomic>
#include <exception>
#include <memory>
#include <utility>

namespace samebits {
namespace {

// Shared with helpers, which may start after the job is over and must then find nothing to do.
class Job {
 public:
  Job(int64_t tasks, const std::function<void(int64_t)>& task) : tasks_(tasks), task_(task) {}

  void work() {
    for (int64_t i = next_++; i < tasks_; i = next_++) {
      std::exception_ptr error;
      try {
        task_(i);
      } catch (...) {
        error = std::current_exception();
      }
      const std::lock_guard lock(mutex_);
      if (error && (!error_ || i < failed_task_)) {
        error_ = std::move(error);
        failed_task_ = i;
      }
      if (++finished_ == tasks_) over_.notify_one();
    }
  }

  void wait() {
    std::unique_lock lock(mutex_);
    over_.wait(lock, [&] { return finished_ == tasks_; });
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  }

 private:
  const int64_t tasks_;
  const std::function<void(int64_t)>& task_;
  std::atomic<int64_t> next_ = 0;
  std::mutex mutex_;
  std::condition_variable over_;
  int64_t finished_ = 0;
  int64_t failed_task_ = 0;
  std::exception_ptr error_;
};

}  // namespace

void Threads::run(int64_t tasks, const std::function<void(int64_t)>& task) {
  const auto job = std::make_shared<Job>(tasks, task);
  for (int64_t i = 1; i < std::min<int64_t>(tasks, count()); ++i) schedule([job] { job->work(); });
  job->work();
  job->wait();
}

ThreadPool::ThreadPool(int count) {
  for (int i = 1; i < count; ++i) helpers_.emplace_back([this] { serve(); });
}

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

void ThreadPool::schedule(std::function<void()> work) {
  {
    const std::lock_guard lock(mutex_);
    queue_.push_back(std::move(work));
  }
  changed_.notify_one();
}

void ThreadPool::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return stopping_ || !queue_.empty(); });
    if (queue_.empty()) return;
    const std::function<void()> work = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    work();
    lock.lock();
  }
}

}  // namespace samebits
