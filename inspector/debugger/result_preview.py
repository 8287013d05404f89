"""The input and the result of the debugger's run, in a form that is ready to show."""

from typing import NamedTuple

from opscope.engine.errors import InputError
from opscope.engine.model import Array, TensorId
from opscope.inspector.decoding import Decoder, Embedding, Numbers
from opscope.inspector.decoding.decoder import Reading
from opscope.inspector.decoding.scene import InputScene
from opscope.inspector.tensors.feature_maps import feature_heat

from . import Debugger
from .decoded import decoder_of, real_outputs, scene_of
from .reading import read


class Overlay(NamedTuple):
    tensor: TensorId | None
    channel: int | None  # None: all


class ResultPreview(NamedTuple):
    scene: InputScene
    reading: Reading | None  # None until the run has finished
    caption: str
    is_warning: bool = False
    heat: Array | None = None


class ResultPreviewer:
    """Keeps its decoder, so that a user's own file is not run again for each sample."""

    def __init__(self) -> None:
        self._decoder: Decoder | None = None
        self._decoder_key: object = None

    def preview(self, debugger: Debugger, overlay: Overlay | None = None) -> ResultPreview:
        shown = self._result(debugger)
        if overlay is None:
            return shown
        if overlay.tensor is None:
            return shown._replace(caption="Select a tensor to lay it over the input.")
        try:
            real = read(debugger, overlay.tensor).real
            heat, caption = feature_heat(real, shown.scene, overlay.channel)
        except InputError as error:
            return shown._replace(caption=str(error))
        return shown._replace(caption=caption, is_warning=False, heat=heat)

    def _result(self, debugger: Debugger) -> ResultPreview:
        scene, original = scene_of(debugger), debugger.original
        if not debugger.run.finished:
            return ResultPreview(scene, None, "The result is not computed yet.")
        key = debugger.model, debugger.dataset
        if not self._decoder or self._decoder_key != key:
            self._decoder, self._decoder_key = decoder_of(debugger), key
        reading = self._decoder.read(real_outputs(debugger.run))
        result = reading.result
        if original and original.finished and not isinstance(result, Numbers):
            before = self._decoder.read(real_outputs(original)).result
            return ResultPreview(scene, reading, f"Before the edit: {before}", is_warning=True)
        caption = f"{result}. {reading.how}" if isinstance(result, Embedding) else reading.how
        return ResultPreview(scene, reading, caption, bool(reading.obstacle))
