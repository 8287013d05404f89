"""A feature map as colours to lay over the input."""

from math import log

import numpy as np

from opscope.engine.errors import InputError
from opscope.engine.model import Array, describe_shape
from opscope.inspector.decoding.scene import InputScene, as_bytes
from opscope.inspector.text.numbers import finite_span, format_number

from .pictures import colour_map

_MOST_DISTORTION = log(1.5)  # padding and rounding change a small map's proportions a little


def feature_heat(real: Array, scene: InputScene, channel: int | None) -> tuple[Array, str]:
    """RGB bytes, and a sentence about them. With no channel, the mean magnitude of all."""
    planes = _planes(real, scene).astype(np.float64)
    if channel is not None and channel >= planes.shape[-1]:
        raise InputError(f"This tensor's last channel is {planes.shape[-1] - 1}.")
    plane = np.abs(planes).mean(axis=-1) if channel is None else planes[..., channel]
    span = finite_span(plane) or (0, 0)
    what = "Mean magnitude" if channel is None else f"Channel {channel}"
    low, high = (format_number(end, 3) for end in span)
    colours = colour_map()[as_bytes(plane[..., None], span)[..., 0], :3]
    return colours, f"{what}, from {low} (purple) to {high} (yellow)."


def _planes(real: Array, scene: InputScene) -> Array:
    """Height × width × channels, by whichever axes have the input's proportions."""
    if not scene.is_picture:
        raise InputError("A feature map can only be laid over a picture.")
    height, width, _ = scene.values.shape
    if real.ndim in (3, 4) and real.size and real.dtype.kind in "biuf":
        first = real[0] if real.ndim == 4 else real[0, ..., None] if len(real) == 1 else real
        for planes in (first, first.transpose(1, 2, 0)):
            rows, columns, _ = planes.shape
            if rows * columns > 1 and abs(log(rows / columns * width / height)) <= _MOST_DISTORTION:
                return np.asarray(planes)
    raise InputError(f"The selected tensor, {describe_shape(real.shape)}, is no feature map.")
