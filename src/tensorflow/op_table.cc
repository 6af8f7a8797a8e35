#include "tensorflow/op_table.h"

#include <algorithm>

#include "tensorflow/adapters/adapters.h"

namespace samebits::plugin {
namespace {

using enum Function;
using ops::plain;

constexpr Types kAll = type_bit(DType::kFloat64) * 2 - 1;
constexpr Types kNumbers = kAll & ~type_bit(DType::kBool);
constexpr Types kIntegers = kNumbers & (type_bit(DType::kFloat16) - 1);
constexpr Types kFloats = kNumbers & ~kIntegers;
// The math functions are defined in float32, in which the 16-bit types compute too.
constexpr Types kSingles = kFloats & ~type_bit(DType::kFloat64);
constexpr Types kIndices = type_bit(DType::kInt32) | type_bit(DType::kInt64);

template <ops::Formula kFormula>
OpRow elementwise(std::string_view name, Types types) {
  if (types == 0) return {name, formula<kFormula>};
  return {name, formula<kFormula>, {{"T", types}}};
}

OpRow mover(std::string_view name, Adapter adapter, std::vector<const char*> host_arguments = {}) {
  return {name, adapter, {{"T", kAll}}, std::move(host_arguments), Role::kMoves};
}

OpRow passer(std::string_view name, Adapter adapter, std::vector<const char*> host_arguments = {}) {
  return {name, adapter, {{"T", kAll}}, std::move(host_arguments), Role::kPassesInt32};
}

OpRow on_device(OpRow row) {
  row.int32 = Int32::kAlwaysOnDevice;
  return row;
}

std::vector<OpRow> make_table() {
  return {
      // Arithmetic.
      elementwise<plain<kAdd>>("Add", kNumbers),
      elementwise<plain<kAdd>>("AddV2", kNumbers),
      elementwise<plain<kSubtract>>("Sub", kNumbers),
      elementwise<plain<kMultiply>>("Mul", kNumbers),
      elementwise<ops::divide>("Div", kNumbers),
      elementwise<ops::divide>("RealDiv", kFloats),
      elementwise<ops::truncate_divide>("TruncateDiv", kNumbers),
      elementwise<ops::floor_divide>("FloorDiv", kNumbers),
      elementwise<ops::truncate_modulo>("Mod", kIntegers),
      elementwise<ops::truncate_modulo>("TruncateMod", kIntegers),
      elementwise<ops::floor_modulo>("FloorMod", kIntegers),
      elementwise<ops::divide_no_nan>("DivNoNan", kFloats),
      elementwise<ops::multiply_no_nan>("MulNoNan", kFloats),
      elementwise<plain<kNegate>>("Neg", kNumbers),
      elementwise<plain<kAbsolute>>("Abs", kNumbers),
      elementwise<ops::sign>("Sign", kNumbers),
      elementwise<ops::square>("Square", kNumbers),
      elementwise<ops::squared_difference>("SquaredDifference", kNumbers),
      elementwise<ops::reciprocal>("Inv", kFloats),
      elementwise<ops::reciprocal>("Reciprocal", kFloats),
      elementwise<plain<kSquareRoot>>("Sqrt", kFloats),
      elementwise<ops::reciprocal_root>("Rsqrt", kFloats),
      elementwise<plain<kMaximum>>("Maximum", kNumbers),
      elementwise<plain<kMinimum>>("Minimum", kNumbers),
      elementwise<plain<kRoundDown>>("Floor", kFloats),
      elementwise<ops::round_up>("Ceil", kFloats),
      elementwise<ops::round_even>("Rint", kFloats),
      elementwise<ops::round_even>("Round", kNumbers),
      {"ClipByValue", clip_by_value, {{"T", kNumbers}}},
      {"AddN", add_n, {{"T", kNumbers}}},
      {"BiasAdd", bias_add, {{"T", kNumbers}}},
      {"Cast", cast, {{"SrcT", kAll}, {"DstT", kAll}}},

      // Math functions and activations.
      elementwise<plain<kExp>>("Exp", kSingles),
      elementwise<plain<kLog>>("Log", kSingles),
      elementwise<ops::power>("Pow", kSingles | kIntegers),
      elementwise<plain<kSin>>("Sin", kSingles),
      elementwise<plain<kCos>>("Cos", kSingles),
      elementwise<plain<kTanh>>("Tanh", kSingles),
      elementwise<plain<kSigmoid>>("Sigmoid", kSingles),
      elementwise<ops::relu>("Relu", kNumbers),
      elementwise<ops::relu6>("Relu6", kNumbers),
      elementwise<ops::leaky_relu>("LeakyRelu", kFloats),
      {"ReluGrad", gradient<ops::relu_gradient>, {{"T", kNumbers}}},
      {"Relu6Grad", gradient<ops::relu6_gradient>, {{"T", kNumbers}}},
      {"LeakyReluGrad", gradient<ops::leaky_relu_gradient>, {{"T", kFloats}}},
      {"SigmoidGrad", gradient<ops::sigmoid_gradient>, {{"T", kFloats}}},
      {"TanhGrad", gradient<ops::tanh_gradient>, {{"T", kFloats}}},
      {"SqrtGrad", gradient<ops::root_gradient>, {{"T", kFloats}}},
      {"RsqrtGrad", gradient<ops::reciprocal_root_gradient>, {{"T", kFloats}}},
      {"InvGrad", gradient<ops::reciprocal_gradient>, {{"T", kFloats}}},
      {"ReciprocalGrad", gradient<ops::reciprocal_gradient>, {{"T", kFloats}}},

      // Comparisons, logic and bits.
      {"Equal", equality<plain<kEqual>, false>, {{"T", kAll}}},
      {"NotEqual", equality<ops::not_equal, true>, {{"T", kAll}}},
      elementwise<plain<kLess>>("Less", kNumbers),
      elementwise<plain<kLessEqual>>("LessEqual", kNumbers),
      elementwise<ops::greater>("Greater", kNumbers),
      elementwise<ops::greater_equal>("GreaterEqual", kNumbers),
      elementwise<ops::is_nan>("IsNan", kFloats),
      elementwise<ops::is_infinite>("IsInf", kFloats),
      elementwise<ops::is_finite>("IsFinite", kFloats),
      elementwise<plain<kBitAnd>>("LogicalAnd", 0),
      elementwise<plain<kBitOr>>("LogicalOr", 0),
      elementwise<ops::logical_not>("LogicalNot", 0),
      elementwise<plain<kBitAnd>>("BitwiseAnd", kIntegers),
      elementwise<plain<kBitOr>>("BitwiseOr", kIntegers),
      elementwise<plain<kBitXor>>("BitwiseXor", kIntegers),
      elementwise<ops::invert>("Invert", kIntegers),
      elementwise<ops::shift_left>("LeftShift", kIntegers),
      elementwise<ops::shift_right>("RightShift", kIntegers),
      mover("Select", select_rows),
      mover("SelectV2", select_elements),

      // Reductions and products.
      {"Sum", reduction<kAdd>, {{"T", kNumbers}}, {"reduction_indices"}},
      {"Prod", reduction<kMultiply>, {{"T", kNumbers}}, {"reduction_indices"}},
      {"Max", reduction<kMaximum>, {{"T", kNumbers}}, {"reduction_indices"}},
      {"Min", reduction<kMinimum>, {{"T", kNumbers}}, {"reduction_indices"}},
      {"Any", reduction<kMaximum>, {}, {"reduction_indices"}},
      {"All", reduction<kMinimum>, {}, {"reduction_indices"}},
      {"Mean", mean, {{"T", kNumbers}}, {"reduction_indices"}},
      {"ArgMax", arg_extreme<kMaximum>, {{"T", kAll}}, {"dimension"}},
      {"ArgMin", arg_extreme<kMinimum>, {{"T", kAll}}, {"dimension"}},
      {"BiasAddGrad", bias_add_gradient, {{"T", kNumbers}}},
      {"Softmax", softmax, {{"T", kSingles}}},
      {"LogSoftmax", log_softmax, {{"T", kSingles}}},
      {"SoftmaxCrossEntropyWithLogits", cross_entropy, {{"T", kSingles}}},
      {"SparseSoftmaxCrossEntropyWithLogits", sparse_cross_entropy, {{"T", kSingles}}},
      {"MatMul", matmul, {{"T", kFloats}}},
      {"BatchMatMul", batch_matmul, {{"T", kFloats}}},
      {"BatchMatMulV2", batch_matmul, {{"T", kFloats}}},
      {"BatchMatMulV3", batch_matmul, {{"Ta", kSingles}, {"Tb", kSingles}, {"Tout", kSingles}}},

      // Variables.
      on_device({"AssignAddVariableOp", assign<kAdd>, {{"dtype", kNumbers}}, {"resource"}}),
      on_device({"AssignSubVariableOp", assign<kSubtract>, {{"dtype", kNumbers}}, {"resource"}}),
      on_device({"ResourceGather", resource_gather, {{"dtype", kAll}}, {"resource"}, Role::kMoves}),

      // Random numbers.
      {"RandomUniform", stateful<ops::uniform>, {{"dtype", kSingles}}, {"shape"}},
      {"RandomStandardNormal", stateful<ops::normal>, {{"dtype", kSingles}}, {"shape"}},
      {"StatelessRandomUniform", seeded<ops::uniform>, {{"dtype", kSingles}}, {"shape"}},
      {"StatelessRandomNormal", seeded<ops::normal>, {{"dtype", kSingles}}, {"shape"}},
      {"StatelessRandomUniformV2", keyed<ops::uniform>, {{"dtype", kSingles}}, {"shape", "alg"}},
      {"StatelessRandomNormalV2", keyed<ops::normal>, {{"dtype", kSingles}}, {"shape", "alg"}},
      {"StatelessRandomGetKeyCounter", key_and_counter, {{"Tseed", kIndices}}},

      // Making tensors.
      {"Range", range, {{"Tidx", kNumbers}}, {"start", "limit", "delta"}},
      mover("Fill", fill, {"dims"}),
      mover("ZerosLike", filled_like<0>),
      mover("OnesLike", filled_like<1>),
      on_device(mover("OneHot", one_hot, {"depth"})),

      // Rearranging tensors.
      on_device({"Bitcast", bitcast, {{"T", kAll}, {"type", kAll}}, {}, Role::kMoves}),
      mover("BroadcastTo", broadcast_to, {"shape"}),
      mover("Tile", tile, {"multiples"}),
      mover("Transpose", transpose, {"perm"}),
      mover("ReverseV2", reverse, {"axis"}),
      mover("Slice", slice, {"begin", "size"}),
      mover("StridedSlice", strided_slice, {"begin", "end", "strides"}),
      mover("StridedSliceGrad", strided_slice_gradient, {"shape", "begin", "end", "strides"}),
      mover("Pad", pad, {"paddings"}),
      mover("PadV2", pad, {"paddings"}),
      mover("ConcatV2", concatenate, {"axis"}),
      mover("Pack", pack),
      mover("Unpack", unpack),
      mover("Split", split, {"split_dim"}),
      mover("SplitV", split_by_sizes, {"size_splits", "split_dim"}),
      {"GatherV2", gather, {{"Tparams", kAll}, {"Tindices", kIndices}}, {"axis"}, Role::kMoves},
      passer("Identity", identity),
      passer("Reshape", reshape, {"shape"}),
      passer("ExpandDims", expand_dims, {"dim"}),
      passer("Shape", shape_of, {"output"}),
  };
}

bool matches(std::string_view pattern, std::string_view op) {
  const bool any_start = pattern.starts_with('*');
  const bool any_end = pattern.ends_with('*');
  pattern = pattern.substr(any_start ? 1 : 0);
  if (any_end) pattern.remove_suffix(1);
  if (any_start)
    return any_end ? op.find(pattern) != std::string_view::npos : op.ends_with(pattern);
  return any_end ? op.starts_with(pattern) : op == pattern;
}

}  // namespace

const std::vector<OpRow>& op_table() {
  static const auto& table = *new std::vector<OpRow>(make_table());
  return table;
}

const OpRow* find_op(std::string_view name) {
  const auto& table = op_table();
  const auto found =
      std::find_if(table.begin(), table.end(), [&](const OpRow& row) { return row.name == name; });
  return found == table.end() ? nullptr : &*found;
}

const std::vector<std::string_view>& exempt_patterns() {
  // clang-format off
  static const auto& patterns = *new std::vector<std::string_view>{
      // Values and their passage.
      "Const", "HostConst", "_EagerConst", "Placeholder*", "IdentityN", "RefIdentity", "Snapshot",
      "DeepCopy", "StopGradient", "PreventGradient", "GuaranteeConst", "EnsureShape", "FakeParam",
      "CheckNumerics*", "Assert", "Print*", "StringFormat", "Copy", "CopyHost", "DebugIdentity*",
      "_Arg", "_Retval", "_DeviceArg", "_DeviceRetval", "_Send", "_Recv", "_HostSend", "_HostRecv",
      "_ListToArray", "_ArrayToList",
      // Control flow. The ops of the bodies are judged one by one.
      "*Switch", "_SwitchN", "*Merge", "*Enter", "*Exit", "*NextIteration", "If", "StatelessIf",
      "Case", "StatelessCase", "While", "StatelessWhile", "For", "*PartitionedCall", "RemoteCall",
      "MapDefun", "ToBool",
      // Variables, containers and files.
      "ReadVariableOp", "_ReadVariablesOp", "AssignVariableOp", "Variable", "VariableV2", "Assign",
      "IsVariableInitialized", "ResourceGatherNd", "ResourceStridedSliceAssign", "TensorList*",
      "TensorMap*", "TensorArrayRead*", "TensorArrayGather*", "TensorArrayConcat*",
      "TensorArraySize*", "TensorArrayV*", "Optional*", "Queue*", "Stack*", "LookupTable*",
      "InitializeTable*", "Save*", "Restore*", "SerializeTensor", "ParseTensor", "ParseExample*",
      "ParseSingleExample", "ParseSequenceExample*", "DecodeRaw", "*Summary", "*SummaryV2",
      "RaggedTensorToVariant", "RaggedTensorFromVariant", "SerializeSparse", "SerializeManySparse",
      "DeserializeSparse", "DeserializeManySparse", "Timestamp",
      // tf.data. The ops of its functions are judged one by one.
      "*Dataset", "*DatasetV2", "*DatasetV3", "*DatasetV4", "DatasetToSingleElement",
      "GetElementAtIndex", "*IteratorGetNext*",
      // Shapes and rearrangements.
      "ShapeN", "Size", "Rank", "Squeeze", "Concat", "ParallelConcat", "Gather", "GatherNd", "Reverse",
      "ReverseSequence", "Roll", "MirrorPad", "SpaceTo*", "BatchToSpace*", "DepthToSpace",
      "Diag", "DiagPart", "MatrixDiag*", "MatrixSetDiag*", "MatrixBandPart", "DynamicPartition",
      "DynamicStitch", "TensorStridedSliceUpdate", "ExtractImagePatches", "ExtractVolumePatches",
      "RandomShuffle", "SparseToDense", "SparseReorder", "SparseSlice", "SparseConcat",
      "SparseFillEmptyRows", "RaggedGather", "RaggedTensorToTensor", "RaggedTensorToSparse",
      "Complex", "Real", "Imag", "Empty",
  };
  // clang-format on
  return patterns;
}

bool is_exempt(std::string_view op) {
  const OpRow* row = find_op(op);
  if (row != nullptr) return row->role != Role::kComputes;
  const auto& patterns = exempt_patterns();
  return std::any_of(patterns.begin(), patterns.end(),
                     [&](std::string_view pattern) { return matches(pattern, op); });
}

}  // namespace samebits::plugin
