"""Draws a result on the user's own picture. The window and `--picture` show the same drawing."""

import os
from collections.abc import Sequence
from functools import cache
from math import ceil, dist, sqrt
from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from opscope.engine.files import replace_atomically
from opscope.engine.model import Array

from .parts import CLASS_COLOURS, Part, class_colour, point_colour
from .results import Box, Boxes, Keypoints, Mask, OutputPicture, Point, Result
from .scene import InputScene, over_picture

Size: TypeAlias = tuple[int, int]
Mark: TypeAlias = Box | Point

_MASK_OPACITY, _HEAT_OPACITY = 0.55, 0.6
_LEAST_SAVED_SIDE = 256
_LEAST_LETTERED_SIDE = 200
_MOST_LEGEND_ROWS = 12
_GAP = 4


class Drawing:
    """The scene, as large as fits in `room`, with the result on it or, for a picture, beside it."""

    def __init__(
        self,
        scene: InputScene,
        result: Result | None,
        room: Size,
        *,
        chosen: Mark | None = None,
        heat: Array | None = None,
    ) -> None:
        """`heat` is height × width × RGB bytes, and is laid over the input."""
        self._view, self._result = scene.view, result
        if isinstance(result, OutputPicture):
            room = max((room[0] - _GAP) // 2, 1), room[1]
        self.image = Image.fromarray(scene.pixels(room))
        self._size = self.image.size
        self._line = max(1, round(max(self._size) / 280))
        self._legend_end = float(_GAP)
        if scene.written:
            self._write(scene.written)
        if heat is not None:
            self._blend(heat, np.ones(heat.shape[:2]), _HEAT_OPACITY)
        match result:
            case Mask() if heat is None:
                colours = np.array(list(map(ImageColor.getrgb, CLASS_COLOURS)), np.uint8)
                tints = colours[result.classes % len(colours)]
                self._blend(tints, result.classes != 0, _MASK_OPACITY)
            case Boxes():
                for box in reversed(result.boxes):
                    self._box(box, is_chosen=box == chosen)
            case Keypoints():
                for pose in result.poses:
                    self._pose(pose, result, chosen)
            case OutputPicture():
                self._beside(result.pixels)

    def place(self, x: float, y: float) -> tuple[float, float]:
        """From shares of the input to the drawing's pixels."""
        x, y = self._view.to_picture(x, y)
        width, height = self._view.size
        # A wild value must not overflow the drawing library's integers.
        across, down = (min(max(share, -1), 2) for share in (x / width, y / height))
        return across * self._size[0], down * self._size[1]

    def _shares(self, across: float, down: float) -> tuple[float, float]:
        """From the drawing's pixels to shares of the input."""
        left, top, right, bottom = self._view.region
        x, y = np.divide((across, down), self._size) * self._view.size
        return float((x - left) / (right - left)), float((y - top) / (bottom - top))

    def part_at(self, across: float, down: float, reach: float) -> Part | None:
        if isinstance(self._result, Mask):
            is_inside = 0 <= across < self._size[0] and 0 <= down < self._size[1]
            cell = self._result.cell_at(*self._shares(across, down)) if is_inside else None
            return Part.in_mask(self._result, cell) if cell else None
        mark = self._mark_at(across, down, reach)
        return Part.of(mark) if mark else None

    def _mark_at(self, across: float, down: float, reach: float) -> Mark | None:
        """The nearest point within `reach` pixels, or the smallest box around the place."""
        if isinstance(self._result, Keypoints):
            away = {p: dist(self.place(p.x, p.y), (across, down)) for p in self._result.points}
            return min((p for p in away if away[p] <= reach), key=away.__getitem__, default=None)
        around = {}
        for box in self._result.boxes if isinstance(self._result, Boxes) else ():
            left, top, right, bottom = self._corners(box)
            slack = reach / 2
            if left - slack <= across <= right + slack and top - slack <= down <= bottom + slack:
                around[box] = (right - left) * (bottom - top)
        return min(around, key=around.__getitem__, default=None)

    def add_legend(self, rows: Sequence[tuple[str, str]]) -> None:
        """Each row is its words and their background."""
        for words, colour in rows[:_MOST_LEGEND_ROWS]:
            self._legend_end = self._tag(words, _GAP, self._legend_end, colour) + _GAP / 2

    def _write(self, numbers: Sequence[str]) -> None:
        """In the middle, in a block that is about as wide as it is high."""
        across = ceil(sqrt(len(numbers) * 2 / (max(map(len, numbers)) + 1)))
        lines = ["  ".join(numbers[at : at + across]) for at in range(0, len(numbers), across)]
        width, height = self._size
        size = min(1.5 * width / max(map(len, lines)), height / (1.5 * len(lines)), height / 4)
        font, middle = _font(max(round(size), 6)), (width / 2, height / 2)
        pen = ImageDraw.Draw(self.image)
        pen.multiline_text(middle, "\n".join(lines), "white", font, "mm", align="center")

    def _blend(self, colours: Array, where: Array, opacity: float) -> None:
        layer = np.dstack([colours, (where * 255 * opacity).astype(np.uint8)])
        planes = [over_picture(layer[..., at], self._view, self._size, 0) for at in range(4)]
        tint = Image.fromarray(np.dstack(planes))
        self.image.paste(tint.convert("RGB"), mask=tint.getchannel("A"))

    def _corners(self, box: Box) -> tuple[float, float, float, float]:
        (x0, y0), (x1, y1) = self.place(box.left, box.top), self.place(box.right, box.bottom)
        return min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)

    def _box(self, box: Box, *, is_chosen: bool) -> None:
        corners = left, top, right, _ = self._corners(box)
        colour = "white" if is_chosen else class_colour(box.class_index)
        width = self._line * (2 if is_chosen else 1)
        ImageDraw.Draw(self.image).rectangle(corners, outline=colour, width=width)
        if is_chosen or max(self._size) >= _LEAST_LETTERED_SIDE:
            # A tag much wider than its box would hide the box's neighbours.
            fits = is_chosen or self._font.getlength(str(box)) <= 2 * (right - left)
            words = str(box) if fits else f"{box.score:.2f}"
            self._tag(words, left, top - self._tag_height, colour)

    def _pose(self, pose: Sequence[Point], result: Keypoints, chosen: Mark | None) -> None:
        pen = ImageDraw.Draw(self.image)
        places = [self.place(point.x, point.y) for point in pose]
        is_sure = [point.reaches(result.min_score) for point in pose]
        for start, end in result.skeleton:
            if is_sure[start] and is_sure[end]:
                pen.line([places[start], places[end]], point_colour(pose[end]), self._line + 1)
        radius = self._line * (2 if result.skeleton else 0.5) + 1
        for point, (x, y), sure in zip(pose, places, is_sure, strict=True):
            ring = x - radius, y - radius, x + radius, y + radius
            colour = "white" if point == chosen else point_colour(point)
            is_outlined = sure and bool(result.skeleton)
            pen.ellipse(ring, colour if sure else None, "black" if is_outlined else colour)
        if isinstance(chosen, Point) and chosen in pose:
            x, y = places[pose.index(chosen)]
            self._tag(str(chosen), x + 2 * radius, y - self._tag_height, "white")

    def _beside(self, pixels: Array) -> None:
        width, height = self._size
        zoom = min(width / pixels.shape[1], height / pixels.shape[0])
        size = max(round(pixels.shape[1] * zoom), 1), max(round(pixels.shape[0] * zoom), 1)
        both = Image.new("RGB", (width + _GAP + size[0], height), "gray")
        both.paste(self.image)
        smooth = Image.Resampling.NEAREST if zoom > 1 else Image.Resampling.BILINEAR
        both.paste(Image.fromarray(pixels).resize(size, smooth), (width + _GAP, 0))
        self.image = both

    @property
    def _font(self) -> ImageFont.FreeTypeFont:
        return _font(max(11, max(self._size) // 48))

    @property
    def _tag_height(self) -> float:
        return self._font.size * 1.3

    def _tag(self, words: str, left: float, top: float, colour: str) -> float:
        """Keeps inside the picture, and gives the tag's lower edge."""
        words = " ".join(words.split())
        width, height = self._font.getlength(words) + _GAP, self._tag_height
        left = max(min(left, self._size[0] - width), 0)
        top = max(min(top, self._size[1] - height), 0)
        pen = ImageDraw.Draw(self.image)
        pen.rectangle((left, top, left + width, top + height), colour)
        pen.text((left + _GAP / 2, top + height / 2), words, "black", self._font, "lm")
        return top + height


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    from matplotlib import get_data_path  # Pillow's own font has few letters.

    return ImageFont.truetype(Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), size)


def save_picture(scene: InputScene, result: Result, path: str | os.PathLike[str]) -> None:
    """A PNG at the picture's own size. A tiny picture is enlarged by a whole factor."""
    width, height = scene.size
    zoom = -(-_LEAST_SAVED_SIDE // max(width, height))
    across = 2 * width * zoom + _GAP if isinstance(result, OutputPicture) else width * zoom
    drawing = Drawing(scene, result, (across, height * zoom))
    if isinstance(result, Mask):
        drawing.add_legend([(result.name(i), class_colour(i)) for i in result.shares if i])
    elif not isinstance(result, Boxes | Keypoints | OutputPicture):
        drawing.add_legend([(str(result), "white")])
    with replace_atomically(path) as file:
        drawing.image.save(file, "PNG")
