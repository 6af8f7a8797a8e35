#include "bench/kernel_benchmarks.h"

#include <dlfcn.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <functional>
#include <set>
#include <thread>
#include <vector>

#include "backends/cpu/backend.h"
#include "backends/opencl/backend.h"
#include "ops/matmul.h"
#include "runtime/samples.h"
#include "runtime/workspace.h"

namespace samebits::bench {
namespace {

// As CBLAS and CLBlast both number them.
constexpr int kRowMajor = 101;
constexpr int kNotTransposed = 111;

struct Size {
  int m;
  int k;
  int n;
};

// The headline size, and the first layer of the mlp workload.
constexpr std::array<Size, 2> kSizes = {{{1024, 1024, 1024}, {128, 784, 100}}};

class Library {
 public:
  explicit Library(const std::string& path) : handle_(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    require(handle_ != nullptr, "the baseline ", path,
            " cannot be opened; install it or pass --baseline");
  }

  // SciPy's build of OpenBLAS puts a prefix on its names.
  template <class Signature>
  Signature* function(const std::string& name) const {
    void* address = dlsym(handle_, name.c_str());
    if (address == nullptr) address = dlsym(handle_, ("scipy_" + name).c_str());
    require(address != nullptr, "the baseline has no function ", name);
    return reinterpret_cast<Signature*>(address);
  }

 private:
  void* handle_;
};

// Our side of one product, and its operands for the baseline.
struct Problem {
  Problem(Backend& backend, Size size)
      : space(backend),
        left(operand(size.m, size.k, left_values)),
        right(operand(size.k, size.n, right_values)),
        output(space.make(DType::kFloat32, {size.m, size.n})),
        baseline_output(output.count()) {}

  void run() const {
    ops::matmul(space.backend(), left, right, output);
    space.backend().finish();
  }

  // A baseline that computed something else would prove nothing.
  void check_agreement() const {
    const Bits ours = space.get(output);
    for (size_t i = 0; i < ours.size(); ++i) {
      const float difference =
          std::bit_cast<float>(static_cast<uint32_t>(ours[i])) - baseline_output[i];
      ensure(std::abs(difference) < 1e-2F, "the baseline disagrees at element ", i);
    }
  }

  View operand(int rows, int columns, std::vector<float>& values) {
    const Bits bits = Sampler(rows).moderate(DType::kFloat32, int64_t{rows} * columns, -4, -1);
    for (const uint64_t x : bits) values.push_back(std::bit_cast<float>(static_cast<uint32_t>(x)));
    return space.put(DType::kFloat32, {rows, columns}, bits);
  }

