"""Between a comparison and a debugger: what to compare on, and how to get to what was found."""

from dataclasses import replace
from math import inf, isfinite
from pathlib import Path

from opscope.engine.format.reader import load_model
from opscope.engine.model import Model
from opscope.inspector.debugger import Debugger, Snapshot
from opscope.inspector.graph.annotation import Annotation, Scale
from opscope.inspector.inputs import Dataset, deciding_model
from opscope.inspector.inputs.origin import Origin
from opscope.inspector.running.experiment import Experiment
from opscope.inspector.running.progress import Progress
from opscope.inspector.text.units import decibels

from .backends import compare_backends
from .comparison import Comparison
from .device import HostAndDevice, compare_device
from .models import compare_models
from .rows import ComparedTensor
from .source.setup import compare_source

ANNOTATION_TITLES = ("Local error", "Cumulative error")


def name_of(model: Model) -> str:
    """An edited model is no longer the file that it is named after."""
    return f"{model.name} (edited)" if model.is_edited else model.name


def against_model(given: Path | Model, now: Snapshot, name: str, progress: Progress) -> Comparison:
    """Ops are numbered as in the open model, which may be the float or the quantized one."""
    other = given if isinstance(given, Model) else load_model(given, limits=now.runtime.limits)
    signature = now.signature
    entries = other.entry(signature).index, now.graph.index
    has_images = any(origin.pixels for origin in now.sample.origins)
    reads_anew = (
        has_images
        and not now.choice.preprocessing.sets_range
        and deciding_model(other, now.model, entries) is other
    )
    comparison = compare_models(
        other, now.model, now.choice if reads_anew else now.dataset, names=(name_of(other), name),
        signature=signature, runtime=now.runtime, keep_state=now.keep_state, progress=progress,
    )  # fmt: skip
    if reads_anew:
        sample = comparison.dataset.sample(now.sample_index)
        for own, other_origin in zip(now.sample.origins, sample.origins, strict=True):
            debugged, compared = _pixel_range(own), _pixel_range(other_origin)
            if debugged and compared and debugged != compared:
                comparison.setup.add_note(
                    f"Both models got pixels of {compared}, to suit {other.name}. "
                    f"The debugger uses {debugged} until you set the pixel range."
                )
    return comparison


def against_kernels(
    names: tuple[str, str], now: Snapshot, name: str, progress: Progress
) -> Comparison:
    comparison = compare_backends(
        now.model, *names, now.dataset, signature=now.graph.index,
        runtime=now.runtime, keep_state=now.keep_state, progress=progress,
    )  # fmt: skip
    return _with_model_name(comparison, name)


def against_device(path: Path, now: Snapshot, name: str, progress: Progress) -> Comparison:
    given = _given_sample(now)
    comparison = compare_device(
        now.model, path, given, signature=now.graph.index, runtime=now.runtime, progress=progress
    )
    return _with_model_name(comparison, name)


def against_source(path: Path, now: Snapshot, name: str, progress: Progress) -> Comparison:
    given = _given_sample(now) if path.suffix.lower() == ".npz" else now.dataset
    comparison = compare_source(
        now.model, path, given, signature=now.graph.index, runtime=now.runtime, progress=progress
    )
    return _with_model_name(comparison, name)


def change_since(comparison: Comparison, then: Experiment, now: Experiment) -> str:
    """Why a comparison that was started on `then` is out of date.

    A recording brings its own input, and a comparison of backends its own kernels.
    """
    if comparison.setup.is_recorded:
        then = replace(then, dataset=now.dataset, keep_state=now.keep_state)
    elif comparison.setup.kind == "backends":
        kernels = replace(now.runtime, plugins=then.runtime.plugins)
        then = replace(then, runtime=kernels)
    return now.change_since(then)


def go_to_row(
    debugger: Debugger, comparison: Comparison, row: ComparedTensor, sample: int | None
) -> bool:
    """Run to the op, on that sample of the debugger's dataset or else on the current one.

    A dump or a recording has its own input; true if that had to replace the debugger's.
    """
    setup, is_replaced = comparison.setup, False
    if setup.is_recorded:
        if is_replaced := not comparison.has_sample(0, debugger.sample.values):
            files = setup.dump.input_choice() if isinstance(setup, HostAndDevice) else None
            debugger.start_on(files or comparison.dataset)
    elif sample is not None and sample != debugger.sample_index:
        debugger.select_sample(sample)
    debugger.run_to(row.op.id)
    return is_replaced


def error_annotation(comparison: Comparison, *, cumulative: bool) -> Annotation:
    """Signal to noise by op. Infinite ratios lie at the scale's ends, apart from the others."""
    sums = ((row, row.cumulative if cumulative else row.local) for row in comparison.rows)
    ratios = [
        (row.op.id, found.snr_db)
        for row, found in sums
        if found.count and not row.reference_is_zero
    ]
    finite = [snr for _, snr in ratios if isfinite(snr)] or [0.0]
    worst, best = min(finite) - 10, max(finite) + 10
    by_op = sorted(ratios, key=lambda ratio: -ratio[1])  # so that an op's worst output stays
    scale = Scale(
        {op: min(max(snr, worst), best) for op, snr in by_op},
        lambda snr: decibels({worst: -inf, best: inf}.get(snr, snr)),
        low_is_hot=True,
    )
    return Annotation(ANNOTATION_TITLES[cumulative], scale)


def _with_model_name(comparison: Comparison, name: str) -> Comparison:
    setup = comparison.setup
    setup.model_name = name
    if setup.kind == "source":
        setup.subject_name = name
    return comparison


def _given_sample(now: Snapshot) -> Dataset | None:
    """The debugger's sample, unless it is random. A dump or a recording is of one sample."""
    return None if now.sample.is_random else Dataset.of([now.sample])


def _pixel_range(origin: Origin) -> str:
    """`0..255`, or nothing if the input is no picture."""
    return "..".join(f"{round(end, 1) + 0:g}" for end in origin.pixels or ())
