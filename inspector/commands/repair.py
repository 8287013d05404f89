"""`opscope repair`: a quantized model that stays close to float."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from opscope.engine.errors import InputError
from opscope.engine.execution.backends import Runtime
from opscope.engine.format.reader import load_model
from opscope.inspector.analyses.calibration.weights_only import PRECISIONS
from opscope.inspector.analyses.targets import TARGETS
from opscope.inspector.inputs import InputChoice
from opscope.inspector.workflows.repair import repair, wording
from opscope.inspector.workflows.repair.result import RepairResult

from .console import print_json, print_table, progress_bar, say, say_all, tell_notes
from .exit_codes import DONE, INTERRUPTED, TRIPPED
from .options import PATH, choice, model_argument, refuse_to_overwrite, run_options


class _Percentage(click.FloatRange):
    """`97` and `97%` both give 0.97."""

    def __init__(self) -> None:
        super().__init__(0, 100)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number: Any = str(value).removesuffix("%")
        return super().convert(number, param, ctx) / 100


@click.command()
@model_argument
@click.option("-o", "--output", type=PATH, required=True, metavar="OUT", help="The new model.")
@click.option(
    "--float-model",
    type=PATH,
    metavar="FILE",
    help="The one that a quantized MODEL was made from, if you have it.",
)
@click.option("--test-data", type=PATH, help="Samples for the verdict. [a quarter of --data]")
@click.option("--test-truth", type=PATH, metavar="FILE", help="As --truth, for --test-data.")
@click.option(
    "--min-agreement",
    type=_Percentage(),
    metavar="PERCENT",
    help="Goal: the same class, or matched boxes, mask overlap, keypoints or cosine.",
)
@click.option(
    "--max-accuracy-drop",
    type=_Percentage(),
    metavar="PERCENT",
    help="Goal: the accuracy that may be lost. It needs true classes.",
)
@click.option(
    "--min-snr",
    "min_snr_db",
    type=float,
    metavar="DB",
    help="Goal: signal to noise, of every output and every part of a joined one.",
)
@click.option("--int8-only", is_flag=True, help="Put no op in int16 or float.")
@click.option(
    "--for",
    "target",
    type=choice(TARGETS),
    metavar="NAME",
    help="Use only remedies that this target runs; see `opscope target`.",
)
@click.option(
    "--weights-only",
    type=choice(PRECISIONS[:-1]),
    help="Quantize just the weights, and choose the modules that stay more precise.",
)
@click.option(
    "--time-budget",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="Stop the search then, and write the best model so far.",
)
@click.option("--report", type=PATH, metavar="FILE.html", help="Save the result as one page.")
@click.option("--all", "shows_all", is_flag=True, help="List the attempts that were dropped too.")
@click.option("--keep-state", is_flag=True, help="Carry state from one sample to the next.")
@run_options
def command(
    model_path: Path,
    output: Path,
    float_model: Path | None,
    test_data: Path | None,
    test_truth: Path | None,
    report: Path | None,
    shows_all: bool,
    as_json: bool,
    inputs: InputChoice,
    runtime: Runtime,
    **options: Any,
) -> int:
    """Try remedies on the float or quantized MODEL, and write the best quantized model.

    Exits with 1 if the goal is missed. With no goal given, every remedy that costs nothing is
    tried, and the others only if the model is still worse than a sound int8 model.
    """
    if not inputs.has_samples:
        raise InputError("A repair needs real samples: give them with --data.")
    if test_truth and not test_data:
        raise InputError("--test-truth goes only with --test-data.")
    if 0 < (options["min_agreement"] or 0) <= 0.01:
        raise InputError("--min-agreement is in percent: write 97, not 0.97.")
    refuse_to_overwrite(
        [output, report], model_path, float_model, test_data, test_truth, *inputs.paths
    )
    for path in filter(None, (output, report)):
        if path.is_dir() or not path.parent.is_dir():
            cause = "it is a folder" if path.is_dir() else f"there is no folder {path.parent}"
            raise InputError(f"Cannot write {path}: {cause}.")
    model = load_model(model_path, limits=runtime.limits)
    options["float_model"] = float_model and load_model(float_model, limits=runtime.limits)
    tests = replace(inputs, data=test_data, truth=test_truth) if test_data else None
    with progress_bar("Repairing") as progress:
        result = repair(
            model,
            inputs,
            output,
            test_data=tests,
            report=report,
            runtime=runtime,
            progress=progress,
            **options,
        )
    tell_notes(result.notes)
    if as_json:
        print_json(result.record(), model)
    else:
        _print(result, shows_all)
    return INTERRUPTED if result.stopped == "cancelled" else DONE if result.goal_met else TRIPPED


def _print(result: RepairResult, shows_all: bool) -> None:
    say(result)
    say(f"The goal was {result.goal}. Wrote {result.path}.")
    say_all(result.caller_changes)
    print_table(wording.FIGURE_COLUMNS, wording.figures(result), wording.figures_title(result))
    attempts = [attempt for attempt in result.attempts if shows_all or attempt.is_kept]
    columns = [c for c in wording.ATTEMPT_COLUMNS if any(map(c.cell, attempts))]
    hidden = len(result.attempts) - len(attempts)
    more = f"; --all lists {hidden:,} more that were not kept" if hidden else ""
    print_table(columns, attempts, f"Attempts, on the samples of the search{more}")
