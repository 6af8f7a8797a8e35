#include "backends/opencl/backend.h"
#include "backends/opencl/sources.h"
#include "numerics/numerics.h"

namespace samebits::opencl {
namespace {

using numerics::kDotBlock;
using numerics::kDotSpan;

// kernels/dot.cl explains these. Any choice gives the same bits.
struct Tiles {
  int64_t items_down;
  int64_t items_across;
  int64_t rows;
  int64_t vectors;
  int64_t width;
  int64_t depth;
  int64_t run;

  int64_t tile_rows() const { return items_down * rows; }
  int64_t tile_columns() const { return items_across * vectors * width; }
};

// Each keeps its local memory within Apple's 32 KiB.
constexpr Tiles kLargeGpuTiles = {16, 16, 8, 1, 4, 16, 4};
constexpr Tiles kSmallGpuTiles = {8, 8, 4, 1, 4, 16, 4};
constexpr Tiles kWideCpuTiles = {8, 4, 8, 2, 16, 32, 16};
constexpr Tiles kNarrowCpuTiles = {16, 8, 4, 2, 8, 32, 8};

// A GPU wants at least this many work-groups before it wants large ones.
constexpr int64_t kGroupsToFillGpu = 64;
// Fewer outputs than this do not fill one, so each span gets work-items of its own.
constexpr int64_t kOutputsToFillGpu = kGroupsToFillGpu * 32 * 32;
constexpr int64_t kMostSpanResults = int64_t{1} << 24;

struct Extents {
  explicit Extents(const Dot& dot)
      : batches(element_count(dot.batch_shape())),
        rows(element_count(dot.row_shape())),
        depth(element_count(dot.depth_shape())),
        columns(element_count(dot.column_shape())) {}

  int64_t batches;
  int64_t rows;
  int64_t depth;
  int64_t columns;
};

}  // namespace

void OpenClBackend::multiply_tiles(const Dot& dot, int64_t pieces, const Binding& output) {
  const Extents size(dot);
  const auto groups_with = [&](const Tiles& tiles) {
    return size.batches * pieces * divide_up(size.rows, tiles.tile_rows()) *
           divide_up(size.columns, tiles.tile_columns());
  };
  Tiles tiles = kSmallGpuTiles;
  if (group_size_ >= 256 && cpu_tiles_) {
    tiles = info_.vector_width >= 16 ? kWideCpuTiles : kNarrowCpuTiles;
    if (size.columns <= 64) tiles.items_across = (size.columns <= 32 ? 16 : 32) / tiles.width;
  } else if (group_size_ >= 256 && groups_with(kLargeGpuTiles) >= kGroupsToFillGpu &&
             size.rows > tiles.tile_rows() && size.columns > tiles.tile_columns()) {
    tiles = kLargeGpuTiles;
  }

  Binding left("LEFT", dot.left, dot.left_groups());
  Binding right("RIGHT", dot.right, dot.right_groups());
  const bool left_along_k = !left.is_dense(1) || left.is_dense(2);
  const bool right_along_k = right.is_dense(1) && !right.is_dense(2);
  const int64_t left_run = left.take_steps(left_along_k ? 2 : 1, tiles.run);
  const int64_t right_run = right.take_steps(right_along_k ? 1 : 2, tiles.run);
  const int levels = size.depth <= kDotBlock ? 1 : (size.depth <= kDotSpan || pieces > 1 ? 2 : 3);
  run({.name = "dot",
       .source = kDotSource,
       .macros = {{"ITEMS_DOWN", std::to_string(tiles.items_down)},
                  {"ITEMS_ACROSS", std::to_string(tiles.items_across)},
                  {"ROWS", std::to_string(tiles.rows)},
                  {"VECTORS", std::to_string(tiles.vectors)},
                  {"WIDTH", std::to_string(tiles.width)},
                  {"TILE_DEPTH", std::to_string(tiles.depth)},
                  {"LEVELS", std::to_string(cpu_tiles_ ? std::max(levels, 2) : levels)},
                  {"LEFT_RUN", std::to_string(left_run)},
                  {"RIGHT_RUN", std::to_string(right_run)},
                  {"LEFT_ALONG_K", left_along_k ? "1" : "0"},
                  {"RIGHT_ALONG_K", right_along_k ? "1" : "0"}},
       .arguments = {number(pieces), number(size.rows), number(size.columns), number(size.depth)},
       .bindings = {&left, &right, &output},
       .groups = groups_with(tiles),
       .group_size = tiles.items_down * tiles.items_across});
}

void OpenClBackend::multiply_chains(const Dot& dot, int64_t pieces, const Binding& output) {
  const Extents size(dot);
  const Binding left("LEFT", dot.left, dot.left_groups());
  const Binding right("RIGHT", dot.right, dot.right_groups());
  run({.name = "chains",
       .source = kChainsSource,
       .arguments = {number(size.batches), number(pieces), number(size.rows), number(size.columns),
                     number(size.depth)},
       .bindings = {&left, &right, &output},
       .functions = {Function::kMultiplyAdd, Function::kAdd},
       .groups = divide_up(size.batches * pieces * size.rows * size.columns, group_size_),
       .group_size = group_size_});
}

void OpenClBackend::dot(const Dot& dot) {
  const int64_t outputs = element_count(dot.output.shape());
  if (outputs == 0) return;
  const Extents size(dot);
  if (size.depth == 0) {
    elementwise(dot.output.with_result(0));
    return;
  }
  // A tile would be nearly all padding for a product of a few elements.
  const bool chains = dot.runs_along_batch() || size.rows * size.columns < 16;
  const auto multiply = chains ? &OpenClBackend::multiply_chains : &OpenClBackend::multiply_tiles;
  const int64_t spans = divide_up(size.depth, kDotSpan);
  if (spans == 1 || outputs >= kOutputsToFillGpu || spans * outputs > kMostSpanResults) {
    (this->*multiply)(dot, 1, Binding("OUTPUT", dot.output, dot.output_groups()));
    return;
  }
  const Array partials(*this, DType::kFloat32, {size.batches * spans, size.rows, size.columns});
  const Expression to_partials = Expression::writing(partials.view());
  (this->*multiply)(dot, spans,
                    Binding("OUTPUT", to_partials, std::array<Dims, 3>{{{0}, {1}, {2}}}));
  const Binding output("OUTPUT", dot.output);
  run({.name = "spans",
       .source = kSpansSource,
       .arguments = {number(outputs), number(spans), number(size.rows * size.columns),
                     memory(partials.view())},
       .bindings = {&output},
       .functions = {Function::kAdd},
       .groups = divide_up(outputs, group_size_),
       .group_size = group_size_});
}

}  // namespace samebits::opencl
