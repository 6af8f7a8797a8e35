// The update rules of TensorFlow's fused optimizer ops, which Keras 2's legacy optimizers use.
#pragma once

#include "core/value.h"

namespace samebits::ops {

struct Update {
  SmallVector<Value, 4> state;    // The weights and then the slots. A rule replaces them.
  SmallVector<Value, 6> scalars;  // In the op's order.
  Value gradient;
  bool option;  // The op's one flag, if it has one.
};

using Rule = void (*)(Update&);

void gradient_descent(Update& u);
// For these three the option is Nesterov's.
void momentum(Update& u);
void keras_momentum(Update& u);
// With a third slot it is AMSGrad.
void adam(Update& u);
void adamax(Update& u);
// With a third slot, the first is the mean gradient, which centres it.
void rmsprop(Update& u);
// The option is to update the slot.
void adagrad(Update& u);
void adadelta(Update& u);
// The option is to keep the linear slot multiplied by the rate. A fifth scalar adds shrinkage.
void ftrl(Update& u);

}  // namespace samebits::ops
