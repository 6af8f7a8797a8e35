// The rows for complex numbers: their own ops, and the complex forms of other ops.

#include "frontends/tensorflow/kernels/rows/rows.h"

#include <algorithm>

#include "ops/doubling.h"

namespace samebits::tf_plugin::rows {
namespace {

namespace complex = ops::complex;

template <complex::Formula kFormula>
constexpr Adapter kComplexFormula = with<complex_formula, kFormula>;

Table complex_ops() {
  OpRow adjoint = {"ConjugateTranspose", transpose, {{"T", kAll | kComplex}}, {"perm"}};
  adjoint.complex_adapter = conjugate;
  return {
      {"Complex", join_parts, {{"T", kWideFloats}, {"Tout", kComplex}}},
      {"Real", with<take_part, 0>, {{"T", kComplex}, {"Tout", kWideFloats}}},
      {"Imag", with<take_part, 1>, {{"T", kComplex}, {"Tout", kWideFloats}}},
      {"ComplexAbs", kComplexFormula<complex::magnitude>, {{"T", kComplex}, {"Tout", kWideFloats}}},
      {"Angle", kComplexFormula<complex::angle>, {{"T", kComplex}, {"Tout", kWideFloats}}},
      {"Conj", conjugate, {{"T", kComplex}}},
      adjoint,
  };
}

struct ComplexForm {
  Adapter adapter;
  std::vector<std::string_view> ops;
};

std::vector<ComplexForm> complex_forms() {
  using complex::x_times_function_of_y;
  using complex::zero_if_x_is_zero;
  using complex::zero_if_y_is_zero;
  return {
      {kComplexFormula<complex::add>, {"Add", "AddV2"}},
      {kComplexFormula<complex::subtract>, {"Sub"}},
      {kComplexFormula<complex::multiply>, {"Mul", "Square"}},
      {kComplexFormula<complex::divide>, {"Div", "RealDiv"}},
      {kComplexFormula<zero_if_y_is_zero<complex::divide>>, {"DivNoNan"}},
      {kComplexFormula<zero_if_y_is_zero<complex::multiply>>, {"MulNoNan"}},
      {kComplexFormula<zero_if_x_is_zero<complex::divide>>, {"Xdivy"}},
      {kComplexFormula<x_times_function_of_y<complex::logarithm>>, {"Xlogy"}},
      {kComplexFormula<x_times_function_of_y<complex::logarithm_of_one_plus>>, {"Xlog1py"}},
      {kComplexFormula<complex::negate>, {"Neg"}},
      {kComplexFormula<complex::sign>, {"Sign"}},
      {kComplexFormula<complex::squared_difference>, {"SquaredDifference"}},
      {kComplexFormula<complex::reciprocal>, {"Inv", "Reciprocal"}},
      {kComplexFormula<complex::square_root>, {"Sqrt"}},
      {kComplexFormula<complex::reciprocal_root>, {"Rsqrt"}},
      {kComplexFormula<complex::exponential>, {"Exp"}},
      {kComplexFormula<complex::exponential_minus_one>, {"Expm1"}},
      {kComplexFormula<complex::logarithm>, {"Log"}},
      {kComplexFormula<complex::logarithm_of_one_plus>, {"Log1p"}},
      {kComplexFormula<complex::power>, {"Pow"}},
      {kComplexFormula<complex::sine>, {"Sin"}},
      {kComplexFormula<complex::cosine>, {"Cos"}},
      {kComplexFormula<complex::tangent>, {"Tan"}},
      {kComplexFormula<complex::hyperbolic_sine>, {"Sinh"}},
      {kComplexFormula<complex::hyperbolic_cosine>, {"Cosh"}},
      {kComplexFormula<complex::hyperbolic_tangent>, {"Tanh"}},
      {kComplexFormula<complex::sigmoid>, {"Sigmoid"}},
      {kComplexFormula<complex::root_gradient>, {"SqrtGrad"}},
      {kComplexFormula<complex::reciprocal_root_gradient>, {"RsqrtGrad"}},
      {kComplexFormula<complex::reciprocal_gradient>, {"InvGrad", "ReciprocalGrad"}},
      {kComplexFormula<complex::tanh_gradient>, {"TanhGrad"}},
      {kComplexFormula<complex::sigmoid_gradient>, {"SigmoidGrad"}},
      {with<complex_equality, complex::equal, false>, {"Equal"}},
      {with<complex_equality, complex::not_equal, true>, {"NotEqual"}},
      {with<complex_sum, false>, {"Sum"}},
      {with<complex_sum, true>, {"Mean"}},
      {complex_product, {"Prod"}},
      {with<scan, kMultiply, ops::scan_by_doubling>, {"Cumprod"}},
      {complex_linear,
       {"AddN", "BiasAdd", "BiasAddGrad", "Cumsum", "ScatterNd", "TensorScatterUpdate",
        "TensorScatterAdd", "TensorScatterSub", "UnsortedSegmentSum", "SegmentSum",
        "StridedSliceGrad"}},
      {complex_bilinear, {"MatMul", "BatchMatMul", "BatchMatMulV2", "Einsum"}},
      // The usual adapter of these two takes complex numbers as pairs of floats.
      {nullptr, {"AssignAddVariableOp", "AssignSubVariableOp"}},
  };
}

// staged_kernels.cc serves the ops on complex variables, and a bitcast reads its types itself.
bool moves_complex_as_bits(const OpRow& row) {
  return row.role == Role::kMoves && row.constraints[0].types == kAll &&
         !row.name.starts_with("Resource") && row.name != "Bitcast";
}

}  // namespace

void add_complex_numbers(Table& table) {
  for (OpRow& row : table) {
    if (!moves_complex_as_bits(row)) continue;
    row.constraints[0].types |= type_bit(DType::kComplex64);
    row.complex_adapter = row.name == "OnesLike" ? complex_ones_like : complex_as_bits;
  }
  for (const ComplexForm& form : complex_forms()) {
    for (const std::string_view name : form.ops) {
      OpRow& row = row_named(table, name);
      row.constraints[0].types |= kComplex;
      row.complex_adapter = form.adapter;
    }
  }
  for (const std::string_view name : {"Sum", "Mean"}) row_named(table, name).provisional = kComplex;
  std::ranges::copy(complex_ops(), std::back_inserter(table));
}

}  // namespace samebits::tf_plugin::rows
