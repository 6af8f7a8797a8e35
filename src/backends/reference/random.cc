#include <cstring>

#include "backends/reference/backend.h"
#include "backends/reference/evaluator.h"
#include "numerics/numerics.h"

namespace samebits::reference {

void ReferenceBackend::random(const Random& random) {
  std::array<uint32_t, 2> key{};
  std::array<uint32_t, 4> counter{};
  std::memcpy(key.data(), random.key.address(), sizeof key);
  std::memcpy(counter.data(), random.counter.address(), sizeof counter);
  for (int64_t i = 0; i < random.output.shape()[0]; ++i) {
    const auto words = numerics::philox(numerics::counter_after(counter, i / 4), key[0], key[1]);
    const int64_t pair = i % 4 / 2 * 2;
    const Lane draw = random.distribution == Distribution::kBits
                          ? to_lane(words[i % 4])
                          : to_lane(numerics::normals_from(words[pair], words[pair + 1])[i % 2]);
    evaluate(random.output, {i}, draw);
  }
}

}  // namespace samebits::reference
