// Maximum and average pooling, and their gradients. The geometry has an entry for every axis of the
// input, including the batch and the channels. The views are row-major.
#pragma once

#include "core/backend.h"
#include "ops/windows.h"

namespace samebits::ops {

// `sizes` and `strides` must have an entry for each axis of `shape`. Fails if a window does not
// fit, or could hold nothing but padding.
WindowGeometry pooling_geometry(const WindowPadding& padding, const Dims& shape, const Dims& sizes,
                                const Dims& strides);

void max_pool(Backend& backend, const WindowGeometry& geometry, const View& input,
              const View& output);
// Divides each window's sum by the number of its elements that are not padding.
void average_pool(Backend& backend, const WindowGeometry& geometry, const View& input,
                  const View& output);

// These two, like max_pool, also take dilated windows. The first sums each window into an output of
// the compute type. The second writes where each window's first maximum or NaN is, as an int64
// offset under `strides`. `peaks` is max_pool's output.
void sum_windows(Backend& backend, const WindowGeometry& geometry, const View& input,
                 const View& output);
void locate_peaks(Backend& backend, const WindowGeometry& geometry, const View& input,
                  const View& peaks, const Dims& strides, const View& output);

// A window's gradient goes to its first maximum, or its first NaN. `peaks` is max_pool's output.
void max_pool_gradient(Backend& backend, const WindowGeometry& geometry, const View& input,
                       const View& peaks, const View& gradient, const View& output);
// The gradient of max_pool_gradient. `gradient` has the input's shape, and each window picks the
// element of it that lies where the window's first maximum is.
void max_pool_second_gradient(Backend& backend, const WindowGeometry& geometry, const View& input,
                              const View& peaks, const View& gradient, const View& output);
void average_pool_gradient(Backend& backend, const WindowGeometry& geometry, const View& gradient,
                           const View& output);

}  // namespace samebits::ops
