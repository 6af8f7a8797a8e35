// The shortcuts for bilinear crops.

#include "backends/cpu/backend.h"

namespace samebits::cpu {
namespace {

constexpr int64_t kSampleCost = 8;  // The operations for one channel of one sample.

}  // namespace

void CpuBackend::cut_crops(const CropSamples& samples, const View& images, float outside,
                           const View& output) {
  const int64_t grain = divide_up(kThreadGrain, kSampleCost * (samples.channels + 8));
  split(samples.count, grain, [&](int64_t first, int64_t last) {
    kernels_.crops.cut(samples, {first, last - first},
                       reinterpret_cast<const float*>(images.address()), outside,
                       reinterpret_cast<float*>(output.address()));
  });
}

// Each thread takes some rows of the images, so every element gets its shares in order.
void CpuBackend::add_crop_gradients(const CropSamples& samples, const View& gradient,
                                    const View& images) {
  const int64_t rows = images.shape[0] * images.shape[1];
  const int64_t width = images.shape[2];
  const int64_t work = kSampleCost * samples.count * samples.channels;
  const int64_t tasks = std::clamp<int64_t>(work / kThreadGrain, 1, thread_count());
  split(rows, divide_up(rows, tasks), [&](int64_t first, int64_t last) {
    kernels_.crops.add_gradients(samples, {first * width, (last - first) * width},
                                 reinterpret_cast<const float*>(gradient.address()),
                                 reinterpret_cast<float*>(images.address()));
  });
}

}  // namespace samebits::cpu
