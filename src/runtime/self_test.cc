#include "runtime/self_test.h"

#include <algorithm>
#include <functional>
#include <iomanip>

#include "backends/reference/backend.h"
#include "core/value.h"
#include "runtime/samples.h"
#include "runtime/workspace.h"

namespace samebits {
namespace {

constexpr DType kFloat = DType::kFloat32;

struct Outcome {
  std::string primitive;
  View output;
  std::function<std::string(int64_t element)> input;
};

using Outcomes = std::vector<Outcome>;

std::string hex(uint64_t bits) { return text(std::hex, std::setw(8), std::setfill('0'), bits); }

// Every pair of edge values, and then random pairs.
std::pair<Bits, Bits> operand_pairs(DType dtype) {
  Sampler sampler(1);
  Bits first = sampler.anything(dtype, 4096);
  Bits second = sampler.anything(dtype, 4096);
  const Bits edges = edge_values(dtype);
  for (const uint64_t a : edges) {
    first.insert(first.end(), edges.size(), a);
    second.insert(second.end(), edges.begin(), edges.end());
  }
  return {first, second};
}

// Many functions share a program, since building is what takes the time. Part 0 has the casts too.
Outcomes probe_elementwise(Workspace& space, DType dtype, int part) {
  const std::pair<Bits, Bits> pairs = operand_pairs(dtype);
  const Dims shape = {std::ssize(pairs.first)};
  Expression e(shape);
  const Value a = e.load(space.put(dtype, shape, pairs.first));
  const Value b = e.load(space.put(dtype, shape, pairs.second));
  Outcomes outcomes;
  const auto probe = [&](const std::string& name, Value value, DType stored) {
    const View output = space.make(stored, shape);
    e.store(output, value);
    outcomes.push_back({text("elementwise ", name, " of ", dtype), output, [pairs](int64_t i) {
                          return text(hex(pairs.first[i]), ", ", hex(pairs.second[i]));
                        }});
  };
  for (const FunctionInfo& row : kFunctions) {
    if (part_of(row.function) != part || !accepts(row.domain, is_float(dtype), size_of(dtype)))
      continue;
    const Value result = row.arity == 1   ? call(row.function, {a})
                         : row.arity == 2 ? call(row.function, {a, b})
                                          : call(row.function, {a, b, -a});
    probe(std::string(row.name), result, result.type);
  }
  probe("a * b + a", a * b + a, dtype);
  for (const DType to : {DType::kInt32, DType::kInt64, DType::kFloat16, DType::kBfloat16, kFloat}) {
    if (part == 0) probe(text("cast to ", to), cast(a, to), to);
  }
  space.backend().elementwise(e);
  return outcomes;
}

Outcomes probe_sum(Workspace& space, int axis) {
  const Dims shape = axis == 0 ? Dims{4500, 5} : Dims{5, 4500};
  const View input = space.put(kFloat, shape, Sampler(2).moderate(kFloat, 22500, -128, -120));
  const View output = space.make(kFloat, collapse_axes(shape, {axis}));
  space.backend().reduce(
      {Function::kAdd, {axis}, Expression::reading(input), Expression::writing(output)});
  return {{"reduce", output,
           [=](int64_t i) { return text("sum ", i, " along axis ", axis, " of ", shape); }}};
}

// The batch has ordinary factors, then factors whose products underflow, then anything.
Outcomes probe_dot(Workspace& space, int64_t batches, int64_t rows, int64_t depth,
                   int64_t columns) {
  Sampler sampler(3);
  const auto operand = [&](const Dims& shape) {
    const int64_t count = shape[1] * shape[2];
    Bits bits;
    for (int64_t batch = 0; batch < batches; ++batch) {
      const Bits matrix = batch % 3 == 0   ? sampler.moderate(kFloat, count)
                          : batch % 3 == 1 ? sampler.moderate(kFloat, count, -68, -61)
                                           : sampler.anything(kFloat, count);
      bits.insert(bits.end(), matrix.begin(), matrix.end());
    }
    return Expression::reading(space.put(kFloat, shape, bits));
  };
  const Expression left = operand({batches, rows, depth});
  const Expression right = operand({batches, depth, columns});
  const View output = space.make(kFloat, {batches, rows, columns});
  space.backend().dot({left, right, Expression::writing(output)});
  return {{"dot", output, [=](int64_t i) {
             return text("element ", coordinates_of(i, output.shape), " of a product of depth ",
                         depth);
           }}};
}

Outcomes probe_random(Workspace& space) {
  const View key = space.put(DType::kUint64, {1}, Bits{1972});
  const View counter = space.put(DType::kUint64, {2}, Bits{UINT64_MAX - 100, 7});
  const View output = space.make(kFloat, {1001});
  space.backend().random({Distribution::kNormal, key, counter, Expression::writing(output)});
  return {{"random", output, [](int64_t i) { return text("normal draw ", i); }}};
}

Outcomes probe_moves(Workspace& space) {
  const Bits edges = edge_values(kFloat);
  const View table = space.put(kFloat, {1, 1, std::ssize(edges) / 2, 2}, edges);
  const View gathered = space.make(kFloat, {1, 1, 4, 2});
  space.backend().gather({table, space.put(DType::kInt32, {1, 4}, Bits{9, 0, 10, 9}), gathered,
                          [](int64_t, int64_t) { return "a good index was called bad"; }});
  const View copied = space.make(kFloat, table.transposed().shape);
  space.backend().copy(table.transposed(), copied);
  const auto element = [](int64_t i) { return text("element ", i); };
  return {{"gather", gathered, element}, {"copy", copied, element}};
}

Outcomes probe_orders(Workspace& space) {
  Sampler sampler(4);
  Bits slots(300);
  for (uint64_t& slot : slots) slot = sampler.between(0, 6);
  const View indices = space.put(DType::kInt64, {300}, slots);
  const View order = space.make(DType::kInt64, {1, 300});
  space.backend().sort({indices.expanded(0), order});
  const View terms = space.put(kFloat, {300, 2}, sampler.moderate(kFloat, 600, -128, -120));
  const View sums = space.put(kFloat, {7, 2}, Bits(14, 0));
  space.backend().scatter({Function::kAdd, sums, indices, terms});
  space.backend().scan({Function::kAdd, terms.expanded(0), 256});
  const auto element = [](int64_t i) { return text("element ", i); };
  return {{"sort", order, element}, {"scatter", sums, element}, {"scan", terms, element}};
}

}  // namespace

std::optional<std::string> self_test(Backend& backend) {
  std::vector<std::function<Outcomes(Workspace&)>> probes = {
      [](Workspace& space) { return probe_elementwise(space, kFloat, 0); },
      [](Workspace& space) { return probe_elementwise(space, DType::kInt64, 0); },
      [](Workspace& space) { return probe_sum(space, 0); },
      [](Workspace& space) { return probe_sum(space, 1); },
      // Large, small and thin tiles, a depth that is cut and one that is not, and no tiles at all.
      [](Workspace& space) { return probe_dot(space, 6, 33, 3, 33); },
      [](Workspace& space) { return probe_dot(space, 2, 5, 4500, 5); },
      [](Workspace& space) { return probe_dot(space, 4 * kSelfTestUnits, 5, 4500, 5); },
      [](Workspace& space) { return probe_dot(space, 3, 2, 20, 70); },
      [](Workspace& space) { return probe_dot(space, 3, 70, 20, 2); },
      [](Workspace& space) { return probe_dot(space, 3, 2, 300, 2); },
      probe_random,
      probe_moves,
      probe_orders,
  };
  for (int part = 1; part < kFunctionParts; ++part) {
    probes.emplace_back(
        [part](Workspace& space) { return probe_elementwise(space, kFloat, part); });
  }
  reference::ReferenceBackend reference;
  for (const auto& probe : probes) {
    Workspace trusted(reference);
    Workspace tested(backend);
    const Outcomes expected = probe(trusted);
    const Outcomes actual = probe(tested);
    for (size_t i = 0; i < expected.size(); ++i) {
      const Bits want = trusted.get(expected[i].output);
      const Bits got = tested.get(actual[i].output);
      const int64_t at = std::mismatch(want.begin(), want.end(), got.begin()).first - want.begin();
      if (at == std::ssize(want)) continue;
      return text(expected[i].primitive, " (", expected[i].input(at), ") gave ", hex(got[at]),
                  " instead of ", hex(want[at]));
    }
  }
  return std::nullopt;
}

}  // namespace samebits
