// The CPU back end, which uses Highway SIMD and threads. An object holds only two references, so it
// is cheap to make one wherever it is needed.
#pragma once

#include "backends/cpu/kernels.h"
#include "core/backend.h"
#include "platform/flush_mode.h"
#include "platform/threads.h"

namespace samebits::cpu {

class CpuBackend final : public HostBackend, private Shortcuts {
 public:
  CpuBackend(const Kernels& kernels, Threads& threads) : kernels_(kernels), threads_(threads) {}

  std::string name() const override { return std::string(kernels_.name); }
  BackendKind kind() const override { return BackendKind::kCpu; }
  int64_t panel_width() const override { return kernels_.dot(DType::kFloat32).tile_columns; }

  void elementwise(const Expression& expression) override;
  void reduce(const Reduce& reduce) override;
  void dot(const Dot& dot) override;
  void gather(const Gather& gather) override;
  void scatter(const Scatter& scatter) override;
  void sort(const Sort& sort) override;
  void scan(const Scan& scan) override;
  void random(const Random& random) override;
  void copy(const View& from, const View& to) override;
  void by_rows(int64_t rows, int64_t width, const RowWork& work) override;
  Shortcuts* shortcuts() override { return this; }

  const Kernels& kernels() const { return kernels_; }
  int thread_count() const { return threads_.count(); }
  // Like Threads::split, but runs `body` with the flush mode on, as the kernels require.
  template <class Body>
  void split(int64_t total, int64_t grain, const Body& body) const {
    threads_.split(total, grain, [&](int64_t first, int64_t last) {
      const FlushMode mode(true);
      body(first, last);
    });
  }
  // Like `split`, for a body that calls primitives. It is first given a back end on which those
  // stay in its own thread.
  template <class Body>
  void split_backends(int64_t total, int64_t grain, const Body& body) const {
    split(total, grain, [&](int64_t first, int64_t last) {
      CallingThread alone;
      CpuBackend own(kernels_, alone);
      body(own, first, last);
    });
  }

 private:
  void transform(std::span<const FourierStage> stages, bool is_inverse, const FourierEnding& ending,
                 const View& input, const View& output) override;
  void multiply_complex(const View& a, const View& b, const View& output) override;
  void cut_crops(const CropSamples& samples, const View& images, float outside,
                 const View& output) override;
  void add_crop_gradients(const CropSamples& samples, const View& gradient,
                          const View& images) override;
  void resample(const WeightedTerms& terms, const View& input, const View& sums) override;
  void resize_bilinear(const Interpolation& rows, const Interpolation& columns, const View& images,
                       const View& output) override;
  void max_pool(const PooledAxes& axes, const View& input, const View& output) override;
  void max_pool_gradient(const PooledAxes& axes, const View& input, const View& peaks,
                         const View& gradient, const View& output) override;
  void find_extremes(bool is_maximum, const View& rows, const View& output) override;
  void count_larger(const View& rows, const View& bounds, const View& counts) override;
  void softmax(const View& logits, const View& output) override;
  void round_to_grid(const View& grid, bool divides, const View& input,
                     const View& output) override;
  bool multiply_by_packed(const View& left, const View& bytes, int bits, const View& scales,
                          const View& zeros, const View& output) override;
  bool factorise_panel(const View& columns, const View& order) override;
  bool reorder_rows(const View& order, const View& matrices) override;
  bool substitute(Triangle triangle, const View& matrix, const View& values) override;
  bool cholesky_rows(const View& rows, const View& roots) override;
  bool reflect(const View& vectors, const View& taus, int64_t first, int64_t step,
               const View& rows) override;

  // Calls `compute` with memory in which to write a primitive's results, row-major and in the
  // compute type `type`. Then runs `output` on those results, unless they could be written in
  // place.
  template <class Compute>
  void produce(const Expression& output, DType type, const Compute& compute) {
    const View* view = output.plain_view();
    if (view != nullptr && view->is_row_major()) {
      compute(view->address());
      return;
    }
    const Array results(*this, type == DType::kBool ? DType::kInt32 : type, output.shape());
    compute(results.view().address());
    elementwise(output.with_result_from(results.view()));
  }

  const Kernels& kernels_;
  Threads& threads_;
};

// The address of an element of a float32 view.
inline float* floats_of(const View& view, int64_t first = 0) {
  return reinterpret_cast<float*>(view.address(first));
}

// Handing work to another thread costs about as much as this many simple operations on elements.
inline constexpr int64_t kThreadGrain = int64_t{1} << 18;

}  // namespace samebits::cpu
