// The state that all inference sessions of a process share, so that a GPU is tested and its
// programs are compiled only once.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "runtime/session.h"

namespace samebits::onnx {

// One choice of SAMEBITS_CPU and SAMEBITS_GPU.
struct Engine {
  explicit Engine(Settings settings) : session(std::move(settings)) {}

  // Held while a model works on that GPU. So a fault, which a GPU raises late, reaches the run that
  // caused it.
  std::mutex& turn_on(const Backend& gpu) {
    const std::lock_guard lock(mutex_);
    return turns_[&gpu];
  }

  Session session;

 private:
  std::mutex mutex_;
  std::map<const Backend*, std::mutex> turns_;
};

// Any thread may call.
class Engines {
 public:
  // It lasts as long as this object.
  Engine& with(const Settings& settings) {
    const std::lock_guard lock(mutex_);
    return engines_.try_emplace({settings.cpu, settings.gpus}, settings).first->second;
  }

  CallCounter call_counter;  // It counts while it is among the observers.
  ObserverSet observers;
  std::atomic<int64_t> plan_count = 0;

 private:
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, Engine> engines_;
};

}  // namespace samebits::onnx
