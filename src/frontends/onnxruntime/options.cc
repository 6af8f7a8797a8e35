#include "frontends/onnxruntime/options.h"

#include <algorithm>
#include <charconv>
#include <locale>
#include <sstream>
#include <thread>

#include "platform/environment.h"
#include "platform/messages.h"

namespace samebits::onnx {
namespace {

constexpr int kMostThreads = 1024;

bool switch_setting(const char* name, bool otherwise) {
  static const std::set<std::string> kTrue = {"1", "true", "t",      "yes",
                                              "y", "on",   "enable", "enabled"};
  static const std::set<std::string> kFalse = {"0", "false", "f",       "no",
                                               "n", "off",   "disable", "disabled"};
  std::string value = lower_case(environment(name));
  value.erase(0, value.find_first_not_of(" \t\r\n"));
  value.erase(value.find_last_not_of(" \t\r\n") + 1);
  if (kTrue.contains(value) || kFalse.contains(value)) return kTrue.contains(value);
  if (!value.empty()) {
    tell_once(text(name, '=', value, " is not valid, so ", name, '=', otherwise,
                   " applies; choose 1, true, yes, on, or 0, false, no, off"));
  }
  return otherwise;
}

// Returns -1 unless the word is a whole number that is not negative.
int whole_number(std::string_view word) {
  int number = -1;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  return error == std::errc() && end == word.data() + word.size() ? std::max(number, -1) : -1;
}

int usable_cores() {
#ifdef __linux__
  if (cpu_set_t cores; sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace

Options Options::read(const std::function<std::string(const std::string&)>& option) {
  Options options;
  options.settings = {environment("SAMEBITS_CPU"), environment("SAMEBITS_GPU"),
                      switch_setting("SAMEBITS_STRICT", false)};
  std::string allowed = lower_case(environment("SAMEBITS_ALLOW"));
  std::ranges::replace(allowed, ',', ' ');
  std::istringstream words(allowed);
  for (std::string word; words >> word;) options.settings.allowed_ops.insert(word);
  options.is_enabled = switch_setting("SAMEBITS", true);
  options.fuses = switch_setting("SAMEBITS_FUSION", true);

  const std::string device = lower_case(option("device"));
  options.wants_gpu = device != "cpu";
  if (device == "gpu") options.named_gpu = 0;
  if (device.starts_with("gpu:")) options.named_gpu = whole_number(device.substr(4));
  require(options.named_gpu >= 0 || device.empty() || device == "auto" || device == "cpu",
          "the option device must be auto, cpu, gpu or gpu:N, but is '", device, '\'');
  const std::string threads = option("threads");
  options.threads = threads.empty() || threads == "0" ? usable_cores() : whole_number(threads);
  require(0 < options.threads && options.threads <= kMostThreads,
          "the option threads must be from 0 to ", kMostThreads, ", but is '", threads, '\'');
  options.is_unoptimised = option("unoptimized") == "1";
  return options;
}

std::string lower_case(std::string word) {
  for (char& letter : word) letter = std::tolower(letter, std::locale::classic());
  return word;
}

}  // namespace samebits::onnx
