// The table of the CPU back end's inner loops, which targets.cc compiles once for each instruction
// set. The code that plans, tiles and threads the work is compiled only once, and calls through
// this table.
//
// The kernels need the processor's flush mode to be on, since it carries out rules 2 and 3 of
// docs/contract.md for them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "backends/cpu/axes.h"
#include "core/primitives.h"
#include "core/shortcuts.h"

namespace samebits::cpu {

// Tile kernels process this many values at a time.
inline constexpr int64_t kStep = 32;

// An operand of a tile kernel. An operand that is the same at every position holds only kStep
// values.
struct Source {
  const void* values = nullptr;
  int32_t advance = 1;  // 1 normally, and 0 if the operand is the same at every position.
};

// Computes `count` values. `out` may be one of the operands, if their elements have the same size.
using TileKernel = void (*)(void* out, const Source* operands, int64_t count);

// The shape and strides of a matrix in memory. The strides are in elements.
struct StridedMatrix {
  int64_t rows;
  int64_t columns;
  int64_t row_stride;
  int64_t column_stride;
};

// `count` rows of `columns` elements that are `stride` apart. Each row starts at its own offset.
// Offsets and the stride are in elements.
struct Rows {
  const int64_t* offsets;
  int64_t count;
  int64_t columns;
  int64_t stride;
};

// Moves values of one dtype between memory and a tile, which holds them in their compute type.
struct StorageKernels {
  void (*load_rows)(void* values, const std::byte* from, const Rows& rows);
  void (*store_rows)(std::byte* to, const void* values, const Rows& rows);
  // These move two tiles whose elements lie in turn, as the parts of complex numbers do. They are
  // null for a dtype that is narrower than its compute type.
  void (*load_pairs)(void* first, void* second, const std::byte* from, int64_t count);
  void (*store_pairs)(std::byte* to, const void* first, const void* second, int64_t count);
  // For an index node: writes each element's offset plus `start`, instead of loading the element.
  void (*count_rows)(void* values, int64_t start, const Rows& rows);
  void (*lookup)(void* values, const std::byte* table, const void* offsets, int64_t count);

