"""Opens a debugger: from a request and the remembered settings, or from another debugger."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from opscope.engine.errors import InputError
from opscope.engine.files.model_files import is_model_beginning
from opscope.engine.format.reader import load_model
from opscope.engine.model import Model
from opscope.inspector.debugger import Debugger, Snapshot
from opscope.inspector.debugger.breakpoints import OnNonFinite
from opscope.inspector.inputs import InputChoice, Sample
from opscope.inspector.inputs.preprocessing import PIXEL_RANGES
from opscope.inspector.inputs.readers import READER_BY_SUFFIX

from .demos import DEMOS
from .launch import LaunchRequest
from .settings import ModelSettings, Settings

_WHITE = 255


def open_debugger(request: LaunchRequest, settings: Settings, notes: list[str]) -> Debugger:
    """A request that does not fit is an error, but a remembered setting only gives a note."""
    if request.demo:
        return _open_demo(request)
    assert request.model
    model = load_model(request.model, limits=request.runtime.limits)
    kept = settings.of_model(request.model)

    def start(inputs: InputChoice | None, signature: str | None, keep_state: bool) -> Debugger:
        runtime = request.runtime
        keep_state |= request.keep_state
        return Debugger(model, inputs, signature=signature, runtime=runtime, keep_state=keep_state)

    debugger = None
    if kept and request.inputs is None and request.signature in (None, kept.signature):
        try:
            if kept.inputs.preprocessing.runs_code:
                raise InputError("Opening a model runs no Python: choose the front end again.")
            debugger = start(kept.inputs, kept.signature, kept.keep_state)
        except InputError as error:
            notes.append(f"The inputs of last time cannot be used. {error}")
        else:
            with suppress(InputError):  # the dataset may have shrunk; its first sample stays
                debugger.select_sample(kept.sample)
    debugger = debugger or start(request.inputs, request.signature, False)
    for spec in kept.breakpoints if kept else ():
        try:
            debugger.add_breakpoint(spec)
        except InputError as error:
            notes.append(f"A breakpoint was dropped: {error}")
    return debugger


def _open_demo(request: LaunchRequest) -> Debugger:
    demo = DEMOS[request.demo or ""]
    model = load_model(demo.model)
    inputs = request.inputs or InputChoice(data=demo.data, labels=demo.labels)
    debugger = Debugger(model, inputs, signature=request.signature, runtime=request.runtime)
    for _ in range(demo.steps):
        debugger.step_over()
    return debugger


def open_child(model: Model, parent: Snapshot, notes: list[str]) -> Debugger:
    """A debugger on the parent's signature, kernels and sample. What is lost goes into `notes`."""
    keys = parent.model.signature_keys(parent.graph.index)
    known = {signature.key for signature in model.signatures}
    signature = next((key for key in keys if key in known), None)
    child = Debugger(
        model, signature=signature, runtime=parent.runtime, keep_state=parent.keep_state
    )
    try:
        child.start_on(parent.choice)
        child.select_sample(parent.sample_index)
        if (span := _pixel_span(parent.sample)) and span != _pixel_span(child.sample):
            child.start_on(_with_pixel_span(parent.choice, *span))
            child.select_sample(parent.sample_index)
    except InputError as error:
        notes.append(f"The inputs of {parent.model.name} cannot be used. {error}")
    # Ops are numbered anew in a made model, so only this breakpoint still holds.
    child.breakpoints = [point for point in parent.breakpoints if isinstance(point, OnNonFinite)]
    return child


def _pixel_span(sample: Sample) -> tuple[float, float] | None:
    return next((origin.pixels for origin in sample.origins if origin.pixels), None)


def _with_pixel_span(choice: InputChoice, black: float, white: float) -> InputChoice:
    """Left to itself, a quantized input would spread the pixels over its own range."""
    std = _WHITE / (white - black)
    mean = -black * std
    name = next((key for key, own in PIXEL_RANGES.items() if own == ((mean,), (std,))), None)
    stated = replace(choice.preprocessing, pixels=name or "0..255", mean=None, std=None)
    return replace(choice, preprocessing=stated if name else replace(stated, mean=mean, std=std))


def settings_of(snapshot: Snapshot, known: Mapping[int, InputChoice]) -> ModelSettings:
    return ModelSettings(
        snapshot.choice,
        snapshot.signature,
        tuple(point.spec for point in snapshot.breakpoints if point.spec),
        snapshot.keep_state,
        snapshot.sample_index,
        {index: choice for index, choice in known.items() if index != snapshot.graph.index},
    )


def switch_signature(debugger: Debugger, key: str, known: Mapping[int, InputChoice]) -> Debugger:
    """`known` has the inputs that each subgraph had last. They are used if they still fit."""
    if (subgraph := debugger.model.entry(key).index) == debugger.subgraph:
        return debugger
    switched = Debugger(
        debugger.model, signature=key, runtime=debugger.runtime, keep_state=debugger.keep_state
    )
    with suppress(InputError):
        switched.start_on(known.get(subgraph))
    switched.breakpoints = list(debugger.breakpoints)
    return switched


def is_input_file(path: Path) -> bool:
    """Whether a dropped path is meant as an input. Models are often named .bin, too."""
    if path.is_dir():
        return not (path / "saved_model.pb").exists()
    if path.suffix.lower() not in READER_BY_SUFFIX:
        return False
    try:
        with path.open("rb") as file:
            return not is_model_beginning(file.read(8))
    except OSError:
        return True  # Reading the file as an input will report the error.


def feed_file(debugger: Debugger, path: Path) -> None:
    """Feeds the file as one input if it fits, or else as a dataset.

    Preprocessing and labels stay.
    """
    bare = replace(debugger.choice, files=(), data=None, truth=None, sentences=())
    if path.is_dir():
        debugger.start_on(replace(bare, data=path))
        return
    try:
        debugger.start_on(replace(bare, files=((None, path),)))
    except InputError as as_single:
        try:
            debugger.start_on(replace(bare, data=path))
        except InputError:
            raise as_single from None
