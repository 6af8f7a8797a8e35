// The hook that each of our kernels passes, on either device.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "tensorflow/call.h"

namespace samebits::plugin {

struct Placement {
  std::string_view node;
  std::string_view dtype;
  std::string_view device;  // TensorFlow's name for it.
};

class Observer {
 public:
  Observer() = default;
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  virtual ~Observer() = default;

  // Must call `run` once. The call's inputs are valid until then, and its back end is the one that
  // really computes.
  virtual void observe(const Placement& placement, Call& call,
                       const std::function<void()>& run) = 0;
};

// Null for none. An observer must never be destroyed, since ops in flight may still use it.
void set_observer(Observer* observer);
Observer* observer();

// Counts calls by op, type, device and back end.
Observer& call_counter();
// One record for each of those, with its count. Counting starts afresh.
std::string take_call_counts();

}  // namespace samebits::plugin
