// samebits-devices: looks at the devices in a process of its own, so that the start-up hook loads
// no driver before a program may fork, and so that `samebits doctor` outlives one that crashes.

#include <cstdlib>
#include <iostream>
#include <string>

#include "backends/cpu/backend.h"
#include "runtime/admission.h"
#include "runtime/record.h"
#include "runtime/selection.h"
#include "runtime/self_test.h"

namespace samebits {
namespace {

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

void list() {
  std::cout << record("loader", opencl::has_loader());
  std::cout << record("cache", DiskCache::for_user().folder().string());
  const CpuSelection cpu = select_cpu(setting("SAMEBITS_CPU"));
  const GpuSelection gpus = select_gpus(setting("SAMEBITS_GPU"));
  for (const std::string& complaint : {cpu.complaint, gpus.complaint}) {
    if (!complaint.empty()) std::cout << record("complaint", complaint);
  }
  std::cout << record("cpu", "reference", cpu.kernels == nullptr);
  for (const cpu::Kernels* kernels : cpu::available_kernels()) {
    std::cout << record("cpu", kernels->name, kernels == cpu.kernels);
  }
  for (const opencl::DeviceInfo& device : opencl::find_devices()) {
    const auto is_it = [&](const opencl::DeviceInfo& other) { return other.id == device.id; };
    std::cout << record("opencl", device.name, device.platform, device.driver, device.is_gpu,
                        std::any_of(gpus.devices.begin(), gpus.devices.end(), is_it));
  }
}

void test_cpu(const std::string& name) {
  const cpu::Kernels* kernels = select_cpu(name).kernels;
  require(kernels != nullptr && kernels->name == name, "no CPU back end is called ", name);
  ThreadPool threads(1);
  cpu::CpuBackend backend(*kernels, threads);
  const std::optional<std::string> mismatch = self_test(backend);
  std::cout << record(!mismatch, mismatch.value_or(""));
}

void test_opencl(const std::string& name) {
  const GpuSelection selection = select_gpus(name);
  require(selection.devices.size() == 1, "no one device is called ", name);
  const Admission admission =
      admit(selection.devices[0], {.cache = DiskCache::for_user()}, Verdict::kFresh);
  std::cout << record(admission.backend != nullptr,
                      admission.software_divide ? "with the software divide" : admission.refusal);
}

}  // namespace
}  // namespace samebits

int main(int count, char** arguments) try {
  const std::string command = count > 1 ? arguments[1] : "";
  if (count == 2 && command == "list") {
    samebits::list();
  } else if (count == 3 && command == "test") {
    const std::string name = arguments[2];
    (name.starts_with("opencl") ? samebits::test_opencl : samebits::test_cpu)(name);
  } else {
    std::cerr << "usage: samebits-devices list | test avx2|avx512|neon|opencl:N\n";
    return 2;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
