// The shortcuts that resize images.

#include <algorithm>
#include <cstring>
#include <vector>

#include "backends/cpu/backend.h"
#include "backends/cpu/evaluator.h"
#include "core/value.h"

namespace samebits::cpu {
namespace {

// Reads stretches of a row-major tensor of any type as float32, for arithmetic.
class FloatReader {
 public:
  FloatReader(const Kernels& kernels, const View& tensor)
      : expression_(as_floats(tensor.reshaped({tensor.count()}))),
        layout_(Layout::of(expression_.shape(), expression_.views())),
        evaluator_(kernels, expression_, layout_, true) {}

  void read(int64_t first, int64_t count, float* to) {
    for (int64_t done = 0; done < count; done += kTile) {
      const int64_t part = std::min(kTile, count - done);
      std::memcpy(to + done, evaluator_.run(first + done, part), part * sizeof(float));
    }
  }

 private:
  static Expression as_floats(const View& flat) {
    Expression e(flat.shape);
    const Value x = e.load(flat);
    e.yield(x.type == DType::kFloat32 ? x : cast(x, DType::kFloat32));
    return e;
  }

  const Expression expression_;
  const Layout layout_;
  Evaluator evaluator_;
};

float* floats_of(const View& view, int64_t first = 0) {
  return reinterpret_cast<float*>(view.address(first));
}

}  // namespace

// A task takes a strip of channels of one line, so that its inputs stay in the cache for all the
// outputs that read them.
void CpuBackend::resample(const WeightedTerms& terms, const View& input, const View& sums) {
  const int64_t sources = input.shape[1];
  const int64_t outputs = sums.shape[1];
  const int64_t channels = sums.shape[2];
  const int64_t width = std::min<int64_t>(channels, 256);
  const int64_t strips = divide_up(channels, width);
  const int64_t cost = (terms.starts[outputs] + outputs) * (width + 8);
  const bool is_in_place = input.dtype == DType::kFloat32;
  std::vector<bool> is_read(is_in_place ? 0 : sources);
  for (int64_t i = 0; !is_in_place && i < terms.starts[outputs]; ++i)
    is_read[terms.sources[i]] = true;

  split(sums.shape[0] * strips, divide_up(kThreadGrain, cost), [&](int64_t first, int64_t last) {
    FloatReader reader(kernels_, input);
    const Array line(*this, DType::kFloat32, {is_in_place ? 0 : sources, width});
    for (int64_t task = first; task < last; ++task) {
      const Range strip = Range{0, channels}.part(task % strips * width, width);
      const int64_t start = task / strips * sources * channels + strip.first;
      if (!is_in_place && strips == 1)
        reader.read(start, sources * channels, floats_of(line.view()));
      for (int64_t i = 0; !is_in_place && strips > 1 && i < sources; ++i) {
        if (is_read[i])
          reader.read(start + i * channels, strip.count, floats_of(line.view(), i * width));
      }
      kernels_.resize.resample(terms, outputs, strip.count,
                               is_in_place ? floats_of(input, start) : floats_of(line.view()),
                               is_in_place ? channels : width,
                               floats_of(sums, task / strips * outputs * channels + strip.first),
                               channels);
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
    FloatReader reader(kernels_, images);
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
