// The Cooley-Tukey algorithm in Stockham's order, and Bluestein's for a large prime factor.

#include "ops/complex/transform.h"

#include <algorithm>
#include <array>
#include <numbers>
#include <optional>

#include "core/storage.h"
#include "numerics/numerics.h"
#include "ops/complex/butterflies.h"
#include "ops/elementwise.h"

namespace samebits::ops::complex {
namespace {

// The cosine and sine of the fraction k / n of a turn. The circle's symmetries are applied to the
// integers, so that the values at quarter turns are exact.
std::array<double, 2> on_circle(int64_t k, int64_t n) {
  k = (k % n + n) % n;
  const int64_t quarters = (4 * k + n / 2) / n;
  const double rest =
      static_cast<double>(4 * k - quarters * n) / static_cast<double>(n) * (std::numbers::pi / 2);
  const double cosine = numerics::cosine(rest);
  const double sine = numerics::sine(rest);
  const std::array values = {cosine, -sine, -cosine, sine};
  return {values[quarters % 4], values[(quarters + 3) % 4]};
}

// The radices of the stages, or nothing if the length has too large a prime factor.
std::optional<Dims> radices_of(int64_t length) {
  Dims radices;
  for (; length % 4 == 0; length /= 4) radices.push_back(4);
  for (int64_t prime = 2; prime <= kLargestRadix; ++prime) {
    for (; length % prime == 0; length /= prime)
      radices.insert(prime == 2 ? 0 : radices.size(), prime);
  }
  return length == 1 ? std::optional(radices) : std::nullopt;
}

// The least length from `least` on that is a power of two, or 3 or 5 times one.
int64_t easy_length_from(int64_t least) {
  return std::min({power_of_two_from(least), 3 * power_of_two_from(divide_up(least, 3)),
                   5 * power_of_two_from(divide_up(least, 5))});
}

// If the even and odd samples of a real signal of length n were transformed as the two parts of one
// signal, this gives the real signal's results. `z` is result k of that transform, `mirrored` is
// result -k, and `factor` is exp(-2 pi i k / n) / 2i.
Number untangle(Number z, Number mirrored, Number factor) {
  const Number odd = rotated({z.re - mirrored.re, z.im + mirrored.im}, factor);
  const auto plus_half = [](Value sum, Value rest) {
    return call(Function::kMultiplyAdd, {sum, like(sum, 0.5), rest});
  };
  return {plus_half(z.re + mirrored.re, odd.re), plus_half(z.im - mirrored.im, odd.im)};
}

}  // namespace

Transform::Transform(Backend& backend, DType type, int64_t length, Kind kind)
    : type_(type), length_(length), is_inverse_(kind == Kind::kInverse) {
  const std::optional<Dims> radices = radices_of(length);
  if (kind == Kind::kFromReal && length % 2 == 0) {
    prepare_half_length(backend);
  } else if (!radices) {
    prepare_convolution(backend);
  } else {
    int64_t done = 1;
    for (const int64_t radix : *radices) {
      add_stage(radix, done);
      done *= radix;
    }
  }
}

void Transform::prepare_half_length(Backend& backend) {
  const int64_t count = length_ / 2 + 1;
  std::vector<double> factors(2 * count);
  for (int64_t k = 0; k < count; ++k) {
    const auto [cosine, sine] = on_circle(-k, length_);
    factors[k] = sine / 2;
    factors[count + k] = -cosine / 2;
  }
  untangling_ = table_of({1, 1, 2, count}, factors);
  halved_ = std::make_unique<Transform>(backend, type_, length_ / 2, Kind::kForward);
}

void Transform::prepare_convolution(Backend& backend) {
  std::vector<double> chirp(2 * length_);
  for (int64_t k = 0, square = 0; k < length_; square = (square + 2 * k + 1) % (2 * length_), ++k) {
    const auto [cosine, sine] = on_circle(is_inverse_ ? square : -square, 2 * length_);
    chirp[k] = cosine;
    chirp[length_ + k] = sine;
  }
  chirp_ = table_of({1, 1, 2, length_}, chirp);
  const int64_t padded_length = easy_length_from(2 * length_ - 1);
  padded_ = std::make_unique<Transform>(backend, type_, padded_length, Kind::kForward);
  padded_inverse_ = std::make_unique<Transform>(backend, type_, padded_length, Kind::kInverse);
  response_ = response_to_chirp(backend);
}

Transform::Table Transform::table_of(const Dims& shape, const std::vector<double>& values) const {
  Table table{shape, std::vector<std::byte>(values.size() * size_of(type_))};
  for (size_t i = 0; i < values.size(); ++i)
    store_element(type_, &table.bytes[i * size_of(type_)], scalar_of(type_, values[i]));
  return table;
}

void Transform::add_stage(int64_t radix, int64_t done) {
  // The cosines and then the sines of i k / turn of a turn.
  const auto add_table = [&](int64_t first_i, int64_t rows, int64_t first_k, int64_t columns,
                             int64_t turn) {
    std::vector<double> values(2 * rows * columns);
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t k = 0; k < columns; ++k) {
        const auto [cosine, sine] =
            on_circle((is_inverse_ ? 1 : -1) * (first_i + i) * (first_k + k), turn);
        values[i * columns + k] = cosine;
        values[(rows + i) * columns + k] = sine;
      }
    }
    return tables_.emplace_back(table_of({2, rows, columns}, values)).bytes.data();
  };
  const int64_t positions = length_ / done / radix;
  stages_.push_back({radix, positions, done,
                     radix % 2 == 0 ? nullptr : add_table(0, radix / 2 + 1, 1, radix / 2, radix),
                     add_table(1, radix - 1, 0, positions, positions * radix)});
}