  Workspace space;
  std::vector<float> left_values;
  std::vector<float> right_values;
  View left;
  View right;
  View output;
  std::vector<float> baseline_output;
};

// Seconds for one call, over a burst of at least a tenth of a second.
double burst(const std::function<void()>& work) {
  using Clock = std::chrono::steady_clock;
  // The other side's idle threads spin for a while, and would slow this one.
  std::this_thread::sleep_for(std::chrono::milliseconds(150));
  work();
  const Clock::time_point start = Clock::now();
  for (int calls = 1;; ++calls) {
    work();
    const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
    if (seconds > 0.1) return seconds / calls;
  }
}

void compare(const std::string& label, Size size, const std::function<void()>& ours,
             const std::function<void()>& baseline) {
  constexpr size_t kPairs = 9;
  const double work = 2e-9 * size.m * size.k * size.n;
  std::array<std::vector<double>, 3> series;  // Ours, the baseline's, and their ratio.
  for (size_t i = 0; i < kPairs; ++i) {
    series[0].push_back(work / burst(ours));
    series[1].push_back(work / burst(baseline));
    series[2].push_back(series[0].back() / series[1].back());
  }
  for (std::vector<double>& values : series) std::sort(values.begin(), values.end());
  std::printf(
      "  %4d x %4d x %4d  %-10s %7.1f GFLOP/s, baseline %7.1f: speed ratio %.2f (%.2f to %.2f)\n",
      size.m, size.k, size.n, label.c_str(), series[0][kPairs / 2], series[1][kPairs / 2],
      series[2][kPairs / 2], series[2].front(), series[2].back());
}

}  // namespace

void time_cpu(const cpu::Kernels& kernels, const std::string& baseline) {
  const Library blas(baseline.empty() ? "libopenblas.so.0" : baseline);
  auto* gemm = blas.function<void(int, int, int, int, int, int, float, const float*, int,
                                  const float*, int, float, float*, int)>("cblas_sgemm");
  std::printf("CPU GEMM (%s) beside %s, kernel %s\n", std::string(kernels.name).c_str(),
              blas.function<char*()>("openblas_get_config")(),
              blas.function<char*()>("openblas_get_corename")());
  const int all = std::max(1, blas.function<int()>("openblas_get_num_procs")());
  for (const int count : std::set{1, all}) {
    ThreadPool threads(count);
    cpu::CpuBackend backend(kernels, threads);
    blas.function<void(int)>("openblas_set_num_threads")(count);
    for (const Size size : kSizes) {
      Problem problem(backend, size);
      compare(
          text(count, count == 1 ? " thread" : " threads"), size, [&] { problem.run(); },
          [&] {
            gemm(kRowMajor, kNotTransposed, kNotTransposed, size.m, size.n, size.k, 1,
                 problem.left_values.data(), size.k, problem.right_values.data(), size.n, 0,
                 problem.baseline_output.data(), size.n);
          });
      problem.check_agreement();
    }
  }
}

void time_opencl(const opencl::DeviceInfo& device, const std::string& baseline) {
  using opencl::api, opencl::BufferId, opencl::check, opencl::create;
  const Library blast(baseline.empty() ? "libclblast.so.1" : baseline);
  auto* gemm = blast.function<int(int, int, int, size_t, size_t, size_t, float, BufferId, size_t,
                                  size_t, BufferId, size_t, size_t, float, BufferId, size_t, size_t,
                                  opencl::QueueId*, opencl::EventId*)>("CLBlastSgemm");
  std::printf("OpenCL GEMM beside CLBlast on %s%s\n", device.label().c_str(),
              device.is_gpu ? "" : ", which is a CPU and not a GPU");
  opencl::OpenClBackend backend(device, {.cache = DiskCache::for_user()});
  const auto context =
      create("clCreateContext", api().CreateContext, nullptr, 1, &device.id, nullptr, nullptr);
  const auto owned_queue =
      create("clCreateCommandQueue", api().CreateCommandQueue, context.get(), device.id, 0);
  opencl::QueueId queue = owned_queue.get();
  const auto buffer_of = [&](const std::vector<float>& values) {
    const size_t bytes = values.size() * sizeof(float);
    auto buffer = create("clCreateBuffer", api().CreateBuffer, context.get(), opencl::kReadWrite,
                         bytes, nullptr);
    check(api().EnqueueWriteBuffer(queue, buffer.get(), 1, 0, bytes, values.data(), 0, nullptr,
                                   nullptr),
          "clEnqueueWriteBuffer");
    return buffer;
  };
  for (const Size size : kSizes) {
    Problem problem(backend, size);
    const auto left = buffer_of(problem.left_values);
    const auto right = buffer_of(problem.right_values);
    const auto output = buffer_of(problem.baseline_output);
    compare(
        "", size, [&] { problem.run(); },
        [&] {
          check(
              gemm(kRowMajor, kNotTransposed, kNotTransposed, size.m, size.n, size.k, 1, left.get(),
                   0, size.k, right.get(), 0, size.n, 0, output.get(), 0, size.n, &queue, nullptr),
              "CLBlastSgemm");
          check(api().Finish(queue), "clFinish");
        });
    check(api().EnqueueReadBuffer(queue, output.get(), 1, 0,
                                  problem.baseline_output.size() * sizeof(float),
                                  problem.baseline_output.data(), 0, nullptr, nullptr),
          "clEnqueueReadBuffer");
    problem.check_agreement();
  }
}

}  // namespace samebits::bench
