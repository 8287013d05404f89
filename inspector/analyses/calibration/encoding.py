"""From a range of real values to a scale and a zero point, by the rules of Google's quantizer."""

from dataclasses import dataclass

import numpy as np

from opscope.engine.errors import InputError
from opscope.engine.model import Array, ElementType, Quantization, Tensor
from opscope.inspector.text.numbers import Span, format_number

TYPES = (ElementType.INT8, ElementType.UINT8, ElementType.INT16)
NARROWEST = 1e-9  # the quantizer widens a range to this, so that no scale is zero
_FARTHEST = float(np.finfo(np.float32).max)


def checked_span(low: float, high: float, owner: str) -> Span:
    """Google's quantizer would take NaN or an inverted range, and silently make a broken model."""
    ends = format_span((low, high))
    if not (abs(low) <= _FARTHEST and abs(high) <= _FARTHEST):
        raise InputError(f"The range of {owner} is {ends}, but both ends must be finite float32.")
    if low > high:
        raise InputError(f"The range of {owner} is inverted: it runs from {ends}.")
    return float(low), float(high)


def format_span(span: Span) -> str:
    return " to ".join(format_number(float(end) + 0.0, 4) for end in span)


def hull(*spans: Span) -> Span:
    return min(low for low, _ in spans), max(high for _, high in spans)


@dataclass(frozen=True)
class Encoding:
    type: ElementType
    scale: float
    zero_point: int

    @classmethod
    def of(cls, span: Span, type: ElementType, symmetric: bool = False) -> "Encoding":
        """Zero is always representable. LiteRT runs int16 only if it is symmetric."""
        lowest, highest = type.bounds
        low, high = hull(span, (0.0, 0.0))
        if symmetric or type is ElementType.INT16:
            middle = (lowest + highest + 1) // 2
            return cls(type, _single(max(-low, high, NARROWEST) / (highest - middle)), middle)
        scale = max(high - low, NARROWEST) / (highest - lowest)
        return cls(type, _single(scale), round(lowest - low / scale))

    @classmethod
    def stored_in(cls, tensor: Tensor) -> "Encoding":
        assert tensor.quantization
        return cls(tensor.type, tensor.quantization.scale, tensor.quantization.zero_point)

    @property
    def steps(self) -> tuple[int, int]:
        """The lowest and the highest level, in steps from zero."""
        lowest, highest = self.type.bounds
        return lowest - self.zero_point, highest - self.zero_point

    @property
    def span(self) -> Span:
        lowest, highest = self.steps
        return lowest * self.scale, highest * self.scale

    @property
    def levels(self) -> int:
        return 1 << self.type.bits

    def round(self, real: Array) -> Array:
        """What is left of real values once they are quantized and read back."""
        quantization = Quantization(self.scale, self.zero_point)
        return quantization.dequantize(quantization.quantize(real, self.type))


def _single(number: float) -> float:
    return float(np.float32(number))
