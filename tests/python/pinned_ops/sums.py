"""Pinned cases for reductions, scans, softmax, batch normalisation, matrix products and
factorisations."""

import itertools

import numpy as np

from case_tables import for_each, ints
from pinned_ops.inputs import PAST_BLOCKS, PAST_CHUNKS, PAST_LANES

FLAG_PAIRS = list(itertools.product((False, True), repeat=2))
# A shape, and the axes to reduce.
REDUCTIONS = [
    ([5, PAST_CHUNKS], [1]),
    ([PAST_CHUNKS, 5], [0]),
    ([19, PAST_LANES], [-1]),
    ([97, 3, 91], [0, 2]),
    ([3, 7, 21], [1]),
]


def reduction(make):
    def cases(given):
        for shape, axes in REDUCTIONS:
            yield {"input": make(given, shape), "axis": ints(axes), "keep_dims": len(shape) == 3}
        yield {"input": given.tied([301, 3]), "axis": ints([1])}

    return cases


def adding(given):
    yield from reduction(lambda given, shape: given.tensor(shape))(given)
    if given.is_float:
        yield {"input": given.cancelling(5, PAST_CHUNKS + 1), "axis": ints([1])}
        # There are so many chunks that summing their results uses each of the 32 partial sums
        # twice.
        yield {"input": given.cancelling(2, PAST_LANES * 4096 + 2), "axis": ints([1])}
        yield {"input": given.tensor([3, 0]), "axis": ints([1])}
    if given.dtype == "float32":
        # There are so many chunks that their results make more than one chunk in turn.
        yield {"input": np.resize(given.cancelling(1, 100_006), 4096 * 4200), "axis": ints([0])}


def mostly(value):
    """Cases whose booleans are nearly all `value`: about half of the longest rows hold nothing
    else."""
    return reduction(lambda given, shape: (given.integers(0, 12_000, shape) == 0) ^ value)


def arg_extreme(given):
    for shape, axis, to in ([3, PAST_CHUNKS], 1, "int64"), ([PAST_CHUNKS, 3], 0, "int32"):
        yield {"input": given.tensor(shape), "dimension": ints(axis), "output_type": to}
    for shape in [301, 4], [3, PAST_CHUNKS]:
        yield {"input": given.tied(shape), "dimension": ints(-1)}


def bias_gradient(given):
    yield {"out_backprop": given.tensor([3, 53, 55, 5])}
    yield {"out_backprop": given.tensor([3, 5, 53, 55]), "data_format": "NCHW"}
    if given.is_float:
        yield {"out_backprop": given.cancelling(5, PAST_CHUNKS + 1).T}


def add_n(given):
    for count in (2, 3, 40):
        yield {"inputs": [given.tensor([67]) for _ in range(count)]}
    if given.is_float:
        yield {"inputs": list(given.cancelling(67, 40).T)}


def scan(make):
    def cases(given):
        for exclusive, reverse in FLAG_PAIRS:
            flags = {"exclusive": exclusive, "reverse": reverse}
            yield {"x": make(given, [2, 2 * PAST_BLOCKS, 3]), "axis": ints(1)} | flags
        # There are so many chunks that their totals make more than one chunk in turn.
        yield {"x": make(given, [256 * PAST_BLOCKS + 9]), "axis": ints(0)}
        yield {"x": given.tied([67, 4]), "axis": ints(-1)}

    return cases


def logits(given):
    for shape in [3, PAST_CHUNKS], [19, PAST_LANES], [301, 10]:
        yield given.tensor(shape)
    yield given.tensor([67, 5], exponents=(-2, 8))
    yield given.tied([301, 3])


def softmax(given):
    return [{"logits": x} for x in (*logits(given), given.tensor([2, 3, 37]))]


def cross_entropy(given):
    for x in logits(given):
        yield {"features": x, "labels": given.positive(x.shape, exponents=(-9, -2))}


