#include "backends/opencl/backend.h"
#include "backends/opencl/sources.h"
#include "numerics/numerics.h"

namespace samebits::opencl {
namespace {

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

}  // namespace

void OpenClBackend::dot(const Dot& dot) {
  if (element_count(dot.output.shape()) == 0) return;
  const int64_t depth = dot.depth();
  if (depth == 0) {
    elementwise(dot.output.with_result(0));
    return;
  }
  const int rank = dot.batch_rank();
  const int64_t batches = element_count(dot.output.shape().part(0, rank));
  const auto groups_with = [&](const Tiles& tiles) {
    return batches * divide_up(dot.rows(), tiles.tile_rows()) *
           divide_up(dot.columns(), tiles.tile_columns());
  };
  Tiles tiles = kSmallGpuTiles;
  if (group_size_ >= 256 && cpu_tiles_) {
    tiles = info_.vector_width >= 16 ? kWideCpuTiles : kNarrowCpuTiles;
  } else if (group_size_ >= 256 && groups_with(kLargeGpuTiles) >= kGroupsToFillGpu &&
             dot.rows() > tiles.tile_rows() && dot.columns() > tiles.tile_columns()) {
    tiles = kLargeGpuTiles;
  }

  const std::initializer_list<Dims> groups = {axis_range(0, rank), {rank}, {rank + 1}};
  const Binding left("LEFT", dot.left, groups);
  const Binding right("RIGHT", dot.right, groups);
  const Binding output("OUTPUT", dot.output, groups);
  const int levels = depth <= numerics::kDotBlock ? 1 : (depth <= numerics::kDotSpan ? 2 : 3);
  run({.name = "dot",
       .source = kDotSource,
       .macros = {{"ITEMS_DOWN", std::to_string(tiles.items_down)},
                  {"ITEMS_ACROSS", std::to_string(tiles.items_across)},
                  {"ROWS", std::to_string(tiles.rows)},
                  {"VECTORS", std::to_string(tiles.vectors)},
                  {"WIDTH", std::to_string(tiles.width)},
                  {"TILE_DEPTH", std::to_string(tiles.depth)},
                  {"RUN", std::to_string(tiles.run)},
                  {"LEVELS", std::to_string(levels)},
                  {"LEFT_ALONG_K", left.is_dense(1) ? "0" : "1"},
                  {"RIGHT_ALONG_K", right.is_dense(1) ? "1" : "0"}},
       .arguments = {number(dot.rows()), number(dot.columns()), number(depth)},
       .bindings = {&left, &right, &output},
       .groups = groups_with(tiles),
       .group_size = tiles.items_down * tiles.items_across});
}

}  // namespace samebits::opencl
