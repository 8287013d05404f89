"""Raw YOLO heads: for each candidate a centre and a size, and then scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil

import numpy as np

from opscope.engine.model import Array, Tensor, describe_shape

from .boxes import best_first, boxes_of, survivors
from .keypoints import BODY_POINTS, keypoints_of
from .proposal import ModelOutputs, Proposal, are_pixels, are_shares
from .results import Boxes, Keypoints, Source

_STRIDES = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32), (16, 32))
_ANCHORS_PER_CELL = 3  # in v5. Later versions have one candidate for each cell
_COCO_WITH_OBJECTNESS = 85
_MASK_COEFFICIENTS = 32  # follow the scores of a model that also segments
_POSE_FIELDS = 5 + 3 * BODY_POINTS
_SUPPRESSED_FIELDS = 6  # left, top, right, bottom, score and class
_NOT_A_HEAD = frozenset({"LOG_SOFTMAX", "LOGISTIC", "SOFTMAX"})


def yolo_heads(outputs: ModelOutputs) -> Iterator[Proposal]:
    """Candidates outnumber fields, which tells the axes apart. A grid's count confirms it."""
    grids = _cell_counts(outputs.size)
    has_masks = any(len(t.shape) == 4 and _MASK_COEFFICIENTS in t.shape for t in outputs.tensors)
    extra = _MASK_COEFFICIENTS if has_masks and len(outputs.tensors) == 2 else 0
    for tensor in outputs.tensors:
        if len(tensor.shape) != 3 or not (tensor.type.is_float or tensor.is_quantized):
            continue
        _, rows, columns = tensor.shape
        counts = grids | {_ANCHORS_PER_CELL * cells for cells in grids}
        fields_first = columns > rows
        if min(rows, columns) in counts and max(rows, columns) < 2 * min(rows, columns):
            fields_first = columns in counts  # a tiny input, with more classes than cells
        fields, count = (rows, columns) if fields_first else (columns, rows)
        if count in counts:
            is_coco = not fields_first and fields - extra == _COCO_WITH_OBJECTNESS
            has_objectness = count not in grids or is_coco
            # With candidates first, only COCO's classes tell whether there is an objectness.
            is_known = fields_first or has_objectness or fields - extra == _COCO_WITH_OBJECTNESS - 1
            evidence = f"{describe_shape(tensor.shape)} is a head's shape for this input"
        else:
            has_objectness = not fields_first
            is_known = outputs.takes_photo and outputs.writer_code(tensor) not in _NOT_A_HEAD
            is_known &= count > 2 * fields
            evidence = f"{describe_shape(tensor.shape)} holds what look like places and scores"
        if not is_known or len(outputs.tensors) > (2 if extra else 1):
            evidence = ""
        for objectness in (has_objectness, not has_objectness):
            head = _Head(outputs, tensor, fields_first, objectness, extra)
            if fields - extra > head.first_class:
                yield from head.proposals(evidence if objectness == has_objectness else "")


def _cell_counts(size: tuple[int, int] | None) -> set[int]:
    if not size:
        return set()
    return {sum(ceil(size[0] / s) * ceil(size[1] / s) for s in strides) for strides in _STRIDES}


