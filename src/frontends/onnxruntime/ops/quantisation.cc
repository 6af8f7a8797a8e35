// Quantisation, and the products and convolutions of quantised tensors.

#include "frontends/onnxruntime/ops/quantisation.h"

#include "frontends/onnxruntime/ops/indexing.h"
#include "frontends/onnxruntime/ops/matrices.h"
#include "frontends/onnxruntime/ops/table.h"
#include "frontends/onnxruntime/ops/windows.h"
#include "ops/rearranging.h"

namespace samebits::onnx {
namespace {

using ops::ByteFactor;
using ops::Quantisation;

// Views a tensor and its scales so that the scales broadcast to it. They are one number, one for
// each index along `axis`, or with a `block` one for each run of that many.
class ScaleLayout {
 public:
  ScaleLayout(Op& op, const Dims& shape, int64_t axis, int64_t block)
      : op_(op), shape_(shape), axis_(axis), block_(block) {}

  View of_tensor(const View& view) const {
    return splits() ? view.split(axis(), shape_[axis()] / block_) : view;
  }

  View of_scales(const View& scales) const {
    if (scales.count() == 1) return scales.reshaped({});
    if (block_ <= 0) {
      require(scales.shape == Dims{shape_[axis()]}, "scales or zero points of shape ", scales.shape,
              " do not suit axis ", axis(), " of ", shape_);
      return ops::vector_along(scales, axis(), shape_.size());
    }
    Dims blocks = shape_;
    blocks[axis()] = divide_up(shape_[axis()], std::min<int64_t>(block_, INT32_MAX));
    require(scales.shape == blocks, "scales and zero points must have shape ", blocks,
            ", but have ", scales.shape);
    if (splits()) return scales.expanded(axis() + 1);
    ops::Sources sources(shape_.size());
    std::vector<int64_t>& positions = sources[axis()].emplace(shape_[axis()]);
    for (int64_t i = 0; i < std::ssize(positions); ++i) positions[i] = i / block_;
    View repeated = op_.array(scales.dtype, shape_);
    ops::take(op_.backend(), op_.row_major(scales), sources, repeated);
    return repeated;
  }

  Quantisation of(const View& scales, const std::optional<View>& zeros) const {
    return {of_scales(scales), zeros ? std::optional(of_scales(*zeros)) : std::nullopt};
  }

 private:
  int axis() const { return resolve_axis(axis_, shape_.size()); }
  bool splits() const { return block_ > 0 && shape_[axis()] > 0 && shape_[axis()] % block_ == 0; }

