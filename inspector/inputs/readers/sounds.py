"""Sound files. A recording that is longer than the input is a stream of windows."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path
from typing import NoReturn

import numpy as np

from opscope.engine.errors import InputError, ModelError
from opscope.engine.format.metadata import input_sample_rate
from opscope.engine.model import Array, Model, Tensor, describe_shape
from opscope.engine.remedy import Message
from opscope.inspector.inputs.front_ends import FunctionFrontEnd, ModelFrontEnd
from opscope.inspector.inputs.origin import SoundWindow
from opscope.inspector.inputs.sound_files import Sound, WaveformLayout, in_input_scale, read_sound
from opscope.inspector.inputs.values import fitting_shape, squeezed
from opscope.inspector.text.remedies import CHOOSE_FRONT_END, CHOOSE_HOP, CHOOSE_RATE

from .base import Loaded, Reader, SampleSource


@dataclass(frozen=True)
class _Frames:
    """A recording as frames along axis 0: its samples, or the features that were made of them."""

    values: Array
    sound: Sound
    hop: float  # samples from one frame to the next
    span: float  # samples that one frame covers
    length: int  # frames in one window of the model
    stride: int  # frames from one window to the next
    arrange: Callable[[Array], Array]
    notes: tuple[str, ...] = ()

    @property
    def window_count(self) -> int:
        return (len(self.values) - self.length) // self.stride + 1

    def seconds(self, window: int) -> tuple[float, float]:
        start = window * self.stride * self.hop
        end = start + (self.length - 1) * self.hop + self.span
        return start / self.sound.rate, min(end / self.sound.rate, self.sound.duration)

    def window(self, index: int, path: Path) -> Loaded:
        first, holds_features = index * self.stride, self.span > 1 and self.values.ndim > 1
        frames = self.length if holds_features and self.length > 1 else 0
        return Loaded(
            self.arrange(self.values[first : first + self.length]),
            path.name,
            is_final=True,
            place=SoundWindow(path, *self.seconds(index), self.sound.duration, frames),
            notes=(*self.sound.notes, *self.notes),
        )


class SoundReader(Reader):
    suffixes = frozenset({".flac", ".wav"})
    is_media = True
    is_recording = True

    def load(self, path: Path, tensor: Tensor) -> Loaded:
        frames = self._frames(path, tensor)
        first = frames.window(0, path)
        if frames.window_count == 1:
            return first
        note = f"Of a longer recording, only the first {frames.seconds(0)[1]:.3g} s were used."
        return replace(first, notes=(*first.notes, note))

    def suited_inputs(self, path: Path, free: list[Tensor]) -> list[Tensor]:
        if self.front_end:
            return free
        return [next(filter(WaveformLayout.of, free), None) or _refuse(free[0], path)]

    def samples(self, path: Path, free: list[Tensor]) -> SampleSource:
        tensor = self.suited_inputs(path, free)[0]
        frames = self._frames(path, tensor)
        count = frames.window_count
        names = [f"{path.name}[{frames.seconds(at)[0]:.3f} s]" for at in range(count)]
        notes = []
        if len(frames.values) > (count - 1) * frames.stride + frames.length:
            rest = frames.sound.duration - frames.seconds(count - 1)[1]
            notes.append(f"The last {rest:.3g} s of {path.name} fill no window, and are left out.")
        return SampleSource(
            names if count > 1 else [path.name],
            lambda index: {tensor.id: frames.window(index, path)},
            notes=tuple(notes),
            is_stream=count > 1,
        )

    def _frames(self, path: Path, tensor: Tensor) -> _Frames:
        if isinstance(front_end := self.front_end, ModelFrontEnd):
            return self._model_features(path, tensor, front_end)
        if front_end:
            return self._function_features(path, tensor, front_end)
        layout = WaveformLayout.of(tensor) or _refuse(tensor, path)
        sound = self._read(path, self.inputs.model, tensor, layout.channels)
        length = layout.length or len(sound.samples)
        samples, notes = _padded(sound, length)
        values, stride = in_input_scale(samples, tensor), self.preprocessing.hop or length
        return _Frames(values, sound, 1, 1, length, stride, layout.arrange, notes)

    def _model_features(self, path: Path, tensor: Tensor, front_end: ModelFrontEnd) -> _Frames:
        if not (layout := WaveformLayout.of(front_end.input)):
            raise InputError(
                f"{front_end.model.name} is no front end for sound: it takes "
                f"{front_end.input.summary}, which is not a waveform."
            )
        sound = self._read(path, front_end.model, front_end.input, layout.channels)
        span = layout.length or len(sound.samples)
        hop = self.preprocessing.hop or span

        def features(samples: Array) -> Array:
            scaled = in_input_scale(samples, front_end.input)
            starts = range(0, len(scaled) - span + 1, hop)
            return front_end.frames(
                [layout.arrange(scaled[at : at + span]) for at in starts], tensor
            )

        one = features(np.zeros((span, layout.channels), np.float32))[0]
        if not layout.length:  # it makes all the frames at once
            return self._cut(features(sound.samples)[0], sound, tensor)
        length = _frames_per_window(one, tensor)
        samples, notes = _padded(sound, span + (length - 1) * hop)
        if not self.preprocessing.hop:
            text = f"The front end's windows were taken {hop:,} samples apart, with no overlap."
            notes = (*notes, Message(text, CHOOSE_HOP))
        stride = self.preprocessing.stride or length
        return _Frames(features(samples), sound, hop, span, length, stride, np.ravel, notes)

    def _function_features(self, path: Path, tensor: Tensor, function: FunctionFrontEnd) -> _Frames:
        sound = read_sound(path, self.preprocessing.rate or _stated_rate(self.inputs.model, tensor))
        return self._cut(function(sound.samples[:, 0], sound.rate), sound, tensor)

    def _cut(self, made: Array, sound: Sound, tensor: Tensor) -> _Frames:
        """From the features of a whole recording: one input's worth, or frames along axis 0."""
        total = len(sound.samples)
        if fitting_shape(tensor, made.shape) is not None:
            return _Frames(made[None], sound, total, total, 1, 1, lambda window: window[0])
        rows = np.atleast_1d(made.squeeze())
        length = _frames_per_window(rows[0], tensor)
        if len(rows) < length:
            raise InputError(
                f"The front end gives {describe_shape(made.shape)}, which is too little for "
                f"{tensor.label} ({tensor.summary})."
            )
        chosen = self.preprocessing
        if rows.ndim == 1:  # still a waveform
            hop, stride = total / len(rows), chosen.hop or length
        else:
            hop, stride = chosen.hop or total / len(rows), chosen.stride or length
        return _Frames(rows, sound, hop, hop, length, stride, np.ravel)

    def _read(self, path: Path, model: Model, tensor: Tensor, channels: int) -> Sound:
        rate = self.preprocessing.rate or _stated_rate(model, tensor)
        sound = read_sound(path, rate, channels)
        if rate:
            return sound
        text = f"The model states no sample rate, so sound at {sound.rate:,} Hz was used as it is."
        return sound._replace(notes=(*sound.notes, Message(text, CHOOSE_RATE)))


