"""Random arguments for arithmetic, reductions, matrix products and ops that only move data."""

import numpy as np

from arguments.draw import indices
from case_tables import for_each, ints


def unary(name="x"):
    return lambda d: {name: d.tensor(d.shape())}


def binary(d):
    shape = d.shape()
    return {"x": d.tensor(d.broadcastable(shape)), "y": d.tensor(d.broadcastable(shape))}


def same_shape(first, second):
    def arguments(d):
        shape = d.shape()
        return {first: d.tensor(shape, specials=False), second: d.tensor(shape, specials=False)}

    return arguments


def reduction(d):
    shape = d.shape(most=3)
    axes = [axis - d.pick(0, len(shape)) for axis in range(len(shape)) if d.one_in(2)]
    axes = d.spoil(axes, [*axes, d.pick(0, 7)])
    return {"input": d.tensor(shape), "axis": ints(axes), "keep_dims": d.one_in(2)}


def product(d):
    arguments = reduction(d)
    # Keep the factors small. Stock multiplies in float16 and would overflow on the way, while
    # samebits multiplies in float32.
    if d.dtype == "float16":
        arguments["input"] = arguments["input"] / np.float16(4)
    return arguments


def arg_extreme(d):
    shape = d.shape(least=1)
    return {
        "input": d.tensor(shape, specials=False),
        "dimension": ints(d.axis(len(shape))),
        "output_type": d.pick("int32", "int64"),
    }


def matrices(names, flags, batches):
    def arguments(d):
        m, k, n = d.shape(3, 3)
        flips = d.one_in(2), d.one_in(2)
        left, right = batches(d)
        left = left + ([k, m] if flips[0] else [m, k])
        right = d.like(right + ([n, k] if flips[1] else [k, n]))
        tensors = d.tensor(left, specials=False), d.tensor(right, specials=False)
        return dict(zip(names + flags, tensors + flips, strict=True))

    return arguments


def broadcast_batches(d):
    shape = d.shape(most=2)
    return d.broadcastable(shape), d.broadcastable(shape)


batch_matmul = matrices(("x", "y"), ("adj_x", "adj_y"), broadcast_batches)


def bias_add(d):
    shape, layout = d.shape(least=2), d.pick("NHWC", "NCHW")
    channels = shape[1 if layout == "NCHW" else -1]
    return {"value": d.tensor(shape), "bias": d.tensor(d.like([channels])), "data_format": layout}


def cross_entropy(d):
    shape = [d.between(0, 4), d.between(1, 5)]
    return {
        "features": d.tensor(shape, specials=False),
        "labels": d.tensor(d.spoil(shape, [2, 9, 1]), specials=False),
    }


def sparse_cross_entropy(d):
    rows, classes = d.between(0, 5), d.between(1, 5)
    labels = d.random.randint(0, d.spoil(classes, 9), d.like([rows]))
    return {
        "features": d.tensor([rows, classes], specials=False),
        "labels": ints(labels, d.pick(np.int32, np.int64)),
    }


def clip(d):
    shape = d.shape()
    bound = d.pick([], shape)
    low, high = d.tensor(bound, specials=False), d.tensor(bound, specials=False)
    return {
        "t": d.tensor(shape, specials=False),
        "clip_value_min": np.array(np.minimum(low, high)),
        "clip_value_max": np.array(np.maximum(low, high)),
    }


def cast(d):
    to = d.pick("float32", "float16", "bfloat16", "int32", "int64", "uint8", "bool")
    # Values stay within the target's range, since outside it stock's result depends on the
    # processor.
    x = d.tensor(d.shape(), specials=False)
    return {"x": np.array(np.abs(x)) if to == "uint8" else x, "DstT": to}


def select(broadcasts):
    def arguments(d):
        shape = d.shape()
        condition = d.broadcastable(shape) if broadcasts else d.pick([], shape[:1], d.like(shape))
        other = d.broadcastable(shape) if broadcasts else shape
        names = ("t", "e") if broadcasts else ("x", "y")
        return {
            "condition": d.tensor(condition, "bool"),
            names[0]: d.tensor(shape),
            names[1]: d.tensor(other),
        }

    return arguments


def assign(d):
    shape = d.shape()
    return {"resource": d.tensor(shape), "value": d.tensor(d.like(shape))}


def gather_parts(d):
    shape = [d.between(1, 4) for _ in range(d.between(1, 4))]
    axis = d.between(0, len(shape) - 1)
    return shape, axis


def gather(d):
    shape, axis = gather_parts(d)
    batch = d.between(0, axis)
    return {
        "params": d.tensor(shape),
        "indices": indices(d, shape[axis], shape[:batch] + d.shape(most=2)),
        "axis": ints(d.spoil(axis, 5)),
        "batch_dims": batch,
    }


def resource_gather(d):
    shape, _ = gather_parts(d)
    return {
        "resource": d.tensor(shape),
        "indices": indices(d, shape[0], d.shape()),
        "dtype": d.dtype,
    }


