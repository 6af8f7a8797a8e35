#include "tensorflow/state.h"

#include <unistd.h>

#include <atomic>

#include "core/messages.h"
#include "runtime/admission.h"
#include "runtime/selection.h"

namespace samebits::plugin {
namespace {

std::atomic<pid_t> opening_process = 0;

std::vector<Gpu> open_gpus() {
  const GpuSelection selection = select_gpus(settings().gpus);
  if (!selection.complaint.empty()) tell_once(selection.complaint);
  std::vector<Gpu> opened;
  for (const opencl::DeviceInfo& device : selection.devices) {
    Admission admission = admit(device, {.cache = DiskCache::for_user()});
    if (admission.backend && device.cuts_loops_short()) {
      tell_once(text("warning: ", device.label(),
                     " cuts long loops short, so large products, scatters and running products may "
                     "be wrong; use it for small tests only"));
    }
    if (admission.backend) {
      opened.push_back({device, std::move(admission.backend)});
    } else {
      tell_once(text(device.label(), " is not used, because it failed the self-test: ",
                     admission.refusal, "; update its driver, then run `samebits doctor`"));
    }
  }
  opening_process = getpid();
  return opened;
}

}  // namespace

// Neither is ever destroyed: TensorFlow frees tensors until the process is gone.
Settings& settings() {
  static Settings& instance = *new Settings;
  return instance;
}

void report_outside(const std::string& op, const std::string& type) {
  const std::string what = text(op, " (", type, ") is outside the contract");
  if (settings().strict) {
    fail(Code::kUnimplemented, "samebits: ", what,
         ", and SAMEBITS_STRICT is set; `samebits ops` lists what is inside");
  }
  tell_once(text("warning: ", what, ": it runs on a stock kernel, whose bits may differ between ",
                 "machines; SAMEBITS_STRICT=1 makes this an error"));
}

void report_fallback(const std::string& op, const std::string& type) {
  tell_once(text("note: ", op, " (", type,
                 ") has no GPU kernel and runs on the CPU, which gives the same bits"));
}

const std::vector<Gpu>& gpus() {
  static const auto& instance = *new std::vector<Gpu>(open_gpus());
  return instance;
}

void drain_gpus() {
  if (opening_process != getpid()) return;
  for (const Gpu& gpu : gpus()) {
    try {
      gpu.backend->finish();
    } catch (const Error& error) {
      tell_once(text("an op failed on ", gpu.info.label(),
                     " and its result was never read: ", error.what()));
    }
  }
}

}  // namespace samebits::plugin
