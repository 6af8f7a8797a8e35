// Steps that ops compose of many small calls of primitives, and that a back end may offer to do
// directly. A shortcut gives the same bits as the composition, which remains its definition.
//
// A plan records only primitives, so an op that can be fused reaches these through
// `by_shortcut_or`.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "core/backend.h"

namespace samebits {

// The radix of a stage of a Fourier transform is 4, or a prime up to this.
inline constexpr int64_t kLargestRadix = 61;

// One stage of ops/complex/transform.h. Its input is [element, position, done], and it makes a
// small transform along the first of those axes, whose extent is `radix`. Its results are
// [position, element, done]. The tables are in host memory.
struct FourierStage {
  int64_t radix;
  int64_t positions;
  int64_t done;
  // For an odd radix of 2h + 1: [cosine or sine, result from 0 to h, input from 1 to h].
  const void* matrix;
  const void* twiddles;  // [part, result from 1 on, position]
};

// What is done with the results of a transform's last stage.
struct FourierEnding {
  enum class Kind : uint8_t {
    kNothing,
    kRotate,    // Each result is multiplied by its factor.
    kUntangle,  // They become those of a real signal of twice the length, by `untangle`.
  };

  Kind kind = Kind::kNothing;
  const void* factors = nullptr;  // [part, count], in host memory.
  int64_t count = 0;
};

// A matrix with more rows than this is solved or factorised in two parts, with a matrix product
// between them. Changing this number changes the results' bits.
inline constexpr int64_t kLargestUnsplitMatrix = 16;

inline constexpr int64_t kShortestSearchedRow = 32;

enum class Triangle : uint8_t { kLowerWithUnitDiagonal, kLower, kUpper };

// Where the bilinear samples of crops lie, in host memory. Images and crops are row-major.
struct CropSamples {
  int64_t count;
  int64_t channels;
  const int64_t* corners;  // [sample, corner]: a pixel's number, or -1 outside the image.
  const float* fractions;  // [sample, down or to the right]
};

// A sparse linear map along one axis, in host memory. Output i has the terms from starts[i] up to
// starts[i + 1], none of whose weights is zero.
struct WeightedTerms {
  const int64_t* starts;
  const int64_t* sources;
  const float* weights;
};

// For each output along one axis of a bilinear resize, its two inputs and how far it is from the
// first. The tables are in host memory.
struct Interpolation {
  const int64_t* lower;
  const int64_t* upper;
  const float* fractions;
};

// How the windows of a pooling lie along one axis of an image.
struct PooledAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t before = 0;  // The padding before the first input.

  // The most windows that cover one input.
  int64_t covering() const { return divide_up(taps, stride); }
};

// An image with fewer than three axes has the first ones at their defaults.
using PooledAxes = std::array<PooledAxis, 3>;

inline constexpr int kMostCoveringWindows = 16;

// The rows of the table that describes a grid of ops/quantisation.h, for each channel.
enum class GridField : uint8_t { kStart, kEnd, kStep, kInverseStep, kZeroLevel, kIsUsed, kCount };

// Each method names the composition that it replaces. Unless it says otherwise, real views have a
// compute type, and matrices are [batch, rows, columns]. A method that returns false has done
// nothing, because the views' layout does not suit it.
class Shortcuts {
 public:
  // `Transform::run_stages`. The views are [outer, inner, element, part].
  virtual void transform(std::span<const FourierStage> stages, bool is_inverse,
                         const FourierEnding& ending, const View& input, const View& output) = 0;
  // The product of ops/complex/number.h, for row-major complex views of one shape.
  virtual void multiply_complex(const View& a, const View& b, const View& output) = 0;
  // `Crops::cut` and `Crops::image_gradient`, of float32 images.
  virtual void cut_crops(const CropSamples& samples, const View& images, float outside,
                         const View& output) = 0;
  virtual void add_crop_gradients(const CropSamples& samples, const View& gradient,
                                  const View& images) = 0;
  // `compose_axis` of ops/resampling.cc, for float32 sums and an input of any type.
  virtual void resample(const WeightedTerms& terms, const View& input, const View& sums) = 0;
  // `interpolate_images` of ops/resizing.cc, for images of any type.
  virtual void resize_bilinear(const Interpolation& rows, const Interpolation& columns,
                               const View& images, const View& output) = 0;
  // `compose_max_pool` and `compose_max_pool_gradient` of ops/pooling.cc. The views are row-major
  // float32 [image, positions..., channel], and not empty. For the gradient, at most
  // kMostCoveringWindows windows cover an input.
  virtual void max_pool(const PooledAxes& axes, const View& input, const View& output) = 0;
  virtual void max_pool_gradient(const PooledAxes& axes, const View& input, const View& peaks,
                                 const View& gradient, const View& output) = 0;
  // `arg_extreme` along the rows of a row-major float32 matrix with at least kShortestSearchedRow
  // columns. The output is a contiguous vector of integers.
  virtual void find_extremes(bool is_maximum, const View& rows, const View& output) = 0;
  // `count_larger` of ops/ordering.cc, for row-major float32 rows.
  virtual void count_larger(const View& rows, const View& bounds, const View& counts) = 0;
  // `compose_softmax` of ops/softmax.cc, for row-major float32 rows of at most one chunk of a sum.
  virtual void softmax(const View& logits, const View& output) = 0;
  // `ShiftedGrid::round`. The views are row-major, and the grid is [field, channel], with one
  // channel or as many as the input's last axis has.
  virtual void round_to_grid(const View& grid, bool divides, const View& input,
                             const View& output) = 0;
  // `PackedWeights::multiply` of ops/layers/integer_layers.h. The views are row-major, and float32
  // but for the bytes. `left` has a term for every weight of a column, and the zeros are levels.
  virtual bool multiply_by_packed(const View& left, const View& bytes, int bits, const View& scales,
                                  const View& zeros, const View& output) = 0;
  // `Panel` of ops/lu.cc.
  virtual bool factorise_panel(const View& columns, const View& order) = 0;
  // `reorder_rows` of ops/lu.cc.
  virtual bool reorder_rows(const View& order, const View& matrices) = 0;
  // `substitute` of ops/triangular.cc.
  virtual bool substitute(Triangle triangle, const View& matrix, const View& values) = 0;
  // `factorise_rows` of ops/cholesky.cc.
  virtual bool cholesky_rows(const View& rows, const View& roots) = 0;
  // `Reflections::apply` of ops/qr.cc, for each of `vectors` and `taus` in turn. Those are the
  // reflections numbered `first`, `first + step` and so on. Rows and vectors are contiguous.
  virtual bool reflect(const View& vectors, const View& taus, int64_t first, int64_t step,
                       const View& rows) = 0;

 protected:
  ~Shortcuts() = default;
};

// Does one step of an op that can be fused: by `shortcut` on a back end that has shortcuts, and
// otherwise by `composition`. Both must keep the rules of `Backend::as_one_step`.
template <class Shortcut, class Composition>
void by_shortcut_or(Backend& backend, std::initializer_list<View> views, const Shortcut& shortcut,
                    const Composition& composition) {
  backend.as_one_step(views, [=](Backend& own, std::span<const View> given) {
    if (Shortcuts* shortcuts = own.shortcuts()) {
      shortcut(*shortcuts, given);
    } else {
      composition(own, given);
    }
  });
}

}  // namespace samebits
