// A whole model, as it is given by a framework that hands over its graph and only wants results.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "graph/op.h"
#include "inference/devices.h"

namespace samebits::inference {

struct Node {
  enum class Kind : uint8_t {
    kFusible,
    kAlone,    // It stays outside regions, as a recurrent layer does, whose plan would be long.
    kRandom,   // It stays outside regions, and gives other results in each run.
    kOnHost,   // It runs alone on the CPU, so its kernel may read the elements of its inputs.
    kControl,  // It has no kernel. `control` runs other models, or handles lists.
  };

  bool is_fusible() const { return kind == Kind::kFusible && !needs_host; }

  graph::Op op;  // Its inputs are numbers of the model's values.
  std::vector<int> outputs;
  Kind kind = Kind::kFusible;
  bool needs_host =
      false;  // Whether it runs alone on the CPU for another reason, such as its type.
  std::function<Data(const Data& inputs, const Devices&)> control = nullptr;
};

struct Model {
  // Has an entry for each value, which is null unless the value is a constant. A constant's tensor
  // may have no owner, if its memory is only lent until `simplify` has run.
  Data constants;
  std::vector<Node> nodes;  // Each comes after those whose outputs it reads.
  std::vector<int> inputs;
  std::vector<int> outputs;
};

// Offered a constant whose memory is only lent. It returns true if it will keep the constant's
// tensor pointing at those elements, which then need no copy.
using Lender = std::function<bool(const std::shared_ptr<Datum>&)>;

// Drops the nodes that no output needs, and computes on the CPU those that depend only on
// constants. The constants that are left get lasting memory, where they will be read.
void simplify(Model& model, const Devices& devices, const Lender& lender = nullptr);

// How errors name an op, such as "Gather node 'embedding'".
inline std::string label_of(std::string_view type, std::string_view name) {
  return text(type, " node '", name, '\'');
}

}  // namespace samebits::inference