  // `load` and `store` move a single row.
  void load(void* values, const void* from, int64_t count, int64_t stride = 1) const {
    const int64_t start = 0;
    load_rows(values, static_cast<const std::byte*>(from), {&start, 1, count, stride});
  }
  void store(std::byte* to, const void* values, int64_t count, int64_t stride = 1) const {
    const int64_t start = 0;
    store_rows(to, values, {&start, 1, count, stride});
  }
};

struct ReduceKernels {
  // Combines term i into lane i mod kSumLanes, or into any lane if the order does not matter.
  void (*accumulate)(void* lanes, const void* terms, int64_t count);
  // Combines `rows` rows of `count` terms, which are `stride` apart, into one row of totals, in
  // order. The totals are fit only for more arithmetic.
  void (*join_rows)(void* totals, const void* terms, int64_t rows, int64_t count, int64_t stride);
  // Reduces each of `rows` rows of `count` terms, at most a chunk, to one result.
  void (*reduce_rows)(void* out, const void* terms, int64_t rows, int64_t count, Scalar identity);
  // A running total down the rows: for i from 1 up, row i becomes function(row i - 1, row i).
  void (*scan)(void* values, int64_t rows, int64_t width);
};

// Updates of rows of a target, all in the compute type. Strides are in elements.
struct RowUpdates {
  void* target;
  int64_t target_rows;
  int64_t target_stride;
  const int64_t* slots;  // The target's row for each update. One outside the target is skipped.
  const void* updates;
  int64_t update_stride;
  int64_t count;
  int64_t columns;
};

// Combines each update into its row, in order.
using ScatterKernel = void (*)(const RowUpdates& updates);

// One task of a matrix product: a rectangle of the output, summed over one span of the depth and
// written to `out`.
struct Product {
  const void* left;
  const void* right;
  // The compute type. With one row it may be a 16-bit type, if the right matrix's columns are
  // contiguous or its depth has the stride 1.
  DType right_type;
  const Axes& left_rows;
  const Axes& left_depth;
  const Axes& right_depth;
  const Axes& right_columns;
  Range rows;
  Range depth;  // It has at most kDotSpan terms.
  Range columns;
  void* out;
  int64_t out_stride;
  bool seeks_zeros;  // Whether to look for terms that are zero in the left matrix, and skip them.
  // Whether the first block is added to what `out` holds. It may be set only for several rows.
  bool adds;
  float least_right;  // As in `Dot`.
};

// The most rows that `Kernels::multiply_panels` packs at once.
inline constexpr int64_t kPanelProductRows = 96;

struct DotKernels {
  int64_t tile_rows;
  int64_t tile_columns;
  int64_t packed_columns;  // How many columns of the right matrix are packed at once.
  int64_t most_columns;    // The most columns that a Product of one row may have.
  int64_t scratch_bytes;
  void (*multiply)(const Product& product, void* scratch);
  // Like `multiply`, but each element of all three matrices is `batches` consecutive numbers, one
  // for each of that many products.
  void (*multiply_interleaved)(const Product& product, int64_t batches);
  // Adds a later span's results to the totals.
  void (*add_span)(void* totals, const void* span, int64_t count);
};

inline constexpr int64_t kMostByteRows = 16;
inline constexpr int64_t kMostByteSums = 8192;

// One task of byte_product.h. The right matrix is read in place if the task has at most
// kMostByteRows rows, and at most kMostByteSums results when its columns are rounded up to a
// multiple of kStep.
struct ByteTask {
  const int16_t* left;  // Each row is padded with zeros to a multiple of kStep.
  int64_t left_stride;
  int64_t rows;
  DType right_type;  // int8 or uint8.
  const void* right;
  StridedMatrix right_layout;  // One of its strides is 1.
  int32_t* out;
  int64_t out_stride;
};

// The weights of packed_weights.cc that become one panel of floats.
struct PackedPanel {
  const std::byte* bytes;  // [column, block, byte]
  const float* scales;     // [column, block]
  const float* zeros;
  int64_t columns;  // How many there are from these on, which may be fewer than the panel has.
  int64_t blocks;
  int64_t block_bytes;  // A multiple of 16.
  int bits;
  float* out;
};

// The real and the imaginary parts of complex numbers, each of which are `stride` elements apart.
// Real numbers have no `im`.
struct Parts {
  void* re;
  void* im;
  int64_t stride = 1;
};

// A share of one stage of a Fourier transform of one signal. core/shortcuts.h has the terms.
struct StageTask {
  const FourierStage& stage;
  bool is_inverse;
  // Whether the input is [done, element, position] and the results are [element, done, position].
  // Vectors then run along the positions, which suits the first stages, where little is done.
  bool is_transposed;
  Parts input;  // Both strides are 1.
  Parts output;
  Range positions;
  Range done;
};

// A caller's signal has the stride 1, or 2 with each imaginary part right after its real one.
struct FourierKernels {
  void (*read)(const Parts& signal, int64_t count, const Parts& planes);
  void (*run_stage)(const StageTask& task);
  // Writes `count` results, from the last stage's, whose planes have room for one more element.
  void (*write)(const Parts& planes, int64_t length, bool is_inverse, const FourierEnding& ending,
                const Parts& signal, int64_t count);
};

// Each does the shortcut of its name for some of the samples, or for some whole rows of pixels.
struct CropKernels {
  void (*cut)(const CropSamples& samples, Range own, const float* images, float outside,
              float* output);
  void (*add_gradients)(const CropSamples& samples, Range pixels, const float* gradient,
                        float* images);
};

// Each makes `channels` channels of `pixels` pixels from those of a line. A stride is the distance
// from one pixel to the next.
struct ResizeKernels {
  // The line starts at the pixel numbered `first_source`.
  void (*resample)(const WeightedTerms& terms, int64_t pixels, int64_t channels, const float* line,
                   int64_t first_source, int64_t stride, float* output, int64_t output_stride);
  // The line must have room for a vector beyond its end. So must an output of several pixels.
  void (*interpolate)(const Interpolation& between, int64_t pixels, const float* line,
                      int64_t stride, int64_t channels, float* output);
};

// Pixels of an image, `stride` elements apart. Their windows' outputs lie end to end.
struct PixelLine {
  int64_t pixels;
  int64_t channels;
  int64_t stride;
};

// The windows that cover a line of input pixels, in the order of the terms of their sum.
struct WindowShares {
  // One window for each of the pixels from `first` up to `last`. The others have none.
  struct Term {
    int64_t first = 0;
    int64_t last = 0;
    int64_t offset = 0;  // Where the window of pixel 0 would be in `gradient` and `taps`.
    uint32_t tap = 0;    // The number of the pixel within its window.
  };

