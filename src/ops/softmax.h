// Softmax along the last axis, and the cross-entropies built on it. With m the row's maximum and
// s = sum(exp(x - m)), softmax is exp(x - m) / s and its logarithm is (x - m) - log(s).
#pragma once

#include <string_view>

#include "core/backend.h"

namespace samebits::ops {

void softmax(Backend& backend, const View& logits, const View& output);
void log_softmax(Backend& backend, const View& logits, const View& output);

// `logits`, `labels` and `gradient` are [rows, classes], and `loss` is [rows].
void cross_entropy(Backend& backend, const View& logits, const View& labels, const View& loss,
                   const View& gradient);
// Here `labels` is [rows] of class numbers. `op` names the caller in the error for a bad one.
void sparse_cross_entropy(Backend& backend, std::string_view op, const View& logits,
                          const View& labels, const View& loss, const View& gradient);

}  // namespace samebits::ops
