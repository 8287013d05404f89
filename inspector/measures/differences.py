"""Element by element, where two results that should be equal are not."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from opscope.engine.execution.logging_resolver import KernelCall
from opscope.engine.model import Array, Model

from .codec import TensorCodec


class Tolerance(NamedTuple):
    """What counts as rounding in a float tensor, as a share of its largest magnitude."""

    float32: float
    float16: float
    float8: float

    def share(self, bits: int) -> float:
        return {8: self.float8, 16: self.float16}.get(bits, self.float32)


# Sums in another order and fast approximations stay well below this; a wrong kernel does not.
BETWEEN_KERNELS = Tolerance(1e-4, 1e-2, 0.25)
# A GPU may compute in float16, whatever type a tensor declares.
IN_FLOAT16 = BETWEEN_KERNELS._replace(float32=BETWEEN_KERNELS.float16)
# The same kernels on a rewritten graph have less reason to differ.
AFTER_REWRITING = Tolerance(1e-5, 1e-5, 1e-5)
_CANCELLATION = 1e-6  # of the largest term of a sum
_SUMS = ("AVERAGE_POOL_2D", "BATCH_MATMUL", "CUMSUM", "FULLY_CONNECTED", "MEAN", "SUM")


class Verdict(StrEnum):
    DIFFERENT = "different"
    ROUNDING = "rounding"
    IDENTICAL = "identical"
    NOT_CHECKED = "not checked"


class DifferingElement(NamedTuple):
    sample: int
    at: tuple[int, ...]
    reference: float  # both as stored
    subject: float


@dataclass
class Differences:
    tolerance: Tolerance = BETWEEN_KERNELS
    count: int = 0
    largest: float = 0.0  # in steps for a quantized tensor
    first: DifferingElement | None = None
    first_beyond_rounding: DifferingElement | None = None
    _peak: float = 0.0

    def add(
        self, codec: TensorCodec, reference: Array, subject: Array, sample: int, terms: float = 0.0
    ) -> None:
        """Takes real values. `terms` is the size of what the op sums, if it does."""
        gaps = distances(reference, subject)
        if codec.scale:
            gaps, allowed = np.rint(gaps / codec.scale), 1.0
        elif reference.dtype.kind in "fc":
            self._peak = max(self._peak, peak(reference))
            share = self.tolerance.share(codec.tensor.type.bits)
            allowed = max(self._peak * share, terms * _CANCELLATION)
        else:
            allowed = 0.0
        if not (count := int(np.count_nonzero(gaps))):
            return

        def first_of(chosen: Array) -> DifferingElement:
            at = tuple(map(int, np.unravel_index(np.argmax(chosen), gaps.shape)))
            pair = (codec.store(side)[at].item() for side in (reference, subject))
            return DifferingElement(sample, at, *pair)

        largest = float(gaps.max())
        self.count, self.largest = self.count + count, max(self.largest, largest)
        self.first = self.first or first_of(gaps > 0)
        if largest > allowed and not self.first_beyond_rounding:
            self.first_beyond_rounding = first_of(gaps > allowed)

    @property
    def verdict(self) -> Verdict:
        if self.first_beyond_rounding:
            return Verdict.DIFFERENT
        return Verdict.ROUNDING if self.count else Verdict.IDENTICAL


class Gap(NamedTuple):
    differing: int  # elements
    largest: float
    is_rounding: bool


def gap_between(reference: Array, subject: Array, tolerance: Tolerance = BETWEEN_KERNELS) -> Gap:
    """Takes stored values. Integers and strings must be equal to be within rounding."""
    kind = reference.dtype.kind
    if reference.shape != subject.shape or (kind != "S" and reference.dtype != subject.dtype):
        return Gap(max(reference.size, 1), np.inf, False)
    if kind == "S":
        count = int(np.count_nonzero(reference != subject))
        return Gap(count, np.inf if count else 0.0, not count)
    share = tolerance.share(reference.itemsize * 8) if kind in "fcV" else 0.0
    if kind == "V":  # NumPy's own functions do not take bfloat16 and float8
        reference, subject = reference.astype(np.float32), subject.astype(np.float32)
    gaps = distances(reference, subject)
    largest = float(gaps.max(initial=0))
    return Gap(int(np.count_nonzero(gaps)), largest, largest <= share * peak(reference))


def distances(reference: Array, subject: Array) -> Array:
    """0 where both hold the same NaN or infinity, and infinite where only one does."""
    wide = np.result_type(reference, np.float64)
    with np.errstate(all="ignore"):
        gaps = np.nan_to_num(np.abs(subject.astype(wide) - reference), nan=np.inf, posinf=np.inf)
    if reference.dtype.kind not in "fc":  # a double cannot tell large integers apart
        return np.where(reference == subject, 0.0, np.maximum(gaps, 1))
    return np.where((reference == subject) | (np.isnan(reference) & np.isnan(subject)), 0.0, gaps)


def peak(values: Array) -> float:
    """The largest finite magnitude."""
    return float(np.abs(values).max(initial=0, where=np.isfinite(values)))


def summed_size(model: Model, call: KernelCall) -> float:
    """The largest input of a float op that sums. Its rounding scales with that, not the result."""
    id, value = next(zip(call.op.inputs, call.inputs, strict=True), (None, None))
    if call.op.code not in _SUMS or id is None or value is None:
        return 0.0
    return peak(value) if model.tensor(id).type == "float32" else 0.0
