"""Splits an op's local noise by its cause. The parts are never negative, and add up to the whole.

No kernel can do better than the stored value nearest to the right result. What that value misses by
is clipping where the result lies outside the range, and rounding elsewhere. What the op misses by
beyond that is due to its weights or, where those are exact, to its own arithmetic.
"""

from dataclasses import dataclass
from math import inf

import numpy as np

from opscope.engine.model import Array
from opscope.inspector.measures.codec import TensorCodec
from opscope.inspector.measures.error_sums import in_blocks

_BEYOND_WEIGHTS = 10  # Noise this many times that of the weights has another cause.
CAUSES = ("clipping", "rounding", "weights", "arithmetic")


@dataclass
class Causes:
    has_inexact_weights: bool
    rounds_inside: bool = False  # as a dynamic-range or a recurrent op does
    is_rewritten: bool = False  # the reference has other ops or options here
    clipping: float = 0.0  # each a sum of squares
    rounding: float = 0.0
    weights: float = 0.0
    arithmetic: float = 0.0
    clipped: int = 0  # values
    low: float = inf  # of the right results
    high: float = -inf

    def measure(
        self, codec: TensorCodec, right: Array, noise: float, of_weights: float | None
    ) -> "Causes":
        """The parts of one observation's noise, for `merge`.

        `right` is the reference's result. `of_weights` is the noise that the subject's weights
        alone make, which is measured only if the op may have a second cause.
        """
        found, clipping, rounding = Causes(self.has_inexact_weights), 0.0, 0.0
        if noise and codec.scale:
            for (block,) in in_blocks(right):
                cut, rounded = found._add_block(codec, codec.scale, block)
                clipping, rounding = clipping + cut, rounding + rounded
        elif noise and codec.tensor.type.is_float and codec.tensor.type.bits < 32:
            missed = (codec.nearest(right)[1] - right).astype(np.float64)
            clipping = inf if np.isinf(missed).any() else 0.0
            rounding = float(np.square(missed[np.isfinite(missed)]).sum())
        rest = noise - clipping - rounding if noise > clipping + rounding else 0.0
        weights = rest if self.has_inexact_weights else 0.0
        if of_weights is not None:
            if self.is_rewritten and rest > _BEYOND_WEIGHTS * of_weights:
                weights = of_weights
            elif self.rounds_inside and rest > of_weights:
                rounding, weights, rest = rounding + rest - of_weights, of_weights, of_weights
        found.clipping, found.rounding, found.weights = clipping, rounding, weights
        found.arithmetic = rest - weights if rest > weights else 0.0
        return found

    def merge(self, other: "Causes") -> None:
        self.clipping += other.clipping
        self.rounding += other.rounding
        self.weights += other.weights
        self.arithmetic += other.arithmetic
        self.clipped += other.clipped
        self.low, self.high = min(self.low, other.low), max(self.high, other.high)

    @property
    def shares(self) -> dict[str, float]:
        """Of the local noise, by the names in `CAUSES`. Empty if there is none."""
        sums = self.clipping, self.rounding, self.weights, self.arithmetic
        parts = dict(zip(CAUSES, sums, strict=True))
        if inf in parts.values():
            parts = {cause: float(part == inf) for cause, part in parts.items()}
        total = sum(parts.values())
        return {cause: part / total for cause, part in parts.items()} if total else {}

    def _add_block(self, codec: TensorCodec, scale: float, right: Array) -> tuple[float, float]:
        """Notes these results' extremes, and returns the noise of clipping and of rounding them."""
        low, high = float(right.min()), float(right.max())
        if not -inf < low <= high < inf:
            finite = right[np.isfinite(right)]
            return self._add_block(codec, scale, finite) if finite.size else (0.0, 0.0)
        self.low, self.high = min(self.low, low), max(self.high, high)
        steps, (lowest, highest) = right / np.float32(scale), codec.step_bounds
        missed, clipping = np.rint(steps), 0.0
        missed -= steps
        if low / scale < lowest - 0.5 or high / scale > highest + 0.5:
            outside = np.flatnonzero((steps < lowest - 0.5) | (steps > highest + 0.5))
            beyond = right[outside].astype(np.float64)
            beyond -= beyond.clip(lowest * scale, highest * scale)
            clipping, missed[outside] = float(beyond.dot(beyond)), 0
            self.clipped += outside.size
        return clipping, float(missed.dot(missed)) * scale**2
