#include "runtime/selection.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <optional>
#include <set>

namespace samebits {
namespace {

using Devices = std::vector<opencl::DeviceInfo>;

constexpr std::string_view kPrefix = "opencl";

// In lower case, without surrounding space, and fit to print on one line.
std::string normalised(std::string value) {
  for (char& c : value) {
    const auto byte = static_cast<unsigned char>(c);
    c = byte < ' ' ? ' ' : static_cast<char>(std::tolower(byte));
  }
  value.erase(0, value.find_first_not_of(' '));
  return value.erase(value.find_last_not_of(' ') + 1);
}

// What follows "opencl:"; empty for a bare "opencl"; nothing for any other word.
std::optional<std::string> device_query(const std::string& item) {
  if (!item.starts_with(kPrefix)) return std::nullopt;
  std::string rest = normalised(item.substr(kPrefix.size()));
  if (rest.empty()) return rest;
  if (rest[0] != ':' || rest.size() == 1) return std::nullopt;
  return normalised(rest.substr(1));
}

const opencl::DeviceInfo* match(const Devices& devices, const std::string& query) {
  size_t number = 0;
  const char* end = query.data() + query.size();
  const auto parsed = std::from_chars(query.data(), end, number);
  // A larger number may still be part of a name, as in opencl:4090.
  if (parsed.ec == std::errc() && parsed.ptr == end && number < 100) {
    return number < devices.size() ? &devices[number] : nullptr;
  }
  const auto found = std::find_if(devices.begin(), devices.end(), [&](const auto& device) {
    // PoCL spells its name out.
    const char* alias = device.platform == "Portable Computing Language" ? " pocl" : "";
    return normalised(device.label() + alias).find(query) != std::string::npos;
  });
  return found == devices.end() ? nullptr : &*found;
}

std::string missing_device(const std::string& item, const Devices& devices) {
  std::string line = "SAMEBITS_GPU names " + item + ", but ";
  if (devices.empty()) {
    return line +
           (opencl::has_loader()
                ? "there is no OpenCL device; install your GPU's OpenCL driver"
                : "there is no OpenCL loader; install one (Debian: ocl-icd-libopencl1) "
                  "and your GPU's OpenCL driver") +
           ", or choose auto or none";
  }
  line += "there is no such device; choose auto, none, opencl";
  for (size_t i = 0; i < devices.size(); ++i)
    line += text(", opencl:", i, " for ", devices[i].label());
  return line;
}

}  // namespace

GpuSelection select_gpus(const std::string& setting, const std::function<Devices()>& find) {
  const std::set<std::string> automatic = {"", "auto", "1", "true", "t", "yes", "y", "on"};
  const std::set<std::string> none = {"none", "0", "false", "f", "no", "n", "off"};
  GpuSelection selection;
  std::vector<std::string> items;
  std::istringstream list(normalised(setting).empty() ? "auto" : setting);
  for (std::string item; std::getline(list, item, ',');) {
    item = normalised(item);
    if (item.empty() || none.contains(item)) continue;
    if (!automatic.contains(item) && !device_query(item)) {
      selection.complaint =
          text("SAMEBITS_GPU=", normalised(setting), " is not valid, so auto applies; ",
               "choose auto, none, opencl, opencl:N, opencl:TEXT or a comma list");
      items = {"auto"};
      break;
    }
    items.push_back(item);
  }

  const Devices devices = items.empty() ? Devices() : find();
  for (const std::string& item : items) {
    const std::optional<std::string> query = device_query(item);
    if (!query) {
      std::copy_if(devices.begin(), devices.end(), std::back_inserter(selection.devices),
                   [](const auto& device) { return device.is_gpu; });
    } else if (const opencl::DeviceInfo* device = match(devices, *query)) {
      selection.devices.push_back(*device);
    } else if (selection.complaint.empty()) {
      selection.complaint = missing_device(item, devices);
    }
  }
  return selection;
}

CpuSelection select_cpu(const std::string& setting) {
  const std::string name = normalised(setting);
  if (name == "reference") return {nullptr, ""};
  const auto& available = cpu::available_kernels();
  std::string choices = "auto, reference";
  for (const cpu::Kernels* kernels : available) {
    if (kernels->name == name) return {kernels, ""};
    choices += text(", ", kernels->name);
  }
  const cpu::Kernels* best = available.empty() ? nullptr : available[0];
  if (!name.empty() && name != "auto") {
    return {best, text("SAMEBITS_CPU=", name,
                       " is not valid on this processor, so auto applies; choose ", choices)};
  }
  return {best, best != nullptr
                    ? ""
                    : "this processor has no vector fused multiply-add, so the slow "
                      "reference back end serves /CPU:0; SAMEBITS=0 gives stock's speed"};
}

}  // namespace samebits
