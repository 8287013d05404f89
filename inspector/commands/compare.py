"""`opscope compare`: two models, two backends, the host and a device, or a source model."""

from math import isnan
from pathlib import Path

import click

from opscope.engine.errors import InputError
from opscope.engine.execution.backends import Runtime
from opscope.engine.format.reader import load_model
from opscope.inspector.analyses.compare import Verdict, wording
from opscope.inspector.analyses.compare import thresholds as checks
from opscope.inspector.analyses.compare.backends import KERNEL_SETS, compare_backends, kernel_set_of
from opscope.inspector.analyses.compare.device import compare_device
from opscope.inspector.analyses.compare.models import compare_models
from opscope.inspector.analyses.compare.records import comparison_record, save_csv
from opscope.inspector.analyses.compare.source.setup import compare_source
from opscope.inspector.inputs import InputChoice

from .comparison_text import print_comparison
from .console import print_json, progress_bar, tell, tell_notes
from .exit_codes import BAD_INPUT, DONE, TRIPPED
from .options import PATH, choice, model_argument, refuse_to_overwrite, run_options


@click.command()
@model_argument
@click.argument("other_path", metavar="[OTHER]", type=PATH, required=False)
@click.option(
    "--against",
    type=choice(KERNEL_SETS),
    help="Kernels to set against those of --backend and --arithmetic. [litert-ref]",
)
@click.option("--device", type=PATH, help="Tensors from hardware: a folder, or a dump.")
@click.option(
    "--source",
    type=PATH,
    metavar="FILE",
    help="What MODEL was converted from: an .onnx file, or an .npz of PyTorch modules' outputs.",
)
@click.option("--threshold", type=float, metavar="DB", help="Exit 1 if an op alone is noisier.")
@click.option(
    "--output-threshold", type=float, metavar="DB", help="Exit 1 if an output is noisier."
)
@click.option(
    "--fail-on",
    type=choice(["rounding", "different"]),
    help="Exit 1 if an op gets this verdict, or a graver one.",
)
@click.option("--csv", type=PATH, metavar="FILE", help="Save the table.")
@click.option("--html", type=PATH, metavar="FILE", help="Save a report with plots.")
@click.option("--keep-state", is_flag=True, help="Carry state from one sample to the next.")
@click.option("--all", "show_all", is_flag=True, help="Print every op, and not a summary.")
@run_options
def command(
    model_path: Path,
    other_path: Path | None,
    against: str | None,
    device: Path | None,
    source: Path | None,
    threshold: float | None,
    output_threshold: float | None,
    fail_on: str | None,
    csv: Path | None,
    html: Path | None,
    keep_state: bool,
    show_all: bool,
    as_json: bool,
    inputs: InputChoice,
    signature: str | None,
    runtime: Runtime,
) -> int:
    """Find the op to blame.

    With OTHER, compare two versions of a network, such as float and int8; ops are numbered as in
    OTHER. With --source, find the first module that the conversion changed. With --device, compare
    MODEL's run with tensors dumped on hardware. Otherwise run MODEL on two sets of kernels.
    Thresholds are signal to noise, in dB.
    """
    if sum(way is not None for way in (other_path, against, device, source)) > 1:
        raise InputError("Give only one of a second model, --against, --device and --source.")
    if other_path and fail_on:
        raise InputError("Two models get no verdicts: use --threshold instead of --fail-on.")
    if any(limit is not None and isnan(limit) for limit in (threshold, output_threshold)):
        raise InputError("A threshold must be a number of decibels, such as 20.")
    refuse_to_overwrite([csv, html], model_path, other_path, device, source, *inputs.paths)
    model = load_model(model_path, limits=runtime.limits)
    with progress_bar("Comparing") as progress:
        if other_path:
            other = load_model(other_path, limits=runtime.limits)
            comparison = compare_models(
                model, other, inputs,
                signature=signature, runtime=runtime, keep_state=keep_state, progress=progress,
            )  # fmt: skip
        elif source:
            is_recording = source.suffix.lower() == ".npz"
            given = None if is_recording and not (inputs.files or inputs.data) else inputs
            comparison = compare_source(
                model, source, given, signature=signature, runtime=runtime, progress=progress
            )
        elif device:
            given = inputs if inputs.has_samples else None
            comparison = compare_device(model, device, given, signature=signature, runtime=runtime)
        else:
            own = kernel_set_of(runtime)
            comparison = compare_backends(
                model, own, against or ("litert-ref" if own == "numpy" else "numpy"), inputs,
                signature=signature, runtime=runtime, keep_state=keep_state, progress=progress,
            )  # fmt: skip

    tell_notes(wording.remarks(comparison))
    if as_json:
        print_json(comparison_record(comparison))
    else:
        print_comparison(comparison, show_all=show_all)
    if csv:
        save_csv(comparison, csv)
    if html:
        # matplotlib is slow to import.
        from opscope.inspector.analyses.compare.report import save_report

        save_report(comparison, html)
    failures: list[str] = []
    if threshold is not None:
        failures += checks.below_locally(comparison, threshold)
    if output_threshold is not None:
        failures += checks.below_at_outputs(comparison, output_threshold)
    if fail_on:
        failures += checks.with_verdict(comparison, Verdict(fail_on))
    tell_notes(failures)
    if failures:
        return TRIPPED
    has_check = any(check is not None for check in (threshold, output_threshold, fail_on))
    if has_check and comparison.obstacles:
        tell(f"The check has not passed, since it is incomplete. {comparison.obstacles[0]}")
        return BAD_INPUT
    return DONE
