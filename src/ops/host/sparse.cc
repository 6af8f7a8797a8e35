#include "ops/host/sparse.h"

#include <algorithm>
#include <numeric>

#include "ops/host/values.h"
#include "ops/reductions.h"
#include "ops/segments.h"

namespace samebits::ops::host {
namespace {

// values[places[i]] at position i, or zero for a negative place.
Value picked(Expression& e, const View& values, const std::vector<int64_t>& places) {
  if (values.count() == 0) return e.constant(values.dtype, 0);
  const Value place = e.load(view_of(places));
  const Value is_given = place >= 0;
  const Value value = e.lookup(values, select(is_given, place, like(place, 0)));
  return select(is_given, value, like(value, 0));
}

void pick_values(Backend& backend, const View& values, const std::vector<int64_t>& places,
                 const View& output) {
  const DType carrier = carrier_type(size_of(values.dtype));
  Expression e(output.shape);
  e.store(output.as(carrier), picked(e, values.as(carrier), places));
  backend.elementwise(e);
}

// The entries that agree along all but some axes form a group. The groups are numbered in row-major
// order.
struct Groups {
  Groups(const Sparse& input, const Dims& axes)
      : kept(remove_axes(axis_range(0, input.shape().size()), axes)), of_entry(input.count()) {
    const auto precedes = [&](int64_t a, int64_t b) {
      for (const int64_t axis : kept) {
        if (input.at(a)[axis] != input.at(b)[axis]) return input.at(a)[axis] < input.at(b)[axis];
      }
      return false;
    };
    std::vector<int64_t> order(input.count());
    std::iota(order.begin(), order.end(), 0);
    if (!std::is_sorted(order.begin(), order.end(), precedes))
      std::sort(order.begin(), order.end(), precedes);
    for (const int64_t entry : order) {
      if (members.empty() || precedes(members.back(), entry)) members.push_back(entry);
      of_entry[entry] = std::ssize(members) - 1;
    }
  }

