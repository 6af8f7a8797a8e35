#include "ops/complex/butterflies.h"

namespace samebits::ops::complex {
namespace {

// The views of a stage are all [part, element, signal, position, done].
class Butterflies {
 public:
  Butterflies(Backend& backend, const FourierStage& stage, const View& input, const View& output)
      : backend_(backend),
        stage_(stage),
        input_(input.reshaped({2, input.shape[1], stage.radix, stage.positions, stage.done})
                   .moved(2, 1)),
        output_(output.reshaped({2, input.shape[1], stage.positions, stage.radix, stage.done})
                    .moved(3, 1)),
        twiddles_(backend, input.dtype, {2, stage.radix - 1, 1, stage.positions, 1},
                  stage.twiddles) {}

  void run_even(bool is_inverse) const {
    Expression e(shape_with(1));
    SmallVector<Number, 4> x;
    for (int64_t i = 0; i < stage_.radix; ++i) x.push_back(load_at(e, input_.sliced(1, i, 1)));
    SmallVector<Number, 4> y;
    if (stage_.radix == 2) {
      y = {x[0] + x[1], x[0] - x[1]};
    } else {
      const Number even = x[0] + x[2];
      const Number odd = x[1] + x[3];
      const Number gap = x[0] - x[2];
      const Number turned = times_i(is_inverse ? x[1] - x[3] : x[3] - x[1]);
      y = {even + odd, gap + turned, even - odd, gap - turned};
    }
    // The twiddle factors are looked up, since a GPU's kernel has no room for more strides.
    const Value position = e.coordinate(DType::kInt64, 3);
    for (int64_t k = 0; k < stage_.radix; ++k) {
      if (k > 0 && stage_.positions > 1) {
        const View own = twiddles_.view().sliced(1, k - 1, 1);
        y[k] = rotated(y[k], {e.lookup(own, position), e.lookup(own.from(0, 1), position)});
      }
      store_at(e, output_.sliced(1, k, 1), y[k]);
    }
    backend_.elementwise(e);
  }

  // Inputs i and radix - i meet the same cosines and opposite sines, and results k and radix - k
  // take the same two sums. That leaves a quarter of the multiplications.
  void run_odd() const {
    const int64_t half = stage_.radix / 2;
    const auto near = [&](const View& view, int64_t first) { return view.sliced(1, first, half); };
    const auto far = [&](const View& view) { return view.sliced(1, view.shape[1] - 1, half, -1); };
    const Array matrix(backend_, input_.dtype, {2, half + 1, half}, stage_.matrix);
    Dims shape = shape_with(half + 1);
    shape[0] = 2;
    const Array even(backend_, input_.dtype, shape);
    const Array odd(backend_, input_.dtype, shape);
    for (const int which : {0, 1}) {
      Expression terms(near(input_, 1).moved(1, 0).shape);
      const Value a = terms.load(near(input_, 1).moved(1, 0));
      const Value b = terms.load(far(input_).moved(1, 0));
      terms.yield(which == 0 ? a + b : a - b);
      backend_.dot({Expression::reading(matrix.view().sliced(0, which, 1).permuted({1, 2})), terms,
                    Expression::writing((which == 0 ? even : odd).view().moved(1, 0)), 1, 1, 4});
    }

    const View first = input_.sliced(1, 0, 1);
    Expression total(shape_with(1));
    const Number start = load_at(total, first);
    store_at(total, output_.sliced(1, 0, 1), start + load_at(total, even.view().sliced(1, 0, 1)));
    backend_.elementwise(total);

    Expression e(shape_with(half));
    const Number base = load_at(e, first);
    const Number middle = base + load_at(e, near(even.view(), 1));
    const Number turned = times_i(load_at(e, near(odd.view(), 1)));
    const auto finish = [&](Number z, const View& twiddles, const View& results) {
      store_at(e, results, stage_.positions > 1 ? rotated(z, load_at(e, twiddles)) : z);
    };
    finish(middle + turned, near(twiddles_.view(), 0), near(output_, 1));
    finish(middle - turned, far(twiddles_.view()), far(output_));
    backend_.elementwise(e);
  }

 private:
  Dims shape_with(int64_t elements) const {
    return {1, elements, input_.shape[2], stage_.positions, stage_.done};
  }
  static Number load_at(Expression& e, const View& view) { return load_parts(e, view, 0); }
  static void store_at(Expression& e, const View& view, Number z) { store_parts(e, view, 0, z); }

  Backend& backend_;
  const FourierStage& stage_;
  const View input_;
  const View output_;
  const Array twiddles_;
};

}  // namespace

Number rotated(Number z, Number by) {
  const Value re = call(Function::kMultiplyAdd, {z.re, by.re, -(z.im * by.im)});
  return {re, call(Function::kMultiplyAdd, {z.im, by.re, z.re * by.im})};
}

void run_stage(Backend& backend, const FourierStage& stage, bool is_inverse, const View& input,
               const View& output) {
  const Butterflies butterflies(backend, stage, input, output);
  stage.radix % 2 == 0 ? butterflies.run_even(is_inverse) : butterflies.run_odd();
}

}  // namespace samebits::ops::complex
