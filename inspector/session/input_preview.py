"""What a choice of inputs would give a model, in a form that is ready to show."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from opscope.engine.errors import InputError, OpscopeError
from opscope.engine.model import Array, Model, Tensor, describe_shape
from opscope.inspector.checks.input_ranges import misfit_inputs
from opscope.inspector.inputs.choice import InputChoice
from opscope.inspector.inputs.dataset import Dataset
from opscope.inspector.inputs.images import ImageLayout
from opscope.inspector.inputs.model_inputs import input_name
from opscope.inspector.inputs.origin import Origin, SoundWindow
from opscope.inspector.inputs.preprocessing import pixel_map
from opscope.inspector.text.numbers import Span, finite_span

_MOST_POINTS = 512


@dataclass(frozen=True, eq=False)
class InputPreview:
    title: str
    picture: Array | None = None  # height × width × RGB bytes, stretched from `span`
    curve: tuple[float, ...] = ()  # for other shapes: values in order, from 0 to 1
    span: Span | None = None  # of the finite real values
    representable: Span | None = None
    pixels: str = ""  # what an image's pixels become

    @property
    def bar(self) -> tuple[float, float] | None:
        """Where `span` lies in `representable`, from 0 to 1."""
        if not (self.span and self.representable and self.representable[0] < self.representable[1]):
            return None
        low, high = np.interp(self.span, self.representable, (0, 1)).tolist()
        return low, high

    @property
    def summary(self) -> str:
        if not self.span:
            return "It holds no finite numbers."
        text = f"Values from {self.span[0]:.4g} to {self.span[1]:.4g}"
        if self.representable and (bar := self.bar):
            low, high = self.representable
            share = f"{bar[1] - bar[0]:.0%}" if bar[1] - bar[0] >= 0.01 else "under 1%"
            text += f": {share} of the range, {low:.4g} to {high:.4g}"
        return f"{text}."


@dataclass(frozen=True)
class Preview:
    count: int = 0  # samples; 0 when the choice cannot be opened
    caption: str = ""
    inputs: tuple[InputPreview, ...] = ()
    notes: tuple[str, ...] = ()
    error: str = ""

    @property
    def is_usable(self) -> bool:
        """A dataset is usable even if the previewed sample cannot be read."""
        return self.count > 1 or not self.error


class Previewer:
    """Keeps the last dataset open, so that paging through a big folder does not list it again."""

    def __init__(self, model: Model, subgraph: int) -> None:
        self._model, self._subgraph = model, subgraph
        self._opened: tuple[InputChoice, Dataset] | None = None

    def preview(self, choice: InputChoice, index: int) -> Preview:
        try:
            # Read the field once, since an older request may still be running on another thread.
            opened = self._opened
            if not opened or opened[0] != choice:
                opened = self._opened = choice, choice.open(self._model, self._subgraph)
        except OpscopeError as error:
            return Preview(error=str(error))
        dataset = opened[1]
        index = min(index, len(dataset) - 1)
        try:
            sample = dataset.sample(index)
        except OpscopeError as error:
            return Preview(len(dataset), dataset.names[index], error=str(error))
        caption = sample.name
        if sample.label is not None:
            name = "".join(dataset.class_names[sample.label : sample.label + 1])
            caption += f" · class {sample.label}" + (f", {name}" if name else "")
        graph = self._model.subgraphs[self._subgraph]
        parts = zip(
            map(self._model.tensor, graph.inputs), sample.values, sample.origins, strict=True
        )
        inputs = tuple(self._input(*part, choice) for part in parts)
        misfits = misfit_inputs(self._model, graph, sample)
        notes = (*(misfit.problem for misfit in misfits), *sample.notes)
        return Preview(len(dataset), caption, inputs, notes)

    def _input(
        self, tensor: Tensor, stored: Array, origin: Origin, choice: InputChoice
    ) -> InputPreview:
        title = f"{input_name(self._model, tensor.id)} · {describe_shape(stored.shape)}"
        if stored.dtype.kind in "Sc":
            return InputPreview(title)
        real = self._model.dequantize(tensor.id, stored).astype(np.float64)
        if not (span := finite_span(real)):
            return InputPreview(title)
        shares = np.nan_to_num(np.interp(real, span, (0, 1)))
        picture, curve, pixels = None, (), ""
        sound = origin.source if isinstance(origin.source, SoundWindow) else None
        if sound and sound.frames:  # as a spectrogram: time across, the first feature at the foot
            grey = np.rint(shares.reshape(sound.frames, -1).T[::-1] * 255).astype(np.uint8)
            picture = np.ascontiguousarray(np.stack([grey] * 3, axis=-1))
        elif (choice.preprocessing.front_end or not sound) and (layout := ImageLayout.of(tensor)):
            planes = np.rint(layout.first_image(shares) * 255).astype(np.uint8)
            picture = np.ascontiguousarray(
                planes[..., [0, 1, 2] if layout.channels > 1 else [0] * 3]
            )
            with suppress(InputError):  # If the input is an image, this error was reported already.
                to_real = pixel_map(self._model, tensor, layout.channels, choice.preprocessing)
                black, white = to_real.span
                if not (choice.preprocessing.front_end or origin.is_state):
                    pixels = f"Pixels become {black:.4g} to {white:.4g}, {to_real.origin}."
        else:
            curve = tuple(shares.reshape(-1)[:: -(-shares.size // _MOST_POINTS)].tolist())
        return InputPreview(title, picture, curve, span, _representable(tensor), pixels)


def _representable(tensor: Tensor) -> Span | None:
    if tensor.quantization and tensor.is_quantized:
        return tensor.quantization.real_range(tensor.type)
    return tensor.type.bounds if tensor.type.is_integer and tensor.type.bits <= 16 else None
