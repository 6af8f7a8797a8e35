"""Where stock's answer is not the one to expect. docs/contract.md lists each of these."""

import numpy as np


def expected_of(name, dtype, arguments, ours, theirs):
    if name in ("TruncateDiv", "TruncateMod") and theirs == "InternalError":
        return "InvalidArgumentError"  # As stock's other divisions by zero give.
    if name == "Round" and "int" in dtype:
        return [arguments["x"]]
    if (
        name.endswith(("Filter", "FilterV2"))
        and arguments["input"].size == 0
        and not isinstance(theirs, str)
    ):
        return [np.zeros_like(theirs[0]), *theirs[1:]]  # Stock may leave it unwritten.
    if name in ("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3") and not isinstance(
        theirs, str
    ):
        # Stock leaves unwritten the reserves that its gradient does not read.
        unwritten = range(5 if arguments["is_training"] else 3, 6 if name.endswith("3") else 5)
        return [ours[i] if i in unwritten else output for i, output in enumerate(theirs)]
    if "ParameterizedTruncatedNormal" in name and not isinstance(ours, str):
        # Only the shape is stock's; test_random.py checks the distribution.
        return theirs if isinstance(theirs, str) else [np.reshape(ours[0], theirs[0].shape)]
    return theirs
