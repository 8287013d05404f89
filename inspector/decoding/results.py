"""The kinds of result. Places are shares of the input's width and height, from its top left."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, NamedTuple, TypeAlias

import numpy as np

from opscope.engine.model import Array, TensorId
from opscope.engine.words import abridged, plural
from opscope.inspector.inputs import ClassScore


class Source(NamedTuple):
    """The element of an output that a part of a result was read from."""

    tensor: TensorId
    at: tuple[int, ...]

    @classmethod
    def of(cls, tensor: TensorId, shape: Sequence[int], flat: int) -> "Source":
        return cls(tensor, tuple(map(int, np.unravel_index(flat, tuple(shape)))))


def label_of(labels: Sequence[str], index: int) -> str:
    return labels[index] if 0 <= index < len(labels) else ""


def class_name(index: int, label: str) -> str:
    return label or f"class {index}"


@dataclass(frozen=True)
class Classes:
    kind: ClassVar[str] = "classes"
    top: tuple[ClassScore, ...]  # the best first
    tensor: TensorId | None = None
    shape: tuple[int, ...] = ()

    def source(self, index: int) -> Source | None:
        return Source.of(self.tensor, self.shape, index) if self.tensor else None

    def __str__(self) -> str:
        best = self.top[0]
        return f"{class_name(best.index, best.label)}: {best.score:.3g}"


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float
    class_index: int
    label: str
    score: float
    source: Source | None = None

    def __str__(self) -> str:
        return f"{class_name(self.class_index, self.label)}: {self.score:.2f}"


@dataclass(frozen=True)
class Boxes:
    kind: ClassVar[str] = "boxes"
    boxes: tuple[Box, ...]  # the best first
    min_score: float

    def __str__(self) -> str:
        if not self.boxes:
            return f"no box scores {self.min_score:g}"
        counts = Counter(class_name(box.class_index, box.label) for box in self.boxes)
        return abridged([f"{count} × {name}" for name, count in counts.most_common()])


class Point(NamedTuple):
    x: float
    y: float
    score: float | None  # None: the model gives none
    name: str
    source: Source | None = None

    def reaches(self, min_score: float) -> bool:
        return self.score is None or self.score >= min_score

    def __str__(self) -> str:
        return self.name if self.score is None else f"{self.name}: {self.score:.2f}"


@dataclass(frozen=True)
class Keypoints:
    kind: ClassVar[str] = "keypoints"
    poses: tuple[tuple[Point, ...], ...]
    min_score: float
    skeleton: tuple[tuple[int, int], ...] = ()  # the points of a pose that are joined

    @property
    def points(self) -> list[Point]:
        return [point for pose in self.poses for point in pose]

    def __str__(self) -> str:
        if not (points := self.points):
            return f"no pose scores {self.min_score:g}"
        if points[0].score is None:
            return plural(len(points), "point")
        sure = sum(point.reaches(self.min_score) for point in points)
        poses = f"{len(self.poses)} poses, " if len(self.poses) > 1 else ""
        return f"{poses}{sure} of {len(points)} points score {self.min_score:g} or more"


@dataclass(frozen=True, eq=False)
class Mask:
    kind: ClassVar[str] = "mask"
    classes: Array = field(repr=False)  # height × width, over the whole input
    labels: Sequence[str] = field(repr=False)
    tensor: TensorId | None = None
    axes: str = ""  # of the output, such as "NHWC"
    channels: int = 1

    @cached_property
    def shares(self) -> Mapping[int, float]:
        """Of each class that is present, the largest first."""
        indices, counts = np.unique(self.classes, return_counts=True)
        return {int(indices[at]): int(counts[at]) / self.classes.size for at in np.argsort(-counts)}

    def name(self, index: int) -> str:
        return class_name(index, label_of(self.labels, index))

    def cell_at(self, x: float, y: float) -> tuple[int, int] | None:
        height, width = self.classes.shape
        return (int(y * height), int(x * width)) if 0 <= x < 1 and 0 <= y < 1 else None

    def source(self, cell: tuple[int, int]) -> Source | None:
        channel = int(self.classes[cell]) if self.channels > 1 else 0
        places = {"H": cell[0], "W": cell[1], "C": channel}
        at = tuple(places.get(axis, 0) for axis in self.axes)
        return Source(self.tensor, at) if self.tensor else None

    def __str__(self) -> str:
        return abridged([f"{self.name(index)} {share:.1%}" for index, share in self.shares.items()])


@dataclass(frozen=True, eq=False)
class OutputPicture:
    kind: ClassVar[str] = "picture"
    pixels: Array = field(repr=False)  # height × width × RGB bytes
    span: tuple[float, float]  # the real values that are shown as black and white

    def __str__(self) -> str:
        height, width, _ = self.pixels.shape
        return f"{width}×{height}, black at {self.span[0]:.4g} and white at {self.span[1]:.4g}"


@dataclass(frozen=True, eq=False)
class Embedding:
    kind: ClassVar[str] = "embedding"
    vector: Array = field(repr=False)

    @property
    def norm(self) -> float:
        return float(np.linalg.norm(self.vector))

    def __str__(self) -> str:
        return f"{plural(self.vector.size, 'dimension')}, length {self.norm:.4g}"


@dataclass(frozen=True)
class Numbers:
    """The outputs have no known meaning, or their values do not fit it."""

    kind: ClassVar[str] = "numbers"
    reason: str = ""  # a sentence, if a meaning was tried

    def __str__(self) -> str:
        return self.reason or "plain numbers"


Result: TypeAlias = Classes | Boxes | Keypoints | Mask | OutputPicture | Embedding | Numbers