Transform::Table Transform::response_to_chirp(Backend& backend) const {
  const int64_t padded_length = padded_->length_;
  const Array chirp(backend, type_, chirp_.shape, chirp_.bytes.data());
  const Array taps(backend, type_, {1, 1, 2, padded_length});
  fill(backend, taps.view(), 0);
  for (const bool wraps : {false, true}) {
    const View from = chirp.view().from(3, wraps ? 1 : 0);
    const View to =
        taps.view().sliced(3, wraps ? padded_length - 1 : 0, from.shape[3], wraps ? -1 : 1);
    Expression e(collapse_axes(from.shape, {2}));
    store_parts(e, to, 2, conjugate(load_parts(e, from, 2)));
    backend.elementwise(e);
  }
  const Array response(backend, type_, taps.view().shape);
  padded_->run(backend, taps.view().transposed(), response.view().transposed());
  Table table{taps.view().shape, std::vector<std::byte>(2 * padded_length * size_of(type_))};
  backend.download(table.bytes.data(), response.view().base, std::ssize(table.bytes));
  return table;
}

void Transform::run(Backend& backend, const View& input, const View& output) const {
  if (halved_) {
    halved_->run_any(backend, input.permuted({0, 1, 2}).split(2, length_ / 2),
                     untangling_.as_ending(FourierEnding::Kind::kUntangle), output);
  } else {
    run_any(backend, input, {}, output);
  }
}

void Transform::run_any(Backend& backend, const View& input, const FourierEnding& ending,
                        const View& output) const {
  if (!padded_) {
    run_stages(backend, input, ending, output);
    return;
  }
  // Each signal is transformed by itself, so the longer of the two batch axes can be cut up.
  const int axis = input.shape[0] >= input.shape[1] ? 0 : 1;
  const int64_t width = 2 * input.shape[1 - axis] * padded_->length_;
  backend.by_rows(input.shape[axis], width, [&](Backend& part, int64_t first, int64_t count) {
    run_as_convolution(part, input.sliced(axis, first, count), ending,
                       output.sliced(axis, first, count));
  });
}

