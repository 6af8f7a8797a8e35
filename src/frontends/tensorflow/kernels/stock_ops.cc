#include "frontends/tensorflow/kernels/stock_ops.h"

#include <algorithm>
#include <initializer_list>

#include "frontends/tensorflow/kernels/op_table.h"

namespace samebits::tf_plugin {
namespace {

bool matches(std::string_view pattern, std::string_view op) {
  const bool any_start = pattern.starts_with('*');
  const bool any_end = pattern.ends_with('*');
  pattern = pattern.substr(any_start ? 1 : 0);
  if (any_end) pattern.remove_suffix(1);
  if (any_start)
    return any_end ? op.find(pattern) != std::string_view::npos : op.ends_with(pattern);
  return any_end ? op.starts_with(pattern) : op == pattern;
}

template <class Patterns = std::initializer_list<std::string_view>>
bool matches_any(const Patterns& patterns, std::string_view op) {
  return std::any_of(patterns.begin(), patterns.end(),
                     [&](std::string_view pattern) { return matches(pattern, op); });
}

}  // namespace

const std::vector<std::string_view>& exempt_patterns() {
  // clang-format off
  static const auto& patterns = *new std::vector<std::string_view>{
      // Ops that make a value or pass it on.
      "Const", "HostConst", "_EagerConst", "Placeholder*", "IdentityN", "RefIdentity", "Snapshot",
      "DeepCopy", "StopGradient", "PreventGradient", "GuaranteeConst", "EnsureShape", "FakeParam",
      "CheckNumerics*", "Assert", "Print*", "StringFormat", "Copy", "CopyHost", "DebugIdentity*",
      "_Arg", "_Retval", "_DeviceArg", "_DeviceRetval", "_Send", "_Recv", "_HostSend", "_HostRecv",
      "_ListToArray", "_ArrayToList", "CollectiveAllToAll*", "CollectiveBcast*", "CollectiveGather*",
      // Control flow. The ops of the bodies are judged one by one.
      "*Switch", "_SwitchN", "*Merge", "*Enter", "*Exit", "*NextIteration", "If", "StatelessIf",
      "Case", "StatelessCase", "While", "StatelessWhile", "For", "*PartitionedCall", "RemoteCall",
      "MapDefun", "ToBool",
      // Variables, containers and files.
      "ReadVariableOp", "_ReadVariablesOp", "AssignVariableOp", "Variable", "VariableV2", "*TemporaryVariable",
      "IsVariableInitialized", "TensorList*",
      "TensorMap*", "TensorArrayRead*", "TensorArrayGather*", "TensorArrayConcat*",
      "TensorArraySize*", "TensorArrayV*", "Optional*", "Queue*", "Stack*", "LookupTable*",
      "InitializeTable*", "Save*", "Restore*", "SerializeTensor", "ParseTensor", "ParseExample*",
      "ParseSingleExample", "ParseSequenceExample*", "DecodeRaw", "*Summary", "*SummaryV2",
      "RaggedTensorToVariant*", "RaggedTensorFromVariant", "SerializeSparse", "SerializeManySparse",
      "DeserializeSparse", "DeserializeManySparse", "Timestamp",
      "Stage*", "Unstage", "*MapStage", "*MapPeek", "*MapUnstage*", "Barrier*", "Send", "Recv",
      "GetSession*", "ImmutableConst", "CompositeTensorVariant*", "UncompressElement",
      "CompressElement", "*TensorsMap", "Fingerprint",
      // Decoding and encoding, which are exact or round once in a way that a standard fixes.
      "DecodeWav", "EncodeWav", "DecodeCSV", "DecodePaddedRaw", "DecodeProtoV2", "EncodeProto",
      "ParseSingleSequenceExample", "StringToNumber", "AsString",
      // Ops that pick or count elements.
      "NthElement", "ListDiff", "EditDistance", "AllCandidateSampler", "ComputeAccidentalHits",
      // tf.data. The ops of its functions are judged one by one.
      "*Dataset", "*DatasetV2", "*DatasetV3", "*DatasetV4", "DatasetToSingleElement",
      "GetElementAtIndex", "*IteratorGetNext*",
      // Shapes and rearrangements.
      "ShapeN", "Size", "Rank", "Squeeze", "Concat", "ParallelConcat", "Gather", "Reverse",
      "ExtractVolumePatches", "SpaceToBatch", "BatchToSpace", "Where", "Unique*", "StatelessShuffle", "InplaceUpdate",
      "SparseReshape", "SparseSplit", "SparseAddGrad", "SparseSliceGrad", "RefSelect", "TensorArrayClose*", "ParallelDynamicStitch",
      "Diag", "DiagPart", "MatrixDiag*", "MatrixSetDiag*", "DynamicPartition",
      "DynamicStitch",
      "RandomShuffle", "SparseToDense", "SparseReorder", "SparseSlice", "SparseConcat",
      "SparseFillEmptyRows", "RaggedGather", "RaggedTensorToTensor", "RaggedTensorToSparse",
      "RaggedFillEmptyRows", "Empty",
  };
  // clang-format on
  return patterns;
}

bool is_exempt(std::string_view op) {
  const OpRow* row = find_op(op);
  if (row != nullptr) return !row->serves_cpu();
  return matches_any(exempt_patterns(), op);
}

bool advances_state(std::string_view op) {
  return matches_any({"Random*",
                      "TruncatedNormal",
                      "ParameterizedTruncatedNormal",
                      "Multinomial",
                      "SampleDistortedBoundingBox*",
                      "*CandidateSampler",
                      "Rng*",
                      "StatefulRandom*",
                      "StatefulUniform*",
                      "StatefulStandardNormal*",
                      "StatefulTruncatedNormal",
                      "Assign*",
                      "ResourceScatter*",
                      "ResourceApply*",
                      "ResourceSparseApply*",
                      "ResourceCountUpTo",
                      "*StridedSliceAssign",
                      "Apply*",
                      "SparseApply*",
                      "ScatterAdd",
                      "ScatterSub",
                      "ScatterMul",
                      "ScatterDiv",
                      "ScatterMin",
                      "ScatterMax",
                      "ScatterUpdate",
                      "ScatterNdAdd",
                      "ScatterNdSub",
                      "ScatterNdMin",
                      "ScatterNdMax",
                      "ScatterNdUpdate",
                      "CountUpTo"},
                     op);
}

bool computes_on_variable(std::string_view op) {
  return matches_any({"AssignAddVariableOp", "AssignSubVariableOp", "ResourceApply*",
                      "ResourceSparseApply*", "ResourceGather*", "ResourceScatter*",
                      "ResourceCountUp*", "ResourceStridedSliceAssign", "Rng*", "StatefulRandom*",
                      "StatefulUniform*", "StatefulStandardNormal*", "StatefulTruncatedNormal"},
                     op);
}

bool only_reads_variable(std::string_view op) { return matches("ResourceGather*", op); }

bool waits_outside_graph(std::string_view op) {
  return matches_any(
      {"Recv", "_Recv", "_HostRecv", "QueueDequeue*", "Barrier*", "*Unstage", "*TakeGradient"}, op);
}

bool calls_python(std::string_view op) { return matches("*PyFunc*", op); }

bool is_xla_op(std::string_view op) { return matches_any({"Xla*", "_Xla*"}, op); }

bool is_collective_op(std::string_view op) { return matches("Collective*", op); }

bool has_gpu_kernel_in_every_build(std::string_view op) {
  return matches_any({"AnonymousIterator*",
                      "CheckPinned*",
                      "CollectiveAllToAllV3*",
                      "CollectiveGather",
                      "CollectiveInitializeCommunicator*",
                      "CollectiveReduce",
                      "CollectiveReduceV3*",
                      "DataServiceDataset*",
                      "DeleteIterator*",
                      "DeserializeSparse*",
                      "DummyIterationCounter*",
                      "GetOptions*",
                      "IsTensorFloat32Enabled*",
                      "Iterator*",
                      "MakeIterator*",
                      "Optional*",
                      "RaggedTensorFromVariant*",
                      "TensorArrayClose*",
                      "TensorArrayGrad*",
                      "TensorArraySize*",
                      "Xla*",
                      "*Dataset",
                      "*DatasetVariant"},
                     op);
}

bool has_default_kernel_for_cuda(std::string_view op) {
  return matches_any({"ResourceScatterNd*", "ScatterNd*", "TensorScatter*", "Sum", "Copy"}, op);
}

}  // namespace samebits::tf_plugin