  const float* gradient;
  const uint32_t* taps;  // For each window, the number of the tap that takes its gradient.
  int count = 0;
  std::array<Term, kMostCoveringWindows> terms = {};
};

struct PoolingKernels {
  // Makes each peak the maximum of itself and its input.
  void (*raise_peaks)(PixelLine line, const float* input, float* peaks);
  // Writes `tap` wherever the input equals its peak or is NaN.
  void (*mark_peaks)(PixelLine line, const float* input, const float* peaks, uint32_t tap,
                     uint32_t* taps);
  void (*sum_shares)(PixelLine line, const WindowShares& shares, float* output);
};

// A matrix in the compute type. Strides are in elements.
struct MatrixAt {
  void* first;
  int64_t row_stride;
  int64_t column_stride;
};

// The steps of core/shortcuts.h, for one matrix.
struct EliminationKernels {
  // The panel's row stride is 1. Each swap of two rows is made in `order` too.
  void (*factorise_panel)(const MatrixAt& panel, int64_t rows, int64_t columns, int64_t* order);
  // The column stride of `values` is 1.
  void (*substitute)(Triangle triangle, const MatrixAt& matrix, const MatrixAt& values,
                     int64_t rows, int64_t columns);
  // The column stride of `upper` is 1, and `roots` is contiguous.
  void (*cholesky_rows)(const MatrixAt& upper, int64_t rows, int64_t columns, void* roots);
};

struct Kernels {
  std::string_view name;
  // With `for_arithmetic`, only arithmetic and comparisons read the result. So the kernel need not
  // make a NaN canonical, nor flush a subnormal.
  TileKernel (*call)(Function function, DType type, bool for_arithmetic);
  // A float32 kernel for outer(inner(a, b), c), or for outer(c, inner(a, b)) if `swaps`. Returns
  // null unless the two are a common pair of simple functions.
  TileKernel (*call_pair)(Function inner, Function outer, bool swaps, bool for_arithmetic);
  TileKernel (*convert)(DType from, DType to);
  TileKernel (*select)(DType type);
  StorageKernels (*storage)(DType dtype);
  ReduceKernels (*reduce)(Function function, DType type);
  // Without a function, an update replaces its row. Returns null for a rare function.
  ScatterKernel (*scatter)(std::optional<Function> function, DType type);
  DotKernels (*dot)(DType type);
  void (*multiply_bytes)(const ByteTask& task);
  // As `DotKernels::multiply`, for a float32 matrix in whole panels; see panel_product-inl.h.
  void (*multiply_panels)(const Product& product, void* scratch);
  void (*unpack_panel)(const PackedPanel& panel);
  FourierKernels (*fourier)(DType type);
  EliminationKernels (*elimination)(DType type);
  // Multiplies `count` complex numbers whose parts have that type.
  void (*multiply_complex)(DType type, const void* a, const void* b, void* out, int64_t count);
  CropKernels crops;
  ResizeKernels resize;
  PoolingKernels pooling;
  // The first position of the largest or the smallest of `count` values, in the order of a sort.
  int64_t (*find_extreme)(bool is_maximum, const float* values, int64_t count);
  // How many of the values are above `bound`, or -1 if one of them is not finite.
  int64_t (*count_larger)(const float* values, int64_t count, float bound);
  void (*softmax)(const float* logits, int64_t rows, int64_t count, float* output);
  // Fake quantisation of `count` values. The grid has one channel, or one for each of the values.
  void (*round_to_grid)(const float* grid, int64_t channels, bool divides, const float* input,
                        float* output, int64_t count);
  // Copies a strided matrix with elements of 1, 2, 4 or 8 bytes into contiguous rows that are
  // `to_stride` apart.
  void (*copy_matrix)(int64_t element_bytes, void* to, int64_t to_stride, const void* from,
                      const StridedMatrix& matrix);
  // Writes `groups` groups of four draws.
  void (*random)(Distribution distribution, const std::array<uint32_t, 2>& key,
                 const std::array<uint32_t, 4>& counter, int64_t groups, uint32_t* out);
};

// The kernels of each instruction set that this processor supports, best first. The list is empty
// on a processor without vector fused multiply-add.
const std::vector<const Kernels*>& available_kernels();

}  // namespace samebits::cpu
