"""Agreement in the task's own terms: matched boxes, mask overlap, keypoint distance, cosine."""

from abc import ABC, abstractmethod
from collections import Counter
from math import dist, inf
from typing import Any, ClassVar

import numpy as np

from opscope.engine.words import plural
from opscope.inspector.decoding import Boxes, Embedding, Keypoints, Mask, Point, Result
from opscope.inspector.decoding.boxes import overlaps

_SAME_BOX = 0.5  # the least intersection over union
_SAME_POINT = 0.05  # the greatest distance, as a share of the input's side


class TaskAgreement(ABC):
    """A sum over samples. A subject whose output cannot be read agrees on nothing."""

    name: ClassVar[str]
    enough: ClassVar[float] = 1  # a sample that scores less differs

    @abstractmethod
    def add(self, reference: Any, subject: Result) -> None: ...

    @property
    @abstractmethod
    def score(self) -> float | None:
        """1 is full agreement. None if the results held nothing to compare."""

    @abstractmethod
    def __str__(self) -> str:
        """A clause."""

    def record(self) -> dict[str, Any]:
        return {"measure": self.name, "score": self.score, "summary": str(self)}


class MatchedBoxes(TaskAgreement):
    """The score is F1, so a missed box and an extra one cost the same."""

    name = "matched boxes"

    def __init__(self) -> None:
        self.expected = self.found = self.matched = 0

    def add(self, reference: Boxes, subject: Result) -> None:
        boxes = subject.boxes if isinstance(subject, Boxes) else ()
        corners = np.array([box[:4] for box in boxes]).reshape(-1, 4)
        classes, is_free = np.array([box.class_index for box in boxes]), np.ones(len(boxes), bool)
        self.expected += len(reference.boxes)
        self.found += len(boxes)
        for box in reference.boxes if boxes else ():
            fits = overlaps(np.array(box[:4]), corners) * (is_free & (classes == box.class_index))
            if fits.max() >= _SAME_BOX:
                is_free[fits.argmax()] = False
                self.matched += 1

    @property
    def score(self) -> float | None:
        total = self.expected + self.found
        return 2 * self.matched / total if total else None

    def __str__(self) -> str:
        if self.score is None:
            return "neither side finds a box"
        extra = self.found - self.matched
        return f"{self.matched:,} of {self.expected:,} boxes matched, with {extra:,} extra"

    def record(self) -> dict[str, Any]:
        return super().record() | vars(self)


class MaskOverlap(TaskAgreement):
    """The score is the mean over classes of intersection over union, so a small object counts."""

    name = "mask overlap"
    enough = 0.9

    def __init__(self) -> None:
        self._shared: Counter[int] = Counter()
        self._either: Counter[int] = Counter()
        self._pixels = 0

    def add(self, reference: Mask, subject: Result) -> None:
        expected = reference.classes
        self._pixels += expected.size
        self._either += _counts(expected)
        if isinstance(subject, Mask) and subject.classes.shape == expected.shape:
            is_same = subject.classes == expected
            self._shared += _counts(expected[is_same])
            self._either += _counts(subject.classes[~is_same])

    @property
    def same_pixels(self) -> float:
        return self._shared.total() / self._pixels

    @property
    def score(self) -> float:
        return sum(self._shared[index] / n for index, n in self._either.items()) / len(self._either)

    def __str__(self) -> str:
        return f"mask overlap {self.score:.3f}, with {self.same_pixels:.2%} of pixels the same"

    def record(self) -> dict[str, Any]:
        return super().record() | {"same_pixels": self.same_pixels}


def _counts(classes: Any) -> Counter[int]:
    indices, counts = np.unique(classes, return_counts=True)
    return Counter(dict(zip(indices.tolist(), counts.tolist(), strict=True)))


class KeypointDistance(TaskAgreement):
    """Counts the points that the reference is sure of. The score is the share that stay near."""

    name = "keypoint distance"

    def __init__(self) -> None:
        self.points = self.near = 0
        self._paired, self._distance = 0, 0.0

    def add(self, reference: Keypoints, subject: Result) -> None:
        free = list(subject.poses) if isinstance(subject, Keypoints) else []
        for pose in reference.poses:
            sure = [at for at, point in enumerate(pose) if point.reaches(reference.min_score)]
            self.points += len(sure)
            moves = {
                other: _distances(pose, other, sure) for other in free if len(other) == len(pose)
            }
            if sure and moves:
                _, twin = min(((sum(away), free.index(other)) for other, away in moves.items()))
                away = moves[free.pop(twin)]
                self.near += sum(distance <= _SAME_POINT for distance in away)
                self._paired += len(away)
                self._distance += sum(away)

    @property
    def mean_distance(self) -> float | None:
        return self._distance / self._paired if self._paired else None

    @property
    def score(self) -> float | None:
        return self.near / self.points if self.points else None

    def __str__(self) -> str:
        if not self.points:
            return "the reference is sure of no keypoint"
        near = f"{self.near:,} of {plural(self.points, 'keypoint')} within {_SAME_POINT:.0%}"
        mean = "" if self.mean_distance is None else f", {self.mean_distance:.2%} on average"
        return f"{near} of the input's side{mean}"

    def record(self) -> dict[str, Any]:
        counts = {"points": self.points, "near": self.near, "mean_distance": self.mean_distance}
        return super().record() | counts


def _distances(
    first: tuple[Point, ...], second: tuple[Point, ...], picks: list[int]
) -> list[float]:
    return [dist(first[at][:2], second[at][:2]) for at in picks]


class Cosine(TaskAgreement):
    name = "cosine"
    enough = 0.99

    def __init__(self) -> None:
        self.worst, self._sum, self._count = inf, 0.0, 0

    def add(self, reference: Embedding, subject: Result) -> None:
        cosine = 0.0
        if isinstance(subject, Embedding) and subject.vector.size == reference.vector.size:
            if lengths := reference.norm * subject.norm:
                cosine = min(float(reference.vector @ subject.vector) / lengths, 1.0)
            else:
                cosine = float(reference.norm == subject.norm)
        self.worst = min(self.worst, cosine)
        self._sum += cosine
        self._count += 1

    @property
    def score(self) -> float:
        return self._sum / self._count

    def __str__(self) -> str:
        worst = f" on average, {self.worst:.4f} at worst" if self._count > 1 else ""
        return f"cosine {self.score:.4f}{worst}"

    def record(self) -> dict[str, Any]:
        return super().record() | {"worst": self.worst}


MEASURES: dict[str, type[TaskAgreement]] = {
    Boxes.kind: MatchedBoxes,
    Mask.kind: MaskOverlap,
    Keypoints.kind: KeypointDistance,
    Embedding.kind: Cosine,
}
