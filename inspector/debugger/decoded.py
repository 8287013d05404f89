"""What the outputs of the debugger's run mean, on the user's own input."""

import os
from dataclasses import dataclass, field, replace
from functools import cached_property

from opscope.engine.errors import InputError
from opscope.engine.model import Array, TensorId
from opscope.inspector.decoding import Decoder
from opscope.inspector.decoding.decoder import Reading
from opscope.inspector.decoding.records import Record, decoded_record
from opscope.inspector.decoding.scene import InputScene
from opscope.inspector.inputs import Decoding

from . import Debugger
from .run import Run


@dataclass(frozen=True, eq=False)
class Decoded:
    scene: InputScene = field(repr=False)
    reading: Reading

    @cached_property
    def record(self) -> Record | None:
        """The plain data that `run --json` gives as "decoded". None for plain numbers."""
        return decoded_record(self.reading, self.scene.view)

    def save_picture(self, path: str | os.PathLike[str]) -> None:
        """Draws the result on the input, as a PNG."""
        from opscope.inspector.decoding.drawing import save_picture  # Pillow is slow to import.

        save_picture(self.scene, self.reading.result, path)

    def __str__(self) -> str:
        return f"{self.record['summary']}. {self.reading.how}" if self.record else self.reading.how


def decode(debugger: Debugger, decoding: Decoding | None = None) -> Decoded:
    """Read the outputs of a finished run, edits included. By default, as its inputs say."""
    if not debugger.run.finished:
        raise InputError("The outputs are not computed yet: resume the run first.")
    reading = decoder_of(debugger, decoding).read(real_outputs(debugger.run))
    return Decoded(scene_of(debugger), reading)


def decoder_of(debugger: Debugger, decoding: Decoding | None = None) -> Decoder:
    dataset = replace(debugger.dataset, decoding=decoding or debugger.dataset.decoding)
    labels = debugger.choice.stated_labels(debugger.model, debugger.subgraph)
    return Decoder.for_dataset(debugger.model, debugger.subgraph, dataset, labels)


def set_decoding(debugger: Debugger, decoding: Decoding) -> None:
    """Changes how the outputs are read, and keeps the run. A kind that fits none raises."""
    decoder_of(debugger, decoding)
    debugger.read_outputs_as(decoding)


def real_outputs(run: Run) -> dict[TensorId, Array]:
    """The outputs that the run has computed, wherever the cursor stands."""
    stored = {id: run.latest_value(id) for id in run.graph.outputs}
    return {id: run.model.dequantize(id, v) for id, v in stored.items() if v is not None}


def scene_of(debugger: Debugger) -> InputScene:
    """Once an input is edited, its file no longer shows what the model sees."""
    run, sample = debugger.run, debugger.sample
    held = map(run.latest_value, run.graph.inputs)
    values = tuple(
        old if new is None else new for old, new in zip(sample.values, held, strict=True)
    )
    is_edited = any(edit.tensor in run.graph.inputs for edit in run.edits)
    return InputScene.of(
        debugger.model, debugger.subgraph, replace(sample, values=values), as_fed=is_edited
    )