  Op& op_;
  const Dims shape_;
  const int64_t axis_;
  const int64_t block_;
};

ops::Levels output_levels(const Op& op) {
  const ElementType type = op.node.outputs[0].type;
  return ops::levels_of(type.dtype, type.bits);
}

Row conversion_row(std::string_view type, bool quantises) {
  return {type, [quantises](Op& op) {
            const ScaleLayout layout(op, op[0].shape, op.node.get("axis", 1),
                                     op.node.get("block_size", 0));
            const Quantisation grid = layout.of(op[1], op.optional(2));
            op.store(layout.of_tensor(op.output(op[0].shape)), [&](Expression& e) {
              const Value x = e.load(layout.of_tensor(op[0]));
              return quantises ? grid.quantise(e, x, output_levels(op)) : grid.dequantise(e, x);
            });
          }};
}

void quantise_dynamically(Op& op) {
  ops::quantise_dynamically(op, op[0], op.output_or_array(1, DType::kFloat32, {}),
                            op.output_or_array(2, DType::kUint8, {}),
                            op.output_or_array(0, DType::kUint8, op[0].shape));
}

// The scale and the zero point that follow each other from input `scale` on, as scalars.
Quantisation whole_tensor_grid(const Op& op, int scale) {
  return {op.scalar(scale, "a scale"),
          op.has(scale + 1) ? std::optional(op.scalar(scale + 1, "a zero point")) : std::nullopt};
}

// Views a scale or zero of the left factor so that it broadcasts to that factor and to the product.
View per_row(const View& view) {
  return view.count() == 1 ? view.reshaped({}) : view.rank() == 1 ? view.expanded(1) : view;
}

View integer_product(Op& op, ByteFactor left, const ByteFactor& right) {
  if (left.zero) left.zero = per_row(*left.zero);
  return ops::multiply_levels(op, left, right);
}

void multiply_integers(Op& op) {
  const Factors factors(op[0], op[1]);
  op.give_as(integer_product(op, {factors.left, op.optional(2)}, {factors.right, op.optional(3)}),
             factors.given_shape);
}

// Stores floats in `output`, quantised to the grid of the inputs from `scale` on if it holds
// integers.
void store_on_grid(Op& op, const View& output, int scale, const ops::Element& formula) {
  op.store(output, [&](Expression& e) {
    const Value x = formula(e);
    return is_float(output.dtype) ? x
                                  : whole_tensor_grid(op, scale).quantise(e, x, output_levels(op));
  });
}

void multiply_quantised(Op& op) {
  const Factors factors(op[0], op[3]);
  const View product = scaled_product(op, {factors.left, op.optional(2)}, op[1],
                                      {factors.right, op.optional(5)}, op[4]);
  store_on_grid(op, factors.output(op), 6, [&](Expression& e) { return e.load(product); });
}

void give_biased(Op& op, const Factors& factors, const View& product, int bias) {
  op.store(factors.output(op), [&](Expression& e) {
    const Value x = e.load(product);
    return op.has(bias) ? x + e.load(op[bias]) : x;
  });
}

void multiply_to_floats(Op& op) {
  const Factors factors(op[0], op[1]);
  give_biased(op, factors,
              scaled_product(op, {factors.left, op.optional(4)}, op[2],
                             {factors.right, op.optional(5)}, op[3]),
              6);
}

void quantise_and_multiply(Op& op) {
  const Factors factors(op[0], op[1]);
  const View scale = op.array(DType::kFloat32, {});
  const View zero = op.array(DType::kUint8, {});
  const View levels = op.array(DType::kUint8, factors.left.shape);
  ops::quantise_dynamically(op, factors.left, scale, zero, levels);
  give_biased(op, factors,
              scaled_product(op, {levels, zero}, scale, {factors.right, op.optional(3)}, op[2]), 4);
}

// (float(sums + bias) * (the product of the scales in inputs 1 and 4))
Value rescaled(const Op& op, Expression& e, const View& sums, int bias) {
  Value sum = e.load(sums);
  if (op.has(bias)) sum = sum + e.load(op[bias]);
  const Value left = e.load(op.scalar(1, "the input's scale"));
  return cast(sum, left.type) * (left * e.load(op[4]));
}

void quantised_gemm(Op& op) {
  const auto factor = [&](int index, const char* transposes) {
    const View view = op.ranked(index, 2, "a factor");
    return ByteFactor{op.node.get(transposes, 0) != 0 ? view.transposed() : view,
                      op.optional(index + 2)};
  };
  const View sums = integer_product(op, factor(0, "transA"), factor(3, "transB"));
  store_on_grid(op, op.output(sums.shape), 7, [&](Expression& e) {
    return rescaled(op, e, sums, 6) * e.parameter(DType::kFloat32, op.node.get("alpha", 1.0F));
  });
}

// The sums, with their channels last.
View convolved_levels(Op& op, int filter, int input_zero, int filter_zero) {
  ops::Convolution convolution = read_convolution(op, filter);
  convolution.output = op.array(DType::kInt32, convolution.output.shape);
  std::optional<View> zeros = op.optional(filter_zero);
  if (zeros && zeros->count() != 1) {
    const Dims& shape = convolution.filter.shape;
    zeros = op.shaped(filter_zero, {convolution.output.shape.back()}, "the filter's zero point")
                .reshaped(shape.part(shape.size() - 2, shape.size()));
  }
  ops::convolve_levels(op, convolution,
                       op.has(input_zero)
                           ? std::optional(op.scalar(input_zero, "the input's zero point"))
                           : std::nullopt,
                       zeros);
  return convolution.output;
}

void convolve_integers(Op& op) {
  const View sums = convolved_levels(op, 1, 2, 3);
  op.backend().copy(sums, op.image_output(sums.shape));
}

void convolve_quantised(Op& op) {
  const View sums = convolved_levels(op, 3, 2, 5);
  store_on_grid(op, op.image_output(sums.shape), 6,
                [&](Expression& e) { return rescaled(op, e, sums, 8); });
}

Row quantised_binary_row(std::string_view type, Function function) {
  const auto kernel = [function](Op& op) {
    store_on_grid(op, op.output(broadcast_shapes(op[0].shape, op[3].shape)), 6, [&](Expression& e) {
      return call(function, {whole_tensor_grid(op, 1).dequantise(e, e.load(op[0])),
                             whole_tensor_grid(op, 4).dequantise(e, e.load(op[3]))});
    });
  };
  return {type, kernel, {}, Images::kElementwise};
}

void quantised_global_average(Op& op) {
  const View input = op.image(0).expanded(1);
  const Dims axes = axis_range(1, input.rank() - 1);
  const View sums = op.reduce(Function::kAdd, input.shape, axes, [&](Expression& e) {
    return whole_tensor_grid(op, 1).dequantise(e, e.load(input));
  });
  store_on_grid(op, op.image_output(remove_axes(sums.shape, {1})).expanded(1), 3,
                [&](Expression& e) {
                  return e.load(sums) / e.parameter(sums.dtype, input.permuted(axes).count());
                });
}

int field_bits(const Op& op) {
  const int64_t bits = op.node.get("bits", 4);
  require(bits == 2 || bits == 4 || bits == 8, "bits must be 2, 4 or 8, but is ", bits);
  return static_cast<int>(bits);
}

// The first `count` fields of each row of bytes.
View first_fields(Op& op, const View& bytes, int64_t count) {
  const View fields = ops::unpack_fields(op, bytes, field_bits(op));
  require(count <= fields.shape.back(), "there are too few zero points: ", bytes.shape);
  return fields.sliced(fields.rank() - 1, 0, count);
}

void multiply_by_packed_weights(Op& op) {
  const int bits = field_bits(op);
  const int64_t depth = op.node.get("K", 0);
  const int64_t columns = op.node.get("N", 0);
  const int64_t block = op.node.get("block_size", 0);
  require(std::min(depth, columns) > 0 && std::max({depth, columns, block}) <= INT32_MAX &&
              block >= 8 && block % 8 == 0,
          "cannot have K = ", depth, ", N = ", columns, " and block_size = ", block);
  const int64_t blocks = divide_up(depth, block);
  const auto viewed = [&](int index, const Dims& shape, const char* name) {
    require(op[index].count() == element_count(shape), name, " must have shape ", shape,
            ", but has ", op[index].shape);
    return op[index].reshaped(shape);
  };
  const View scales = viewed(2, {columns, blocks}, "scales");
  std::optional<View> zeros;
  if (op.has(3) && is_float(op[3].dtype)) {
    zeros = viewed(3, scales.shape, "zero_points");
  } else if (op.has(3)) {
    zeros =
        first_fields(op, viewed(3, {columns, divide_up(blocks * bits, 8)}, "zero_points"), blocks);
  }
  const ops::PackedWeights weights{viewed(1, {columns, blocks, block * bits / 8}, "B"), scales,
                                   zeros, bits};
  Dims shape = op[0].shape;
  require(!shape.empty() && shape.back() == depth, "A must end in ", depth, ", but has shape ",
          shape);
  const View product = op.array(compute_type(scales.dtype), {op[0].count() / depth, columns});
  weights.multiply(op, op[0].reshaped({product.shape[0], depth}), product);
  shape.back() = columns;
  op.store(op.output(shape).reshaped(product.shape), [&](Expression& e) {
    const Value x = e.load(product);
    return op.has(5) ? x + e.load(op.shaped(5, {columns}, "bias")) : x;
  });
}

// An index that is out of range is an error.
void gather_and_dequantise(Op& op) {
  const int rank = op[0].rank();
  const int axis = resolve_axis(op.node.get("gather_axis", 0), rank);
  const int blocked = resolve_axis(op.node.get("quantize_axis", 1), rank);
  require(axis != blocked, "gather_axis and quantize_axis must differ");
  const auto picked = [&](int index) {
    return gathered(op, op.ranked(index, rank, "a table"), op[1], axis);
  };
  const bool has_fields = !op.node.inputs[0].type.is_packed();
  const View levels = has_fields ? ops::unpack_fields(op, picked(0), field_bits(op)) : picked(0);
  const View scales = picked(2);
  std::optional<View> zeros;
  if (op.has(3)) {
    zeros = has_fields ? op.row_major(first_fields(op, picked(3), scales.shape.back())) : picked(3);
  } else if (has_fields) {
    zeros = op.map(
        {}, [&](Expression& e) { return e.constant(DType::kInt32, 1 << (field_bits(op) - 1)); });
  }
  const ScaleLayout layout(op, levels.shape, blocked < axis ? blocked : blocked - rank,
                           op.node.get("block_size", 128));
  const Quantisation grid = layout.of(scales, zeros);
  op.store(layout.of_tensor(op.output(levels.shape)),
           [&](Expression& e) { return grid.dequantise(e, e.load(layout.of_tensor(levels))); });
}

std::optional<std::string> refuse_packed_extras(const Node& node) {
  if (node.has_input(4)) return "with g_idx";
  return knowing(6, {"K", "N", "bits", "block_size", "accuracy_level"})(node);
}

}  // namespace

View scaled_product(Op& op, const ByteFactor& left, const View& left_scale, const ByteFactor& right,
                    const View& right_scale) {
  const View sums = integer_product(op, left, right);
  return op.map(sums.shape, [&](Expression& e) {
    const Value of_rows = e.load(per_row(left_scale));
    return cast(e.load(sums), of_rows.type) * (of_rows * e.load(right_scale));
  });
}

Rows quantisation_rows() {
  return {
      conversion_row("DequantizeLinear", false),
      conversion_row("QuantizeLinear", true),
      conversion_row("com.microsoft.DequantizeLinear", false),
      conversion_row("com.microsoft.QuantizeLinear", true),
      {"DynamicQuantizeLinear", quantise_dynamically},
      {"MatMulInteger", multiply_integers},
      {"QLinearMatMul", multiply_quantised},
      {"ConvInteger", convolve_integers, {}, Images::kConvolves},
      {.type = "QLinearConv",
       .kernel = convolve_quantised,
       .images = Images::kConvolves,
       .filter = 3},
      {"com.microsoft.DynamicQuantizeMatMul", quantise_and_multiply},
      {"com.microsoft.MatMulIntegerToFloat", multiply_to_floats},
      {"com.microsoft.QGemm", quantised_gemm},
      quantised_binary_row("com.microsoft.QLinearAdd", Function::kAdd),
      quantised_binary_row("com.microsoft.QLinearMul", Function::kMultiply),
      {.type = "com.microsoft.QLinearGlobalAveragePool",
       .kernel = quantised_global_average,
       .images = Images::kFirstInput,
       .refusal = knowing(5, {})},
      {.type = "com.microsoft.MatMulNBits",
       .kernel = multiply_by_packed_weights,
       .refusal = refuse_packed_extras},
      {.type = "com.microsoft.GatherBlockQuantized",
       .kernel = gather_and_dequantise,
       .refusal = knowing(4, {"bits", "block_size", "gather_axis", "quantize_axis"})},
  };
}

}  // namespace samebits::onnx
