#include "inference/single_op.h"

namespace samebits::inference {
namespace {

class SingleCall final : public graph::Call {
 public:
  SingleCall(const graph::Op& op, const Data& inputs, const Devices& devices, Side side,
             const OutputAllocator& allocate)
      : Call(devices.backend(side), op.traits.type),
        traits_(op.traits),
        inputs_(inputs),
        devices_(devices),
        side_(side),
        allocate_(allocate),
        outputs_(traits_.output_types.size()) {}

  Data take_outputs() { return std::move(outputs_); }

  int input_count() const override { return static_cast<int>(inputs_.size()); }
  int output_count() const override { return static_cast<int>(outputs_.size()); }
  DType output_type(int index) const override { return traits_.output_types[index]; }

  View input(int index) const override {
    Datum& datum = *inputs_[index];
    if (traits_.kind == graph::OpTraits::Kind::kReadsShape)
      return View::row_major(datum.dtype, nullptr, datum.shape);
    return devices_.fetch(datum, traits_.is_host_input[index] ? Side::kHost : side_).view();
  }

  void alias(int output_index, int input_index, const Dims& shape) override {
    outputs_[output_index] = inputs_[input_index]->viewed_as(output_type(output_index), shape);
  }

  void read_variable(int /*index*/, const std::function<void(const View&)>& /*use*/) override {
    fail(Code::kInternal, "a model has no variables");
  }
  void update_variables(int /*count*/,
                        const std::function<void(Views, Views)>& /*update*/) override {
    fail(Code::kInternal, "a model has no variables");
  }

 private:
  View make_output(int index, const Dims& shape, std::initializer_list<int> /*reusable*/) override {
    return keep(index, allocate_(index, output_type(index), shape), side_);
  }
  View make_host_output(int index, const Dims& shape) override {
    return keep(index, host_tensor(output_type(index), shape), Side::kHost);
  }
  View keep(int index, const Tensor& tensor, Side side) {
    outputs_[index] = Datum::of(tensor, side);
    return tensor.view();
  }

  const graph::OpTraits& traits_;
  const Data& inputs_;
  const Devices& devices_;
  const Side side_;
  const OutputAllocator& allocate_;
  Data outputs_;
};

}  // namespace

Data run_single_op(const Node& node, const Data& inputs, const Devices& devices, Side side,
                   const OutputAllocator& allocate) {
  SingleCall call(node.op, inputs, devices, side, allocate);
  node.op.kernel(call);
  return call.take_outputs();
}

}  // namespace samebits::inference