def range_of(d):
    start, limit, delta = (d.tensor([], specials=False) for _ in range(3))
    if (limit < start) != (delta < 0) and not d.one_in(5):
        start, limit = limit, start
    return {"start": start, "limit": limit, "delta": delta}


def one_hot(d):
    shape = d.shape(most=3)
    return {
        "indices": ints(d.random.randint(-1, 5, shape), d.pick(np.int32, np.int64, np.uint8)),
        "depth": ints(d.spoil(d.between(0, 5), -1)),
        "on_value": d.tensor([]),
        "off_value": d.tensor([]),
        "axis": d.spoil(d.between(-1, len(shape)), 9),
    }


def per_axis(name, parameter, make):
    def arguments(d):
        shape = d.shape(least=1)
        return {name: d.tensor(shape), parameter: ints(d.spoil(make(d, shape), [0, -9]))}

    return arguments


def slice_of(d):
    shape = d.shape(least=1)
    begin = [d.between(0, extent) for extent in shape]
    size = [
        d.between(-1, d.spoil(extent - first, 9))
        for extent, first in zip(shape, begin, strict=True)
    ]
    return {"input": d.tensor(shape), "begin": ints(begin), "size": ints(size)}


def clamped_block(is_update):
    def arguments(d):
        shape = [d.between(1, 4) for _ in range(d.between(1, 3))]
        start = ints([d.between(-1, 4) for _ in shape])
        size = [d.between(1, d.spoil(extent, 9)) for extent in shape]
        if is_update:
            return {"input": d.tensor(shape), "update": d.tensor(size), "indices": start}
        return {"input": d.tensor(shape), "start_indices": start, "size_indices": ints(size)}

    return arguments


def slicing(d, rank):
    count = d.between(1, rank)
    return {
        "begin": ints([d.between(-3, 3) for _ in range(count)]),
        "end": ints([d.between(-6, 6) for _ in range(count)]),
        "strides": ints([d.pick(1, 1, 1, 2, -1, -2, d.spoil(3, 0)) for _ in range(count)]),
        "begin_mask": d.between(0, 15),
        "end_mask": d.between(0, 15),
        "ellipsis_mask": d.pick(0, 0, 0, 1, 2),
        "new_axis_mask": d.pick(0, 0, 0, 1, 2),
        "shrink_axis_mask": d.pick(0, 0, 0, 1, 2),
    }


def strided_slice(d):
    shape = d.shape(least=1)
    return {"input": d.tensor(shape), **slicing(d, len(shape))}


def strided_slice_gradient(d):
    shape = d.shape(least=1)
    begin, end = ([d.between(-5, 5) for _ in shape] for _ in range(2))
    strides = [d.pick(1, 2, -1) for _ in shape]
    sliced = np.empty(shape)[tuple(map(slice, begin, end, strides))].shape
    parts = {"shape": shape, "begin": begin, "end": end, "strides": strides}
    return {name: ints(part) for name, part in parts.items()} | {"dy": d.tensor(d.like(sliced))}


def slice_update(name):
    def arguments(d):
        parts = strided_slice_gradient(d)
        value = parts.pop("dy")
        return {name: d.tensor(parts.pop("shape")), "value": d.pick(value, d.tensor([])), **parts}

    return arguments


pad = per_axis("input", "paddings", lambda d, s: d.random.randint(d.spoil(0, -1), 3, (len(s), 2)))


def concatenate(d):
    shape = d.shape(least=1)
    axis = d.between(0, len(shape) - 1)
    parts = [[*shape[:axis], d.between(0, 3), *shape[axis + 1 :]] for _ in range(d.between(2, 4))]
    parts[-1] = d.like(parts[-1])
    return {"values": [d.tensor(part) for part in parts], "axis": ints(d.spoil(axis, 6))}


def several(d):
    shape = d.shape(most=3)
    return [d.tensor(shape) for _ in range(d.pick(1, 2, 3, 20))] + [d.tensor(d.like(shape))]


def along_an_axis(d):
    shape = [d.between(1, 6) for _ in range(d.between(1, 3))]
    axis = d.between(-len(shape), len(shape) - 1)
    return d.tensor(shape), axis, shape[axis]


def unpack(d):
    value, axis, extent = along_an_axis(d)
    return {"value": value, "axis": axis, "num": d.spoil(extent, 7)}


def split(d):
    value, axis, _ = along_an_axis(d)
    return {"value": value, "axis": ints(d.spoil(axis, 4)), "num_split": d.between(1, 3)}


def split_by_sizes(d):
    value, axis, extent = along_an_axis(d)
    first = d.between(0, extent)
    sizes = [first, d.spoil(d.pick(-1, extent - first), 9)]
    return {"value": value, "axis": ints(axis), "size_splits": ints(sizes), "num_split": 2}


def broadcast_to(d):
    shape = d.shape()
    return {"input": d.tensor(d.broadcastable(shape)), "shape": ints(shape)}


