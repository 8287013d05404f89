"""Weights in int8: one scale for each output channel, against one for the whole tensor."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from opscope.engine.execution.backends import Runtime
from opscope.engine.model import Array, ElementType, Model, Op, OpId, Quantization, Tensor
from opscope.engine.model.layers import INT8_LAYERS, LAYERS, channel_axis
from opscope.inspector.measures.error_sums import ErrorSums
from opscope.inspector.running.progress import Progress, no_progress

from .activations import tensor_record
from .encoding import NARROWEST
from .float_model import with_float32_constants

HIGHEST = 127
WEIGHTS_AT = 1  # their place among the inputs of every op that has weights
_ROOM_FOR_BIAS = 2**30  # half of int32, which leaves the rest for the products


@dataclass(frozen=True)
class WeightError:
    op: Op
    tensor: Tensor
    channels: int
    spread: float  # the widest channel's range over the median channel's
    per_tensor_db: float
    per_channel_db: float

    @property
    def gain_db(self) -> float:
        equal = self.per_channel_db == self.per_tensor_db
        return 0.0 if equal else self.per_channel_db - self.per_tensor_db

    def record(self) -> dict[str, Any]:
        keys = ("channels", "spread", "per_tensor_db", "per_channel_db")
        return tensor_record(self.tensor, self.op) | {key: getattr(self, key) for key in keys}


@dataclass(frozen=True, eq=False)
class WeightedOp:
    """An op with constant weights, in a model from `with_float32_constants`."""

    op: Op
    weights: Tensor
    bias: Tensor | None

    @property
    def axis(self) -> int:
        return channel_axis(self.op, len(self.weights.shape))

    def limits(self, input_scale: float | None = None) -> Array:
        """Each channel's largest magnitude, raised where its bias would overflow int32."""
        others = tuple(axis for axis in range(len(self.weights.shape)) if axis != self.axis)
        limits = np.maximum(np.abs(self.weights.value).max(others, initial=0), NARROWEST)
        if input_scale and self.bias and self.bias.size == limits.size:
            needed = np.abs(self.bias.value.reshape(-1)) * (HIGHEST / _ROOM_FOR_BIAS / input_scale)
            limits = np.maximum(limits, needed)
        return np.asarray(limits, np.float32)

    def rounded(self, limits: Array) -> Array:
        quantization = Quantization(limits / HIGHEST, 0, self.axis)
        return quantization.dequantize(quantization.quantize(self.weights.value, ElementType.INT8))


def weights_of(model: Model, op: Op) -> Tensor:
    id = op.inputs[WEIGHTS_AT]
    assert id
    return model.tensor(id)


def layers(model: Model, ops: Collection[OpId]) -> Iterator[WeightedOp]:
    for op in model.all_ops():
        if op.id in ops and op.code in INT8_LAYERS:
            roles = LAYERS[op.code].roles
            operands = {roles.get(at): id and model.tensor(id) for at, id in enumerate(op.inputs)}
            weights, bias = operands.get("weights"), operands.get("bias")
            if weights and weights.is_constant and len(weights.shape) > 1 and weights.size:
                yield WeightedOp(op, weights, bias if bias and bias.is_constant else None)


def weight_errors(
    model: Model, runtime: Runtime, progress: Progress = no_progress
) -> list[WeightError]:
    ops = {op.id for op in model.all_ops() if op.code in INT8_LAYERS}
    errors: list[WeightError] = []
    for layer in layers(with_float32_constants(model, ops, runtime), ops):
        progress(len(errors), len(ops))
        limits, op = layer.limits(), model.op(layer.op.id)
        per_tensor, per_channel = (
            ErrorSums().add(layer.weights.value, layer.rounded(chosen)).snr_db
            for chosen in (limits.max(keepdims=True), limits)
        )
        tensor, spread = weights_of(model, op), float(limits.max() / np.median(limits))
        errors.append(WeightError(op, tensor, len(limits), spread, per_tensor, per_channel))
    return errors
