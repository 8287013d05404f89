"""What a reader of one kind of file does. `readers/__init__.py` lists the readers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, TypeAlias

from opscope.engine.errors import InputError
from opscope.engine.model import Array, Tensor, TensorId
from opscope.inspector.inputs.front_ends import FrontEnd
from opscope.inspector.inputs.model_inputs import ModelInputs
from opscope.inspector.inputs.origin import PictureView, SoundWindow
from opscope.inspector.inputs.preprocessing import Preprocessing
from opscope.inspector.text.tokens import AxisLabels, no_axis_labels


@dataclass(frozen=True, eq=False)
class Loaded:
    """An array, and what to call it in a message."""

    array: Array
    source: str
    is_text: bool = False  # typed numbers are real values, even when they are whole
    is_final: bool = False  # its reader has preprocessed it already
    place: PictureView | SoundWindow | None = None  # where the values lie in the user's file
    notes: tuple[str, ...] = ()


Assignment: TypeAlias = dict[TensorId, Path | Loaded]


@dataclass(frozen=True)
class SampleSource:
    names: Sequence[str]
    load: Callable[[int], Assignment]
    classes: Sequence[Sequence[str]] = ()  # ways to read each sample's class, the likeliest first
    class_names: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    is_stream: bool = False  # each sample goes on from the state that the previous one left
    axis_labels: Callable[[int, TensorId], AxisLabels] = no_axis_labels


class Reader:
    suffixes: ClassVar[frozenset[str]]
    is_text: ClassVar[bool] = False
    is_media: ClassVar[bool] = False  # pictures and the like, which hold no tensor as they are
    is_recording: ClassVar[bool] = False  # a file for one input may hold several samples

    def __init__(
        self, inputs: ModelInputs, preprocessing: Preprocessing, front_end: FrontEnd | None
    ) -> None:
        self.inputs, self.preprocessing, self.front_end = inputs, preprocessing, front_end

    @staticmethod
    def array(path: Path, tensor: Tensor) -> Array:
        """What the file holds for any tensor, in the file's own type and shape."""
        raise InputError(f"{path.name} holds no tensor: use an .npy, .npz, .bin or .csv file.")

    def load(self, path: Path, tensor: Tensor) -> Loaded:
        """The values for an input."""
        return Loaded(self.array(path, tensor), path.name, self.is_text)

    def unprocessed(self, path: Path, tensor: Tensor) -> Array:
        """What the user's own front end is given."""
        return self.array(path, tensor)

    def assign(self, path: Path, free: list[Tensor]) -> Assignment:
        return {free[0].id: path}

    def suited_inputs(self, path: Path, free: list[Tensor]) -> list[Tensor]:
        """The inputs that a dataset's file may feed, the best first. Raises if there is none."""
        return free

    def samples(self, path: Path, free: list[Tensor]) -> SampleSource:
        """The file as a dataset."""
        suited = self.suited_inputs(path, free)
        return SampleSource([path.name], lambda _: self.assign(path, suited))
