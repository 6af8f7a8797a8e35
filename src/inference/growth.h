// Notices when some inputs of a model grow from each run to the next while the others keep their
// shapes, as the key-value cache of a language model does.
//
// A plan for the whole model would then be made for each token, and used once. Instead, two such
// runs are traced node by node. The few nodes that see a difference run alone from then on, and the
// regions between them keep one plan each.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "inference/model.h"

namespace samebits::inference {

// The shape of each input. A whole number on the host may be a length or the counter of a loop, so
// it stands as {-1, its value}, and can grow too.
std::vector<Dims> extents_of(const Data& inputs);

// The extents of a model's inputs, with nothing in place of those that grow.
using Growth = std::vector<std::optional<Dims>>;

// Returns nothing unless some inputs have grown, none has shrunk, and one that is no scalar has
// kept its shape.
std::optional<Growth> growth_between(const std::vector<Dims>& before, const std::vector<Dims>& now);
// Whether the inputs that do not grow have these shapes.
bool fits(const Growth& growth, const std::vector<Dims>& shapes);

// A hash of all that a plan of the node would depend on. The node must have run on these inputs.
size_t trace_of(const Node& node, const Data& inputs);

}  // namespace samebits::inference
