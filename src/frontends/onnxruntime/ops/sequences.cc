// Sequences, which are lists of tensors.

#include "core/storage.h"
#include "frontends/onnxruntime/ops/table.h"
#include "inference/pieces.h"
#include "ops/joining.h"

namespace samebits::onnx {
namespace {

using inference::Data;
using inference::Datum;

// The position in input `index`, or else `last`, which is the highest that is allowed.
int64_t position_in(const Control& control, int index, int64_t last) {
  const int64_t count = std::ssize(control.inputs.at(0)->items);
  const int64_t given = control.node.has_input(index)
                            ? control.devices.read_integer(*control.inputs[index], "position")
                            : last;
  const int64_t position = given < 0 ? given + count : given;
  require(0 <= position && position <= last, "position ", given, " is outside a sequence of ",
          count);
  return position;
}

Data item_at(const Control& control) {
  const Data& items = control.inputs.at(0)->items;
  return {items[position_in(control, 1, std::ssize(items) - 1)]};
}

Data insert_item(const Control& control) {
  Data items = control.inputs.at(0)->items;
  items.insert(items.begin() + position_in(control, 2, std::ssize(items)), control.inputs.at(1));
  return {Datum::list(std::move(items))};
}

Data erase_item(const Control& control) {
  Data items = control.inputs.at(0)->items;
  items.erase(items.begin() + position_in(control, 1, std::ssize(items) - 1));
  return {Datum::list(std::move(items))};
}

Data split_to_items(const Control& control) {
  Datum& whole = *control.inputs.at(0);
  const int axis = resolve_axis(control.node.get("axis", 0), whole.shape.size());
  const int64_t extent = whole.shape[axis];
  const bool has_sizes = control.node.has_input(1);
  Dims sizes;
  if (has_sizes && !control.inputs[1]->shape.empty()) {
    const View given = control.devices.fetch(*control.inputs[1], inference::Side::kHost).view();
    for (int64_t i = 0; i < given.count(); ++i)
      sizes.push_back(integer_of(given.dtype, load_element(given.dtype, given.address(i))));
    sizes = ops::split_sizes(sizes, extent, sizes.size());
  } else {
    const int64_t size = has_sizes ? control.devices.read_integer(*control.inputs[1], "split") : 1;
    require(size > 0, "split must be positive, but is ", size);
    for (int64_t left = extent; left > 0; left -= size) sizes.push_back(std::min(size, left));
  }
  const bool drops_axis = !has_sizes && control.node.get("keepdims", 1) == 0;
  Data items;
  int64_t first = 0;
  for (const int64_t size : sizes) {
    items.push_back(drops_axis ? inference::item_of(control.devices, whole, axis, first)
                               : inference::piece_of(control.devices, whole, axis, first, size));
    first += size;
  }
  return {Datum::list(std::move(items))};
}

Data join_items(const Control& control) {
  return {inference::joined(control.devices, control.inputs.at(0)->items,
                            control.node.get("axis", 0), control.node.get("new_axis", 0) != 0)};
}

Data count_items(const Control& control) {
  return {inference::scalar_datum(DType::kInt64, std::ssize(control.inputs.at(0)->items))};
}

Data list_of_inputs(const Control& control) { return {Datum::list(control.inputs)}; }

}  // namespace

Rows sequence_rows() {
  return {
      {.type = "ConcatFromSequence", .control = join_items},
      {.type = "SequenceAt", .control = item_at},
      {.type = "SequenceConstruct", .control = list_of_inputs},
      {.type = "SequenceEmpty", .control = list_of_inputs},
      {.type = "SequenceErase", .control = erase_item},
      {.type = "SequenceInsert", .control = insert_item},
      {.type = "SequenceLength", .control = count_items},
      {.type = "SplitToSequence", .control = split_to_items},
  };
}

}  // namespace samebits::onnx
