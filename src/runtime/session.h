// Everything that the engine remembers between ops: settings, devices, random streams, observers.
//
// A front end owns one session and passes it down. Two sessions share nothing but what belongs to
// the process, such as the loaded drivers and the cache on disk.
#pragma once

#include <functional>
#include <set>
#include <string>

#include "backends/reference/backend.h"
#include "platform/interruption.h"
#include "platform/threads.h"
#include "runtime/contract_reports.h"
#include "runtime/gpus.h"
#include "runtime/late_faults.h"
#include "runtime/observer.h"
#include "runtime/random_streams.h"

namespace samebits {
namespace cpu {
struct Kernels;
}  // namespace cpu

// What the user chose; docs/settings.md has the values.
struct Settings {
  std::string cpu = {};                    // SAMEBITS_CPU.
  std::string gpus = {};                   // SAMEBITS_GPU.
  bool is_strict = false;                  // SAMEBITS_STRICT.
  std::set<std::string> allowed_ops = {};  // SAMEBITS_ALLOW.
};

// Any thread may use it. It must outlive every tensor and kernel that was made with it.
class Session {
 public:
  // Until `configure`, the CPU is the reference back end.
  Session() = default;
  explicit Session(Settings settings) { configure(std::move(settings)); }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  // To be called at most once, before any op runs or any GPU is asked for.
  void configure(Settings settings);

  // The instruction set that the CPU computes with, or "reference".
  std::string cpu_name() const;
  // A back end on the calling thread, for small work and for host memory that outlasts one op.
  Backend& host() { return host_; }

  // Runs one op or region: calls `use` with the CPU's back end, which works on `threads`.
  template <class Use>
  void run_on_cpu(Threads& threads, const Use& use) {
    call_with_cpu(threads, std::cref(use));
  }

  // Runs one op or region: calls `use` with `backend`, which came from `gpus.open`.
  template <class Use>
  static void run_on_gpu(Backend& backend, const Use& use) {
    Interruption::check();
    try {
      use(backend);
    } catch (const std::exception&) {
      // A fault that is still in the queue came first, and must not be left for a later op.
      backend.finish();
      throw;
    }
  }

 private:
  void call_with_cpu(Threads& threads, const std::function<void(Backend&)>& use);

  Settings settings_;
  const cpu::Kernels* cpu_kernels_ = nullptr;  // Null for the reference back end.
  reference::ReferenceBackend host_;

 public:
  Gpus gpus{settings_.gpus};
  ContractReports reports{settings_.is_strict, settings_.allowed_ops};
  RandomStreams random_streams;
  ResultReaders result_readers;
  CallCounter call_counter;  // It counts while it is among the observers.
  ObserverSet observers;
};

}  // namespace samebits
