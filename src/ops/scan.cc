#include "ops/scan.h"

#include <optional>

#include "core/value.h"
#include "numerics/numerics.h"
#include "ops/elementwise.h"
#include "ops/shapes.h"
#include "ops/widening.h"

namespace samebits::ops {

using numerics::kScanChunk;

void scan(Backend& backend, Function function, const View& input, bool exclusive,
          const View& output) {
  if (output.count() == 0) return;
  const DType type = compute_type(input.dtype);
  const Scalar identity = identity_of(function, type);
  const int64_t count = input.shape[1];
  const int64_t shift = exclusive ? 1 : 0;
  std::optional<Array> array;
  const bool is_in_place = output.dtype == type && output.is_row_major();
  const View& running = is_in_place ? output : array.emplace(backend, type, input.shape).view();
  fill(backend, running.sliced(1, 0, shift), identity);
  convert_storage(backend, input.sliced(1, 0, count - shift),
                  running.sliced(1, shift, count - shift));
  // A product is not divided into chunks, because the product of a later chunk could overflow by
  // itself where the running product does not.
  const int64_t chunk_size = function == Function::kMultiply ? count : kScanChunk;
  backend.scan({function, running, chunk_size});

  std::optional<Array> carries;
  if (count > chunk_size) {
    // The last chunk may be short, but an exclusive scan does not read its total.
    const View totals = running.sliced(1, kScanChunk - 1, divide_up(count, kScanChunk), kScanChunk);
    scan(backend, function, totals, true, carries.emplace(backend, type, totals.shape).view());
  }
  // Combines each running value of some chunks, which are equally long, with the earlier chunks.
  const auto finish = [&](int64_t first, int64_t chunks, int64_t length) {
    if (chunks * length == 0) return;
    const auto in_chunks = [&](const View& view) {
      return view.sliced(1, first * chunk_size, chunks * length).split(1, chunks);
    };
    Expression e(in_chunks(output).shape);
    const Value earlier = carries ? e.load(carries->view().sliced(1, first, chunks).expanded(2))
                                  : e.parameter_scalar(type, identity);
    e.store(in_chunks(output), call(function, {earlier, e.load(in_chunks(running))}));
    backend.elementwise(e);
  };
  finish(0, count / chunk_size, chunk_size);
  finish(count / chunk_size, 1, count % chunk_size);
}

void scan_along(Backend& backend, const ScanSettings& settings, const View& input, int axis,
                const View& output) {
  const Dims shape = around_axis(input.shape, axis);
  const auto in_scan_order = [&](const View& tensor) {
    const View view = tensor.reshaped(shape);
    return settings.reverses ? view.sliced(1, shape[1] - 1, shape[1], -1) : view;
  };
  scan(backend, settings.function, in_scan_order(input), settings.exclusive, in_scan_order(output));
}

}  // namespace samebits::ops
