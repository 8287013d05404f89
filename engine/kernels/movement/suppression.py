"""NON_MAX_SUPPRESSION_V4 and V5. Boxes are rows of (y, x, y, x): two opposite corners."""

import heapq
from dataclasses import dataclass

import numpy as np

from opscope.engine.errors import KernelError
from opscope.engine.kernels.kernel import FLOAT, Kernel, Plan, Results
from opscope.engine.kernels.view import OpView
from opscope.engine.model import Array

from .operands import integer, possible_shape


def overlap(box: Array, others: Array) -> Array:
    """Intersection over union, in float32, for boxes with the low corner first."""
    area, areas = ((b[..., 2] - b[..., 0]) * (b[..., 3] - b[..., 1]) for b in (box, others))
    sides = np.maximum(np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2]), 0)
    shared = sides[:, 0] * sides[:, 1]
    return np.where((area <= 0) | (areas <= 0), np.float32(0), shared / (area + areas - shared))


@dataclass(slots=True)
class _Candidate:
    score: np.float32
    index: int
    compared: int = 0  # how many of the chosen boxes have lowered its score

    def __lt__(self, other: "_Candidate") -> bool:
        return bool(self.score > other.score)  # the heap breaks ties, as LiteRT's does


def _choose(
    boxes: Array, scores: Array, most: int, iou_limit: Array, floor: Array, sigma: Array
) -> tuple[list[int], list[np.float32]]:
    boxes = np.sort(boxes.reshape(-1, 2, 2), 1).reshape(-1, 4)
    heap: list[_Candidate] = []
    for index in np.flatnonzero(scores > floor).tolist():
        heapq.heappush(heap, _Candidate(scores[index], index))
    most = min(most, len(heap))
    indices: list[int] = []
    final_scores: list[np.float32] = []
    while heap and len(indices) < most:
        best = heapq.heappop(heap)
        ious = overlap(boxes[best.index], boxes[indices[best.compared :]])[::-1]
        if (ious >= iou_limit).any():
            continue
        score = best.score
        if sigma > 0:
            # In double, since NumPy's float32 exp is not rounded correctly, and C's nearly is.
            decays = np.exp(-0.5 / sigma * ious * ious, dtype=np.float64).astype(np.float32)
            score = np.cumprod(np.append(score, decays))[-1]
        compared = len(indices)
        if score == best.score:
            indices.append(best.index)
            final_scores.append(score)
        if score > floor:
            heapq.heappush(heap, _Candidate(score, best.index, compared))
    return indices, final_scores


def _prepare_suppression(op: OpView) -> Plan:
    soft = op.op.name == "NON_MAX_SUPPRESSION_V5"  # it takes a sigma, and gives the lowered scores
    boxes, scores, wanted, *settings = op.expect_inputs(5 + soft)
    types = ("int32", "float32", "int32") if soft else ("int32", "int32")
    for output, type in zip(op.expect_outputs(len(types)), types, strict=True):
        output.expect_type(type)
    for operand in (scores, *settings):
        operand.expect_type("float32")
    for operand in settings:
        operand.expect_size(1)
    if scores.rank != 1 or boxes.shape != (scores.size, 4):
        raise KernelError(f"{boxes} must hold four numbers for each of {scores}")
    shape = possible_shape([integer(wanted)])

    def compute(boxes: Array, scores: Array, _: Array, *settings: Array) -> Results:
        iou_limit, floor, sigma = np.concatenate([*settings, np.float32(0)], None)[:3]
        if sigma < 0:
            raise KernelError(f"its sigma {sigma} must not be negative")
        chosen, final_scores = _choose(boxes, scores, shape[0], iou_limit, floor, sigma)
        indices, kept = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
        indices[: len(chosen)], kept[: len(chosen)] = chosen, final_scores
        count = np.array(len(chosen), np.int32)
        return (indices, kept, count) if soft else (indices, count)

    return Plan((*[shape] * (1 + soft), ()), compute)


KERNELS = (
    Kernel("NON_MAX_SUPPRESSION_V4", _prepare_suppression, FLOAT),
    Kernel("NON_MAX_SUPPRESSION_V5", _prepare_suppression, FLOAT),
)
