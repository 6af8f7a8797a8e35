// Colour conversions and adjustments. Hue is in turns. An amount is a float32 scalar.
#pragma once

#include "core/backend.h"

namespace samebits::ops {

// Of [pixels, 3].
void rgb_to_hsv(Backend& backend, const View& input, const View& output);
void hsv_to_rgb(Backend& backend, const View& input, const View& output);
void adjust_hue(Backend& backend, const View& input, const View& amount, const View& output);
void adjust_saturation(Backend& backend, const View& input, const View& amount, const View& output);

// Of [images, pixels, channels]: scales the distance from each channel's mean.
void adjust_contrast(Backend& backend, const View& input, const View& amount, const View& output);

}  // namespace samebits::ops
