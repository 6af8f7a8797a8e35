// The rows of the op table, by family, and the shorthand in which they are written.
#pragma once

#include <vector>

#include "frontends/tensorflow/kernels/adapters/adapters.h"
#include "frontends/tensorflow/kernels/op_table.h"

namespace samebits::tf_plugin::rows {

using Table = std::vector<OpRow>;

// Each of these is in the file of its name.
Table networks();
Table fourier();
Table linear_algebra();
Table special_functions();
Table detection();
Table speech();
Table sampling();
Table quantisation();
Table sparse();
// These two add rows, and also build on those that the table already has.
void add_reference_variables(Table& table);
void add_complex_numbers(Table& table);

// The row of an op that the table must have.
OpRow& row_named(Table& table, std::string_view name);

using enum Function;
using ops::plain;

inline constexpr Types kAll = type_bit(DType::kFloat64) * 2 - 1;
inline constexpr Types kNumbers = kAll & ~type_bit(DType::kBool);
inline constexpr Types kIntegers = kNumbers & (type_bit(DType::kFloat16) - 1);
inline constexpr Types kFloats = kNumbers & ~kIntegers;
// The floats that are computed in float32, which are float32, float16 and bfloat16.
inline constexpr Types kSingles = kFloats & ~type_bit(DType::kFloat64);
inline constexpr Types kWideFloats = type_bit(DType::kFloat32) | type_bit(DType::kFloat64);
inline constexpr Types kComplex = type_bit(DType::kComplex64) | type_bit(DType::kComplex128);
inline constexpr Types kIndices = type_bit(DType::kInt32) | type_bit(DType::kInt64);

// In place of a function, this makes a scatter replace its target's elements.
inline constexpr std::nullopt_t kReplace = std::nullopt;

// The functions below make the usual kinds of row. "T" is the attribute that holds an op's type.

// An op that applies a formula of ops/formulas.h to inputs that broadcast.
template <ops::Formula kFormula>
OpRow elementwise(std::string_view name, Types types) {
  return {name, with<broadcasting, kFormula>, {{"T", types}}};
}

// The gradient op of an elementwise op. Its two inputs must have one shape.
template <ops::Formula kFormula>
OpRow gradient(std::string_view name, Types types) {
  return {name, with<same_shape, kFormula>, {{"T", types}}};
}

// An elementwise op that takes only booleans, and so has no type attribute.
template <ops::Formula kFormula>
OpRow logical(std::string_view name) {
  OpRow row{name, with<broadcasting, kFormula>};
  row.is_logical = true;
  return row;
}

inline OpRow moves(std::string_view name, Adapter adapter,
                   std::vector<const char*> host_arguments = {}) {
  return {name, adapter, {{"T", kAll}}, std::move(host_arguments), Role::kMoves};
}

inline OpRow passes_int32(std::string_view name, Adapter adapter,
                          std::vector<const char*> host_arguments = {}) {
  return {name, adapter, {{"T", kAll}}, std::move(host_arguments), Role::kPassesInt32};
}

// A matrix product. Stock's CPU kernels are kept for integers, which have no rounding.
inline OpRow product(std::string_view name, Adapter adapter) {
  OpRow row{name, adapter, {{"T", kFloats | kIndices}}};
  row.stock_on_cpu = kIndices;
  return row;
}

// The op's first `kVariables` inputs are variables, and input number `kGradient` is the gradient.
template <ops::Rule kRule, int kVariables, int kGradient>
OpRow optimizer(std::string_view name) {
  return {name, with<optimizer_step, kRule, kVariables, kGradient, false>, {{"T", kFloats}}};
}

// As `optimizer`, for an op whose gradient has only the rows that its `indices` input names.
template <ops::Rule kRule, int kVariables, int kGradient>
OpRow sparse_optimizer(std::string_view name) {
  OpRow row{name, with<optimizer_step, kRule, kVariables, kGradient, true>, {{"T", kFloats}}};
  row.host_arguments = {"indices"};
  row.fusion = Fusion::kNever;
  return row;
}

// The functions below amend a row.

inline OpRow unfused(OpRow row) {
  row.fusion = Fusion::kNever;
  return row;
}

inline OpRow unfused_in_float64(OpRow row) {
  row.fusion = Fusion::kExceptInFloat64;
  return row;
}

inline OpRow int32_on_device(OpRow row) {
  row.int32 = Int32::kAlwaysOnDevice;
  return row;
}

inline OpRow cpu_only(OpRow row) {
  row.role = Role::kComputesOnCpu;
  row.fusion = Fusion::kNever;
  return row;
}

inline OpRow with_variants(OpRow row, Adapter adapter) {
  row.variant_adapter = adapter;
  return row;
}

inline OpRow only_in(DType dtype, OpRow row) {
  row.only_type = dtype;
  return row;
}

inline OpRow provisional_in(Types types, OpRow row) {
  row.provisional |= types;
  return row;
}

}  // namespace samebits::tf_plugin::rows
