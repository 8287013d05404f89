"""Poses and landmarks."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from opscope.engine.model import Array, Tensor, describe_shape
from opscope.inspector.inputs.output_reading import Decoding
from opscope.inspector.inputs.roles import Role

from .boxes import best_first
from .proposal import ModelOutputs, Proposal, are_pixels, are_shares
from .results import Keypoints, Point, Source

# The points of a body, in the order of the COCO dataset.
_PAIRED = ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
_BODY = ("nose", *(f"{side} {part}" for part in _PAIRED for side in ("left", "right")))
_SKELETON = (
    (0, 1), (0, 2), (1, 3), (2, 4), (5, 6), (5, 7), (7, 9), (6, 8), (8, 10), (5, 11), (6, 12),
    (11, 12), (11, 13), (13, 15), (12, 14), (14, 16),
)  # fmt: skip
BODY_POINTS = len(_BODY)
_MULTIPOSE = (1, 6, 3 * BODY_POINTS + 5)  # each pose ends with a box and a score
_MOST_POINTS = 5000  # A face mesh has 478.
_KIND = ("keypoints",)


def keypoints_of(
    places: Array,
    scores: Array | None,
    decoding: Decoding,
    source: Callable[[int, int], Source | None],
) -> Keypoints:
    """`places` is poses × points × (x, y). `source` takes a pose's number and a point's."""
    is_body = places.shape[1] == BODY_POINTS

    def point(pose: int, at: int) -> Point:
        (x, y), name = places[pose, at].tolist(), _BODY[at] if is_body else f"point {at}"
        score = None if scores is None else float(scores[pose, at])
        return Point(x, y, score, name, source(pose, at))

    poses = (tuple(point(pose, at) for at in range(len(row))) for pose, row in enumerate(places))
    return Keypoints(tuple(poses), decoding.min_score, _SKELETON if is_body else ())


def poses(outputs: ModelOutputs) -> Iterator[Proposal]:
    roles, photo = outputs.roles, outputs.takes_photo
    if all(role in roles for role in (Role.KEYPOINTS, Role.KEYPOINT_SCORES, Role.SCORES)):
        tensors = [roles[Role.KEYPOINTS], roles[Role.KEYPOINT_SCORES], roles[Role.SCORES]]
        read = partial(_posenet_poses, outputs, tensors[0])
        yield Proposal(_KIND, "keypoints", tensors, read, "PoseNet's decoder op writes them")
    by_shape = {tensor.shape: tensor for tensor in outputs.tensors}
    for shape, tensor in by_shape.items():
        evidence = f"{describe_shape(shape)} is the shape that MoveNet gives"
        if shape == _MULTIPOSE or (
            len(shape) > 1 and shape[-1] == 3 and tensor.size == 3 * shape[-2]
        ):
            is_known = photo and shape in (_MULTIPOSE, (1, 1, BODY_POINTS, 3))
            read, check = partial(_movenet, outputs, tensor), partial(_holds_shares, tensor)
            title = "keypoints, each as y, x and score"
            yield Proposal(_KIND, title, [tensor], read, evidence if is_known else "", check)
    for shape, tensor in by_shape.items():
        if len(shape) == 4 and min(shape[1:3]) > 1:
            offsets = by_shape.get((*shape[:3], 2 * shape[3]))
            is_known = bool(photo and offsets and shape[3] == BODY_POINTS)
            evidence = "17 heat maps and their offsets are what PoseNet gives" if is_known else ""
            tensors = [tensor, offsets] if offsets else [tensor]
            read = partial(_heat_maps, outputs, tensor)
            yield Proposal(_KIND, "keypoints at the peaks of heat maps", tensors, read, evidence)


def landmarks(outputs: ModelOutputs) -> Iterator[Proposal]:
    """Nothing tells such a list from other numbers, so it is never guessed."""
    for tensor in sorted(outputs.tensors, key=lambda tensor: -tensor.size):
        last = tensor.shape[-1] if tensor.shape else 0
        fields = last if last in (2, 3) else next((n for n in (3, 2) if tensor.size % n == 0), 0)
        if fields and 0 < tensor.size <= fields * _MOST_POINTS:
            title = f"landmarks, each as {'x, y and z' if fields == 3 else 'x and y'}"
            read = partial(_landmarks, outputs, tensor, fields)
            yield Proposal(("landmarks", *_KIND), title, [tensor], read)


def _holds_shares(tensor: Tensor, values: Array) -> bool:
    """A point may lie a little outside the input, but a score is a share."""
    points = values[..., : 3 * BODY_POINTS].reshape(-1, 3)
    return are_shares(points[:, 2], tensor) and not are_pixels(np.abs(points))


def _movenet(outputs: ModelOutputs, tensor: Tensor, values: Array) -> Keypoints:
    if values.shape == _MULTIPOSE:
        kept = best_first(values[0, :, -1], outputs.decoding).tolist()
        points = values[0, kept, : 3 * BODY_POINTS].reshape(-1, BODY_POINTS, 3)
    else:
        kept, points = [0], values.reshape(1, -1, 3)

    def source(pose: int, at: int) -> Source:
        return Source.of(tensor.id, values.shape, kept[pose] * _MULTIPOSE[-1] + 3 * at)

    return keypoints_of(points[..., [1, 0]], points[..., 2], outputs.decoding, source)


def _posenet_poses(
    outputs: ModelOutputs, tensor: Tensor, places: Array, scores: Array, pose_scores: Array
) -> Keypoints:
    kept = best_first(pose_scores.reshape(-1), outputs.decoding).tolist()
    shares = outputs.as_shares(places.reshape(-1, BODY_POINTS, 2)[kept][..., ::-1])

    def source(pose: int, at: int) -> Source:
        return Source.of(tensor.id, places.shape, 2 * (kept[pose] * BODY_POINTS + at))

    return keypoints_of(shares, scores.reshape(-1, BODY_POINTS)[kept], outputs.decoding, source)


def _heat_maps(
    outputs: ModelOutputs, tensor: Tensor, maps: Array, offsets: Array | None = None
) -> Keypoints:
    _, height, width, count = maps.shape
    rows, columns = np.divmod(maps[0].reshape(-1, count).argmax(axis=0), width)
    each = np.arange(count)
    scores, cells = maps[0, rows, columns, each], np.stack([columns, rows], axis=-1)
    if offsets is None:
        places = (cells + 0.5) / (width, height)
    else:
        # PoseNet's outer cells lie on the input's edges. Its offsets are all y, then all x.
        shifts = np.stack([offsets[0, rows, columns, each + n] for n in (count, 0)], axis=-1)
        last_pixel = np.subtract(outputs.size or 0, 1)
        places = outputs.as_shares(cells / (width - 1, height - 1) * last_pixel + shifts)
    if offsets is not None and not are_shares(maps, tensor):
        scores = (1 + np.tanh(scores / 2)) / 2  # the logistic function, without overflow

    def source(_: int, at: int) -> Source:
        return Source(tensor.id, (0, int(rows[at]), int(columns[at]), at))

    return keypoints_of(places[None], scores[None], outputs.decoding, source)


def _landmarks(outputs: ModelOutputs, tensor: Tensor, fields: int, values: Array) -> Keypoints:
    places = values.reshape(1, -1, fields)[..., :2]
    places = outputs.as_shares(places) if are_pixels(places) else places

    def source(_: int, at: int) -> Source:
        return Source.of(tensor.id, values.shape, fields * at)

    return keypoints_of(places, None, outputs.decoding, source)
