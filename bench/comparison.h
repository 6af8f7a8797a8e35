// Times two pieces of work in alternating bursts, so that a drifting machine slows both alike.
#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "bench/kernel_benchmarks.h"

namespace samebits::bench {

class Comparison {
 public:
  using Work = std::function<void()>;

  // `rest` comes before each burst, for a side whose idle threads spin and would slow the other.
  Comparison(Settings settings, const std::string& title, std::chrono::milliseconds rest = {});

  bool wants(const std::string& name) const {
    return name.find(settings_.only) != std::string::npos;
  }
  // Prints one line.
  void run(const std::string& name, double operations, const Work& ours, const Work& baseline);
  // Fails if --only left nothing to run.
  void finish() const;

 private:
  double burst(const Work& work) const;

  const Settings settings_;
  const std::chrono::milliseconds rest_;
  bool has_run_ = false;
};

}  // namespace samebits::bench
