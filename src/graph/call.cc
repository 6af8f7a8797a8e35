#include "graph/call.h"

#include "core/storage.h"

namespace samebits::graph {

Dims Call::integers(int index) const {
  const int64_t count = input(index).count();
  require(count < (1 << 20), "input ", index, " has ", count, " elements");
  Dims values;
  values.append(integer_list(index));
  return values;
}

std::vector<int64_t> Call::integer_list(int index) const {
  const View view = input(index);
  // A list of segment ids may be long, so the usual types are converted all at once.
  const auto all_of = [&]<class T>(T) {
    const auto* first = reinterpret_cast<const T*>(view.address());
    return std::vector<int64_t>(first, first + view.count());
  };
  if (view.dtype == DType::kInt32) return all_of(int32_t{});
  if (view.dtype == DType::kInt64) return all_of(int64_t{});
  std::vector<int64_t> values(view.count());
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    values[i] = integer_of(view.dtype, load_element(view.dtype, view.address(i)));
  }
  return values;
}

Dims Call::integer_vector(int index, const char* name) const {
  require(input(index).rank() == 1, name, " must be a vector, but has shape ", input(index).shape);
  return integers(index);
}

int64_t Call::integer_scalar(int index, const char* name) const {
  require(input(index).rank() == 0, name, " must be a scalar, but has shape ", input(index).shape);
  return integers(index)[0];
}

void Call::output_integers(int index, const Dims& shape, const Dims& values) {
  const View view = make_host_output(index, shape);
  for (int i = 0; i < values.size(); ++i) {
    require(view.dtype != DType::kInt32 || values[i] <= INT32_MAX, values[i],
            " does not fit in int32");
    store_element(view.dtype, view.address(i), scalar_of(view.dtype, values[i]));
  }
}

void Call::update_variable(const std::function<void(const View&, const View&)>& update) {
  update_variables(1, [&](Views old, Views fresh) { update(old[0], fresh[0]); });
}

void Call::change_variable(const std::function<void(const View&)>& change) {
  update_variable([&](const View& old, const View& fresh) {
    if (fresh.base != old.base) backend_.copy(old, fresh);
    change(fresh);
  });
}

View Call::output_from(int index, int input_index) {
  const View start = input(input_index);
  View view = output(index, start.shape, {input_index});
  if (view.base != start.base) backend_.copy(start, view);
  return view;
}

}  // namespace samebits::graph