ARGUMENTS = {
    **for_each(
        "Add AddV2 Sub Mul Div RealDiv TruncateDiv FloorDiv Mod TruncateMod FloorMod DivNoNan "
        "MulNoNan SquaredDifference Maximum Minimum Pow Less LessEqual Greater GreaterEqual "
        "LogicalAnd LogicalOr BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift "
        "Xdivy Xlogy Xlog1py Atan2",
        binary,
    ),
    **for_each("Equal NotEqual", lambda d: binary(d) | {"incompatible_shape_error": d.one_in(2)}),
    **for_each(
        "Neg Abs Sign Square Inv Reciprocal Sqrt Rsqrt Floor Ceil Rint Round Exp Log Sin Cos Tanh "
        "Sigmoid IsNan IsInf IsFinite LogicalNot Invert ZerosLike OnesLike Expm1 Log1p Tan Sinh "
        "Cosh Asin Acos Atan Asinh Acosh Atanh Erf Erfc Erfinv",
        unary(),
    ),
    **for_each("Relu Relu6 Elu Selu Softplus Softsign", unary("features")),
    "LeakyRelu": lambda d: unary("features")(d) | {"alpha": d.pick(0.25, -1.0, 2.0)},
    **for_each(
        "ReluGrad Relu6Grad LeakyReluGrad SoftplusGrad SoftsignGrad",
        same_shape("gradients", "features"),
    ),
    **for_each("EluGrad SeluGrad", same_shape("gradients", "outputs")),
    "NextAfter": lambda d: dict(zip(("x1", "x2"), binary(d).values(), strict=True)),
    "Cross": lambda d: dict(zip("ab", d.tensor([2, *d.shape(most=2), d.spoil(3, 2)]), strict=True)),
    "L2Loss": unary("t"),
    **for_each(
        "SigmoidGrad TanhGrad SqrtGrad RsqrtGrad InvGrad ReciprocalGrad", same_shape("y", "dy")
    ),
    **for_each("Sum Max Min Any All Mean", reduction),
    "Prod": product,
    **for_each("ArgMax ArgMin", arg_extreme),
    **for_each("Softmax LogSoftmax", lambda d: {"logits": d.tensor(d.shape(), specials=False)}),
    "SoftmaxCrossEntropyWithLogits": cross_entropy,
    "SparseSoftmaxCrossEntropyWithLogits": sparse_cross_entropy,
    "MatMul": matrices(("a", "b"), ("transpose_a", "transpose_b"), lambda d: ([], [])),
    "BatchMatMul": matrices(("x", "y"), ("adj_x", "adj_y"), lambda d: 2 * (d.shape(most=2),)),
    "BatchMatMulV2": batch_matmul,
    "BatchMatMulV3": lambda d: batch_matmul(d) | {"Tout": "int32" if "int" in d.dtype else d.dtype},
    "BiasAdd": bias_add,
    "BiasAddGrad": lambda d: {
        "out_backprop": d.tensor(d.shape(1)),
        "data_format": d.pick("NHWC", "NCHW"),
    },
    "ClipByValue": clip,
    "AddN": lambda d: {"inputs": several(d)},
    "Cast": cast,
    "Select": select(broadcasts=False),
    "SelectV2": select(broadcasts=True),
    **for_each("AssignAddVariableOp AssignSubVariableOp", assign),
    "ResourceGather": resource_gather,
    "GatherV2": gather,
    "Range": range_of,
    "Fill": lambda d: {"dims": ints(d.spoil(d.shape(), [-1])), "value": d.tensor(d.spoil([], [2]))},
    "OneHot": one_hot,
    "Bitcast": lambda d: {
        "input": d.tensor([*d.shape(), d.pick(2, 4)]),
        "type": d.pick("uint8", "int16", "int32", "int64"),
    },
    "BroadcastTo": broadcast_to,
    "Tile": per_axis("input", "multiples", lambda d, s: d.random.randint(d.spoil(1, 0), 3, len(s))),
    "Transpose": per_axis("x", "perm", lambda d, s: d.random.permutation(len(s))),
    "ReverseV2": per_axis(
        "tensor", "axis", lambda d, s: d.random.permutation(len(s))[: d.between(0, 2)]
    ),
    "Slice": slice_of,
    "XlaDynamicSlice": clamped_block(is_update=False),
    "XlaDynamicUpdateSlice": clamped_block(is_update=True),
    "StridedSlice": strided_slice,
    "StridedSliceGrad": strided_slice_gradient,
    "TensorStridedSliceUpdate": slice_update("input"),
    "ResourceStridedSliceAssign": slice_update("ref"),
    "Pad": pad,
    "PadV2": lambda d: pad(d) | {"constant_values": d.tensor([])},
    "ConcatV2": concatenate,
    "Pack": lambda d: {"values": several(d), "axis": d.between(-2, 2)},
    "Unpack": unpack,
    "Split": split,
    "SplitV": split_by_sizes,
}