  Dims kept;
  std::vector<int64_t> of_entry;
  std::vector<int64_t> members;  // One entry of each group.
};

int64_t offset_of(std::span<const int64_t> coordinates, const Dims& strides) {
  return std::inner_product(coordinates.begin(), coordinates.end(), strides.begin(), int64_t{0});
}

}  // namespace

Sparse::Sparse(const View& indices, const View& values, const Dims& shape)
    : indices_(reinterpret_cast<const int64_t*>(indices.address())),
      values_(values),
      shape_(shape) {
  require(values.rank() == 1 && indices.shape == Dims{values.count(), shape.size()},
          "a sparse tensor of shape ", shape, " cannot have indices ", indices.shape,
          " and values ", values.shape);
  for (const int64_t extent : shape) require(extent >= 0, "the shape ", shape, " is negative");
  for (int64_t entry = 0; entry < count(); ++entry) {
    for (int axis = 0; axis < shape.size(); ++axis) {
      const int64_t index = at(entry)[axis];
      require(0 <= index && index < shape[axis], "entry ", entry, " has the index ", index,
              " along axis ", axis, ", which is outside the shape ", shape);
    }
  }
}

void combine_sparse(Backend& backend, Function function, const Sparse& a, const Sparse& b,
                    const std::optional<View>& threshold, const MakeSparse& make) {
  require(a.shape() == b.shape() && !a.shape().empty(),
          "the operands must have one shape of at least one axis, not ", a.shape(), " and ",
          b.shape());
  std::vector<int64_t> in_a(a.count() + b.count());
  std::vector<int64_t> in_b(in_a.size());
  size_t count = 0;
  for (int64_t i = 0, j = 0; i < a.count() || j < b.count(); ++count) {
    bool has_a = i < a.count();
    bool has_b = j < b.count();
    if (has_a && has_b) {
      const int64_t* own = a.at(i).data();
      const int64_t* other = b.at(j).data();
      int axis = 0;
      while (axis + 1 < a.shape().size() && own[axis] == other[axis]) ++axis;
      has_a = own[axis] <= other[axis];
      has_b = own[axis] >= other[axis];
    }
    in_a[count] = has_a ? i : -1;
    in_b[count] = has_b ? j : -1;
    i += has_a ? 1 : 0;
    j += has_b ? 1 : 0;
  }
  in_a.resize(count);
  in_b.resize(count);

  const Dims shape = {std::ssize(in_a)};
  const Array results(backend, a.values().dtype, shape);
  const std::vector<int32_t> is_small(count);
  Expression e(shape);
  const Value x = picked(e, a.values(), in_a);
  const Value result =
      round_to_storage(call(function, {x, picked(e, b.values(), in_b)}), a.values().dtype);
  e.store(results.view(), result);
  if (threshold) {
    const Value least = cast(e.load(*threshold), result.type);
    e.store(view_of(is_small), cast(!(least <= unary<Function::kAbsolute>(result)), DType::kInt32));
  }
  backend.elementwise(e);

  std::vector<int64_t> kept;
  kept.reserve(count);
  for (int64_t i = 0; i < shape[0]; ++i) {
    if (is_small[i] == 0 || in_a[i] < 0 || in_b[i] < 0) kept.push_back(i);
  }
  const SparseOutput output = make(std::ssize(kept));
  pick_values(backend, results.view(), kept, output.values);
  auto* next = reinterpret_cast<int64_t*>(output.indices.address());
  const std::array<const Sparse*, 2> operands = {&a, &b};
  for (const int64_t i : kept) {
    // The operands take turns at random, so this is written to need no branch.
    const bool is_of_b = in_a[i] < 0;
    for (const int64_t index : operands[is_of_b ? 1 : 0]->at(is_of_b ? in_b[i] : in_a[i]))
      *next++ = index;
  }
}

void combine_with_dense(Backend& backend, std::string_view op, Formula formula,
                        const Sparse& sparse, const View& dense, const View& output) {
  const Dims strides = dense.broadcast_to(sparse.shape()).strides;
  std::vector<int64_t> places(sparse.count());
  for (int64_t i = 0; i < sparse.count(); ++i) places[i] = offset_of(sparse.at(i), strides);
  pick_values(backend, dense, places, output);
  apply_formula(backend, op, formula, 0, std::array{sparse.values(), output}, output);
}

void reduce_to_dense(Backend& backend, Function function, const Sparse& input, const Dims& axes,
                     const View& output) {
  const Dims strides =
      output.reshaped(collapse_axes(input.shape(), axes)).broadcast_to(input.shape()).strides;
  std::vector<int64_t> places(input.count());
  for (int64_t i = 0; i < input.count(); ++i) places[i] = offset_of(input.at(i), strides);
  reduce_segments(backend, function, Scaling::kNone, input.values(), places,
                  output.reshaped({output.count()}));
}

void reduce_to_sparse(Backend& backend, Function function, const Sparse& input, const Dims& axes,
                      const MakeSparse& make) {
  const Groups groups(input, axes);
  const SparseOutput output = make(std::ssize(groups.members));
  reduce_segments(backend, function, Scaling::kNone, input.values(), groups.of_entry,
                  output.values);
  const bool keeps_axes = output.indices.shape[1] == input.shape().size();
  auto* next = reinterpret_cast<int64_t*>(output.indices.address());
  for (const int64_t entry : groups.members) {
    for (int axis = 0; axis < input.shape().size(); ++axis) {
      const bool is_kept = groups.kept.contains(axis);
      if (is_kept || keeps_axes) *next++ = is_kept ? input.at(entry)[axis] : 0;
    }
  }
}

void sparse_softmax(Backend& backend, const Sparse& input, const View& output) {
  const int rank = input.shape().size();
  require(rank >= 2, "the input must have rank 2 or more, not shape ", input.shape());
  if (input.count() == 0) return;
  const Groups groups(input, {rank - 1});
  const DType type = compute_type(output.dtype);
  const Array totals(backend, type, {std::ssize(groups.members)});
  const Array powers(backend, type, output.shape);
  const auto total_in = [&](Expression& e) {
    return e.lookup(totals.view(), e.load(view_of(groups.of_entry)));
  };
  reduce_segments(backend, Function::kMaximum, Scaling::kNone, input.values(), groups.of_entry,
                  totals.view());
  Expression raise(output.shape);
  const Value peak = total_in(raise);
  raise.store(powers.view(), unary<Function::kExp>(raise.load(input.values()) - peak));
  backend.elementwise(raise);
  reduce_segments(backend, Function::kAdd, Scaling::kNone, powers.view(), groups.of_entry,
                  totals.view());
  Expression e(output.shape);
  const Value sum = total_in(e);
  e.store(output, e.load(powers.view()) / sum);
  backend.elementwise(e);
}

void unfill_gradient(Backend& backend, std::span<const int64_t> places, const View& gradient,
                     const View& of_entries, const View& of_default) {
  std::vector<int64_t> defaults(gradient.count());
  std::iota(defaults.begin(), defaults.end(), 0);
  for (const int64_t place : places) {
    require(0 <= place && place < gradient.count(), "Elements in reverse index must be in [0, ",
            gradient.count(), ") but got ", place);
    defaults[place] = -1;
  }
  std::erase(defaults, -1);
  pick_values(backend, gradient, {places.begin(), places.end()}, of_entries);
  const Array terms(backend, gradient.dtype, {std::ssize(defaults)});
  pick_values(backend, gradient, defaults, terms.view());
  reduce(backend, Function::kAdd, terms.view(), {0}, of_default.expanded(0));
}

}  // namespace samebits::ops::host