def sparse_cross_entropy(given):
    for x, dtype in zip(logits(given), itertools.cycle(("int32", "int64"))):
        yield {"features": x, "labels": given.integers(0, x.shape[1], [len(x)], dtype)}


def normalised_images(given):
    """The arguments that batch normalisation and its gradient share, for five channels."""
    for (layout, shape), is_training in itertools.product(
        (("NHWC", [3, 53, 55, 5]), ("NCHW", [3, 5, 53, 55])), (True, False)
    ):
        attributes = {"epsilon": 0.001, "data_format": layout, "is_training": is_training}
        yield {"x": given.tensor(shape), "scale": given.tensor([5], "float32")} | attributes


def batch_norm(given):
    for case, factor in zip(normalised_images(given), (1.0, 1.0, 0.3, 0.3), strict=True):
        yield case | {
            "offset": given.tensor([5], "float32"),
            "mean": given.tensor([5], "float32"),
            "variance": given.positive([5], "float32"),
            "exponential_avg_factor": factor,
        }


def batch_norm_gradient(given):
    for case in normalised_images(given):
        yield case | {
            "y_backprop": given.tensor(case["x"].shape),
            "reserve_space_1": given.tensor([5], "float32"),
            "reserve_space_2": given.positive([5], "float32"),
        }


def matmul(given):
    for flip_a, flip_b in FLAG_PAIRS:
        a, b = given.tensor([5, PAST_CHUNKS]), given.tensor([PAST_CHUNKS, 3])
        flags = {"transpose_a": flip_a, "transpose_b": flip_b}
        yield {"a": a.T if flip_a else a, "b": b.T if flip_b else b} | flags
    for m, k, n in (67, PAST_BLOCKS, 71), (1, PAST_CHUNKS, 9), (9, PAST_CHUNKS, 1), (3, 0, 2):
        yield {"a": given.tensor([m, k]), "b": given.tensor([k, n])}
    yield {"a": given.tied([37, 2]), "b": given.tied([2, 37])}
    if given.is_float:
        same_rows = np.tile(given.tensor([1, 3]), (PAST_CHUNKS + 1, 1))
        yield {"a": given.cancelling(5, PAST_CHUNKS + 1), "b": same_rows}
    if given.dtype in ("float32", "bfloat16"):
        # Products and partial sums lie on both sides of the smallest normal number.
        a, b = (given.tensor(shape, exponents=(-68, -60)) for shape in ([9, 301], [301, 19]))
        yield {"a": a, "b": b}


def batch_matmul(given):
    for flip_x, flip_y in FLAG_PAIRS:
        x, y = given.tensor([2, 3, PAST_CHUNKS]), given.tensor([2, PAST_CHUNKS, 2])
        yield {
            "x": x.swapaxes(1, 2) if flip_x else x,
            "y": y.swapaxes(1, 2) if flip_y else y,
            "adj_x": flip_x,
            "adj_y": flip_y,
        }


def broadcast_matmul(given):
    yield from batch_matmul(given)
    for left, right in ([2, 1], [3]), ([2, 3], []):
        x, y = given.tensor([*left, 5, PAST_BLOCKS]), given.tensor([*right, PAST_BLOCKS, 7])
        yield {"x": x, "y": y}


def byte_matmul(given):
    for other, adjoint in itertools.product(("int8", "uint8"), (False, True)):
        x = given.any_bits([2, 3, PAST_BLOCKS])
        y = given.any_bits([37, PAST_BLOCKS] if adjoint else [2, PAST_BLOCKS, 37], other)
        yield {"x": x, "y": y, "Tout": "int32", "adj_y": adjoint}


def mixed_matmul(given):
    if "int" in given.dtype:
        yield from byte_matmul(given)
        return
    for case in broadcast_matmul(given):
        yield case | {"Tout": given.dtype}
    for other, to in itertools.product(("float32", "float16", "bfloat16"), repeat=2):
        x, y = given.tensor([2, 5, PAST_BLOCKS]), given.tensor([2, PAST_BLOCKS, 7], other)
        yield {"x": x, "y": y, "Tout": to}