void Transform::run_stages(Backend& backend, const View& input, const FourierEnding& ending,
                           const View& output) const {
  if (Shortcuts* shortcuts = backend.shortcuts()) {
    shortcuts->transform(stages_, is_inverse_, ending, input, output);
    return;
  }
  const Array memory(backend, type_, {2, 2, input.shape[0] * input.shape[1], length_});
  const auto planes = [&](size_t turn) {
    return memory.view().sliced(0, static_cast<int64_t>(turn % 2), 1).permuted({1, 2, 3});
  };
  const auto signals = [&](size_t turn) {
    return planes(turn).split(1, input.shape[0]).moved(0, 3);
  };
  Expression e(collapse_axes(input.shape, {3}));
  store_parts(e, signals(0), 3, load_parts(e, input, 3));
  backend.elementwise(e);
  for (size_t i = 0; i < stages_.size(); ++i)
    run_stage(backend, stages_[i], is_inverse_, planes(i), planes(i + 1));
  finish(backend, signals(stages_.size()), ending, output);
}

// Bluestein's method: a transform is a convolution with a chirp, between two multiplications by it.
// The convolution takes two transforms of an easy length.
void Transform::run_as_convolution(Backend& backend, const View& input, const FourierEnding& ending,
                                   const View& output) const {
  const Array padded(backend, type_, {input.shape[0], input.shape[1], 2, padded_->length_});
  const Array spectrum(backend, type_, padded.view().shape);
  const Array chirp(backend, type_, chirp_.shape, chirp_.bytes.data());
  const View signal = padded.view().sliced(3, 0, length_).transposed();
  fill(backend, padded.view().from(3, length_), 0);
  Expression e(collapse_axes(input.shape, {3}));
  const Number given = load_parts(e, input, 3);
  store_parts(e, signal, 3, rotated(given, load_parts(e, chirp.view().transposed(), 3)));
  backend.elementwise(e);

  constexpr auto kRotate = FourierEnding::Kind::kRotate;
  padded_->run_stages(backend, padded.view().transposed(), response_.as_ending(kRotate),
                      spectrum.view().transposed());
  padded_inverse_->run_stages(backend, spectrum.view().transposed(), chirp_.as_ending(kRotate),
                              signal);
  finish(backend, signal, ending, output);
}

void Transform::finish(Backend& backend, const View& results, const FourierEnding& ending,
                       const View& output) const {
  const Array table(backend, type_, {1, 1, 2, ending.count}, ending.factors);
  // Computes the outputs from `first` on, each from one element of `own` and one of `mirrored`.
  const auto write = [&](int64_t first, const View& own, const View& mirrored) {
    Expression e(collapse_axes(own.shape, {3}));
    const auto result = [&](const View& view) {
      const Number z = load_parts(e, view, 3);
      // Adding zero makes a zero +0, as that of any other sum is.
      if (!is_inverse_) return Number{z.re + 0, z.im + 0};
      const Value length = e.parameter(type_, length_);
      return Number{(z.re + 0) / length, (z.im + 0) / length};
    };
    Number z = result(own);
    if (ending.kind != FourierEnding::Kind::kNothing) {
      const Number factor =
          load_parts(e, table.view().transposed().sliced(2, first, own.shape[2]), 3);
      z = ending.kind == FourierEnding::Kind::kRotate ? rotated(z, factor)
                                                      : untangle(z, result(mirrored), factor);
    }
    store_parts(e, output.sliced(2, first, own.shape[2]), 3, z);
    backend.elementwise(e);
  };
  if (ending.kind != FourierEnding::Kind::kUntangle) {
    write(0, results.sliced(2, 0, output.shape[2]), {});
    return;
  }
  const View start = results.sliced(2, 0, 1);
  write(0, start, start);
  write(1, results.from(2, 1), results.sliced(2, length_ - 1, length_ - 1, -1));
  write(length_, start, start);
}

}  // namespace samebits::ops::complex
