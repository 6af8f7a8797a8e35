#include "runtime/admission.h"

#include <algorithm>
#include <exception>

#include "runtime/self_test.h"

namespace samebits {
namespace {

// A cached verdict is one of these, or else the mismatch.
constexpr const char* kOwnDivide = "passed";
constexpr const char* kSoftwareDivide = "passed with the software divide";

std::string one_line(std::string message) {
  constexpr size_t kLongest = 400;
  std::replace_if(
      message.begin(), message.end(), [](char c) { return c == '\n' || c == '\t'; }, ' ');
  return message.substr(0, kLongest);
}

Admission judge(const opencl::DeviceInfo& device, opencl::Options options) {
  options.software_divide = options.software_divide || !device.claims_exact_divide;
  opencl::DeviceInfo smaller = device;
  smaller.compute_units = kSelfTestUnits;
  const std::optional<std::string> mismatch =
      self_test(*std::make_unique<opencl::OpenClBackend>(smaller, options));
  if (!mismatch)
    return {std::make_unique<opencl::OpenClBackend>(device, options), options.software_divide, ""};
  if (options.software_divide) return {nullptr, false, *mismatch};
  options.software_divide = true;
  return judge(device, options);
}

}  // namespace

Admission admit(const opencl::DeviceInfo& device, opencl::Options options, Verdict verdict) {
  try {
    const std::string key =
        text("verdict\n", SAMEBITS_VERSION, opencl::source_digest(), device.identity());
    const auto cached = verdict == Verdict::kFresh ? std::nullopt : options.cache.load(key);
    if (!cached) {
      Admission admission = judge(device, options);
      const char* pass = admission.software_divide ? kSoftwareDivide : kOwnDivide;
      options.cache.save(key, admission.backend ? pass : admission.refusal);
      return admission;
    }
    if (*cached != kOwnDivide && *cached != kSoftwareDivide) return {nullptr, false, *cached};
    options.software_divide = *cached == kSoftwareDivide;
    return {std::make_unique<opencl::OpenClBackend>(device, options), options.software_divide, ""};
  } catch (const std::exception& error) {
    // Unlike a wrong answer this may pass, so it is not cached.
    return {nullptr, false, one_line(error.what())};
  }
}

}  // namespace samebits
