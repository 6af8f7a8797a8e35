// The shortcuts for max pooling and its gradient. A task takes whole lines of pixels, which run
// along the last of the three pooled axes.

#include <algorithm>
#include <cmath>

#include "backends/cpu/backend.h"

namespace samebits::cpu {
namespace {

// The whole numbers i in [0, count) for which i * step + start lies in [0, extent).
Range within(int64_t count, int64_t step, int64_t start, int64_t extent) {
  const auto steps_to = [&](int64_t bound) {
    return std::min(count, divide_up(std::max<int64_t>(0, bound - start), step));
  };
  return {steps_to(0), steps_to(extent) - steps_to(0)};
}

class Lines {
 public:
  Lines(const PooledAxes& axes, const View& input)
      : z_(axes[0]),
        y_(axes[1]),
        x_(axes[2]),
        images_(input.shape[0]),
        channels_(input.shape.back()) {}

  int64_t of_output() const { return images_ * z_.output * y_.output; }
  int64_t of_input() const { return images_ * z_.input * y_.input; }
  int64_t output_length() const { return x_.output * channels_; }
  int64_t input_length() const { return x_.input * channels_; }
  // How many lines are worth a thread, if each of their `length` elements has so many terms.
  static int64_t grain(int64_t length, int64_t terms) {
    return divide_up(divide_up(kThreadGrain / 4, length), terms);
  }
  int64_t taps() const { return z_.taps * y_.taps * x_.taps; }

  // Calls visit(pixels, input offset, output offset, tap) for each tap of the windows of an output
  // line, from the last tap to the first. The pixels are those for which the tap is not padding.
  template <class Visit>
  void for_taps(int64_t line, const Visit& visit) const {
    const int64_t image = line / y_.output / z_.output;
    const int64_t front = line / y_.output % z_.output * z_.stride - z_.before;
    const int64_t top = line % y_.output * y_.stride - y_.before;
    const Range deep = within(z_.taps, 1, front, z_.input);
    const Range down = within(y_.taps, 1, top, y_.input);
    for (int64_t z = deep.first + deep.count - 1; z >= deep.first; --z) {
      for (int64_t y = down.first + down.count - 1; y >= down.first; --y) {
        const int64_t start = ((image * z_.input + front + z) * y_.input + top + y) * x_.input;
        for (int64_t x = x_.taps - 1; x >= 0; --x) {
          const Range own = within(x_.output, x_.stride, x - x_.before, x_.input);
          if (own.count == 0) continue;
          visit(PixelLine{own.count, channels_, x_.stride * channels_},
                (start + own.first * x_.stride + x - x_.before) * channels_,
                (line * x_.output + own.first) * channels_, tap_number(z, y, x));
        }
      }
    }
  }

  // Calls visit(pixels, input offset) for each set of pixels of an input line that are a stride
  // apart, after listing in `shares` the windows that cover them, from the last to the first.
  template <class Visit>
  void for_phases(int64_t line, WindowShares& shares, const Visit& visit) const {
    const int64_t image = line / y_.input / z_.input;
    const Cover deep(z_, line / y_.input % z_.input);
    const Cover down(y_, line % y_.input);
    for (int64_t phase = 0; phase < std::min(x_.stride, x_.input); ++phase) {
      const Cover across(x_, phase);
      const int64_t pixels = divide_up(x_.input - phase, x_.stride);
      shares.count = 0;
      for (int64_t z = 0; z < z_.covering(); ++z) {
        for (int64_t y = 0; y < y_.covering(); ++y) {
          const int64_t start =
              ((image * z_.output + deep.window(z)) * y_.output + down.window(y)) * x_.output;
          for (int64_t x = 0; x < x_.covering(); ++x) {
            const bool is_real = deep.is_real(z) && down.is_real(y) && across.tap(x) < x_.taps;
            const Range own = within(is_real ? pixels : 0, 1, across.window(x), x_.output);
            shares.terms[shares.count++] = {own.first, own.first + own.count,
                                            (start + across.window(x)) * channels_,
                                            tap_number(deep.tap(z), down.tap(y), across.tap(x))};
          }
        }
      }
      visit(PixelLine{pixels, channels_, x_.stride * channels_},
            (line * x_.input + phase) * channels_);
    }
  }

 private:
  // The windows that may cover one position of an axis. `back` counts from the last of them.
  class Cover {
   public:
    Cover(const PooledAxis& along, int64_t position)
        : along_(along),
          last_window_((position + along.before) / along.stride),
          its_tap_((position + along.before) % along.stride) {}

    int64_t window(int64_t back) const { return last_window_ - back; }
    int64_t tap(int64_t back) const { return its_tap_ + back * along_.stride; }
    bool is_real(int64_t back) const {
      return window(back) >= 0 && window(back) < along_.output && tap(back) < along_.taps;
    }

   private:
    const PooledAxis& along_;
    const int64_t last_window_;
    const int64_t its_tap_;
  };

  uint32_t tap_number(int64_t z, int64_t y, int64_t x) const {
    return static_cast<uint32_t>((z * y_.taps + y) * x_.taps + x);
  }

  const PooledAxis z_;
  const PooledAxis y_;
  const PooledAxis x_;
  const int64_t images_;
  const int64_t channels_;
};

}  // namespace

void CpuBackend::max_pool(const PooledAxes& axes, const View& input, const View& output) {
  const Lines lines(axes, input);
  const int64_t length = lines.output_length();
  split(lines.of_output(), Lines::grain(length, lines.taps()), [&](int64_t first, int64_t last) {
    for (int64_t line = first; line < last; ++line) {
      std::fill_n(floats_of(output) + line * length, length, -INFINITY);
      lines.for_taps(line, [&](PixelLine pixels, int64_t from, int64_t to, uint32_t /*tap*/) {
        kernels_.pooling.raise_peaks(pixels, floats_of(input) + from, floats_of(output) + to);
      });
    }
  });
}

void CpuBackend::max_pool_gradient(const PooledAxes& axes, const View& input, const View& peaks,
                                   const View& gradient, const View& output) {
  const Lines lines(axes, input);
  const Array marks(*this, DType::kInt32, peaks.shape);
  auto* taps = reinterpret_cast<uint32_t*>(marks.view().address());
  const int64_t length = lines.output_length();
  split(lines.of_output(), Lines::grain(length, lines.taps()), [&](int64_t first, int64_t last) {
    for (int64_t line = first; line < last; ++line) {
      std::fill_n(taps + line * length, length, UINT32_MAX);
      lines.for_taps(line, [&](PixelLine pixels, int64_t from, int64_t to, uint32_t tap) {
        kernels_.pooling.mark_peaks(pixels, floats_of(input) + from, floats_of(peaks) + to, tap,
                                    taps + to);
      });
    }
  });
  split(lines.of_input(), Lines::grain(lines.input_length(), 1), [&](int64_t first, int64_t last) {
    WindowShares shares{floats_of(gradient), taps};
    for (int64_t line = first; line < last; ++line) {
      lines.for_phases(line, shares, [&](PixelLine pixels, int64_t at) {
        kernels_.pooling.sum_shares(pixels, shares, floats_of(output) + at);
      });
    }
  });
}

}  // namespace samebits::cpu
