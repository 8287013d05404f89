"""How files become an input's values: the settings, and the real values that a pixel becomes."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from opscope.engine.errors import InputError, ModelError
from opscope.engine.format.metadata import input_normalization
from opscope.engine.model import Array, Model, Tensor
from opscope.engine.remedy import Message
from opscope.engine.words import plural
from opscope.inspector.text.remedies import (
    CHOOSE_PIXELS,
)

from .model_inputs import quantized_form

_HIGHEST_RATE = 10_000_000
_NAMED_OVERLAP = 0.9
FITS = ("stretch", "crop", "letterbox")
# Mean and deviation, in units of an 8-bit pixel.
PIXEL_RANGES = {
    "0..255": ((0.0,), (1.0,)),
    "0..1": ((0.0,), (255.0,)),
    "-1..1": ((127.5,), (127.5,)),
    "imagenet": ((123.675, 116.28, 103.53), (58.395, 57.12, 57.375)),
}


@dataclass(frozen=True)
class Preprocessing:
    """For pictures, `mean` and `std` apply after `pixels`, in the model's order of channels.

    For sound, `rate` is in Hz, `hop` in samples, and `stride` in a front end's frames.
    """

    pixels: str | None = None
    mean: float | Sequence[float] | None = None
    std: float | Sequence[float] | None = None
    bgr: bool = False
    fit: str = "stretch"
    front_end: str | os.PathLike[str] | Callable[..., Any] | None = None
    rate: int | None = None
    hop: int | None = None
    stride: int | None = None
    tokenizer: str | os.PathLike[str] | None = None  # for sentences, and for .txt files

    def __post_init__(self) -> None:
        if self.tokenizer is not None:
            object.__setattr__(self, "tokenizer", Path(self.tokenizer))
        if self.front_end is not None and not callable(self.front_end):
            object.__setattr__(self, "front_end", Path(self.front_end))
        for name, most in (("rate", _HIGHEST_RATE), ("hop", 2**31), ("stride", 2**31)):
            count = getattr(self, name)
            if count is not None and not (isinstance(count, int) and 0 < count <= most):
                raise InputError(f"The {name} must be a whole number from 1 to {most:,}.")
        if self.pixels is not None and self.pixels not in PIXEL_RANGES:
            raise InputError(f"Pixels can be {', '.join(PIXEL_RANGES)}, but not '{self.pixels}'.")
        if self.fit not in FITS:
            raise InputError(f"The fit can be {', '.join(FITS)}, but not '{self.fit}'.")
        for name in ("mean", "std"):
            if (given := getattr(self, name)) is not None:
                numbers = _vector(given)
                if not (numbers.size and np.isfinite(numbers).all()):
                    raise InputError(f"The {name} must be one finite number, or one a channel.")
                if name == "std" and not numbers.all():
                    raise InputError("The std cannot be 0, since pixels are divided by it.")
                object.__setattr__(self, name, tuple(numbers.tolist()))

    @property
    def sets_range(self) -> bool:
        return (self.pixels, self.mean, self.std) != (None, None, None)

    @property
    def runs_code(self) -> bool:
        front_end = self.front_end
        return front_end.suffix.lower() == ".py" if isinstance(front_end, Path) else bool(front_end)

    def to_json(self) -> dict[str, Any]:
        """A function cannot be stored, so it is marked as Python code with no file."""
        stored = {field.name: getattr(self, field.name) for field in fields(self)}
        stored["tokenizer"] = self.tokenizer and str(Path(self.tokenizer).absolute())
        if self.front_end:
            is_file = isinstance(self.front_end, Path)
            stored["front_end"] = (
                str(stored["front_end"].absolute()) if is_file else "<function>.py"
            )
        return {
            k: list(v) if isinstance(v, tuple) else v for k, v in stored.items() if v is not None
        }


NO_PREPROCESSING = Preprocessing()


def parse_numbers(text: str, name: str) -> tuple[float, ...] | None:
    """A typed mean or std, such as `127.5` or `[0.485, 0.456, 0.406]`. None if it is blank."""
    try:
        return tuple(map(float, text.strip(" []()").replace(",", " ").split())) or None
    except ValueError:
        raise InputError(
            f"The {name} must be numbers such as 127.5 or 0.485,0.456,0.406, not '{text}'."
        ) from None


@dataclass(frozen=True, eq=False)
class PixelMap:
    """real = (pixel − mean) / std, for pixels from 0 to 255 along the last axis."""

    mean: Array
    std: Array
    origin: str  # where it came from, as a phrase
    note: str | None = None  # what the user is told, if something had to be assumed
    is_guess: bool = False  # nothing in the model says what it expects

    @cached_property
    def span(self) -> tuple[float, float]:
        """The least and the greatest real value that a pixel can become."""
        ends = self(np.array([[0], [255]]))
        return float(ends.min()), float(ends.max())

    def __call__(self, pixels: Array) -> Array:
        return np.asarray((pixels - self.mean) / self.std, np.float32)


def pixel_map(model: Model, tensor: Tensor, channels: int, chosen: Preprocessing) -> PixelMap:
    if chosen.sets_range:
        return _chosen_map(chosen, channels)
    graph, damage = model.subgraphs[tensor.id.subgraph], None
    try:
        stated = input_normalization(model, graph.index, graph.inputs.index(tensor.id))
    except ModelError as error:
        stated, damage = None, str(error)
    # An integer input with no scale cannot hold normalised values, whatever the metadata says.
    holds_reals = tensor.is_quantized or not tensor.type.is_integer
    if stated and holds_reals and {len(stated.mean), len(stated.std)} <= {1, channels}:
        return PixelMap(_vector(stated.mean), _vector(stated.std), "from the model's metadata")
    if tensor.type.is_integer and tensor.type.bits == 8:
        scale, zero = (q.scale, q.zero_point) if (q := tensor.quantization) else (1.0, 0)
        mean, std = _vector(zero - tensor.type.bounds[0]), _vector(1 / scale if scale else 1)
        return PixelMap(mean, std, f"spanning the {tensor.type} range", damage)
    quantized = quantized_form(model, tensor)
    if tensor.type.is_float and quantized.is_quantized and quantized.quantization:
        name = named_pixel_range(quantized.quantization.real_range(quantized.type))
        if name and len(PIXEL_RANGES[name][0]) in (1, channels):
            found = _chosen_map(Preprocessing(name, bgr=chosen.bgr), channels)
            return PixelMap(found.mean, found.std, "from the model's first QUANTIZE", damage)
    assumed = "0..1" if holds_reals else "0..255"
    note = f"Pixels were taken as {assumed}; set the pixel range if the model expects another."
    mean, std = map(_vector, PIXEL_RANGES[assumed])
    note = Message(f"{damage} {note}" if damage else note, CHOOSE_PIXELS)
    return PixelMap(mean, std, "by default", note, is_guess=True)


def named_pixel_range(span: tuple[float, float]) -> str | None:
    """The usual pixel range that fills nearly the same span, if there is one."""
    for name, (means, deviations) in PIXEL_RANGES.items():
        ends = [(p - m) / d for m, d in zip(means, deviations, strict=True) for p in (0, 255)]
        if span_overlap((min(ends), max(ends)), span) > _NAMED_OVERLAP:
            return name
    return None


def span_overlap(a: tuple[float, float], b: tuple[float, float]) -> float:
    """What two spans share, over what they cover together."""
    whole = max(a[1], b[1]) - min(a[0], b[0])
    return (min(a[1], b[1]) - max(a[0], b[0])) / whole if whole else 1.0


def _chosen_map(chosen: Preprocessing, channels: int) -> PixelMap:
    mean = _vector(0 if chosen.mean is None else chosen.mean)
    std = _vector(1 if chosen.std is None else chosen.std)
    pixels, note = chosen.pixels or "0..255", None
    if chosen.pixels is None and (np.abs(std) < 1).all() and (np.abs(mean) <= 1).all():
        pixels = "0..1"  # as torchvision states them
        note = "The mean and std are below 1, so they were applied to pixels of 0..1."
    base_mean, base_std = (_vector(v)[:: -1 if chosen.bgr else 1] for v in PIXEL_RANGES[pixels])
    for name, numbers in (("mean", mean), ("std", std), (f"{pixels} mean", base_mean)):
        if numbers.size not in (1, channels):
            raise InputError(
                f"The {name} has {numbers.size} numbers, "
                f"but the input has {plural(channels, 'channel')}."
            )
    return PixelMap(base_mean + mean * base_std, base_std * std, "as chosen", note)


def _vector(numbers: float | Sequence[float]) -> Array:
    return np.array(numbers, np.float64).reshape(-1)
