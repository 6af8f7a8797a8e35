// Cuts tensors into pieces and joins pieces, for loops and for lists of tensors.
#pragma once

#include "inference/devices.h"

namespace samebits::inference {

// A scalar of an integer type or a boolean, on the host.
std::shared_ptr<Datum> scalar_datum(DType dtype, int64_t value);

// A copy of `count` indices along `axis`, from `first` on.
std::shared_ptr<Datum> piece_of(const Devices& devices, Datum& whole, int axis, int64_t first,
                                int64_t count);
// A copy of one index along `axis`, without that axis.
std::shared_ptr<Datum> item_of(const Devices& devices, Datum& whole, int axis, int64_t index);

// Joins tensors along an axis that they have, or else along a new one. Fails if there are none, or
// if they do not fit. The axis may count from the end.
std::shared_ptr<Datum> joined(const Devices& devices, const Data& pieces, int64_t axis,
                              bool is_new_axis);

}  // namespace samebits::inference
