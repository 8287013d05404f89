"""Detectors that give finished boxes, and the suppression that raw ones need."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from opscope.engine.model import Array, Tensor
from opscope.inspector.inputs.output_reading import Decoding
from opscope.inspector.inputs.roles import Role

from .proposal import ModelOutputs, Proposal, Unreadable, are_pixels
from .results import Box, Boxes, Source, label_of

_MOST_BOXES = 300
_BACKGROUND_LABELS = ("???", "background", "__background__")
_ROLES = (Role.BOXES, Role.CLASSES, Role.SCORES, Role.COUNT)
_NAMES = ("detection_boxes", "detection_classes", "detection_scores", "num_detections")


def overlaps(box: Array, others: Array) -> Array:
    """Intersection over union, of boxes given as left, top, right and bottom."""
    sides = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    shared = sides.clip(0).prod(axis=1)
    own_area = (box[2:] - box[:2]).clip(0).prod()
    areas = own_area + (others[:, 2:] - others[:, :2]).clip(0).prod(axis=1)
    same: Array = (box == others).all(axis=1).astype(np.float64)  # for boxes with no area
    ratios: Array = np.divide(shared, areas - shared, out=same, where=areas > shared)
    return ratios


def best_first(scores: Array, decoding: Decoding) -> Array:
    believed = np.flatnonzero(scores >= decoding.min_score)
    return believed[np.argsort(-scores[believed], kind="stable")]


def survivors(corners: Array, classes: Array, scores: Array, decoding: Decoding) -> list[int]:
    """Non-maximum suppression within each class. The best box comes first."""
    waiting = best_first(scores, decoding)
    kept: list[int] = []
    while waiting.size and len(kept) < _MOST_BOXES:
        best, waiting = waiting[0], waiting[1:]
        kept.append(int(best))
        is_repeat = overlaps(corners[best], corners[waiting]) > decoding.max_overlap
        waiting = waiting[~(is_repeat & (classes[waiting] == classes[best]))]
    return kept


def boxes_of(
    found: tuple[Array, Array, Array],
    kept: Sequence[int],
    labels: Sequence[str],
    decoding: Decoding,
    source: Callable[[int], Source | None],
) -> Boxes:
    """`found` holds every candidate's corners, class and score."""
    corners, classes, scores = found

    def box(at: int) -> Box:
        (left, top, right, bottom), index = corners[at].tolist(), int(classes[at])
        label = label_of(labels, index)
        return Box(left, top, right, bottom, index, label, float(scores[at]), source(at))

    return Boxes(tuple(map(box, kept)), decoding.min_score)


def finished_boxes(outputs: ModelOutputs) -> Iterator[Proposal]:
    by_name = {outputs.name(tensor): tensor for tensor in outputs.tensors}
    for tensors, evidence in (
        ([outputs.roles.get(role) for role in _ROLES], "the detection post-process op writes them"),
        ([by_name.get(name) for name in _NAMES], "the outputs are named so"),
    ):
        if all(tensors[:3]):
            present = [tensor for tensor in tensors if tensor]
            read = partial(_read, outputs, present[2])
            yield Proposal(("boxes",), "boxes", present, read, evidence)


def _read(
    outputs: ModelOutputs,
    scores_tensor: Tensor,
    boxes: Array,
    classes: Array,
    scores: Array,
    count: Array | None = None,
) -> Boxes:
    if not boxes.size == 4 * classes.size == 4 * scores.size:
        raise Unreadable("the numbers of boxes, classes and scores differ")
    valid = scores.shape[-1] if count is None else max(int(count.flat[0]), 0)
    corners = boxes.reshape(-1, 4)[:valid, [1, 0, 3, 2]].astype(np.float64)  # y comes first
    if count is None and are_pixels((corners[:, :2] + corners[:, 2:]) / 2):
        corners = outputs.as_shares(corners)
    found = corners, classes.reshape(-1), scores.reshape(-1)[:valid]
    labels = outputs.labels
    # The op counts classes from the first real one, but label files often begin with a filler.
    if Role.BOXES in outputs.roles and labels and labels[0].lower() in _BACKGROUND_LABELS:
        labels = labels[1:]
    kept = best_first(found[2], outputs.decoding).tolist()
    source = partial(Source.of, scores_tensor.id, scores.shape)
    return boxes_of(found, kept, labels, outputs.decoding, source)
