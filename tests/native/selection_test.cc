#include "runtime/selection.h"

#include <gtest/gtest.h>

namespace samebits {
namespace {

// The initials of the chosen devices' names, then the complaint.
std::string choose(const std::string& setting) {
  const auto device = [](const char* platform, const char* name, bool is_gpu) {
    opencl::DeviceInfo info;
    info.platform = platform;
    info.name = name;
    info.is_gpu = is_gpu;
    return info;
  };
  const GpuSelection selection = select_gpus(setting, [&] {
    return std::vector{device("Portable Computing Language", "cpu", false),
                       device("NVIDIA CUDA", "RTX 4090", true), device("Apple", "M2 Max", true)};
  });
  std::string chosen;
  for (const opencl::DeviceInfo& info : selection.devices) chosen += info.name[0];
  return chosen + (selection.complaint.empty() ? "" : "|" + selection.complaint);
}

TEST(Selection, AutoTakesEveryRealGpu) {
  for (const char* setting : {"", "auto", " AUTO ", "true", "1"}) EXPECT_EQ(choose(setting), "RM");
}

TEST(Selection, NoneLoadsNoDriver) {
  for (const char* setting : {"none", "None\r", "0", "off"}) {
    const auto find = []() -> std::vector<opencl::DeviceInfo> { throw std::logic_error("looked"); };
    EXPECT_TRUE(select_gpus(setting, find).devices.empty());
  }
}

TEST(Selection, NamesDevicesByNumberOrText) {
  EXPECT_EQ(choose("opencl"), "c");
  EXPECT_EQ(choose("opencl:2"), "M");
  EXPECT_EQ(choose("OpenCL:nvidia"), "R");
  EXPECT_EQ(choose("opencl:4090"), "R");
  EXPECT_EQ(choose("opencl:pocl"), "c");
  EXPECT_EQ(choose(" opencl: m2 max , opencl:0,opencl:0, "), "Mcc");
}

TEST(Selection, AMissingDeviceListsTheChoices) {
  EXPECT_EQ(
      choose("opencl:1,opencl:3"),
      "R|SAMEBITS_GPU names opencl:3, but there is no such device; choose auto, none, opencl, "
      "opencl:0 for cpu (Portable Computing Language), opencl:1 for RTX 4090 (NVIDIA CUDA), "
      "opencl:2 for M2 Max (Apple)");
}

TEST(Selection, ABadValueFallsBackToAuto) {
  for (const char* setting : {"cuda", "opencl:", "opencl2", "opencl,metal"}) {
    EXPECT_TRUE(choose(setting).starts_with(text("RM|SAMEBITS_GPU=", setting, " is not valid")));
  }
  EXPECT_EQ(select_cpu("sse").kernels, select_cpu("auto").kernels);
  EXPECT_NE(select_cpu("sse").complaint.find("choose auto, reference"), std::string::npos);
  EXPECT_EQ(select_cpu(" Reference ").kernels, nullptr);
}

}  // namespace
}  // namespace samebits
