"""Outputs that cover the input: masks and pictures."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import isclose

import numpy as np

from opscope.engine.model import Array, Tensor
from opscope.inspector.inputs.images import channels_last
from opscope.inspector.inputs.roles import has_labels

from .proposal import ModelOutputs, Proposal, are_shares
from .results import Mask, OutputPicture
from .scene import as_bytes

_UPSAMPLING = frozenset({
    "DEPTH_TO_SPACE", "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR", "TRANSPOSE_CONV",
})  # fmt: skip
_CHOOSES_CLASS = frozenset({"ARG_MAX", "LOG_SOFTMAX", "SOFTMAX"})
_MOST_CLASSES = 256
_PIXEL_SPANS = ((0, 1), (-1, 1), (0, 255))
_OVERSHOOT = 0.25  # of a span, by which a generated picture may leave it


def planes(outputs: ModelOutputs) -> Iterator[Proposal]:
    for tensor in outputs.tensors:
        if not (axes := _axes(outputs, tensor)):
            continue
        sizes = dict(zip(axes, tensor.shape, strict=True))
        channels, zoom = sizes.get("C", 1), _zoom(outputs, sizes["W"], sizes["H"])
        is_mask = _mask_evidence(outputs, tensor, channels, zoom)
        yield Proposal(
            ("mask",), "a mask", [tensor], partial(_mask, outputs, tensor, axes), is_mask
        )
        if channels in (1, 3, 4):
            is_picture = outputs.takes_photo and channels != 4 and zoom >= 1
            evidence = "it has a picture's channels and the input's proportions" * is_picture
            yield Proposal(("picture",), "a picture", [tensor], partial(_picture, axes), evidence)


def _axes(outputs: ModelOutputs, tensor: Tensor) -> str:
    """The order of the output's axes, if two of them can be a height and a width."""
    is_planar = bool(outputs.layout and "CH" in outputs.layout.axes)
    orders = {
        4: ("NCHW", "NHWC") if is_planar else ("NHWC", "NCHW"),
        3: ("NHW",) if tensor.shape[:1] == (1,) else ("HWC", "CHW"),
        2: ("HW",),
    }.get(len(tensor.shape), ())
    sides = {o: (tensor.shape[o.index("W")], tensor.shape[o.index("H")]) for o in orders}
    is_free = outputs.layout is not None and not outputs.size and -1 in tensor.dynamic_shape[1:]
    possible = [order for order in orders if min(sides[order]) > 1 or is_free]
    return max(possible, key=lambda order: _zoom(outputs, *sides[order]) > 0, default="")


def _zoom(outputs: ModelOutputs, width: int, height: int) -> float:
    """The output's size over the input's. Zero if their proportions differ."""
    if not outputs.size:
        return float(outputs.layout is not None and width == height == 1)  # both sizes are free
    across, down = width / outputs.size[0], height / outputs.size[1]
    return across if isclose(across, down, rel_tol=0.05) else 0


def _mask_evidence(outputs: ModelOutputs, tensor: Tensor, channels: int, zoom: float) -> str:
    writer = outputs.writer(tensor)
    if not (writer and zoom and outputs.layout and "C" in outputs.layout.axes):
        return ""
    if has_labels(outputs.model, tensor.id):
        return "the metadata names a class for each place"
    if writer.code == "ARG_MAX" and channels == 1:
        return "ARG_MAX picks a class for each place"
    if not outputs.takes_photo or channels > _MOST_CLASSES:
        return ""
    if writer.code in _CHOOSES_CLASS or (writer.code == "LOGISTIC" and channels == 1 and zoom == 1):
        return f"{writer.code} gives probabilities for each place"
    # A feature map is smaller than the input, or has been through an activation.
    is_decoded = zoom == 1 and any(op.code in _UPSAMPLING for op in outputs.graph.ops)
    if is_decoded and channels not in (1, 3) and writer.activation == "NONE":
        return "it is scaled up to a row of scores for each of the input's pixels"
    return ""


def _mask(outputs: ModelOutputs, tensor: Tensor, axes: str, values: Array) -> Mask:
    image = channels_last(values, axes)
    is_probability = image.dtype.kind == "f" and are_shares(image, tensor)
    classes = mask_classes(image, is_probability=is_probability)
    return Mask(classes, _mask_labels(outputs.labels, image), tensor.id, axes, image.shape[-1])


def mask_classes(image: Array, *, is_probability: bool) -> Array:
    """From height × width × scores. One channel holds class numbers, or the score of class 1."""
    if image.shape[-1] > 1:
        classes: Array = image.argmax(axis=-1)
    elif (image == np.rint(image)).all() and image.min() >= 0:
        classes = image[..., 0]
    else:
        classes = image[..., 0] > (0.5 if is_probability else 0)
    return classes.astype(np.int32)


def _mask_labels(labels: Sequence[str], image: Array) -> Sequence[str]:
    """A lone label names what a one-channel mask finds."""
    return ("background", *labels) if len(labels) == image.shape[-1] == 1 else labels


def _picture(axes: str, values: Array) -> OutputPicture:
    return picture_of(channels_last(values, axes))


def picture_of(image: Array) -> OutputPicture:
    """Colours take the usual range that holds them. One channel, such as a depth, is stretched."""
    span = low, high = float(image.min()), float(image.max())
    for black, white in _PIXEL_SPANS if image.shape[-1] > 1 else ():
        slack = _OVERSHOOT * (white - black)
        if black - slack <= low and high <= white + slack and high - low > (white - black) / 50:
            span = black, white
            break
    return OutputPicture(as_bytes(image, span), span)