@dataclass(frozen=True)
class _Head:
    outputs: ModelOutputs
    tensor: Tensor
    fields_first: bool
    has_objectness: bool
    extra: int  # fields after the scores

    @property
    def first_class(self) -> int:
        return 5 if self.has_objectness else 4

    def proposals(self, evidence: str) -> Iterator[Proposal]:
        version, tensors = "v5" if self.has_objectness else "v8", [self.tensor]
        fields = self.tensor.shape[1 if self.fields_first else 2]
        if fields == _POSE_FIELDS and not self.has_objectness:
            title = "keypoints from a YOLO pose head"
            yield Proposal(("keypoints",), title, tensors, self.poses, evidence, self.holds_poses)
        if fields == _SUPPRESSED_FIELDS and self.has_objectness:
            title, check = "boxes that YOLO has suppressed", self.holds_suppressed
            yield Proposal(("boxes",), title, tensors, self.suppressed, evidence, check)
        names, title = ("boxes", f"yolo-{version}"), f"boxes from a YOLO {version} head"
        yield Proposal(names, title, tensors, self.boxes, evidence, self.holds_boxes)

    def _table(self, values: Array) -> Array:
        """One row for each candidate."""
        table: Array = values[0].T if self.fields_first else values[0]
        return table[:, : table.shape[1] - self.extra]

    def _source(self, candidate: int, field: int) -> Source:
        at = (field, candidate) if self.fields_first else (candidate, field)
        return Source(self.tensor.id, (0, *at))

    def _corners(self, table: Array) -> Array:
        places = table[:, :4].astype(np.float64)
        if are_pixels(places[:, :2]):
            places = self.outputs.as_shares(places)
        centres, halves = places[:, :2], places[:, 2:] / 2
        return np.hstack([centres - halves, centres + halves])

    def _scores(self, table: Array) -> Array:
        best: Array = table[:, self.first_class :].max(axis=1)
        return best * table[:, 4] if self.has_objectness else best

    def _holds_sizes_and_few_objects(self, table: Array, scores: Array) -> bool:
        sizes = table[:, 2:4]
        is_sized = sizes.max() > 0 and sizes.min() >= -0.05 * sizes.max()
        return bool(is_sized and np.median(scores) < 0.25)

    def holds_boxes(self, values: Array) -> bool:
        table = self._table(values)
        has_scores = are_shares(table[:, 4:], self.tensor)
        # YOLOX leaves offsets within a cell in place of centres, and many of those are negative.
        has_centres = np.mean(table[:, :2] < -0.05) < 0.05
        is_sparse = self._holds_sizes_and_few_objects(table, self._scores(table))
        return bool(has_scores and has_centres and is_sparse)

    def boxes(self, values: Array) -> Boxes:
        table, decoding = self._table(values), self.outputs.decoding
        classes = table[:, self.first_class :].argmax(axis=1)
        found = self._corners(table), classes, self._scores(table)

        def source(at: int) -> Source:
            return self._source(at, self.first_class + int(classes[at]))

        return boxes_of(found, survivors(*found, decoding), self.outputs.labels, decoding, source)

    def holds_suppressed(self, values: Array) -> bool:
        """Corners in order, whole class numbers and falling scores, which a raw head never has."""
        table = self._table(values)
        scores, classes = table[:, 4], table[:, 5]
        is_ordered = (table[:, 2:4] >= table[:, :2]).all() and (np.diff(scores) <= 0).all()
        is_whole = (classes == np.rint(classes)).all()
        return bool(is_ordered and is_whole and are_shares(scores, self.tensor))

    def suppressed(self, values: Array) -> Boxes:
        table, decoding = self._table(values), self.outputs.decoding
        corners = table[:, :4].astype(np.float64)
        if are_pixels((corners[:, :2] + corners[:, 2:]) / 2):
            corners = self.outputs.as_shares(corners)
        found = corners, table[:, 5], table[:, 4]
        kept = best_first(table[:, 4], decoding).tolist()
        return boxes_of(found, kept, self.outputs.labels, decoding, lambda at: self._source(at, 4))

    def holds_poses(self, values: Array) -> bool:
        """As against 52 classes, whose scores would be near zero for most candidates."""
        table = self._table(values)
        has_places = np.median(table[:, 5::3]) > 0.1 and are_shares(table[:, 4], self.tensor)
        return bool(has_places and self._holds_sizes_and_few_objects(table, table[:, 4]))

    def poses(self, values: Array) -> Keypoints:
        table, decoding = self._table(values), self.outputs.decoding
        kept = survivors(self._corners(table), np.zeros(len(table)), table[:, 4], decoding)
        points = table[kept, 5:].reshape(len(kept), BODY_POINTS, 3)
        places = points[..., :2]
        places = self.outputs.as_shares(places) if are_pixels(places) else places
        return keypoints_of(
            places, points[..., 2], decoding, lambda pose, at: self._source(kept[pose], 5 + 3 * at)
        )
