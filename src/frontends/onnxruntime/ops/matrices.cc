// Matrix products of floats and of wide integers, and determinants.

#include "frontends/onnxruntime/ops/matrices.h"

#include <algorithm>
#include <map>
#include <sstream>

#include "frontends/onnxruntime/ops/table.h"
#include "ops/einsum.h"
#include "ops/lu.h"
#include "ops/matmul.h"
#include "ops/shapes.h"

namespace samebits::onnx {
namespace {

// x times the attribute of that name. A factor of 1 is left out.
Value times_attribute(const Op& op, const char* name, Value x) {
  const float factor = op.node.get(name, 1.0F);
  if (factor == 1) return x;
  if (is_float(x.type)) return x * ops::parameter_like(x, factor);
  const Value real = cast(x, DType::kFloat32);
  return cast(real * ops::parameter_like(real, factor), x.type);
}

View transposed_if(const Op& op, const char* attribute, const View& view) {
  return op.node.get(attribute, 0) != 0 && view.rank() > 1 ? view.transposed() : view;
}

void arrange_panels(Op& op) {
  const View matrix = op[0].permuted(op.node.get("perm", Dims()));
  const View values = op.output(ops::Panels::shape_for(matrix.shape, op.node.get("width", 1)));
  ops::Panels::arrange(op.backend(), matrix, values, op.output({}, 1));
}

// The shape of the product of `left` with the node's panels.
Dims panel_product_shape(const Op& op, const View& left) {
  const Dims right = {op[1].shape[1], op.node.panel_columns};
  require(left.rank() > 0 && left.shape.back() == right[0], "cannot multiply shape ", left.shape,
          " by ", right);
  Dims shape = left.shape;
  shape.back() = right[1];
  return shape;
}

void matmul(Op& op) {
  if (op.node.panel_columns > 0) {
    const View output = op.output(panel_product_shape(op, op[0]));
    const auto as_matrix = [](const View& view) {
      return view.reshaped({view.count() / view.shape.back(), view.shape.back()});
    };
    panels_of(op).multiply(op.backend(), as_matrix(op[0]), as_matrix(output));
    return;
  }
  const Factors factors(op[0], op[1]);
  ops::matmul(op.backend(), factors.left, factors.right, factors.output(op));
}

void gemm(Op& op) {
  const View left = transposed_if(op, "transA", op.ranked(0, 2, "A"));
  const bool has_panels = op.node.panel_columns > 0;
  const View product = has_panels
                           ? op.array(left.dtype, panel_product_shape(op, left))
                           : op.product(left, transposed_if(op, "transB", op.ranked(1, 2, "B")));
  if (has_panels) panels_of(op).multiply(op.backend(), left, product);
  op.store(op.output(product.shape), [&](Expression& e) {
    const Value scaled = times_attribute(op, "alpha", e.load(product));
    const bool adds = op.has(2) && op.node.get("beta", 1.0F) != 0;
    return adds ? scaled + times_attribute(op, "beta", e.load(op[2])) : scaled;
  });
}

void fused_matmul(Op& op) {
  const auto factor = [&](int index, const char* of_batch, const char* of_matrix) {
    const View view = op[index];
    const bool moves = op.node.get(of_batch, 0) != 0 && view.rank() > 2;
    return transposed_if(op, of_matrix, moves ? view.moved(0, view.rank() - 2) : view);
  };
  const Factors factors(factor(0, "transBatchA", "transA"), factor(1, "transBatchB", "transB"));
  const View product = op.product(factors.left, factors.right);
  op.store(factors.output(op),
           [&](Expression& e) { return times_attribute(op, "alpha", e.load(product)); });
}

// The labels of `terms` that pass the test, in alphabetical order after any ellipsis.
std::string labels_where(const std::string& terms,
                         const std::function<bool(char, int count)>& test) {
  std::map<char, int> counts;
  for (const char label : terms) ++counts[label];
  std::string labels = counts.erase('.') > 0 ? "..." : "";
  counts.erase(',');
  for (const auto& [label, count] : counts) {
    if (test(label, count)) labels += label;
  }
  return labels;
}

// More than two inputs are multiplied from left to right.
void einsum(Op& op) {
  std::string equation = op.node.get("equation", "");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  const std::string given = equation.substr(0, arrow);
  const std::string result = arrow != std::string::npos
                                 ? equation.substr(arrow + 2)
                                 : labels_where(given, [](char, int count) { return count == 1; });
  std::vector<std::string> terms;
  std::istringstream stream(given + ',');
  for (std::string term; std::getline(stream, term, ',');) terms.push_back(term);
  std::vector<View> inputs = op.inputs();
  require(terms.size() == inputs.size(), "the equation ", equation, " does not take ",
          inputs.size(), " inputs");
  while (inputs.size() > 2) {
    std::string later = result;
    for (size_t i = 2; i < terms.size(); ++i) later += terms[i];
    const std::string pair = terms[0] + ',' + terms[1];
    terms[1] =
        labels_where(pair, [&](char label, int) { return later.find(label) != std::string::npos; });
    const ops::Einsum step(pair + "->" + terms[1], std::span(inputs).first(2));
    inputs[1] = op.array(inputs[0].dtype, step.output_shape());
    step.run(op.backend(), inputs[1]);
    inputs.erase(inputs.begin());
    terms.erase(terms.begin());
  }
  const ops::Einsum last(terms[0] + (terms.size() > 1 ? ',' + terms[1] : "") + "->" + result,
                         inputs);
  last.run(op.backend(), op.output(last.output_shape()));
}

void determinant(Op& op) {
  const View matrices = ops::as_matrices(op.converted(op[0], compute_type(op[0].dtype)));
  require(matrices.shape[1] == matrices.shape[2], "the matrices of ", op[0].shape,
          " are not square");
  const View result = op.array(matrices.dtype, ops::matrix_batch(op[0].shape));
  if (result.count() > 0) ops::determinant(op.backend(), matrices, result);
  op.give(result);
}

}  // namespace

Factors::Factors(const View& given_left, const View& given_right)
    : left(given_left.rank() == 1 ? given_left.expanded(0) : given_left),
      right(given_right.rank() == 1 ? given_right.expanded(1) : given_right) {
  ops::require_matrix_factors(left.shape, right.shape);
  given_shape = shape = ops::product_shape(left.shape, right.shape);
  if (given_left.rank() == 1) given_shape.erase(shape.size() - 2);
  if (given_right.rank() == 1) given_shape.pop_back();
}

ops::Panels panels_of(const Op& op) {
  return {op[1], op.node.panel_columns,
          static_cast<float>(op.number(kLeastWeight, "the least weight"))};
}

Rows matrix_rows() {
  return {
      {.type = "Det", .kernel = determinant, .kind = inference::Node::Kind::kAlone},
      {"Einsum", einsum},
      {"Gemm", gemm, {kLeastWeight}},
      {"MatMul", matmul, {kLeastWeight}},
      {.type = "samebits.Panels",
       .kernel = arrange_panels,
       .refusal = [](const Node&) { return "not an op of ONNX"; }},
      {"com.microsoft.FusedMatMul", fused_matmul},
  };
}

}  // namespace samebits::onnx
