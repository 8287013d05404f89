"""The picture that a result belongs on, and where the model's input lies in it."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from opscope.engine.model import Array, Model, Tensor
from opscope.inspector.inputs import Sample
from opscope.inspector.inputs.images import ImageLayout
from opscope.inspector.inputs.origin import PictureView, Region, SoundWindow
from opscope.inspector.inputs.picture_files import read_picture
from opscope.inspector.inputs.roles import state_pairs
from opscope.inspector.inputs.sound_files import read_sound
from opscope.inspector.text.numbers import finite_span, format_element

_CURVE_SIZE = (480, 240)
_LEAST_LOUDEST = 0.05  # so that silence looks silent
_MOST_WRITTEN, _MOST_IDS = 4, 24
_CURVE_INK, _CURVE_PAPER = (53, 208, 255), (32, 38, 48)


class PictureInput(NamedTuple):
    position: int
    layout: ImageLayout
    tensor: Tensor


_picture_inputs: WeakKeyDictionary[Model, dict[int, PictureInput | None]] = WeakKeyDictionary()


def picture_input(model: Model, subgraph: int) -> PictureInput | None:
    """The input that is most like a picture."""
    known = _picture_inputs.setdefault(model, {})  # A dataset's run asks for every sample.
    if subgraph not in known:
        known[subgraph] = _find_picture_input(model, subgraph)
    return known[subgraph]


def _find_picture_input(model: Model, subgraph: int) -> PictureInput | None:
    if model.is_decoder:  # Its mask has the shape of a picture.
        return None
    state = state_pairs(model, subgraph).values()
    found = [
        PictureInput(position, layout, tensor)
        for position, tensor in enumerate(map(model.tensor, model.subgraphs[subgraph].inputs))
        if tensor.id not in state and (layout := ImageLayout.of(tensor))
    ]
    return max(
        found, key=lambda one: (one.layout.channels == 3, "C" in one.layout.axes), default=None
    )


def input_view(model: Model, subgraph: int, sample: Sample) -> PictureView:
    """Where no picture was given, the input stands for it. With no such input, it is 1×1."""
    for origin in sample.origins:
        if isinstance(origin.source, PictureView):
            return origin.source
    width = height = 1
    if found := picture_input(model, subgraph):
        height, width, _ = found.layout.first_image(sample.values[found.position]).shape
    return PictureView(None, (width, height), Region(0, 0, width, height), (0, 0))


def over_picture(plane: Array, view: PictureView, size: tuple[int, int], outside: int) -> Array:
    """A plane that covers the input, as the nearest cell to each pixel of the picture at `size`."""
    left, top, right, bottom = view.region

    def cells(count: int, side: int, start: float, end: float, limit: int) -> Array:
        shares = ((np.arange(count) + 0.5) * side / count - start) / (end - start)
        return np.where((shares >= 0) & (shares < 1), shares * limit, limit).astype(np.intp)

    columns = cells(size[0], view.size[0], left, right, plane.shape[1])
    rows = cells(size[1], view.size[1], top, bottom, plane.shape[0])
    laid: Array = np.pad(plane, ((0, 1), (0, 1)), constant_values=outside)[np.ix_(rows, columns)]
    return laid


@dataclass(frozen=True, eq=False)
class InputScene:
    """What the user gave the model, as something to look at."""

    view: PictureView
    values: Array = field(repr=False)  # real: height × width × channels, or a series
    loudest: float = 0  # a window of sound is drawn to the scale of its whole recording
    are_ids: bool = False

    @classmethod
    def of(
        cls, model: Model, subgraph: int, sample: Sample, *, as_fed: bool = False
    ) -> "InputScene":
        """With `as_fed`, it shows what the input holds, and not the file that it came from."""
        inputs, view = model.subgraphs[subgraph].inputs, input_view(model, subgraph, sample)
        found = picture_input(model, subgraph)
        for window in (origin.source for origin in sample.origins if not as_fed):
            if isinstance(window, SoundWindow):
                sound = waveform(window.path)
                start, end = (
                    round(sound.size * t / window.duration) for t in (window.start, window.end)
                )
                return cls(view, sound[start:end], max(sound.max(), -sound.min(), _LEAST_LOUDEST))
        if found:
            real = model.dequantize(found.tensor.id, sample.values[found.position])
            height, width, _ = (image := found.layout.first_image(real)).shape
            if as_fed or not view.path:
                view = PictureView(None, (width, height), Region(0, 0, width, height), view.span)
            return cls(view, image)
        real = model.dequantize(inputs[0], sample.values[0]) if inputs else np.empty(0)
        series = real.reshape(-1) if real.dtype.kind in "biuf" else np.empty(0)
        return cls(view, series, are_ids=series.dtype in (np.int32, np.int64))

    @property
    def is_picture(self) -> bool:
        return self.values.ndim == 3

    @property
    def written(self) -> list[str]:
        """A few numbers say more as text than as a curve, and so do ids, such as tokens."""
        if self.is_picture or not (self.are_ids or self.values.size <= _MOST_WRITTEN):
            return []
        words = [format_element(value, 5) for value in self.values[:_MOST_IDS]]
        return words + ["…"] * (self.values.size > _MOST_IDS)

    @property
    def size(self) -> tuple[int, int]:
        return self.view.size if self.is_picture else _CURVE_SIZE

    def pixels(self, room: tuple[int, int]) -> Array:
        """Height × width × RGB bytes, as large as fits."""
        if not self.is_picture:
            series = self.values[:0] if self.written else self.values
            return _curve(series, room[0], min(room), self.loudest)
        zoom = min(room[0] / self.size[0], room[1] / self.size[1])
        width, height = (max(round(side * zoom), 1) for side in self.size)
        if self.view.path:
            down, across = (height, width) if zoom < 1 else (None, None)
            image = _picture(self.view.path, _changed(self.view.path), down, across)
        else:
            is_known = self.view.span[0] != self.view.span[1]
            span = self.view.span if is_known else finite_span(self.values) or (0, 1)
            image = as_bytes(self.values, span)
        rows = np.arange(height) * image.shape[0] // height
        columns = np.arange(width) * image.shape[1] // width
        return np.ascontiguousarray(image[np.ix_(rows, columns)])


def waveform(path: Path) -> Array:
    return _waveform(path, _changed(path))


def _changed(path: Path) -> int:
    """Part of a cache's key, so that a file that was replaced is read again."""
    with suppress(OSError):  # Reading it gives the message.
        return path.stat().st_mtime_ns
    return 0


