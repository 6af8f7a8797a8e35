"""Where stock's answer is not the one to expect. docs/contract.md lists each of these."""

import numpy as np

# The CPU is left to stock's kernel for these, and stock has none. Each has another type of the
# same size, in which the CPU moves the same bits.
NOT_ON_THE_CPU = {("Tile", "uint16"): "int16"}


def is_convolution_of_nothing(name, arguments):
    """Then every sum has no terms, in the op and in all its gradients."""
    operands = [arguments[key] for key in ("input", "out_backprop") if key in arguments]
    return name.startswith(("Conv", "DepthwiseConv")) and any(x.size == 0 for x in operands)


def qr_in_float64(arguments):
    mode = "complete" if arguments["full_matrices"] else "reduced"
    matrix = arguments["input"]
    return [x.astype(matrix.dtype) for x in np.linalg.qr(matrix.astype(np.float64), mode)]


def expected_of(name, dtype, arguments, ours, theirs):
    if name in ("TruncateDiv", "TruncateMod") and theirs == "InternalError":
        return "InvalidArgumentError"  # As stock's other divisions by zero give.
    if name == "Round" and "int" in dtype:
        return [arguments["x"]]
    if is_convolution_of_nothing(name, arguments) and not isinstance(theirs, str):
        # Stock may leave the filter's gradient unwritten.
        return [np.zeros_like(x) for x in theirs]
    if (name, dtype) == ("Qr", "float16") and not isinstance(theirs, str):
        return qr_in_float64(arguments)  # Stock's rounding may turn the sign of a small pivot.
    if name in ("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3") and not isinstance(
        theirs, str
    ):
        # Stock leaves unwritten the reserves that its gradient does not read.
        unwritten = range(5 if arguments["is_training"] else 3, 6 if name.endswith("3") else 5)
        return [ours[i] if i in unwritten else output for i, output in enumerate(theirs)]
    if (
        name == "ParameterizedTruncatedNormal"
        and theirs == "InvalidArgumentError"
        and 0 in arguments["shape"]
        and (arguments["stdevs"] <= 0).any()
        and not isinstance(ours, str)
    ):
        return [np.zeros(arguments["shape"], arguments["means"].dtype)]
    if "ParameterizedTruncatedNormal" in name and not isinstance(ours, str):
        # Only the shape is stock's; test_random.py checks the distribution.
        return theirs if isinstance(theirs, str) else [np.reshape(ours[0], theirs[0].shape)]
    return theirs
