// The table of scalar functions that an expression can call. Adding a row here, and a formula of
// the same name to an -inl.h file, gives the function to every back end and to the conformance
// suite.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#define SAMEBITS_INLINE [[gnu::always_inline]] inline

// X(Name, formula, arity, domain). The costly functions come last, from Exp on, and cost estimates
// rely on that order.
#define SAMEBITS_FUNCTIONS(X)                        \
  X(Add, add, 2, kNumbers)                           \
  X(Subtract, subtract, 2, kNumbers)                 \
  X(Multiply, multiply, 2, kNumbers)                 \
  X(Divide, divide, 2, kNumbers)                     \
  X(Negate, negate, 1, kNumbers)                     \
  X(Absolute, absolute, 1, kNumbers)                 \
  X(Maximum, maximum, 2, kNumbers)                   \
  X(Minimum, minimum, 2, kNumbers)                   \
  X(Equal, equal, 2, kComparison)                    \
  X(Less, less, 2, kComparison)                      \
  X(LessEqual, less_equal, 2, kComparison)           \
  X(Remainder, remainder_of, 2, kNumbers)            \
  X(IntegerPower, integer_power, 2, kIntegers)       \
  X(BitAnd, bit_and, 2, kIntegers)                   \
  X(BitOr, bit_or, 2, kIntegers)                     \
  X(BitXor, bit_xor, 2, kIntegers)                   \
  X(ShiftLeft, shift_left, 2, kIntegers)             \
  X(ShiftRight, shift_right, 2, kIntegers)           \
  X(Canonical, canonical, 1, kFloats)                \
  X(MultiplyAdd, multiply_add, 3, kFloats)           \
  X(SquareRoot, square_root, 1, kFloats)             \
  X(RoundEven, round_even, 1, kFloats)               \
  X(RoundDown, round_down, 1, kFloats)               \
  X(RoundToFloat16, round_to_float16, 1, kFloat32)   \
  X(RoundToBfloat16, round_to_bfloat16, 1, kFloat32) \
  X(Exp, exponential, 1, kFloats)                    \
  X(Log, logarithm, 1, kFloats)                      \
  X(Pow, power, 2, kFloats)                          \
  X(Tanh, hyperbolic_tangent, 1, kFloats)            \
  X(Sigmoid, sigmoid, 1, kFloats)                    \
  X(Sin, sine, 1, kFloats)                           \
  X(Cos, cosine, 1, kFloats)                         \
  X(Tan, tangent, 1, kFloats)                        \
  X(Expm1, exponential_minus_one, 1, kFloats)        \
  X(Log1p, logarithm_of_one_plus, 1, kFloats)        \
  X(Softplus, softplus, 1, kFloats)                  \
  X(Erf, error_function, 1, kFloats)                 \
  X(Erfc, complementary_error_function, 1, kFloats)  \
  X(Erfinv, inverse_error_function, 1, kFloats)      \
  X(Sinh, hyperbolic_sine, 1, kFloats)               \
  X(Cosh, hyperbolic_cosine, 1, kFloats)             \
  X(Asinh, area_sine, 1, kFloats)                    \
  X(Acosh, area_cosine, 1, kFloats)                  \
  X(Atanh, area_tangent, 1, kFloats)                 \
  X(Asin, arc_sine, 1, kFloats)                      \
  X(Acos, arc_cosine, 1, kFloats)                    \
  X(Atan, arc_tangent, 1, kFloats)                   \
  X(Atan2, arc_tangent_of_ratio, 2, kFloats)

namespace samebits {

enum class Function : uint8_t {
#define SAMEBITS_ROW(Name, name, arity, domain) k##Name,
  SAMEBITS_FUNCTIONS(SAMEBITS_ROW)
#undef SAMEBITS_ROW
};

// The types of operand that a function takes. A comparison takes any number and gives a boolean.
enum class Domain : uint8_t { kNumbers, kComparison, kIntegers, kFloats, kFloat32 };

struct FunctionInfo {
  Function function;
  std::string_view name;
  int arity;
  Domain domain;
};

inline constexpr std::array kFunctions = {
#define SAMEBITS_ROW(Name, name, arity, domain) \
  FunctionInfo{Function::k##Name, #name, arity, Domain::domain},
    SAMEBITS_FUNCTIONS(SAMEBITS_ROW)
#undef SAMEBITS_ROW
};

constexpr const FunctionInfo& info(Function function) {
  return kFunctions[static_cast<size_t>(function)];
}

// Tests that run every function on a GPU split the table into this many parts, each of which is one
// program. Some compilers would take minutes over one program with all the costly functions.
inline constexpr int kFunctionParts = 8;
constexpr int part_of(Function function) {
  const int place = static_cast<int>(function) - static_cast<int>(Function::kExp);
  return place < 0 ? 0 : 1 + place % (kFunctionParts - 1);
}

// Whether the domain includes the compute type of that kind and size.
constexpr bool accepts(Domain domain, bool floating, size_t bytes) {
  switch (domain) {
    case Domain::kIntegers:
      return !floating;
    case Domain::kFloats:
      return floating;
    case Domain::kFloat32:
      return floating && bytes == 4;
    default:
      return true;
  }
}

}  // namespace samebits
