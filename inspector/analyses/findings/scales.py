"""Scales and zero points that no healthy calibration gives."""

from collections.abc import Iterator
from math import isfinite

import numpy as np

from opscope.engine.errors import ModelError
from opscope.engine.model import Model, Op, Tensor
from opscope.inspector.checks.finding import Finding, at_op, at_tensor, merged

# The converter's own least scale, for a tensor that stays at 0, is about 1e-9 in int8.
_TINY_SCALE = 1e-15
_HUGE_SCALE = 1e5
_BIAS_POSITIONS = {"CONV_2D": 2, "DEPTHWISE_CONV_2D": 2, "FULLY_CONNECTED": 2, "TRANSPOSE_CONV": 3}
_FULL_BIAS = 2**31 - 128  # the last float32 below the limit, which some converters clamp to


def degenerate_scales(model: Model) -> Iterator[Finding]:
    """One finding for each sort of fault."""
    found = (
        _degenerate_scale(model, tensor)
        for graph in model.subgraphs.values()
        for tensor in graph.tensors.values()
        if tensor.id in graph.producers or tensor.id in graph.readers
    )
    return merged(filter(None, found))


def saturated_bias(model: Model, op: Op) -> Finding | None:
    """A bias has the scale of the input times that of the weights, so tiny weights overflow it."""
    position = _BIAS_POSITIONS.get(op.code, len(op.inputs))
    id = op.inputs[position] if position < len(op.inputs) else None
    if not (id and (bias := model.tensor(id)).is_constant and bias.type == "int32"):
        return None
    try:
        stored = bias.value.reshape(-1).astype(np.int64)
    except ModelError:  # the op reports it when it runs
        return None
    if not (stuck := np.flatnonzero(np.abs(stored) >= _FULL_BIAS)).size:
        return None
    others = f" ({stuck.size:,} channels in all)" if stuck.size > 1 else ""
    problem = (
        f"The bias of channel {stuck[0]} is stuck at {stored[stuck[0]]:,}, the limit of "
        f"int32{others}. Its scale, the input's times the weights', is too small to hold the real "
        "bias, and the sum can overflow."
    )
    advice = (
        "That channel's weights are nearly 0. Set them to 0 or raise their scale, and quantize "
        "again; or leave the op in float."
    )
    return at_op(op, "scale", "warning", "Saturated bias", problem, advice)


def _degenerate_scale(model: Model, tensor: Tensor) -> Finding | None:
    if not (tensor.is_quantized and (quantization := tensor.quantization)):
        return None
    if quantization.per_axis:
        scales = float(quantization.scales.min()), float(quantization.scales.max())
        zero_points = int(quantization.zero_points.min()), int(quantization.zero_points.max())
    else:  # several times quicker
        scales, zero_points = (quantization.scale,) * 2, (quantization.zero_point,) * 2
    least, most = scales
    # A channel of weights that are all 0 may have the scale 0.
    if not (isfinite(most) and least >= 0 and most > 0):
        problem = f"The scale of {tensor.label} is {least if isfinite(most) else most:g}."
        advice = "Look for NaN or infinity in the float model and its data, then quantize again."
        return at_tensor(model, tensor, "scale", "error", "Invalid scale", problem, advice)
    lowest, highest = tensor.type.bounds
    for point in zero_points:
        if not lowest <= point <= highest:
            title = "Zero point out of range"
            problem = (
                f"The zero point of {tensor.label} is {point}, which {tensor.type} cannot hold."
            )
            advice = "Quantize again. If the type was changed by hand, shift this too."
            return at_tensor(model, tensor, "scale", "error", title, problem, advice)
    if most < _TINY_SCALE and not tensor.is_constant and tensor.type.bits <= 16:
        problem = f"The scale of {tensor.label} is {most:.3g}, so it holds only 0."
        advice = (
            "It stayed at 0 while ranges were collected. Calibrate on data that reaches this "
            "branch, or remove the branch if it is dead."
        )
        return at_tensor(model, tensor, "scale", "warning", "Vanishing scale", problem, advice)
    if least > _HUGE_SCALE and not tensor.is_constant:
        problem = (
            f"The scale of {tensor.label} is {least:.3g}, so every ordinary value rounds to 0."
        )
        advice = (
            "A huge value, such as a mask of -1e9, set the range. Make that smaller, or leave the "
            "op in float."
        )
        return at_tensor(model, tensor, "scale", "warning", "Enormous scale", problem, advice)
    return None
