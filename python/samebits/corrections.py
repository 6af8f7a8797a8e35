"""Results that were wrong or provisional in an earlier release, numbered as in docs/contract.md.

Receipts and checkpoints record `LATEST`. A file that records no number is from before the first
correction, and counts as having the number 0.
"""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Correction:
    number: int
    subject: str
    # The TensorFlow ops whose results changed.
    ops: frozenset[str]

    def __str__(self) -> str:
        return f"correction {self.number} ({self.subject})"


def _numbered(*rows: tuple[str, str]) -> tuple[Correction, ...]:
    return tuple(
        Correction(number, subject, frozenset(ops.split()))
        for number, (subject, ops) in enumerate(rows, 1)
    )


CORRECTIONS = _numbered(
    ("gradients of roots and reciprocals", "SqrtGrad RsqrtGrad ReciprocalGrad InvGrad"),
    ("solving and inverting", "MatrixSolve MatrixInverse"),
    ("the maximum or minimum of no integers", "Max Min"),
    ("bilinear resizing to the same size", "ResizeBilinear"),
    ("the gradient of a slice above rank 8", "StridedSliceGrad"),
    (
        "batch normalisation's gradient for an empty batch",
        "FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3",
    ),
    (
        "Fourier transforms and decompositions that were provisional",
        "FFT FFT2D FFT3D IFFT IFFT2D IFFT3D RFFT RFFT2D RFFT3D IRFFT IRFFT2D IRFFT3D "
        "MatrixSolveLs SelfAdjointEigV2 Svd",
    ),
    ("the bits of a NaN in a fused bitcast", "Bitcast"),
)
LATEST = len(CORRECTIONS)


def between(one: int, other: int, ops: Iterable[str] | None = None) -> list[Correction]:
    """Return the corrections that only one of two runs had, given each run's last correction.

    With `ops`, only those that change one of these ops are returned.
    A number above `LATEST` is from a later release, whose corrections are not known here.
    """
    found = CORRECTIONS[min(one, other) : max(one, other)]
    if ops is None:
        return list(found)
    used = set(ops)
    return [correction for correction in found if correction.ops & used]
