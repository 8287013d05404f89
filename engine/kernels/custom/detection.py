"""TFLite_Detection_PostProcess: decode an SSD's boxes, then drop those that overlap better ones."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from opscope.engine.errors import KernelError
from opscope.engine.kernels.kernel import Kernel, Plan, Results, element_types
from opscope.engine.kernels.movement.operands import possible_shape
from opscope.engine.kernels.movement.ranking import descending_order
from opscope.engine.kernels.movement.suppression import overlap
from opscope.engine.kernels.view import Operand, OpView
from opscope.engine.model import Array

from .options import CustomOptions

_TYPES = element_types("float32 uint8")


class _Found(NamedTuple):
    rows: Array  # of the outputs
    boxes: Array  # for each of those rows, the box's index
    classes: Array
    detections: int


@dataclass(frozen=True)
class _Selection:
    most: int
    most_per_class: int
    classes_per_box: int
    score_floor: np.float32
    iou_limit: np.float32

    @classmethod
    def of(cls, options: CustomOptions) -> "_Selection":
        if not 0 < (iou_limit := options.get("nms_iou_threshold", float)) <= 1:
            raise KernelError(f"its nms_iou_threshold {iou_limit} must be above 0 and at most 1")
        return cls(
            options.positive("max_detections"),
            options.positive("detections_per_class", 100),
            options.positive("max_classes_per_detection"),
            np.float32(options.get("nms_score_threshold", float)),
            np.float32(iou_limit),
        )

    def by_best_class(self, boxes: Array, scores: Array) -> _Found:
        kept = self._survivors(boxes, scores.max(1), self.most)
        classes = descending_order(scores[kept])[:, : self.classes_per_box]
        rows = np.arange(len(kept))[:, None] * self.classes_per_box + np.arange(classes.shape[1])
        return _Found(rows, kept[:, None], classes, len(kept))

    def class_by_class(self, boxes: Array, scores: Array) -> _Found:
        most = min(self.most, self.most_per_class)
        survivors = [self._survivors(boxes, column, most) for column in scores.T]
        kept = np.concatenate(survivors)
        classes = np.arange(len(survivors)).repeat([len(found) for found in survivors])
        best = descending_order(scores[kept, classes])[: self.most]
        return _Found(np.arange(len(best)), kept[best], classes[best], len(best))

    def _survivors(self, boxes: Array, scores: Array, most: int) -> Array:
        waiting = np.flatnonzero(scores >= self.score_floor)
        waiting = waiting[descending_order(scores[waiting])]
        kept: list[int] = []
        while waiting.size and len(kept) < most:
            best, rest = waiting[0], waiting[1:]
            kept.append(best)
            waiting = rest[~(overlap(boxes[best], boxes.take(rest, 0)) > self.iou_limit)]
        return np.array(kept, np.intp)


def _decoded_boxes(encodings: Array, anchors: Array, scales: Array) -> Array:
    """From (y, x, height, width) relative to each anchor, to (ymin, xmin, ymax, xmax)."""
    relative, sizes = encodings[:, :4].astype(np.float64) / scales, anchors[:, 2:]
    centres = (relative[:, :2] * sizes + anchors[:, :2]).astype(np.float32)
    halves = (0.5 * np.exp(relative[:, 2:]) * sizes).astype(np.float32)
    return np.hstack([centres - halves, centres + halves])


def _check_operands(op: OpView, classes: int) -> tuple[Operand, ...]:
    encodings, scores, anchors = operands = op.expect_inputs(3)
    for operand, rank in zip(operands, (3, 3, 2), strict=True):
        operand.expect_type(*_TYPES)
        operand.expect_rank(rank)
    if not (count := anchors.shape[0]):
        raise KernelError(f"{anchors} holds no anchors")
    if anchors.shape[1] != 4 or encodings.shape[:2] != (1, count) or encodings.shape[2] < 4:
        raise KernelError(f"{encodings} and {anchors} must each hold four numbers for every box")
    if scores.shape not in ((1, count, classes), (1, count, classes + 1)):
        raise KernelError(f"{scores} does not hold {classes} class(es) for {count} box(es)")
    return operands


def _prepare_detection(op: OpView) -> Plan:
    options = CustomOptions(op)
    selection, classes = _Selection.of(options), options.positive("num_classes")
    quantizations = [
        o.quantization if o.type == "uint8" else None for o in _check_operands(op, classes)
    ]
    scales = np.array([options.get(f"{axis}_scale", float) for axis in "yxhw"], np.float32)
    regular = options.get("use_regular_nms", bool, False)
    select = selection.class_by_class if regular else selection.by_best_class
    rows = selection.most * selection.classes_per_box
    shapes = (possible_shape((1, rows, 4)), (1, rows), (1, rows), (1,))

    def compute(*inputs: Array) -> Results:
        offsets, scores, anchors = (
            quantization.dequantize(stored) if quantization else stored
            for quantization, stored in zip(quantizations, inputs, strict=True)
        )
        boxes = _decoded_boxes(offsets[0], anchors, scales)
        scores = scores[0, :, -classes:]  # a spare first column is the background
        found = select(boxes, scores)
        corners, labels, confidences, count = (np.zeros(shape, np.float32) for shape in shapes)
        corners[0, found.rows] = boxes[found.boxes]
        labels[0, found.rows] = found.classes
        confidences[0, found.rows] = scores[found.boxes, found.classes]
        count[0] = found.detections
        return corners, labels, confidences, count

    return Plan(shapes, compute)


_REMARK = "rows past the last detection are 0; LiteRT may leave them unwritten"

KERNELS = (Kernel("TFLite_Detection_PostProcess", _prepare_detection, _TYPES, remark=_REMARK),)
