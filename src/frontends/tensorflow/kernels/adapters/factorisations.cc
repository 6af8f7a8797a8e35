// Adapters for the matrix factorisations, and the ops that solve linear systems.

#include "frontends/tensorflow/kernels/adapters/adapters.h"
#include "ops/cholesky.h"
#include "ops/host/decompositions.h"
#include "ops/host/values.h"
#include "ops/lu.h"
#include "ops/qr.h"
#include "ops/shapes.h"
#include "ops/triangular.h"

namespace samebits::tf_plugin {
namespace {

using ops::as_matrices;

View square_matrices(const Call& call) {
  ops::require_square_system(call.input(0).shape, call.input(0).shape);
  return as_matrices(call.input(0));
}

// Makes an output of `extents` for each matrix of input 0, and views it with one batch axis.
View output_per_matrix(Call& call, int index, const Dims& extents) {
  Dims shape = ops::matrix_batch(call.input(0).shape);
  Dims flat = {element_count(shape)};
  shape.append(extents);
  flat.append(extents);
  return call.output(index, shape).reshaped(flat);
}

// An output that the node's attributes do not ask for is a scalar.
View unwanted_output(Call& call, int index) {
  View scalar = call.output(index, {});
  ops::fill(call.backend(), scalar, 0);
  return scalar;
}

}  // namespace

Kernel qr(const Attributes& attributes) {
  return [is_full = attributes.flag("full_matrices")](Call& call) {
    const View input = call.input(0);
    const ops::QrShapes shapes = ops::qr_shapes(input.shape, is_full);
    ops::qr(call.backend(), as_matrices(input), as_matrices(call.output(0, shapes.q)),
            as_matrices(call.output(1, shapes.r)));
  };
}

// MatrixSolve has the right-hand side as its second input. MatrixInverse has no second input, and
// its result has the matrix's shape.
Kernel solve(const Attributes& attributes) {
  return [transposes = attributes.flag("adjoint")](Call& call) {
    const View last = call.input(call.input_count() - 1);
    ops::require_square_system(call.input(0).shape, last.shape);
    const View matrix = as_matrices(call.input(0));
    ops::solve(call.backend(), call.op(), transposes ? matrix.transposed() : matrix,
               call.input_count() == 2 ? std::optional(as_matrices(last)) : std::nullopt,
               as_matrices(call.output(0, last.shape)));
  };
}

Kernel cholesky(const Attributes& /*attributes*/) {
  return [](Call& call) {
    const View input = square_matrices(call);
    ops::cholesky(call.backend(), input, as_matrices(call.output(0, call.input(0).shape)));
  };
}

Kernel triangular_solve(const Attributes& attributes) {
  return
      [is_lower = attributes.flag("lower"), transposes = attributes.flag("adjoint")](Call& call) {
        const View matrix = call.input(0);
        const View output = call.output(0, ops::solution_shape(matrix.shape, call.input(1).shape));
        ops::solve_triangular(call.backend(),
                              is_lower != transposes ? Triangle::kLower : Triangle::kUpper,
                              transposes ? matrix.transposed() : matrix, call.input(1), output);
      };
}

Kernel lu(const Attributes& /*attributes*/) {
  return [](Call& call) {
    const View input = square_matrices(call);
    const View factors = as_matrices(call.output(0, call.input(0).shape));
    ops::lu(call.backend(), call.op(), input, factors,
            output_per_matrix(call, 1, {input.shape[1]}));
  };
}

// An op with two outputs gives the sign and the logarithm.
Kernel determinant(const Attributes& /*attributes*/) {
  return [](Call& call) {
    const View input = square_matrices(call);
    const View first = output_per_matrix(call, 0, {});
    if (call.output_count() == 1) {
      ops::determinant(call.backend(), input, first);
    } else {
      ops::log_determinant(call.backend(), input, first, output_per_matrix(call, 1, {}));
    }
  };
}

// Only the `fast` form has a penalty, and it refuses a matrix without full rank.
Kernel least_squares(const Attributes& attributes) {
  return [is_fast = attributes.flag("fast")](Call& call) {
    const View matrix = as_matrices(call.input(0));
    const View right = as_matrices(call.input(1));
    require(ops::matrix_batch(call.input(0).shape) == ops::matrix_batch(call.input(1).shape) &&
                matrix.shape[1] == right.shape[1],
            "the matrix ", call.input(0).shape, " does not fit a right-hand side of ",
            call.input(1).shape);
    const View output = output_per_matrix(call, 0, {matrix.shape[2], right.shape[2]});
    const auto penalty =
        ops::host::number_of<double>(call.backend(), call.input(2), "l2_regularizer");
    require(penalty >= 0, "l2_regularizer must be >= 0, not ", penalty);
    const bool has_full_rank =
        ops::host::least_squares(call.backend(), matrix, right, is_fast ? penalty : 0, output);
    require(has_full_rank || !is_fast,
            "Input matrix was rank deficient or ill-conditioned. Try setting fast=False or provide "
            "a larger l2_regularizer > 0.");
  };
}

Kernel symmetric_eigen(const Attributes& attributes) {
  return [has_vectors = attributes.flag("compute_v")](Call& call) {
    const View input = square_matrices(call);
    const View values = output_per_matrix(call, 0, {input.shape[1]});
    const View vectors =
        has_vectors ? call.output(1, call.input(0).shape) : unwanted_output(call, 1);
    ops::host::symmetric_eigen(call.backend(), input, values,
                               has_vectors ? std::optional(as_matrices(vectors)) : std::nullopt);
  };
}

Kernel singular_values(const Attributes& attributes) {
  return [has_vectors = attributes.flag("compute_uv"),
          is_full = attributes.flag("full_matrices")](Call& call) {
    const View input = as_matrices(call.input(0));
    const int64_t count = std::min(input.shape[1], input.shape[2]);
    const View values = output_per_matrix(call, 0, {count});
    const auto vectors = [&](int axis) {
      if (!has_vectors) return unwanted_output(call, axis);
      return output_per_matrix(call, axis,
                               {input.shape[axis], is_full ? input.shape[axis] : count});
    };
    const ops::host::SingularVectors both = {vectors(1), vectors(2)};
    ops::host::singular_values(call.backend(), input, values,
                               has_vectors ? std::optional(both) : std::nullopt);
  };
}

}  // namespace samebits::tf_plugin
