// Ops whose outputs have shapes that depend on the data. They run on the host.

#include <algorithm>
#include <limits>

#include "frontends/onnxruntime/ops/indexing.h"
#include "frontends/onnxruntime/ops/table.h"
#include "ops/host/suppression.h"
#include "ops/host/values.h"
#include "ops/ordering.h"

namespace samebits::onnx {
namespace {

using ops::host::values_of;
using ops::host::view_of;

// The row-major positions of the elements that are not zero.
std::vector<int64_t> places_of_nonzeros(Op& op, const View& input) {
  const View flags = op.converted(input, DType::kBool);
  std::vector<int64_t> places;
  const int64_t count = flags.count();
  for (int64_t i = 0; i < count; ++i) {
    if (*flags.address(i) != std::byte{0}) places.push_back(i);
  }
  return places;
}

void find_nonzeros(Op& op) {
  const View input = op[0].rank() == 0 ? op[0].reshaped({1}) : op[0];
  const std::vector<int64_t> places = places_of_nonzeros(op, input);
  const View output = op.output({input.rank(), std::ssize(places)});
  for (int axis = 0; axis < input.rank() && !places.empty(); ++axis) {
    op.store(output.sliced(0, axis, 1), [&](Expression& e) {
      return e.load(view_of(places)) / e.parameter(output.dtype, input.strides[axis]) %
             e.parameter(output.dtype, input.shape[axis]);
    });
  }
}

// Input 0, which is flattened if the node has no axis.
View along_axis(const Op& op, int& axis) {
  axis = op.node.has("axis") ? op.axis(0, op[0].rank()) : 0;
  return op.node.has("axis") ? op[0] : op[0].reshaped({op[0].count()});
}

void compress(Op& op) {
  int axis = 0;
  const View input = along_axis(op, axis);
  const View condition = op.ranked(1, 1, "the condition");
  const std::vector<int64_t> places = places_of_nonzeros(
      op, condition.sliced(0, 0, std::min(condition.shape[0], input.shape[axis])));
  op.give(gathered(op, input, view_of(places), axis));
}

// Elements are equal, and ordered, as in a sort.
void find_unique(Op& op) {
  int axis = 0;
  const View input = along_axis(op, axis);
  const View slices = input.moved(axis, 0);
  const std::vector<int64_t> keys = values_of<int64_t>(
      op.backend(),
      op.map(slices.shape, [&](Expression& e) { return ops::sort_key(e.load(slices)); }));
  const int64_t count = slices.shape[0];
  const int64_t width = count == 0 ? 0 : slices.count() / count;
  const auto is_less = [&](int64_t a, int64_t b) {
    return std::ranges::lexicographical_compare(std::span(keys).subspan(a * width, width),
                                                std::span(keys).subspan(b * width, width));
  };
  std::map<int64_t, std::vector<int64_t>, decltype(is_less)> places_by_first(is_less);
  for (int64_t i = 0; i < count; ++i) places_by_first[i].push_back(i);
  std::vector<int64_t> firsts;
  firsts.reserve(places_by_first.size());
  for (const auto& [first, places] : places_by_first) firsts.push_back(first);
  if (op.node.get("sorted", 1) == 0) std::ranges::sort(firsts);
  std::vector<int64_t> inverse(count);
  std::vector<int64_t> counts;
  for (const int64_t first : firsts) {
    for (const int64_t place : places_by_first[first]) inverse[place] = std::ssize(counts);
    counts.push_back(std::ssize(places_by_first[first]));
  }
  op.give(gathered(op, input, view_of(firsts), axis), 0);
  op.give(view_of(firsts), 1);
  op.give(view_of(inverse), 2);
  op.give(view_of(counts), 3);
}

void suppress_boxes(Op& op) {
  const View given = op.shaped(0, {-1, -1, 4}, "boxes");
  const int64_t count = given.shape[1];
  const View given_scores = op.shaped(1, {given.shape[0], -1, count}, "scores");
  const auto setting = [&](int index, const char* name, float otherwise) {
    return op.has(index) ? static_cast<float>(op.number(index, name)) : otherwise;
  };
  const ops::host::Suppression rule{
      op.has(2) ? op.integer(2, "max_output_boxes_per_class") : 0, setting(3, "iou_threshold", 0),
      setting(4, "score_threshold", -std::numeric_limits<float>::infinity())};
  require(0 <= rule.most_overlap && rule.most_overlap <= 1,
          "iou_threshold must be in [0, 1], but is ", rule.most_overlap);
  View corners = given;
  if (op.node.get("center_point_box", 0) != 0) {
    corners = op.map({given.shape[0], count, 2, 2}, [&](Expression& e) {
      const Value half = e.load(given.from(2, 2).expanded(2)) * 0.5;
      return e.load(given.sliced(2, 0, 2).expanded(2)) +
             select(equal(e.coordinate(DType::kInt32, 2), 0), -half, half);
    });
  }
  const std::vector<float> boxes = values_of<float>(op.backend(), corners);
  const std::vector<float> scores = values_of<float>(op.backend(), given_scores);
  const int64_t classes = given_scores.shape[1];
  std::vector<int64_t> chosen;
  for (int64_t list = 0; list < given.shape[0] * classes; ++list) {
    for (const ops::host::Pick& pick : ops::host::suppress_boxes(
             rule, std::span(boxes).subspan(list / classes * count * 4, count * 4),
             std::span(scores).subspan(list * count, count)))
      chosen.insert(chosen.end(), {list / classes, list % classes, pick.index});
  }
  op.give(view_of(chosen, {std::ssize(chosen) / 3, 3}));
}

Row host_row(std::string_view type, void (*kernel)(Op&)) {
  return {.type = type, .kernel = kernel, .kind = inference::Node::Kind::kOnHost};
}

}  // namespace

Rows searching_rows() {
  return {
      host_row("Compress", compress),
      host_row("NonMaxSuppression", suppress_boxes),
      host_row("NonZero", find_nonzeros),
      host_row("Unique", find_unique),
  };
}

}  // namespace samebits::onnx
