#include "backends/opencl/discovery.h"

#include <algorithm>

#include "core/messages.h"
#include "core/status.h"

namespace samebits::opencl {
namespace {

template <class T>
int64_t device_number(DeviceId id, uint32_t property) {
  T value{};
  check(api().GetDeviceInfo(id, property, sizeof value, &value, nullptr), "clGetDeviceInfo");
  return static_cast<int64_t>(value);
}

DeviceInfo describe(PlatformId platform, DeviceId id) {
  const auto device_text = [&](uint32_t property) {
    return query_text("clGetDeviceInfo", api().GetDeviceInfo, id, property);
  };
  const int64_t type = device_number<uint64_t>(id, kDeviceType);
  return {
      .id = id,
      .platform = query_text("clGetPlatformInfo", api().GetPlatformInfo, platform, kPlatformName),
      .name = device_text(kDeviceName),
      .driver = device_text(kDeviceVersion) + ", driver " + device_text(kDriverVersion),
      .is_gpu = (type & kTypeGpu) != 0 && (type & kTypeCpu) == 0,
      .is_cpu = (type & kTypeCpu) != 0,
      .claims_exact_divide = (device_number<uint64_t>(id, kDeviceFloatConfig) & kExactDivide) != 0,
      .memory_bytes = device_number<uint64_t>(id, kDeviceMemory),
      .largest_buffer_bytes = device_number<uint64_t>(id, kDeviceLargestBuffer),
      .largest_group = device_number<size_t>(id, kDeviceGroupSize),
      .vector_width = device_number<uint32_t>(id, kDeviceVectorWidth),
      .compute_units = std::max<int64_t>(1, device_number<uint32_t>(id, kDeviceComputeUnits)),
  };
}

// One broken driver must not hide the others' devices.
template <class Work>
void telling_of_failure(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    tell_once(text("warning: an OpenCL driver is passed over, because ", error.what()));
  }
}

template <class Id, class Function, class... Arguments>
std::vector<Id> list(const char* call, Function function, Arguments... arguments) {
  std::vector<Id> ids;
  telling_of_failure([&] {
    uint32_t count = 0;
    const int32_t status = function(arguments..., 0, nullptr, &count);
    if (status == kNoPlatform || status == kNoDevice) return;
    check(status, call);
    std::vector<Id> found(count);
    if (count > 0) check(function(arguments..., count, found.data(), nullptr), call);
    ids = std::move(found);
  });
  return ids;
}

}  // namespace

std::vector<DeviceInfo> find_devices() {
  std::vector<DeviceInfo> devices;
  if (!has_loader()) return devices;
  for (PlatformId platform : list<PlatformId>("clGetPlatformIDs", api().GetPlatformIDs)) {
    for (DeviceId id : list<DeviceId>("clGetDeviceIDs", api().GetDeviceIDs, platform, kTypeAll))
      telling_of_failure([&] { devices.push_back(describe(platform, id)); });
  }
  return devices;
}

}  // namespace samebits::opencl
