"""The known differences from stock TensorFlow, or *departures*, in an op's values or gradients at
edge values such as infinities and NaNs.

test_edge_grid.py fails on any difference that no entry here covers. Each entry's `case` is the
first cell of a row in the table of departures in docs/contract.md.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from edge_grid import HUGE, INCOMING, TINY, Point


class Difference(NamedTuple):
    """The elements of one result in which samebits (`ours`) and stock (`theirs`) differ.

    `result` is a name such as "output 0". If the two differ in their errors, it is empty, and
    `ours` and `theirs` are the errors' names.
    """

    point: Point
    result: str
    ours: np.ndarray | str
    theirs: np.ndarray | str

    def has(self, test, *names):
        """Whether an edge value in the named inputs, or else in any input, passes `test`."""
        return any(test(value) for value in self.point.values(*names))

    def fills(self, *names):
        """Whether one of these inputs has edge values in place of its ordinary ones."""
        return bool(self.point.values(*names))


class Departure(NamedTuple):
    case: str
    ops: str  # A regular expression.
    applies: Callable[[Difference], bool]


def is_not_finite(value):
    return not np.isfinite(value)


def is_huge_or_infinite(value):
    return abs(value) >= HUGE


def is_tiny(value):
    return value == TINY


def is_below_zero(value):
    return value < 0


def is_index(result):
    return isinstance(result, np.ndarray) and result.dtype.kind == "i"


def samebits_passes_nan_on(d):
    return bool(d.result) and d.has(is_not_finite) and np.isnan(d.ours).all()


def with_nan(d):
    return d.has(np.isnan)


def nan_wins_here(d):
    """Whether a NaN among the op's own inputs reached samebits's result, or steered a gradient."""
    nans = np.isnan(d.point.values()).sum() - np.isnan(d.point.values(INCOMING)).sum()
    return bool(d.result and nans) and (d.result.startswith("gradient") or np.isnan(d.ours).any())


def one_side_overflows(d):
    if not d.result or not d.has(is_huge_or_infinite):
        return False
    return not (np.isfinite(d.ours) & np.isfinite(d.theirs)).any()


def stock_refuses(d):
    return d.theirs == "InvalidArgumentError" if not d.result else False


DEPARTURES = [
    Departure(
        "arg-max or top-k over a NaN",
        "ArgM..|TopKV2",
        lambda d: nan_wins_here(d) or (d.has(np.isnan, "input") and is_index(d.ours)),
    ),
    Departure(
        "a NaN under a maximum or minimum inside an op",
        "MaxPool(V2|3D)?|.*Scatter(Nd)?M(ax|in)|.*SegmentM(ax|in)|ClipByValue|RGBToHSV"
        "|SparseReduceMax.*|QuantizeAndDequantize.*|CumulativeLogsumexp",
        nan_wins_here,
    ),
    Departure(
        "a NaN under a maximum or minimum inside an op",
        "ResourceApply(AdaMax|AdamWithAmsgrad)|AdjustSaturation",
        lambda d: (
            samebits_passes_nan_on(d) or (d.has(np.isinf, "images") and np.isnan(d.theirs).all())
        ),
    ),
    Departure(
        "the max pooling of nothing but -inf",
        "MaxPool(V2|3D)?",
        lambda d: d.result == "output 0" and np.isneginf(d.ours).all(),
    ),
    Departure(
        "max pooling's gradient in 3-D",
        "MaxPool3D",
        # An input that is filled with one or two values has tied maxima.
        lambda d: d.result == "gradient of input" and d.fills("input"),
    ),
    Departure(
        "max pooling's gradients, given an output that is not the pooling of the input",
        "MaxPool(3D)?Grad.*",
        lambda d: bool(d.result) and d.fills("orig_input", "orig_output"),
    ),
    Departure(
        "an infinity or NaN in a convolution or its gradients, or in a resizing",
        "Conv.*|Depthwise.*|Resize.*|ScaleAndTranslate.*",
        lambda d: d.has(is_not_finite) and (np.isnan(d.ours) | np.isnan(d.theirs)).all(),
    ),
    Departure(
        "the filter gradient of an empty batch, and the unused reserves of `FusedBatchNorm`",
        "FusedBatchNorm(V.)?",
        lambda d: d.result in ("output 3", "output 4", "output 5"),
    ),
    Departure(
        "a step within an op that overflows, or a rounding error that is then multiplied by inf",
        "Prod|SigmoidGrad|FusedBatchNorm.*",
        one_side_overflows,
    ),
    Departure(
        "a step within an op that overflows, or a rounding error that is then multiplied by inf",
        "FusedBatchNormGrad.*|ImageProjectiveTransform.*",
        # The value that overflows is a variance or a matrix's inverse. The op divides by it, so the
        # result can still be finite.
        lambda d: d.result.startswith("gradient") and d.has(is_huge_or_infinite, "x", "transforms"),
    ),
    Departure("`Erfinv` of a tiny value", "Erfinv", lambda d: d.has(is_tiny)),
    Departure(
        "the gradient of QR at a singular matrix",
        "Qr",
        lambda d: d.result == "gradient of input" and np.isnan(d.ours).all(),
    ),
    Departure(
        "a NaN in a matrix that is inverted",
        "Matrix(Inverse|Solve|Determinant)|Lu|ImageProjectiveTransform.*",
        lambda d: stock_refuses(d) and with_nan(d),
    ),
    Departure(
        "`searchsorted` in values that are not sorted",
        "(Lower|Upper)Bound",
        lambda d: len(d.point.values("sorted_inputs")) == 2,
    ),
    Departure(
        "the sparse RMSProp updates",
        "ResourceSparseApply(Centered)?RMSProp",
        lambda d: (
            one_side_overflows(d)
            or d.has(is_huge_or_infinite, "ms", "mg")
            or d.has(lambda value: abs(value) <= TINY, "epsilon")
        ),
    ),
    Departure(
        "FTRL with a NaN, or a negative accumulator, rate or penalty",
        "Resource(Sparse)?ApplyFtrl.*",
        lambda d: (
            bool(d.result)
            and ((np.isnan(d.ours) | np.isnan(d.theirs)).all() or d.has(is_below_zero, "lr", "l1"))
        ),
    ),
    Departure(
        "the draws of `ParameterizedTruncatedNormal`",
        ".*ParameterizedTruncatedNormal",
        lambda d: (
            bool(d.result)
            and (np.isfinite(d.ours) == np.isfinite(d.theirs)).all()
            and not np.isnan([d.ours, d.theirs]).any()
        ),
    ),
    Departure(
        "a truncated normal whose bounds lie a huge, infinite or NaN distance out",
        ".*ParameterizedTruncatedNormal",
        lambda d: (
            not d.result
            and d.theirs == "InternalError"
            and (d.has(is_huge_or_infinite) or with_nan(d) or d.has(is_tiny, "stdevs", "stddevs"))
        ),
    ),
    Departure(
        "a float `scatter_div` or sparse division by zero",
        "ResourceScatterDiv|SparseDenseCwiseDiv",
        stock_refuses,
    ),
    Departure(
        "a step within an op that overflows, or a rounding error that is then multiplied by inf",
        "ResourceSparseApplyAdagradDA|MatrixTriangularSolve|MatrixSolveLs",
        lambda d: d.has(is_huge_or_infinite) or d.has(is_tiny, "matrix"),
    ),
    Departure(
        "an infinity or NaN in a Fourier transform, a factorisation or a running logsumexp",
        "RFFT.*|Lu|Cholesky|SelfAdjointEigV2|Svd|CumulativeLogsumexp",
        lambda d: d.has(is_not_finite),
    ),
    Departure(
        "a special function of a tiny or huge value",
        "RandomGamma|StatelessRandomGammaV[23]",
        # For a huge shape, a draw's derivative is 1. Stock gives 0.
        lambda d: d.result == "gradient of alpha" and d.has(is_huge_or_infinite),
    ),
    Departure(
        "the Cholesky factor of a matrix that is not positive definite",
        "Cholesky",
        lambda d: d.result == "output 0" and d.fills("input") and not d.ours.any(),
    ),
    Departure(
        "the sign of an eigenvector or singular vector",
        "SelfAdjointEigV2|Svd",
        # A matrix of one or two values has repeated eigenvalues, whose vectors are arbitrary.
        lambda d: (
            bool(d.result)
            and d.result != "output 0"
            and (d.fills("input") or np.allclose(d.ours, -d.theirs, atol=1e-5))
        ),
    ),
    Departure(
        "a special function at a pole, at an infinity, or outside its domain",
        "Bessel.*|Polygamma|Igamma.*|RandomGammaGrad|Betainc",
        lambda d: (
            d.has(is_not_finite, "a", "b", "x", "alpha", "sample")
            or (d.has(lambda value: value <= 0, "a", "x", "alpha") and np.isnan(d.ours).all())
        ),
    ),
    Departure(
        "a special function of a tiny or huge value",
        "Bessel..e|Digamma|Zeta|Polygamma|Igamma.*|RandomGammaGrad|Betainc",
        lambda d: d.has(lambda value: value in (TINY, HUGE), "a", "b", "x", "q", "alpha", "sample"),
    ),
    Departure(
        "a range for quantisation that is reversed, infinite or NaN",
        "FakeQuant.*|QuantizeAndDequantizeV3",
        lambda d: (
            d.has(is_not_finite, "min", "max")
            or (not d.result and d.theirs == "no error" and d.fills("input_min", "input_max"))
        ),
    ),
    Departure(
        "boxes or CTC paths with equal scores, and scores or boxes that are not finite",
        ".*NonMaxSuppression.*|CTC.*Decoder",
        lambda d: (
            d.has(is_not_finite, "boxes", "overlaps", "overlap_threshold") or d.fills("inputs")
        ),
    ),
]

# The inputs at whose huge, infinite or NaN values stock's kernel may loop for ever.
ENDLESS_CASE = "a huge, infinite or NaN hue, Poisson rate or binomial count"
ENDLESS = {
    "AdjustHue": ["delta", "images"],
    "RandomPoissonV2": ["rate"],
    "StatelessRandomPoisson": ["lam"],
    "StatefulRandomBinomial": ["counts", "probs"],
    "StatelessRandomBinomial": ["counts", "probs"],
}
# The same for a kernel that may crash.
CRASHING_CASE = "the gradients of a crop whose box is not finite"
CRASHING = {"CropAndResizeGradImage": ["boxes"], "CropAndResizeGradBoxes": ["boxes"]}


def stock_may_not_return(name, point):
    inputs = (ENDLESS | CRASHING).get(name)
    return inputs is not None and not all(abs(x) < HUGE for x in point.values(*inputs))


def is_listed(name, difference):
    return any(re.fullmatch(each.ops, name) and each.applies(difference) for each in DEPARTURES)
