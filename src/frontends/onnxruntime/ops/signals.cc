// Fourier transforms and windows. A complex number is a last axis of extent 2.

#include <bit>
#include <numbers>

#include "frontends/onnxruntime/ops/table.h"
#include "numerics/numerics.h"
#include "ops/complex/fourier.h"
#include "ops/windows.h"

namespace samebits::onnx {
namespace {

using ops::complex::Fourier;
using ops::complex::FourierKind;

// Each keeps the tables of its latest lengths, for all sessions. They are never destroyed.
Fourier& transform_of_kind(FourierKind kind) {
  using enum FourierKind;
  static auto& transforms = *new std::array<Fourier, 4>{Fourier(kForward), Fourier(kInverse),
                                                        Fourier(kFromReal), Fourier(kToReal)};
  return transforms[static_cast<int>(kind)];
}

// Views row-major [..., 1 or 2] floats as real or complex numbers.
View as_numbers(const View& parts) {
  const DType complex = parts.dtype == DType::kFloat64 ? DType::kComplex128 : DType::kComplex64;
  return View::row_major(parts.shape.back() == 2 ? complex : parts.dtype, parts.base,
                         parts.shape.part(0, parts.rank() - 1));
}

// Transforms [..., position, 1 or 2] along the positions, which are first cut or padded.
View transformed(Op& op, const View& signals, int64_t length, bool is_inverse, bool is_one_sided) {
  const int axis = signals.rank() - 2;
  const int64_t parts = signals.shape.back();
  require(parts == 1 || parts == 2, "the last axis must have 1 or 2 elements, but has ", parts);
  require(0 < length && length <= INT32_MAX, "the length cannot be ", length);
  require(!is_one_sided || is_inverse || parts == 1, "a one-sided transform needs a real input");
  const FourierKind kind = is_one_sided
                               ? (is_inverse ? FourierKind::kToReal : FourierKind::kFromReal)
                               : (is_inverse ? FourierKind::kInverse : FourierKind::kForward);
  const auto tensor = [&](bool is_half, bool is_real) {
    Dims shape = signals.shape.part(0, axis);
    shape.append(Dims{is_half ? length / 2 + 1 : length, is_real ? 1 : 2});
    return op.zeros(compute_type(signals.dtype), shape);
  };
  const View input = tensor(kind == FourierKind::kToReal, kind == FourierKind::kFromReal);
  View output = tensor(kind == FourierKind::kFromReal, kind == FourierKind::kToReal);
  const View kept = signals.sliced(axis, 0, std::min(signals.shape[axis], input.shape[axis]));
  op.store(input.inside({}, kept.shape), [&](Expression& e) { return e.load(kept); });
  transform_of_kind(kind).run(op.backend(), as_numbers(input), {length}, as_numbers(output));
  return output;
}

void fourier_transform(Op& op) {
  const int rank = op[0].rank();
  const int axis = resolve_axis(op.has(2) ? op.integer(2, "axis") : op.node.get("axis", -2), rank);
  require(axis < rank - 1, "axis cannot be the last, which holds the parts of a number");
  const bool is_inverse = op.node.get("inverse", 0) != 0;
  const bool is_one_sided = op.node.get("onesided", 0) != 0;
  const int64_t extent = op[0].shape[axis];
  const int64_t length = op.has(1)                    ? op.integer(1, "dft_length")
                         : is_inverse && is_one_sided ? 2 * (extent - 1)
                                                      : extent;
  op.give(transformed(op, op[0].moved(axis, rank - 2), length, is_inverse, is_one_sided)
              .moved(rank - 2, axis));
}

// The first `bins` results for real [batch, frame, sample, 1], as dot products with cosines and
// sines.
View transformed_directly(Op& op, const View& frames, int64_t bins) {
  const int64_t length = frames.shape[2];
  std::vector<double> waves;
  for (int64_t i = 0; i < length * bins; ++i) {
    const int64_t turns = i / bins * (i % bins) % length;
    const double angle =
        2 * std::numbers::pi * static_cast<double>(turns) / static_cast<double>(length);
    waves.insert(waves.end(), {numerics::cosine(angle), -numerics::sine(angle)});
  }
  const View basis = op.table(waves, compute_type(frames.dtype)).reshaped({length, 2 * bins});
  return op.product(frames.permuted({0, 1, 2}), basis).split(2, bins);
}

void short_time_transform(Op& op) {
  const View signal = op[0].rank() == 2 ? op[0].expanded(2) : op.ranked(0, 3, "the signal");
  require(op.has(2) || op.has(3), "a window or a frame_length is needed");
  const int64_t length = op.has(3) ? op.integer(3, "frame_length") : op[2].count();
  const auto along =
      ops::WindowAxis::padded(signal.shape[1], length, op.integer(1, "frame_step"), 1, 0, 0);
  View frames = ops::windows_along(signal, 1, along).transposed();
  if (op.has(2)) {
    frames = op.map(frames.shape, [&](Expression& e) {
      const Value sample = e.load(frames);
      return sample * e.load(op.shaped(2, {length}, "the window").expanded(1));
    });
  }
  const bool is_one_sided = op.node.get("onesided", 1) != 0;
  // Vocoders have such frames, and find the phase as atan(imaginary / real). For a steady signal,
  // the fast transform cancels exactly, which would make that 0 / 0.
  constexpr int64_t kLongestDirect = 32;
  if (frames.shape[3] == 1 && length <= kLongestDirect && !std::has_single_bit<uint64_t>(length)) {
    op.give(transformed_directly(op, frames, is_one_sided ? length / 2 + 1 : length));
  } else {
    op.give(transformed(op, frames, length, false, is_one_sided));
  }
}

// a - b cos(t) + c cos(2 t), where t runs through a full turn.
Row window_row(std::string_view type, double a, double b, double c) {
  const auto kernel = [=](Op& op) {
    const View output = op.output({op.integer(0, "size")});
    const int64_t period = output.shape[0] - (op.node.get("periodic", 1) != 0 ? 0 : 1);
    op.store(output, [&](Expression& e) {
      const DType real = output.dtype == DType::kFloat64 ? output.dtype : DType::kFloat32;
      const Value angle = cast(e.coordinate(DType::kInt64, 0), real) *
                          e.parameter(real, 2 * std::numbers::pi / static_cast<double>(period));
      const Value first = like(angle, a) - unary<Function::kCos>(angle) * b;
      return c == 0 ? first : first + unary<Function::kCos>(angle + angle) * c;
    });
  };
  return {type, kernel, {0}};
}

// Triangles between frequency bins that are evenly spaced on the mel scale.
void mel_weights(Op& op) {
  const int64_t bands = op.integer(0, "num_mel_bins");
  const int64_t length = op.integer(1, "dft_length");
  const double rate = op.number(2, "sample_rate");
  const double low = op.number(3, "lower_edge_hertz");
  const double high = op.number(4, "upper_edge_hertz");
  require(length >= 0 && rate > 0 && 0 <= low && low <= high && high <= rate / 2,
          "the edges must lie between 0 and half the sample rate");
  const View output = op.output({length / 2 + 1, bands});
  const auto mel = [](double hertz) { return numerics::logarithm(1 + hertz / 700); };
  std::vector<int64_t> bins(bands + 2);
  for (int64_t i = 0; i < bands + 2; ++i) {
    const double place =
        mel(low) + (mel(high) - mel(low)) * static_cast<double>(i) / static_cast<double>(bands + 2);
    bins[i] = static_cast<int64_t>(700 * (numerics::exponential(place) - 1) *
                                   static_cast<double>(length + 1) / rate);
  }
  const View edges = op.table(bins);
  op.store(output, [&](Expression& e) {
    const auto edge = [&](int64_t which) {
      return cast(e.load(edges.sliced(0, which, bands)), DType::kFloat32);
    };
    const Value bin = cast(e.coordinate(DType::kInt64, 0), DType::kFloat32);
    const Value peak = edge(1);
    const Value foot = select(bin < peak, edge(0), edge(2));
    const Value slope =
        select(equal(foot, peak), like(bin, 0), maximum((bin - foot) / (peak - foot), 0));
    return select(equal(bin, peak), like(bin, 1), slope);
  });
}

}  // namespace

Rows signal_rows() {
  constexpr auto kAlone = inference::Node::Kind::kAlone;
  return {
      {"DFT", fourier_transform, {1, 2}, Images::kNone, kAlone},
      {"STFT", short_time_transform, {1, 3}, Images::kNone, kAlone},
      {"MelWeightMatrix", mel_weights, {0, 1, 2, 3, 4}},
      window_row("BlackmanWindow", 0.42, 0.5, 0.08),
      window_row("HammingWindow", 25.0 / 46, 21.0 / 46, 0),
      window_row("HannWindow", 0.5, 0.5, 0),
  };
}

}  // namespace samebits::onnx