def _stated_rate(model: Model, tensor: Tensor) -> int | None:
    graph = model.subgraphs[tensor.id.subgraph]
    with suppress(ModelError):  # damaged metadata costs the rate, not the run
        return input_sample_rate(model, graph.index, graph.inputs.index(tensor.id))
    return None


def _padded(sound: Sound, length: int) -> tuple[Array, tuple[str, ...]]:
    if (missing := length - len(sound.samples)) <= 0:
        return sound.samples, ()
    note = f"A shorter recording was filled up with silence, to {length:,} samples."
    return np.pad(sound.samples, ((0, missing), (0, 0))), (note,)


def _frames_per_window(frame: Array, tensor: Tensor) -> int:
    """Frames lie one after another, so the input's last axes must hold one, unless it is flat."""
    sizes = squeezed(tensor.shape)
    ends = {prod(sizes[at:]) for at in range(len(sizes) + 1)}
    if not frame.size or tensor.size % frame.size or (sizes[1:] and frame.size not in ends):
        raise InputError(
            f"The front end gives frames of {frame.size:,} values, which do not make up "
            f"{tensor.label} ({tensor.summary})."
        )
    return tensor.size // frame.size


def _refuse(tensor: Tensor, path: Path) -> NoReturn:
    wanted = f"{tensor.label} ({tensor.summary})"
    text = f"{path.name} is sound, but {wanted} takes features, not a waveform."
    raise InputError(Message(text, CHOOSE_FRONT_END))
