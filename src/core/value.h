// Operators and functions on the values of an expression. Each adds nodes to that expression.
// Operands share one type, and a plain number takes the type of the value beside it.
#pragma once

#include <concepts>

#include "core/expression.h"

namespace samebits {

Value call(Function function, std::initializer_list<Value> operands);

// A constant of the same type as `value`.
template <class Number>
Value like(Value value, Number number) {
  if constexpr (std::same_as<Number, Value>) {
    return number;
  } else {
    return value.expression->constant(value.type, number);
  }
}

template <class T>
concept Operand = std::same_as<T, Value> || std::is_arithmetic_v<T>;

#define SAMEBITS_BINARY(name, function)               \
  template <Operand Right>                            \
  Value name(Value a, Right b) {                      \
    return call(Function::function, {a, like(a, b)}); \
  }
SAMEBITS_BINARY(operator+, kAdd)
SAMEBITS_BINARY(operator-, kSubtract)
SAMEBITS_BINARY(operator*, kMultiply)
SAMEBITS_BINARY(operator/, kDivide)
SAMEBITS_BINARY(operator%, kRemainder)
SAMEBITS_BINARY(operator&, kBitAnd)
SAMEBITS_BINARY(operator|, kBitOr)
SAMEBITS_BINARY(operator^, kBitXor)
SAMEBITS_BINARY(operator<<, kShiftLeft)
SAMEBITS_BINARY(operator>>, kShiftRight)
SAMEBITS_BINARY(operator<, kLess)
SAMEBITS_BINARY(operator<=, kLessEqual)
SAMEBITS_BINARY(equal, kEqual)
SAMEBITS_BINARY(maximum, kMaximum)
SAMEBITS_BINARY(minimum, kMinimum)
#undef SAMEBITS_BINARY

template <Operand Right>
Value operator>(Value a, Right b) {
  return like(a, b) < a;
}

template <Operand Right>
Value operator>=(Value a, Right b) {
  return like(a, b) <= a;
}

inline Value operator-(Value x) { return call(Function::kNegate, {x}); }
inline Value operator!(Value boolean) { return boolean ^ 1; }

// The function of one operand, as something that can be named in a table.
template <Function kFunction>
Value unary(Value x) {
  return call(kFunction, {x});
}

Value select(Value condition, Value yes, Value no);
// The same bits as another compute type of that size.
Value bitcast(Value x, DType type);
// What storing `x` as `dtype` and loading it again would give.
Value round_to_storage(Value x, DType dtype);
// By rules 7 to 9. The result is one that `dtype` holds exactly.
Value cast(Value x, DType dtype);

}  // namespace samebits