def einsum(given):
    for equation, *shapes in [
        ("ak,kb->ba", [3, PAST_CHUNKS], [PAST_CHUNKS, 2]),
        ("ajk,kbj->ab", [3, 97, 91], [91, 2, 97]),
        ("ajk,kb->ab", [3, PAST_LANES, 301], [301, 2]),
        ("ak,kbj->ab", [3, 5], [5, 2, PAST_CHUNKS]),
        ("...ak,...bk->...ab", [2, 1, 3, PAST_BLOCKS], [3, 5, PAST_BLOCKS]),
        ("a,b->ab", [5], [37]),
        ("jak->a", [97, 3, 91]),
        ("kka->a", [PAST_LANES, PAST_LANES, 3]),
        ("ab->baa", [3, 5]),
    ]:
        yield {"inputs": [given.tensor(shape) for shape in shapes], "equation": equation}


def sparse_matmul(given):
    for flip_a, flip_b in FLAG_PAIRS:
        places = given.integers(0, [2, 301], [2 * PAST_CHUNKS, 2], "int64")
        b = given.tensor([301, 3])
        yield {
            "a_indices": places[:, ::-1] if flip_a else places,
            "a_values": given.tensor([len(places)]),
            "a_shape": ints([301, 2] if flip_a else [2, 301], "int64"),
            "b": b.T if flip_b else b,
            "adjoint_a": flip_a,
            "adjoint_b": flip_b,
        }


def qr(given):
    for shape in [2, 7, 7], [2, 5, 9], [PAST_LANES, 37]:
        for is_full in (False, True):
            yield {"input": given.tensor(shape), "full_matrices": is_full}
    yield {"input": given.tensor([PAST_CHUNKS, 3])}


def square_matrices(given):
    for shape, adjoint in ([3, 7, 7], False), ([37, 37], True), ([261, 261], False):
        yield given.tensor(shape), adjoint


def solve(given):
    for matrix, adjoint in square_matrices(given):
        yield {"matrix": matrix, "rhs": given.tensor([*matrix.shape[:-1], 3]), "adjoint": adjoint}


CASES = {
    **for_each("Sum Mean", adding),
    **for_each("Max Min", reduction(lambda given, shape: given.tensor(shape))),
    "Prod": reduction(lambda given, shape: given.factors(shape)),
    "Any": mostly(False),
    "All": mostly(True),
    **for_each("ArgMax ArgMin", arg_extreme),
    "BiasAddGrad": bias_gradient,
    "L2Loss": lambda given: [
        {"t": given.tensor(shape, exponents=(-6, 1))} for shape in 4 * ([PAST_LANES], [97, 91])
    ],
    "AddN": add_n,
    "Cumsum": scan(lambda given, shape: given.tensor(shape)),
    "Cumprod": scan(lambda given, shape: given.factors(shape)),
    **for_each("Softmax LogSoftmax", softmax),
    "SoftmaxCrossEntropyWithLogits": cross_entropy,
    "SparseSoftmaxCrossEntropyWithLogits": sparse_cross_entropy,
    **for_each("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", batch_norm),
    **for_each("FusedBatchNormGrad FusedBatchNormGradV2", batch_norm_gradient),
    "FusedBatchNormGradV3": lambda given: [
        case | {"reserve_space_3": np.array(0, np.float32)} for case in batch_norm_gradient(given)
    ],
    "MatMul": matmul,
    "BatchMatMul": batch_matmul,
    "BatchMatMulV2": broadcast_matmul,
    "BatchMatMulV3": mixed_matmul,
    "Einsum": einsum,
    "SparseTensorDenseMatMul": sparse_matmul,
    "Qr": qr,
    "MatrixInverse": lambda given: [
        {"input": matrix, "adjoint": adjoint} for matrix, adjoint in square_matrices(given)
    ],
    "MatrixSolve": solve,
}
