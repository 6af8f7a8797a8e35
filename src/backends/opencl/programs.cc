#include "backends/opencl/programs.h"

#include "backends/opencl/sources.h"
#include "core/status.h"

namespace samebits::opencl {
namespace {

std::string binary_of(ProgramId program) {
  size_t size = 0;
  check(api().GetProgramInfo(program, kProgramBinarySizes, sizeof size, &size, nullptr),
        "clGetProgramInfo");
  std::string binary(size, '\0');
  char* address = binary.data();
  if (size > 0) {
    check(api().GetProgramInfo(program, kProgramBinaries, sizeof address, &address, nullptr),
          "clGetProgramInfo");
  }
  return binary;
}

}  // namespace

Programs::Programs(ContextId context, const DeviceInfo& device, const Options& options)
    : context_(context), device_(device), options_(options), flags_("-cl-std=CL1.2 -w") {
  // The flag is an error on a device that does not claim the ability.
  if (options.software_divide || !device.claims_exact_divide) {
    flags_ += " -DSOFTWARE_DIVIDE";
  } else {
    flags_ += " -cl-fp32-correctly-rounded-divide-sqrt";
  }
  if (options.contraction) flags_ += " -DCONTRACTION";
  if (options.denormals_are_zero) flags_ += " -cl-denorms-are-zero";
}

KernelId Programs::kernel(const std::string& key, const std::function<std::string()>& source) {
  const std::lock_guard lock(mutex_);
  Owned<KernelId>& kernel = kernels_[key];
  if (!kernel) {
    std::string whole = text(kPreludeSource, kDivideSource, kIntegersSource, source());
    if (options_.edit_source) whole = options_.edit_source(whole);
    // A kernel keeps its program alive.
    kernel = create("clCreateKernel", api().CreateKernel, build_cached(whole).get(), "run");
  }
  return kernel.get();
}

Owned<ProgramId> Programs::build_cached(const std::string& source) const {
  const std::string key = text("program\n", SAMEBITS_VERSION, device_.identity(), flags_, source);
  if (const std::optional<std::string> binary = options_.cache.load(key)) {
    if (Owned<ProgramId> program = build_binary(*binary)) return program;
  }
  Owned<ProgramId> program = build_source(source);
  if (!options_.cache.folder().empty()) {
    const std::string binary = binary_of(program.get());
    if (!binary.empty()) options_.cache.save(key, binary);
  }
  return program;
}

// Null if the driver no longer takes the binary.
Owned<ProgramId> Programs::build_binary(const std::string& binary) const {
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  const size_t size = binary.size();
  int32_t status = 0;
  Owned<ProgramId> program(
      api().CreateProgramWithBinary(context_, 1, &device_.id, &size, &bytes, nullptr, &status));
  if (status == 0) {
    status = api().BuildProgram(program.get(), 1, &device_.id, flags_.c_str(), nullptr, nullptr);
  }
  if (status != 0) program.reset();
  return program;
}

Owned<ProgramId> Programs::build_source(const std::string& source) const {
  const char* characters = source.c_str();
  Owned<ProgramId> program = create("clCreateProgramWithSource", api().CreateProgramWithSource,
                                    context_, 1, &characters, nullptr);
  const int32_t status =
      api().BuildProgram(program.get(), 1, &device_.id, flags_.c_str(), nullptr, nullptr);
  if (status == 0) return program;
  std::string log;
  try {
    log = query_text("clGetProgramBuildInfo", api().GetProgramBuildInfo, program.get(), device_.id,
                     kProgramBuildLog);
  } catch (const Error& error) {
    log = error.what();
  }
  fail(is_out_of_memory(status) ? Code::kResourceExhausted : Code::kInternal, device_.label(),
       " did not compile a kernel (OpenCL error ", status, "): ", log);
}

}  // namespace samebits::opencl
