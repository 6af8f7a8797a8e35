// The discrete Fourier transform of one length, along one axis. docs/fields.md gives its order.
#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <vector>

#include "core/backend.h"
#include "core/shortcuts.h"

namespace samebits::ops::complex {

// It holds only tables in host memory, so any thread may run it on any back end.
class Transform {
 public:
  // An inverse transform divides by the length. `kFromReal` is a forward transform that takes only
  // real signals, and gives only the first length / 2 + 1 results.
  enum class Kind : uint8_t { kForward, kInverse, kFromReal };

  // `type` is that of the real and imaginary parts.
  // `backend` may compute a table, whose bits are the same on any.
  Transform(Backend& backend, DType type, int64_t length, Kind kind);

  // The views are [outer, inner, element, part], where a real view has one part. The input has the
  // whole length, and the output takes as many of the first results as it has room for.
  void run(Backend& backend, const View& input, const View& output) const;

 private:
  struct Table {
    Dims shape;
    std::vector<std::byte> bytes;

    // For a table of [1, 1, part, count].
    FourierEnding as_ending(FourierEnding::Kind kind) const {
      return {kind, bytes.data(), shape[3]};
    }
  };

  Table table_of(const Dims& shape, const std::vector<double>& values) const;
  // Adds the stage that turns transforms of `done` elements into ones of `radix` times as many.
  void add_stage(int64_t radix, int64_t done);
  void prepare_convolution(Backend& backend);
  void prepare_half_length(Backend& backend);
  Table response_to_chirp(Backend& backend) const;

  // Each of these ends with `ending`.
  void run_any(Backend& backend, const View& input, const FourierEnding& ending,
               const View& output) const;
  void run_stages(Backend& backend, const View& input, const FourierEnding& ending,
                  const View& output) const;
  void run_as_convolution(Backend& backend, const View& input, const FourierEnding& ending,
                          const View& output) const;
  void finish(Backend& backend, const View& results, const FourierEnding& ending,
              const View& output) const;

  const DType type_;
  const int64_t length_;
  const bool is_inverse_;
  std::vector<FourierStage> stages_;
  std::list<Table> tables_;  // Those to which the stages point.
  // Bluestein's method takes the place of the stages if the length has a large prime factor.
  Table chirp_;
  Table response_;  // The transform of the filter with which a signal is convolved.
  std::unique_ptr<const Transform> padded_;
  std::unique_ptr<const Transform> padded_inverse_;
  // So does a transform of half the length, if the signals are real and the length is even.
  Table untangling_;
  std::unique_ptr<const Transform> halved_;
};

}  // namespace samebits::ops::complex
