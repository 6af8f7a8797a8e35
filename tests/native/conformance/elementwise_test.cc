// The elementwise primitive against the reference back end: every function, cast and layout.

#include <gtest/gtest.h>

#include "conformance/harness.h"

namespace samebits::conformance {
namespace {

bool some_subject_computes(DType dtype) {
  return std::any_of(config().subjects.begin(), config().subjects.end(),
                     [&](const Subject& subject) { return subject.backend->computes(dtype); });
}

// Applies every function in one part of the function table to random operands, and to every pair of
// edge values.
void every_function(Case& c, DType dtype, int part, int64_t random_count) {
  const Bits edges = edge_values(dtype);
  Bits first = c.anything(dtype, random_count);
  Bits second = c.anything(dtype, random_count);
  for (const uint64_t edge : edges) {
    first.insert(first.end(), edges.size(), edge);
    second.insert(second.end(), edges.begin(), edges.end());
  }
  const Dims shape = {std::ssize(first)};
  Expression e(shape);
  const Value x = e.load(c.dense(dtype, shape, first));
  const Value y = e.load(c.dense(dtype, shape, second));
  const Value z = e.load(c.dense(dtype, shape, c.anything(dtype, shape[0])));
  for (const FunctionInfo& row : kFunctions) {
    if (part_of(row.function) != part || !accepts(row.domain, is_float(dtype), size_of(dtype)))
      continue;
    const Value result = row.arity == 1   ? call(row.function, {x})
                         : row.arity == 2 ? call(row.function, {x, y})
                                          : call(row.function, {x, y, z});
    c.note(row.name);
    e.store(c.dense_output(result.type, shape), result);
  }
  // A compiler must not fuse this product and sum into one fma.
  e.store(c.dense_output(dtype, shape), x * y + z);
  c.backend().elementwise(e);
}

TEST(Elementwise, EveryFunctionOnEdgeValues) {
  for (const DTypeInfo& type : kDTypes) {
    if (type.dtype != type.compute || type.dtype == DType::kBool) continue;
    if (!some_subject_computes(type.dtype)) continue;
    for (int part = 0; part < (is_float(type.dtype) ? kFunctionParts : 1); ++part) {
      expect_reference_bits(
          1, [&](Case& c) { every_function(c, type.dtype, part, config().small ? 300 : 100000); });
    }
  }
}

TEST(Elementwise, EveryCastOnEdgeValues) {
  for (const bool with_float64 : {false, true}) {
    if (with_float64 && !some_subject_computes(DType::kFloat64)) continue;
    const auto types = std::span(kDTypes).first(kDTypes.size() - (with_float64 ? 0 : 1));
    for (const DTypeInfo& from : types) {
      expect_reference_bits(1, [&](Case& c) {
        Bits values = c.anything(from.dtype, config().small ? 100 : 20000);
        for (const uint64_t edge : edge_values(from.dtype)) values.push_back(edge);
        Expression e({std::ssize(values)});
        const Value x = e.load(c.dense(from.dtype, e.shape(), values));
        c.note("from ", from.name);
        for (const DTypeInfo& to : types)
          e.store(c.dense_output(to.dtype, e.shape()), cast(x, to.dtype));
        c.backend().elementwise(e);
      });
    }
  }
}

TEST(Elementwise, RandomExpressionsOnRandomLayouts) {
  expect_reference_bits(config().cases, [](Case& c) {
    Expression e(c.any_shape(5, c.one_in(20) ? 300000 : 3000));
    std::vector<Value> values;
    if (c.one_in(3)) values.push_back(e.index(DType::kInt32, row_major_strides(e.shape()), -5));
    for (int64_t inputs = c.between(1, 3); inputs > 0; --inputs) {
      const DType dtype = c.any_dtype();
      values.push_back(e.load(c.input(dtype, c.one_in(6) ? Dims() : e.shape())));
    }
    for (int64_t outputs = c.between(1, 3); outputs > 0; --outputs) {
      const DType dtype = c.any_dtype();
      const Value value = random_formula(c, values, static_cast<int>(c.between(0, 6)), dtype);
      e.store(c.output(dtype, e.shape()), value);
    }
    c.backend().elementwise(e);
  });
}

TEST(Elementwise, RowsAndColumnsBroadcastAcrossShortAndLongRows) {
  for (const int64_t width : {3, 100, 200, 700}) {
    expect_reference_bits(1, [&](Case& c) {
      const auto numbers = [&](const Dims& shape) {
        return c.dense(DType::kFloat32, shape, c.moderate(DType::kFloat32, element_count(shape)));
      };
      Expression e({7, width});
      const Value scaled = e.load(numbers({7, width})) * e.load(numbers({width}));
      e.store(c.dense_output(DType::kFloat32, e.shape()), (e.load(numbers({7, 1})) - scaled) * 3);
      c.backend().elementwise(e);
    });
  }
}

// The CPU leaves out the rules that only the bits of a result could show, where nothing shows them.
TEST(Elementwise, ABitcastSeesCanonicalNansAndFlushedZeros) {
  expect_reference_bits(1, [](Case& c) {
    const Bits edges = edge_values(DType::kFloat32);
    const View values = c.dense(DType::kFloat32, {std::ssize(edges)}, edges);
    Expression e({values.count(), values.count()});
    const Value x = e.load(values);
    const Value y = e.load(values.expanded(1));
    for (const Value& result : {x - y, x * y, maximum(x, y), select(x < y, -(x + y), x / y)})
      e.store(c.dense_output(DType::kInt32, e.shape()), bitcast(result, DType::kInt32) + 1);
    c.backend().elementwise(e);
  });
}

// The conditions hold nowhere in some of the CPU's tiles, everywhere in others, and here and there
// in the rest.
TEST(Elementwise, NestedSelectsWithCostlySides) {
  expect_reference_bits(config().cases / 5 + 1, [](Case& c) {
    Expression e({config().small ? 2100 : 6000});
    const Value position = e.coordinate(DType::kInt32, 0);
    std::vector<Value> values = {e.load(c.input(DType::kFloat32, e.shape()))};
    const auto side = [&] {
      return unary<Function::kExp>(random_formula(c, values, 2, DType::kFloat32));
    };
    for (int depth = 0; depth < 3; ++depth) {
      const Value condition = position < e.parameter(position.type, c.between(-1000, 7000));
      const Value yes = side();
      const Value no = c.one_in(2) ? values.back() : side();
      values.push_back(select(c.one_in(2) ? condition : !condition, yes, no));
    }
    e.store(c.output(DType::kFloat32, e.shape()), values.back());
    c.backend().elementwise(e);
  });
}

TEST(Elementwise, PairsOfPartsAreLoadedAndStored) {
  expect_reference_bits(config().cases / 10 + 1, [](Case& c) {
    const DType dtype = c.float_dtype();
    const Dims shape = {c.between(1, 3), c.between(1, 700), 2};
    const View from = c.dense(dtype, shape, c.anything(dtype, element_count(shape)));
    const View to = c.dense_output(dtype, shape);
    Expression e(collapse_axes(shape, {2}));
    e.store(to.sliced(2, 0, 1), c.one_in(3) ? e.constant(dtype, 1) : e.load(from.sliced(2, 1, 1)));
    e.store(to.sliced(2, 1, 1), c.one_in(3) ? e.constant(dtype, 2) : -e.load(from.sliced(2, 0, 1)));
    c.backend().elementwise(e);
  });
}

TEST(Elementwise, StoresFollowAllLoadsInPlace) {
  expect_reference_bits(2, [](Case& c) {
    const Dims shape = {1300};
    const View a = c.dense_output(DType::kFloat32, shape);
    const View b = c.dense_output(DType::kFloat32, shape);
    c.backend().copy(c.dense(DType::kFloat32, shape, c.moderate(DType::kFloat32, shape[0])), a);
    Expression swap(shape);
    const Value old_a = swap.load(a);
    swap.store(a, swap.load(b));
    swap.store(b, old_a);
    c.backend().elementwise(swap);
    Expression update(shape);
    const Value old_b = update.load(b);
    update.store(b, old_b * old_b + old_b);
    c.backend().elementwise(update);
  });
}

TEST(Elementwise, AFailedCheckNamesItsPositionAndValue) {
  expect_error("-7 at 1234", [](Case& c) {
    Bits values(2000, 3);
    values[1234] = static_cast<uint64_t>(-7);
    Expression e({20, 100});
    const Value x = e.load(c.dense(DType::kInt32, e.shape(), values));
    e.store(c.dense_output(DType::kInt32, e.shape()),
            e.check(x > 0, x, [](int64_t at, int64_t value) { return text(value, " at ", at); }));
    c.backend().elementwise(e);
  });
}

// The CPU takes such a matrix in strips of columns.
TEST(Elementwise, ALargeTransposedMatrix) {
  expect_reference_bits(1, [](Case& c) {
    const Dims shape = {2, 35, config().small ? 260 : 2100};
    const View turned =
        c.dense(DType::kInt32, {2, shape[2], 35}, c.anything(DType::kInt32, element_count(shape)));
    Expression e(shape);
    e.store(c.dense_output(DType::kInt32, shape),
            e.load(turned.transposed()) + e.index(DType::kInt32, {1, 2, 70}));
    c.backend().elementwise(e);
  });
}

}  // namespace
}  // namespace samebits::conformance
