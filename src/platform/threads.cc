#include "platform/threads.h"

#include <atomic>
#include <chrono>
#include <exception>
#include <memory>
#include <utility>

namespace samebits {
namespace {

// Waking a thread takes longer than many jobs do, so a thread spins for this long before it sleeps.
constexpr std::chrono::microseconds kSpinTime{100};

// Spins until `is_ready` returns true or kSpinTime has passed. Returns whether it became ready.
template <class Test>
bool spin_until(const Test& is_ready) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int i = 0; i < 16; ++i) {
      if (is_ready()) return true;
#if defined(__x86_64__)
      __builtin_ia32_pause();
#endif
    }
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

// The tasks of one call of `split`. Each thread has a share of consecutive tasks, and turns to the
// others' shares once its own is done. A thread takes the same share of every job if it can, so it
// mostly reads what it wrote in the job before, which is still in its core's cache.
//
// A helper may start after the job is over, so it shares ownership of the job, and then finds no
// task left.
class Job {
 public:
  Job(int64_t tasks, int helpers, const std::function<void(int64_t)>& task)
      : tasks_(tasks), task_(task), shares_(helpers + 1) {
    for (int i = 0; i <= helpers; ++i) {
      shares_[i].next = tasks * i / (helpers + 1);
      shares_[i].end = tasks * (i + 1) / (helpers + 1);
    }
  }

  // Works as one of the helpers, unless the job has enough of them.
  void help() {
    thread_local size_t usual = 0;  // Which of the helpers' shares this thread last had.
    const size_t helpers = shares_.size() - 1;
    for (size_t i = 0; i < helpers; ++i) {
      const size_t share = (usual + i) % helpers;
      if (shares_[1 + share].has_helper.exchange(true)) continue;
      usual = share;
      work(1 + share);
      return;
    }
  }

  // The caller's share is the first.
  void work(size_t own = 0) {
    int64_t done = 0;
    for (size_t i = 0; i < shares_.size(); ++i) {
      Share& share = shares_[(own + i) % shares_.size()];
      while (share.next < share.end) {
        const int64_t task = share.next++;
        if (task >= share.end) break;
        run(task);
        ++done;
      }
    }
    if (done > 0 && finished_.fetch_add(done) + done == tasks_) {
      const std::lock_guard lock(mutex_);
      over_.notify_one();
    }
  }

  void wait() {
    const auto is_over = [&] { return finished_ == tasks_; };
    if (!spin_until(is_over)) {
      std::unique_lock lock(mutex_);
      over_.wait(lock, is_over);
    }
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  }

 private:
  // Each has a cache line to itself.
  struct alignas(64) Share {
    std::atomic<int64_t> next = 0;
    int64_t end = 0;
    std::atomic<bool> has_helper = false;
  };

  void run(int64_t task) {
    try {
      task_(task);
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (!error_ || task < failed_task_) {
        error_ = std::current_exception();
        failed_task_ = task;
      }
    }
  }

  const int64_t tasks_;
  const std::function<void(int64_t)>& task_;
  std::vector<Share> shares_;
  std::atomic<int64_t> finished_ = 0;
  std::mutex mutex_;
  std::condition_variable over_;
  int64_t failed_task_ = 0;  // The lowest task that threw, if there is an `error_`.
  std::exception_ptr error_;
};

// The helper threads that have finished a job and are spinning in wait for the next. If a helper
// stops spinning just as a job is posted, the job only has one helper fewer.
class SpinningHelpers {
 public:
  // Offers a job to the spinning helpers, and returns how many of them there are.
  int post(std::shared_ptr<Job> job) {
    {
      const std::lock_guard lock(mutex_);
      latest_.swap(job);
    }
    const int present = present_;
    ++posted_;
    return present;
  }

  // Works on `job`, and then on each job that is posted before the spin time runs out.
  void help_with(std::shared_ptr<Job> job) {
    ++present_;
    while (job != nullptr) {
      const uint64_t seen = posted_;
      job->help();
      job = spin_until([&] { return posted_ != seen; }) ? latest() : nullptr;
    }
    --present_;
  }

 private:
  std::shared_ptr<Job> latest() {
    const std::lock_guard lock(mutex_);
    return latest_;
  }

  std::mutex mutex_;
  std::shared_ptr<Job> latest_;
  std::atomic<uint64_t> posted_ = 0;
  std::atomic<int> present_ = 0;
};

}  // namespace

void Threads::run(int64_t tasks, const std::function<void(int64_t)>& task) {
  // This is static because a front end makes a Threads object for each op, while the threads that
  // spin outlast the op. It is never destroyed, since those threads may outlive main.
  static SpinningHelpers& spinning = *new SpinningHelpers;
  const int helpers = static_cast<int>(std::min<int64_t>(tasks, count())) - 1;
  const auto job = std::make_shared<Job>(tasks, helpers, task);
  for (int i = spinning.post(job); i < helpers; ++i) schedule([job] { spinning.help_with(job); });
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
