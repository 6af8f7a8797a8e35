// The shortcuts that resize images.

#include <algorithm>
#include <vector>

#include "backends/cpu/backend.h"
#include "backends/cpu/evaluator.h"

namespace samebits::cpu {
namespace {

// Reads stretches of a row-major tensor of any type as float32, for arithmetic.
class FloatReader {
 public:
  FloatReader(const Kernels& kernels, const View& tensor)
      : tensor_(tensor),
        storage_(kernels.storage(tensor.dtype)),
        convert_(kernels.convert(compute_type(tensor.dtype), DType::kFloat32)) {}

  void read(int64_t first, int64_t count, float* to) const {
    if (compute_type(tensor_.dtype) == DType::kFloat32) {
      storage_.load(to, tensor_.address(first), count);
      return;
    }
    alignas(64) Scalar tile[kTile];
    const Source loaded{tile};
    for (int64_t done = 0; done < count; done += kTile) {
      const int64_t part = std::min(kTile, count - done);
      storage_.load(tile, tensor_.address(first + done), part);
      convert_(to + done, &loaded, part);
    }
  }

 private:
  const View& tensor_;
  const StorageKernels storage_;
  const TileKernel convert_;
};

// Consecutive outputs of a resampling, and the range of the sources that they read.
struct Block {
  Range outputs;
  Range sources;
};

// Cuts the outputs into blocks of at most `most` sources, or of twice those of one output.
std::vector<Block> blocks_of(const WeightedTerms& terms, int64_t outputs, int64_t most) {
  std::vector<Block> blocks = {{}};
  for (int64_t i = 0; i < outputs; ++i) {
    const int64_t* first = terms.sources + terms.starts[i];
    const int64_t* last = terms.sources + terms.starts[i + 1];
    if (first < last) {
      const auto [lowest, highest] = std::minmax_element(first, last);
      const Range own = {*lowest, *highest + 1 - *lowest};
      Range& held = blocks.back().sources;
      if (held.count == 0) held = own;
      const int64_t start = std::min(held.first, own.first);
      const int64_t end = std::max(held.first + held.count, own.first + own.count);
      if (end - start <= std::max(most, 2 * own.count)) {
        held = {start, end - start};
      } else {
        blocks.push_back({{i, 0}, own});
      }
    }
    ++blocks.back().outputs.count;
  }
  return blocks;
}

}  // namespace

// A task takes a strip of channels of one line. It widens the sources of one block of outputs at a
// time, so that those stay in the cache for all the outputs that read them.
void CpuBackend::resample(const WeightedTerms& terms, const View& input, const View& sums) {
  constexpr int64_t kBlockElements = int64_t{1} << 14;
  const int64_t sources = input.shape[1];
  const int64_t outputs = sums.shape[1];
  const int64_t channels = sums.shape[2];
  const int64_t width = std::min(channels, kTile);
  const int64_t strips = divide_up(channels, width);
  const int64_t cost = (terms.starts[outputs] + outputs) * (width + 8);
  const bool is_in_place = input.dtype == DType::kFloat32;
  std::vector<bool> is_read(is_in_place ? 0 : sources);
  for (int64_t i = 0; !is_in_place && i < terms.starts[outputs]; ++i)
    is_read[terms.sources[i]] = true;
  const std::vector<Block> blocks =
      is_in_place ? std::vector<Block>() : blocks_of(terms, outputs, kBlockElements / width);
  int64_t most_sources = 0;
  for (const Block& block : blocks) most_sources = std::max(most_sources, block.sources.count);

  split(sums.shape[0] * strips, divide_up(kThreadGrain, cost), [&](int64_t first, int64_t last) {
    const FloatReader reader(kernels_, input);
    const Array memory(*this, DType::kFloat32, {most_sources, width});
    float* line = floats_of(memory.view());
    for (int64_t task = first; task < last; ++task) {
      const Range strip = Range{0, channels}.part(task % strips * width, width);
      const int64_t start = task / strips * sources * channels + strip.first;
      float* out = floats_of(sums, task / strips * outputs * channels + strip.first);
      if (is_in_place) {
        kernels_.resize.resample(terms, outputs, strip.count, floats_of(input, start), 0, channels,
                                 out, channels);
      }
      for (const auto& [own, read] : blocks) {
        if (strips == 1) reader.read(start + read.first * channels, read.count * channels, line);
        for (int64_t i = 0; strips > 1 && i < read.count; ++i) {
          if (is_read[read.first + i])
            reader.read(start + (read.first + i) * channels, strip.count, line + i * width);
        }
        kernels_.resize.resample({terms.starts + own.first, terms.sources, terms.weights},
                                 own.count, strip.count, line, read.first, width,
                                 out + own.first * channels, channels);
      }
    }
  });
}

// Each input row is resized by itself once, and kept for the output rows that follow.
void CpuBackend::resize_bilinear(const Interpolation& rows, const Interpolation& columns,
                                 const View& images, const View& output) {
  constexpr int64_t kRoom = 16;  // For the kernel's last vector.
  const int64_t channels = images.shape[3];
  const int64_t given = images.shape[2] * channels;
  const int64_t width = output.shape[2] * channels;
  const int64_t grain = divide_up(kThreadGrain, 8 * width);
  split(output.shape[0] * output.shape[1], grain, [&](int64_t first, int64_t last) {
    const FloatReader reader(kernels_, images);
    std::vector<float> row(given + kRoom);
    std::vector<float> lines(2 * (width + kRoom) + kRoom);
    std::array<int64_t, 2> held = {-1, -1};  // The input rows from which the two lines were made.
    const auto line_of = [&](int64_t wanted, int64_t kept) -> int64_t {
      const int slot = held[0] == wanted || (held[1] != wanted && held[0] != kept) ? 0 : 1;
      if (std::exchange(held[slot], wanted) != wanted) {
        reader.read(wanted * given, given, row.data());
        kernels_.resize.interpolate(columns, output.shape[2], row.data(), channels, channels,
                                    &lines[slot * (width + kRoom)]);
      }
      return slot;
    };
    for (int64_t i = first; i < last; ++i) {
      const int64_t y = i % output.shape[1];
      const int64_t top = i / output.shape[1] * images.shape[1];
      const int64_t lower = line_of(top + rows.lower[y], top + rows.upper[y]);
      const int64_t upper = line_of(top + rows.upper[y], top + rows.lower[y]);
      kernels_.resize.interpolate({&lower, &upper, rows.fractions + y}, 1, lines.data(),
                                  width + kRoom, width, floats_of(output, i * width));
    }
  });
}

}  // namespace samebits::cpu
