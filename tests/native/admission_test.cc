// The self-test, on a real OpenCL device whose kernels are made wrong.

#include "runtime/admission.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "runtime/selection.h"

namespace samebits {
namespace {

namespace fs = std::filesystem;

opencl::DeviceInfo device() { return select_gpus("opencl").devices.at(0); }

// Edits only the programs that hold `marker`, so that the others come from the cache.
opencl::Options editing(const std::string& marker, const std::string& right,
                        const std::string& wrong) {
  return {.cache = DiskCache::for_user(), .edit_source = [=](std::string source) {
            if (source.find(marker) == std::string::npos) return source;
            return source.replace(source.find(right), right.size(), wrong);
          }};
}

class Scratch {
 public:
  Scratch() { fs::remove_all(path_); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { fs::remove_all(path_); }
  const fs::path& path() const { return path_; }

 private:
  fs::path path_ = fs::temp_directory_path() / text("samebits-test-", getpid());
};

// A fresh verdict is saved, and must not be left where other tests would take it for the device's.
class SelfTest : public testing::Test {
 protected:
  Admission judge(opencl::Options options) const {
    if (fs::exists(options.cache.folder())) fs::copy(options.cache.folder(), scratch_.path());
    options.cache = cache();
    return admit(device(), options, Verdict::kFresh);
  }
  DiskCache cache() const { return DiskCache(scratch_.path()); }

 private:
  Scratch scratch_;
};

TEST_F(SelfTest, AdmitsASoundDevice) {
  const Admission admission = admit(device(), {.cache = DiskCache::for_user()}, Verdict::kFresh);
  EXPECT_NE(admission.backend, nullptr) << admission.refusal;
  EXPECT_FALSE(admission.software_divide);
}

TEST_F(SelfTest, RefusesAMatrixKernelThatDoesNotFuseAndRemembersIt) {
  const Admission admission = judge(editing("MULTIPLY_TILES", "fma(a, b, c)", "((a) * (b) + (c))"));
  EXPECT_EQ(admission.backend, nullptr);
  EXPECT_TRUE(admission.refusal.starts_with("dot (element [0,")) << admission.refusal;
  EXPECT_NE(admission.refusal.find(" instead of "), std::string::npos);
  EXPECT_EQ(admit(device(), {.cache = cache()}).refusal, admission.refusal);
}

TEST_F(SelfTest, RefusesASumInAnotherOrder) {
  const Admission admission =
      judge(editing("OWN_LANES", "#define CHUNK 4096", "#define CHUNK 4064"));
  EXPECT_EQ(admission.backend, nullptr);
  EXPECT_TRUE(admission.refusal.starts_with("reduce (sum ")) << admission.refusal;
}

TEST_F(SelfTest, FallsBackToTheSoftwareDivideIfTheDevicesIsInexact) {
  const Admission admission =
      judge(editing("divide_float(v", "return a / b;", "return a * (1.0f / b);"));
  EXPECT_NE(admission.backend, nullptr) << admission.refusal;
  EXPECT_TRUE(admission.software_divide);
  EXPECT_TRUE(admit(device(), {.cache = cache()}).software_divide);
}

TEST_F(SelfTest, RefusesInOneLineADeviceThatCannotCompile) {
  const Admission admission = judge(editing("KERNEL", "KERNEL void run", "nonsense run"));
  EXPECT_EQ(admission.backend, nullptr);
  EXPECT_NE(admission.refusal.find("did not compile"), std::string::npos) << admission.refusal;
  EXPECT_EQ(admission.refusal.find('\n'), std::string::npos);
}

TEST(DiskCache, TreatsDamageAsAMiss) {
  const Scratch scratch;
  const DiskCache cache(scratch.path());
  for (const int damage : {0, 1, 2}) {
    cache.save("key", "value");
    ASSERT_EQ(cache.load("key"), "value");
    const fs::path entry = *fs::directory_iterator(scratch.path());
    if (damage == 2) {
      std::ofstream(entry, std::ios::app) << '!';
    } else {
      fs::resize_file(entry, damage * (fs::file_size(entry) - 1));
    }
    EXPECT_EQ(cache.load("key"), std::nullopt);
  }
}

TEST(DiskCache, WorksWithoutAFolderThatItCanMake) {
  const DiskCache cache("/dev/null/samebits");
  cache.save("key", "value");
  EXPECT_EQ(cache.load("key"), std::nullopt);
}

}  // namespace
}  // namespace samebits
