"""What a quantized model loses of its input before the first layer has seen it."""

from opscope.engine.model import Array, Model, Tensor
from opscope.engine.remedy import Message, Remedy
from opscope.inspector.inputs.model_inputs import quantized_form
from opscope.inspector.measures.codec import TensorCodec
from opscope.inspector.measures.error_sums import ErrorSums
from opscope.inspector.text.numbers import format_number, format_share
from opscope.inspector.text.units import decibels

from .causes import Causes
from .rows import ATTENTION_MASK


class InputLoss:
    def __init__(self, label: str, codec: TensorCodec) -> None:
        self.sums = ErrorSums()
        self._label, self._codec, self._causes = label, codec, Causes(has_inexact_weights=False)

    @classmethod
    def of(cls, model: Model, input: Tensor) -> "InputLoss | None":
        """None unless the input is quantized, or goes straight into a QUANTIZE."""
        codec = TensorCodec(quantized_form(model, input))
        return cls(input.label, codec) if codec.scale else None

    def add(self, real: Array) -> None:
        real = real[real > ATTENTION_MASK].astype("float32")  # A mask need not be held exactly.
        sums = ErrorSums().add(real, self._codec.nearest(real)[1])
        self.sums.merge(sums)
        self._causes.merge(self._causes.measure(self._codec, real, sums.noise, None))

    def describe(self, model_name: str, remedies: tuple[Remedy, ...]) -> Message:
        causes = self._causes
        held, given = (
            " to ".join(format_number(end, 4) for end in ends)
            for ends in (self._codec.real_range or (), (causes.low, causes.high))
        )
        loss = "few of its steps are used"
        if causes.clipping > causes.rounding:
            loss = f"{format_share(causes.clipped, self.sums.count)} of values are cut off"
        return Message(
            f"{model_name} takes {held} in {self._label}, but the inputs run from {given}: {loss}, "
            f"which leaves {decibels(self.sums.snr_db)}. Scale the inputs as they were for "
            "calibration, or calibrate again on inputs like these.",
            *remedies,
        )
