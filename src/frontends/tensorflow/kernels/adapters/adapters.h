// The adapters that the op table names. An adapter reads a node's attributes and returns a kernel.
// The kernel translates TensorFlow's inputs and outputs for a function of src/ops/, and checks what
// is TensorFlow's own convention. "Stock" in these files means TensorFlow without samebits, whose
// types of error the kernels keep.
//
// An adapter that serves several ops takes further parameters, whose values the op's row supplies
// through `with`. Each group of adapters below is in the file that its heading names.
#pragma once

#include <optional>

#include "frontends/tensorflow/kernels/attributes.h"
#include "ops/complex/formulas.h"
#include "ops/complex/fourier.h"
#include "ops/formulas.h"
#include "ops/optimizers.h"
#include "ops/ordering.h"
#include "ops/random.h"
#include "ops/resizing.h"
#include "ops/row_indices.h"
#include "ops/samplers.h"
#include "ops/scan.h"
#include "ops/segments.h"
#include "ops/special/functions.h"
#include "ops/windows.h"

namespace samebits::tf_plugin {

// Makes a plain `Adapter` by binding an adapter's further parameters, as in with<reduction, kAdd>.
template <auto kAdapter, auto... kArguments>
Kernel with(const Attributes& attributes) {
  return kAdapter(attributes, kArguments...);
}

using UnaryOperator = void (*)(Backend&, const View& input, const View& output);

// elementwise.cc
// Applies a formula to inputs that broadcast.
Kernel broadcasting(const Attributes& attributes, ops::Formula formula);
// Applies a formula to two inputs that must have one shape.
Kernel same_shape(const Attributes& attributes, ops::Formula formula);
// If the shapes do not broadcast and the node asks for no error, the result is the scalar
// `if_incompatible`.
Kernel equality(const Attributes& attributes, ops::Formula formula, bool if_incompatible);
Kernel comparing(const Attributes& attributes, const Kernel& compare, bool if_incompatible);
Kernel special_function(const Attributes& attributes, ops::special::Operator function);
Kernel clip_by_value(const Attributes& attributes);
Kernel select_rows(const Attributes& attributes);
Kernel select_elements(const Attributes& attributes);
Kernel cross(const Attributes& attributes);
Kernel add_n(const Attributes& attributes);
Kernel cast(const Attributes& attributes);

// reductions.cc
Kernel reduction(const Attributes& attributes, Function function);
Kernel arg_extreme(const Attributes& attributes, Function function);
Kernel mean(const Attributes& attributes);
Kernel euclidean_norm(const Attributes& attributes);
Kernel complex_sum(const Attributes& attributes, bool averages);
Kernel complex_product(const Attributes& attributes);
Kernel half_sum_of_squares(const Attributes& attributes);

// layers.cc
// Whether the batch axes of two factors must be equal, or may broadcast.
enum class Batches : uint8_t { kEqual, kBroadcast };
Kernel matmul(const Attributes& attributes);
Kernel batch_matmul(const Attributes& attributes, Batches batches);
Kernel bias_add(const Attributes& attributes);
Kernel bias_add_gradient(const Attributes& attributes);
Kernel softmax(const Attributes& attributes, UnaryOperator function);
Kernel cross_entropy(const Attributes& attributes);
Kernel sparse_cross_entropy(const Attributes& attributes);

// variables.cc
Kernel assign(const Attributes& attributes, Function function);

// random.cc
using Draw = void (*)(Backend&, const ops::Philox&, const View&);
// For a distribution without parameters.
Kernel draw(const Attributes& attributes, Draw distribution);
// For a distribution whose parameters are the op's last inputs.
Kernel sample(const Attributes& attributes, ops::Sampler sampler);
Kernel uniform_integers(const Attributes& attributes);
Kernel categorical(const Attributes& attributes);
Kernel batched_bounded_normal(const Attributes& attributes);
Kernel generator_binomial(const Attributes& attributes);
Kernel shuffle(const Attributes& attributes);
Kernel read_and_skip(const Attributes& attributes);
Kernel key_and_counter(const Attributes& attributes);

// creation.cc
Kernel filled_like(const Attributes& attributes, int value);
Kernel fill(const Attributes& attributes);
Kernel range(const Attributes& attributes);
Kernel one_hot(const Attributes& attributes);

// reshaping.cc
Kernel identity(const Attributes& attributes);
Kernel reshape(const Attributes& attributes);
Kernel expand_dims(const Attributes& attributes);
Kernel shape_of(const Attributes& attributes);
Kernel bitcast(const Attributes& attributes);

// shapes.cc
Kernel rank_of(const Attributes& attributes);
Kernel size_of_tensor(const Attributes& attributes);
Kernel variable_shape(const Attributes& attributes);
Kernel squeeze(const Attributes& attributes);
Kernel broadcast_gradient_axes(const Attributes& attributes);
Kernel concatenation_offsets(const Attributes& attributes);
Kernel invert_permutation(const Attributes& attributes);
Kernel stitch_shapes(const Attributes& attributes);

// slicing.cc
// Makes output `index`, of `shape`, a row-major copy of `view`, which is a view of input `input`.
// If the view is all of that input in order, the output shares the input's memory instead.
void output_view(Call& call, int index, int input, const View& view, const Dims& shape);
Kernel broadcast_to(const Attributes& attributes);
Kernel tile(const Attributes& attributes);
Kernel transpose(const Attributes& attributes);
Kernel reverse(const Attributes& attributes);
Kernel slice(const Attributes& attributes);
Kernel clamped_slice(const Attributes& attributes);
Kernel clamped_slice_update(const Attributes& attributes);
Kernel strided_slice(const Attributes& attributes);
Kernel strided_slice_gradient(const Attributes& attributes);
Kernel strided_slice_update(const Attributes& attributes);
Kernel strided_slice_assign(const Attributes& attributes);

// padding.cc
Kernel pad(const Attributes& attributes);
Kernel mirror_pad(const Attributes& attributes);
Kernel mirror_pad_gradient(const Attributes& attributes);

// joining.cc
Kernel concatenate(const Attributes& attributes);
Kernel pack(const Attributes& attributes);
Kernel unpack(const Attributes& attributes);
Kernel split(const Attributes& attributes);
Kernel split_by_sizes(const Attributes& attributes);

// gathering.cc
// Reads the `bad_indices_policy` attribute. An op that lacks it raises an error for a bad index.
ops::BadIndex bad_index_policy(const Attributes& attributes);
Kernel gather(const Attributes& attributes);
Kernel resource_gather(const Attributes& attributes);
Kernel gather_nd(const Attributes& attributes);
Kernel resource_gather_nd(const Attributes& attributes);

// scattering.cc
// `function` combines an element with its update. Without one, the update replaces the element.
Kernel tensor_scatter(const Attributes& attributes, std::optional<Function> function);
Kernel scatter_in_place(const Attributes& attributes, std::optional<Function> function);
Kernel resource_scatter(const Attributes& attributes, std::optional<Function> function);
Kernel resource_scatter_nd(const Attributes& attributes, std::optional<Function> function);
Kernel scatter_nd(const Attributes& attributes);

// segments.cc
// Whether a matrix of values is counted into one set of bins, or into a set for each row.
enum class Bins : uint8_t { kShared, kForEachRow };
Kernel unsorted_segments(const Attributes& attributes, Function function);
Kernel sorted_segments(const Attributes& attributes, Function function, ops::Scaling scaling);
Kernel sparse_segments(const Attributes& attributes, ops::Scaling scaling);
Kernel sparse_segments_gradient(const Attributes& attributes, ops::Scaling scaling);
Kernel bincount(const Attributes& attributes, Bins bins);
Kernel sparse_matmul(const Attributes& attributes);

// ordering.cc
Kernel top_k(const Attributes& attributes);
Kernel in_top_k(const Attributes& attributes);
Kernel search_sorted(const Attributes& attributes, ops::Side side);
Kernel bucketize(const Attributes& attributes);
using ScanMethod = decltype(&ops::scan_along);
Kernel scan(const Attributes& attributes, Function function, ScanMethod method);

// convolution.cc
enum class ConvolutionKind : uint8_t { k2D, k3D, kDepthwise };
Kernel convolution(const Attributes& attributes, ConvolutionKind kind);
Kernel convolution_input_gradient(const Attributes& attributes, ConvolutionKind kind);
Kernel convolution_filter_gradient(const Attributes& attributes, ConvolutionKind kind);

// pooling.cc
using Pooling = void (*)(Backend&, const ops::WindowGeometry&, const View& input,
                         const View& output);
Kernel pool(const Attributes& attributes, Pooling pooling, int spatial_axes);
Kernel max_pool_gradient(const Attributes& attributes, int spatial_axes);
Kernel max_pool_second_gradient(const Attributes& attributes, int spatial_axes);
Kernel average_pool_gradient(const Attributes& attributes, int spatial_axes);

// normalisation.cc
Kernel batch_normalisation(const Attributes& attributes);
Kernel batch_normalisation_gradient(const Attributes& attributes);

// matrices.cc
Kernel einsum(const Attributes& attributes);
Kernel band_part(const Attributes& attributes);
Kernel diagonal_part(const Attributes& attributes);
Kernel set_diagonal(const Attributes& attributes);
Kernel diagonal_matrix(const Attributes& attributes);

// factorisations.cc
Kernel qr(const Attributes& attributes);
Kernel solve(const Attributes& attributes);
Kernel cholesky(const Attributes& attributes);
Kernel triangular_solve(const Attributes& attributes);
Kernel lu(const Attributes& attributes);
Kernel determinant(const Attributes& attributes);
Kernel least_squares(const Attributes& attributes);
Kernel symmetric_eigen(const Attributes& attributes);
Kernel singular_values(const Attributes& attributes);

// complex.cc
Kernel complex_formula(const Attributes& attributes, ops::complex::Formula formula);
Kernel complex_equality(const Attributes& attributes, ops::complex::Formula formula,
                        bool if_incompatible);
Kernel join_parts(const Attributes& attributes);
// Takes the real (0) or the imaginary (1) parts.
Kernel take_part(const Attributes& attributes, int index);
// With a second input, it also transposes.
Kernel conjugate(const Attributes& attributes);
Kernel complex_ones_like(const Attributes& attributes);
Kernel fourier_transform(const Attributes& attributes, ops::complex::FourierKind kind, int axes);

// complex_by_parts.cc. These make a kernel for complex numbers from the op's own for real ones.
// For an op that only moves data, which is given each complex64 as an int64.
Kernel complex_as_bits(const Attributes& attributes);
// For an op that is linear in all its complex inputs at once, such as a sum.
Kernel complex_linear(const Attributes& attributes);
// For an op that is linear in each of its two inputs, such as a matrix product.
Kernel complex_bilinear(const Attributes& attributes);

// detection.cc
// What a suppression op is given: the boxes, or a matrix of their overlaps.
enum class Overlaps : uint8_t { kOfBoxes, kGiven };
Kernel non_max_suppression(const Attributes& attributes, Overlaps overlaps);
Kernel combined_non_max_suppression(const Attributes& attributes);
Kernel crop_and_resize(const Attributes& attributes);
Kernel crop_image_gradient(const Attributes& attributes);
Kernel crop_box_gradient(const Attributes& attributes);
Kernel sample_crop(const Attributes& attributes);

// ctc.cc
enum class Blank : uint8_t { kLast, kFirst };
Kernel ctc_loss(const Attributes& attributes, Blank blank);
Kernel ctc_greedy_decoder(const Attributes& attributes);
Kernel ctc_beam_decoder(const Attributes& attributes);

// candidates.cc
enum class Classes : uint8_t { kUniform, kLogUniform, kLearned, kWeighted };
Kernel sample_candidates(const Attributes& attributes, Classes classes);

// quantisation.cc
// Where a fake quantisation finds its range.
enum class Ranges : uint8_t { kInAttributes, kInScalars, kForEachChannel };
Kernel fake_quantise(const Attributes& attributes, Ranges ranges);
Kernel fake_quantise_gradient(const Attributes& attributes, Ranges ranges);
Kernel quantise_and_back(const Attributes& attributes);
Kernel quantise_and_back_gradient(const Attributes& attributes);

// sparse.cc
Kernel sparse_with_sparse(const Attributes& attributes, Function function);
Kernel sparse_with_dense(const Attributes& attributes, ops::Formula formula);
Kernel add_sparse_to_dense(const Attributes& attributes);
Kernel sparse_reduction(const Attributes& attributes, Function function);
Kernel sparse_softmax(const Attributes& attributes);
Kernel fill_empty_rows_gradient(const Attributes& attributes);
Kernel sparse_bincount(const Attributes& attributes);
Kernel ragged_bincount(const Attributes& attributes);

// images.cc
// A method of resizing either has a function of its own, or supplies weights for ops::resample.
using DirectResize = void (*)(Backend&, const View& images, const ops::Resize& down,
                              const ops::Resize& across, const View& output);
using ResizeWeights = ops::Resampling (*)(const ops::Resize&);
using ColourAdjustment = void (*)(Backend&, const View& input, const View& amount,
                                  const View& output);
Kernel resize(const Attributes& attributes, DirectResize method);
Kernel resize_by_weights(const Attributes& attributes, ResizeWeights weights);
Kernel resize_gradient(const Attributes& attributes, ResizeWeights weights);
Kernel resize_nearest_gradient(const Attributes& attributes);
Kernel scale_and_translate(const Attributes& attributes);
Kernel scale_and_translate_gradient(const Attributes& attributes);
Kernel warp(const Attributes& attributes);
Kernel convert_colour(const Attributes& attributes, UnaryOperator convert);
Kernel adjust_colour(const Attributes& attributes, ColourAdjustment adjust);

// blocks.cc
Kernel space_to_batch(const Attributes& attributes);
Kernel batch_to_space(const Attributes& attributes);
Kernel space_to_depth(const Attributes& attributes);
Kernel depth_to_space(const Attributes& attributes);
Kernel patches(const Attributes& attributes);

// reordering.cc
Kernel roll(const Attributes& attributes);
Kernel reverse_sequence(const Attributes& attributes);

// optimizers.cc
// The first `variables` inputs are variables, and input number `gradient` is the gradient.
Kernel optimizer_step(const Attributes& attributes, ops::Rule rule, int variables, int gradient,
                      bool is_sparse);

// ../reference_assignment.cc, which needs TensorFlow's headers.
Kernel assign_reference(const Attributes& attributes);

// ../variants.cc, which needs TensorFlow's headers.
Kernel add_variants(const Attributes& attributes);
Kernel zeros_like_variant(const Attributes& attributes);

}  // namespace samebits::tf_plugin