@lru_cache(maxsize=1)  # Each window of a recording shows a part of it.
def _waveform(path: Path, changed: int) -> Array:
    return read_sound(path).samples[:, 0]


@lru_cache(maxsize=4)  # Each step with an overlay draws on the picture again.
def _picture(path: Path, changed: int, height: int | None, width: int | None) -> Array:
    pixels = read_picture(path, ImageLayout("HWC", 1, height, width, 3)).pixels
    return pixels if pixels.dtype == np.uint8 else as_bytes(pixels, (0, 255))


def as_bytes(image: Array, span: tuple[float, float]) -> Array:
    """From height × width × channels of real values to RGB bytes."""
    shares = (image.astype(np.float64) - span[0]) / ((span[1] - span[0]) or 1)
    grey_or_colour = np.rint(np.nan_to_num(shares).clip(0, 1) * 255).astype(np.uint8)
    return np.ascontiguousarray(grey_or_colour[..., [0, 1, 2] if image.shape[-1] > 2 else [0] * 3])


def envelope(series: Array, count: int) -> tuple[Array, Array]:
    """The least and the greatest value in each of `count` stretches."""
    starts = np.arange(count) * series.size // count
    return np.minimum.reduceat(series, starts), np.maximum.reduceat(series, starts)


def _curve(series: Array, width: int, height: int, least_reach: float) -> Array:
    """Each column is filled from zero to the values that fall in it."""
    is_ink = np.zeros((height, width), bool)
    if series.size:
        lows, highs = envelope(np.nan_to_num(series.astype(np.float64), posinf=0, neginf=0), width)
        lows, highs = np.minimum(lows, 0), np.maximum(highs, 0)
        top, bottom = max(highs.max(), least_reach), min(lows.min(), -least_reach)
        levels, step = np.linspace(top, bottom, height + 1, retstep=True)
        middles, reach = levels[:-1, None] + step / 2, abs(step) / 2
        is_ink = (lows - reach <= middles) & (middles <= highs + reach) & (step != 0)
    return np.where(is_ink[..., None], _CURVE_INK, _CURVE_PAPER).astype(np.uint8)
