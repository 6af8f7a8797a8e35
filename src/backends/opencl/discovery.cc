#include "backends/opencl/discovery.h"

#include <algorithm>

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

// OpenCL reports an empty list as an error.
template <class Id, class Function, class... Arguments>
std::vector<Id> list(Function function, Arguments... arguments) {
  uint32_t count = 0;
  if (function(arguments..., 0, nullptr, &count) != 0 || count == 0) return {};
  std::vector<Id> ids(count);
  if (function(arguments..., count, ids.data(), nullptr) != 0) return {};
  return ids;
}

}  // namespace

std::vector<DeviceInfo> find_devices() {
  std::vector<DeviceInfo> devices;
  if (!has_loader()) return devices;
  for (PlatformId platform : list<PlatformId>(api().GetPlatformIDs)) {
    for (DeviceId id : list<DeviceId>(api().GetDeviceIDs, platform, kTypeAll)) {
      try {
        devices.push_back(describe(platform, id));
      } catch (const Error&) {
        continue;  // One broken driver must not hide the others' devices.
      }
    }
  }
  return devices;
}

}  // namespace samebits::opencl
