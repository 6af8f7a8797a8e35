#include "runtime/session.h"

#include <utility>

#include "backends/cpu/backend.h"
#include "platform/messages.h"
#include "runtime/selection.h"

namespace samebits {

void Session::configure(Settings settings) {
  settings_ = std::move(settings);
  const CpuSelection selection = select_cpu(settings_.cpu);
  if (!selection.complaint.empty()) tell_once(selection.complaint);
  cpu_kernels_ = selection.kernels;
}

void Session::call_with_cpu(Threads& threads, const std::function<void(Backend&)>& use) {
  Interruption::check();
  if (cpu_kernels_ == nullptr) {
    use(host());
    return;
  }
  cpu::CpuBackend backend(*cpu_kernels_, threads);
  use(backend);
}

std::string Session::cpu_name() const {
  return cpu_kernels_ == nullptr ? host_.name() : std::string(cpu_kernels_->name);
}

}  // namespace samebits
