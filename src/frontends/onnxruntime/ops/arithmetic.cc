// Elementwise arithmetic, comparisons, logic and casts.

#include <limits>

#include "frontends/onnxruntime/ops/table.h"
#include "ops/elementwise.h"
#include "ops/formulas.h"

namespace samebits::onnx {
namespace {

using enum Function;

void apply(Op& op, ops::Formula formula) {
  const std::vector<View> inputs = op.inputs();
  ops::apply_formula(op.backend(), op.label(), formula, 0, inputs,
                     op.output(ops::broadcast_shape_of(inputs)));
}

Row elementwise_row(std::string_view type, std::function<void(Op&)> kernel) {
  return {type, std::move(kernel), {}, Images::kElementwise};
}

Row formula_row(std::string_view type, ops::Formula formula) {
  return elementwise_row(type, [formula](Op& op) { apply(op, formula); });
}

// A negative exponent gives the truncated quotient.
Value whole_power(Value base, Value exponent) {
  const Value power = call(kIntegerPower, {base, select(exponent < 0, exponent & 1, exponent)});
  return select((exponent < 0) & !equal(unary<kAbsolute>(base), 1), like(base, 0), power);
}

// The exponent may have another type than the base.
Value mixed_power(const ops::Operands& in) {
  if (is_float(in.dtype)) return call(kPow, {in.x, ops::as_computed(in.y, in.dtype)});
  const Value whole = whole_power(in.x, ops::as_computed(in.y, in.dtype));
  if (!is_float(in.y.type)) return whole;
  const Value real = cast(call(kPow, {cast(in.x, in.y.type), in.y}), in.x.type);
  return select(equal(unary<kRoundDown>(in.y), in.y), whole, real);
}

// It has the sign of the divisor, also if it is zero.
Value floored_remainder(const ops::Operands& in) {
  const Value rest = ops::floor_modulo(in);
  if (!is_float(in.dtype)) return rest;
  return select(equal(rest, 0), select(in.y < 0, -like(rest, 0), like(rest, 0)), rest);
}

Value is_whole_shift(const ops::Operands& in) {
  return (in.y < 0) | (in.y >= 8 * size_of(in.dtype));
}

Value shift_left(const ops::Operands& in) {
  return select(is_whole_shift(in), like(in.x, 0), ops::shift_left(in));
}

Value shift_right(const ops::Operands& in) {
  return select(is_whole_shift(in), select(in.x < 0, like(in.x, -1), like(in.x, 0)),
                ops::shift_right(in));
}

Value error_function(const ops::Operands& in) {
  if (is_float(in.dtype)) return unary<kErf>(in.x);
  return cast(unary<kErf>(cast(in.x, DType::kFloat32)), in.dtype);
}

// Combines any number of inputs from left to right, and rounds to storage once.
View combined(Op& op, Function function) {
  const std::vector<View> inputs = op.inputs();
  View so_far = inputs[0];
  for (size_t i = 1; i < inputs.size(); ++i) {
    so_far = op.map(broadcast_shapes(so_far.shape, inputs[i].shape), [&](Expression& e) {
      return call(function, {e.load(so_far), e.load(inputs[i])});
    });
  }
  return so_far;
}

Row variadic_row(std::string_view type, Function function) {
  return elementwise_row(type, [function](Op& op) {
    const View result = combined(op, function);
    op.store(op.output(result.shape), [&](Expression& e) { return e.load(result); });
  });
}

void mean_of_inputs(Op& op) {
  const View sum = combined(op, kAdd);
  op.store(op.output(sum.shape),
           [&](Expression& e) { return e.load(sum) / e.parameter(sum.dtype, op.input_count()); });
}

void clip(Op& op) {
  op.store(op.output(op[0].shape), [&](Expression& e) {
    Value x = e.load(op[0]);
    for (const auto& [index, name, function] :
         {std::tuple(1, "min", kMaximum), {2, "max", kMinimum}}) {
      if (op.has(index)) x = call(function, {x, e.load(op.scalar(index, name))});
      if (op.node.has(name))
        x = call(function, {x, ops::parameter_like(x, op.node.get(name, 0.0F))});
    }
    return x;
  });
}

void is_infinite(Op& op) {
  op.store(op.output(op[0].shape), [&](Expression& e) {
    constexpr float kInfinity = std::numeric_limits<float>::infinity();
    const Value x = e.load(op[0]);
    return (equal(x, kInfinity) & (op.node.get("detect_positive", 1) != 0)) |
           (equal(x, -kInfinity) & (op.node.get("detect_negative", 1) != 0));
  });
}

void convert(Op& op) {
  const ElementType type = op.node.outputs[0].type;
  if (type == op.node.inputs[0].type) {
    op.alias(op[0].shape);
  } else if (!type.is_packed()) {
    ops::cast(op.backend(), op[0], op.output(op[0].shape));
  } else {
    op.store(op.output(op[0].shape), [&](Expression& e) {
      const int sign = info(type.dtype).is_signed ? 1 << (type.bits - 1) : 0;
      return ((cast(e.load(op[0]), DType::kInt32) & ((1 << type.bits) - 1)) ^ sign) - sign;
    });
  }
}

void where(Op& op) {
  ops::select_elements(op.backend(), op[0], op[1], op[2],
                       op.output(ops::broadcast_shape_of(op.inputs())));
}

}  // namespace

Rows arithmetic_rows() {
  using ops::plain;
  return {
      formula_row("Abs", plain<kAbsolute>),
      formula_row("Acos", plain<kAcos>),
      formula_row("Acosh", plain<kAcosh>),
      formula_row("Add", plain<kAdd>),
      formula_row("And", plain<kBitAnd>),
      formula_row("Asin", plain<kAsin>),
      formula_row("Asinh", plain<kAsinh>),
      formula_row("Atan", plain<kAtan>),
      formula_row("Atanh", plain<kAtanh>),
      formula_row("BitwiseAnd", plain<kBitAnd>),
      formula_row("BitwiseNot", ops::invert),
      formula_row("BitwiseOr", plain<kBitOr>),
      formula_row("BitwiseXor", plain<kBitXor>),
      formula_row("Ceil", ops::ceiling),
      formula_row("Cos", plain<kCos>),
      formula_row("Cosh", plain<kCosh>),
      formula_row("Div", ops::divide),
      formula_row("Equal", plain<kEqual>),
      formula_row("Erf", error_function),
      formula_row("Exp", plain<kExp>),
      formula_row("Floor", plain<kRoundDown>),
      formula_row("Greater", ops::greater),
      formula_row("GreaterOrEqual", ops::greater_equal),
      formula_row("IsNaN", ops::is_nan),
      formula_row("Less", plain<kLess>),
      formula_row("LessOrEqual", plain<kLessEqual>),
      formula_row("Log", plain<kLog>),
      formula_row("Mul", plain<kMultiply>),
      formula_row("Neg", plain<kNegate>),
      formula_row("Not", ops::logical_not),
      formula_row("Or", plain<kBitOr>),
      formula_row("Pow", mixed_power),
      formula_row("Reciprocal", ops::reciprocal),
      formula_row("Round", ops::round_even),
      formula_row("Sign", ops::sign),
      formula_row("Sin", plain<kSin>),
      formula_row("Sinh", plain<kSinh>),
      formula_row("Sqrt", plain<kSquareRoot>),
      formula_row("Sub", plain<kSubtract>),
      formula_row("Tan", plain<kTan>),
      formula_row("Xor", plain<kBitXor>),
      variadic_row("Max", kMaximum),
      variadic_row("Min", kMinimum),
      variadic_row("Sum", kAdd),
      elementwise_row("Mean", mean_of_inputs),
      elementwise_row("Clip", clip),
      elementwise_row("IsInf", is_infinite),
      elementwise_row("Cast", convert),
      elementwise_row("Where", where),
      elementwise_row("Mod",
                      [](Op& op) {
                        apply(op, op.node.get("fmod", 0) != 0 ? ops::truncate_modulo
                                                              : floored_remainder);
                      }),
      elementwise_row("BitShift",
                      [](Op& op) {
                        apply(op, op.node.choice("direction", {"LEFT", "RIGHT"}) == 0
                                      ? shift_left
                                      : shift_right);
                      }),
      {"CastLike", convert},
  };
}

}  // namespace samebits::onnx
