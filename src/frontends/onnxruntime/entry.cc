// The C functions of the library: the two that ONNX Runtime calls, and those that
// python/onnxruntime_ep_samebits/native.py calls.

#include <string>

#include "frontends/onnxruntime/ops/table.h"
#include "frontends/onnxruntime/provider.h"
#include "runtime/record.h"

#define SAMEBITS_EXPORT extern "C" __attribute__((visibility("default")))

namespace samebits::onnx {
namespace {

// The one global of the library. ONNX Runtime may make a factory many times, while a driver stays
// loaded for good. It is never destroyed, since sessions may be freed until the process ends.
Engines& the_engines() {
  static Engines& instance = *new Engines;
  return instance;
}

// ONNX Runtime keeps a provider's options among the session's, under a prefix.
std::string option_of(const OrtSessionOptions* options, const std::string& name) {
  const std::string key = text("ep.", lower_case(kProviderName), '.', name);
  return Ort::ConstSessionOptions(options).GetConfigEntryOrDefault(key.c_str(), "");
}

Provider* make_provider(const OrtSessionOptions* options) {
  const auto option = [&](const std::string& name) { return option_of(options, name); };
  return new Provider(the_engines(), Options::read(option));
}

// The provider is offered for the CPU, whose memory holds its inputs and outputs. It finds GPUs by
// itself, since ONNX Runtime does not know them all.
void offer_devices(OrtEpFactory* factory, std::span<const OrtHardwareDevice* const> hardware,
                   std::span<OrtEpDevice*> offered, size_t& count) {
  count = 0;
  for (const OrtHardwareDevice* device : hardware) {
    if (count > 0 || offered.empty() ||
        Ort::ConstHardwareDevice(device).Type() != OrtHardwareDeviceType_CPU)
      continue;
    Ort::ThrowOnError(
        Ort::GetEpApi().CreateEpDevice(factory, device, nullptr, nullptr, &offered[count++]));
  }
}

OrtEpFactory make_factory() {
  OrtEpFactory factory{};
  factory.ort_version_supported = ORT_API_VERSION;
  factory.GetName = [](const OrtEpFactory*) noexcept { return kProviderName; };
  factory.GetVendor = [](const OrtEpFactory*) noexcept { return "samebits"; };
  factory.GetVendorId = [](const OrtEpFactory*) noexcept { return uint32_t{0}; };
  factory.GetVersion = [](const OrtEpFactory*) noexcept { return SAMEBITS_VERSION; };
  factory.GetSupportedDevices = [](OrtEpFactory* self, const OrtHardwareDevice* const* hardware,
                                   size_t hardware_count, OrtEpDevice** offered, size_t most,
                                   size_t* count) noexcept {
    return guarded([&] {
      offer_devices(self, {hardware, hardware_count}, {offered, most}, *count);
    });
  };
  factory.CreateEp = [](OrtEpFactory*, const OrtHardwareDevice* const*,
                        const OrtKeyValuePairs* const*, size_t, const OrtSessionOptions* options,
                        const OrtLogger*, OrtEp** provider) noexcept {
    return guarded([&] { *provider = make_provider(options); });
  };
  factory.ReleaseEp = [](OrtEpFactory*, OrtEp* provider) noexcept {
    delete static_cast<Provider*>(provider);
  };
  factory.CreateAllocator = [](OrtEpFactory*, const OrtMemoryInfo*, const OrtKeyValuePairs*,
                               OrtAllocator** allocator) noexcept -> OrtStatus* {
    *allocator = nullptr;
    return nullptr;
  };
  factory.ReleaseAllocator = [](OrtEpFactory*, OrtAllocator*) noexcept {};
  factory.CreateDataTransfer = [](OrtEpFactory*,
                                  OrtDataTransferImpl** transfer) noexcept -> OrtStatus* {
    *transfer = nullptr;
    return nullptr;
  };
  factory.IsStreamAware = [](const OrtEpFactory*) noexcept { return false; };
  return factory;
}

// The text lasts until the thread's next call.
const char* reply(std::string table) {
  thread_local std::string answer;
  answer = std::move(table);
  return answer.c_str();
}

}  // namespace

SAMEBITS_EXPORT OrtStatus* CreateEpFactories(const char* /*name*/, const OrtApiBase* base,
                                             const OrtLogger* /*logger*/, OrtEpFactory** factories,
                                             size_t most, size_t* count) {
  const OrtApi* api = base->GetApi(ORT_API_VERSION);
  if (api == nullptr)
    return base->GetApi(1)->CreateStatus(ORT_FAIL, "samebits needs ONNX Runtime 1.30 or later");
  Ort::InitApi(api);
  return guarded([&] {
    ensure(most > 0, "there is no room for a factory");
    factories[0] = new OrtEpFactory(make_factory());
    *count = 1;
  });
}

SAMEBITS_EXPORT OrtStatus* ReleaseEpFactory(OrtEpFactory* factory) {
  delete factory;
  return nullptr;
}

// The rest return tables in the form of runtime/record.h.

// One record: whether samebits is on, and whether nothing at all may run on stock kernels.
SAMEBITS_EXPORT const char* samebits_settings() {
  const Options options = Options::read([](const std::string&) { return ""; });
  return reply(record(options.is_enabled,
                      options.settings.is_strict && options.settings.allowed_ops.empty()));
}

// Each op with its domain, and whether it always runs on the CPU.
SAMEBITS_EXPORT const char* samebits_ops() {
  std::string table;
  for (const auto& [type, row] : op_table())
    if (!type.starts_with("samebits."))
      table += record(type, row.kind == inference::Node::Kind::kOnHost);
  return reply(std::move(table));
}

// Starts or stops counting ops, and returns the counts so far; see CallCounter.
SAMEBITS_EXPORT const char* samebits_count_calls(int counts) {
  Engines& engines = the_engines();
  if (counts != 0) {
    engines.observers.add(engines.call_counter);
  } else {
    engines.observers.remove(engines.call_counter);
  }
  return reply(engines.call_counter.take_records());
}

// How many plans have been made in this process.
SAMEBITS_EXPORT const char* samebits_plan_count() {
  return reply(record(the_engines().plan_count.load()));
}

}  // namespace samebits::onnx
