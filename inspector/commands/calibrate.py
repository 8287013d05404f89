"""`opscope calibrate`: every activation's range on a dataset, and what the choice costs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from opscope.engine.errors import InputError
from opscope.engine.execution.backends import Runtime
from opscope.engine.format.reader import load_model
from opscope.inspector.analyses.calibration import Calibration, columns, save_calibration
from opscope.inspector.analyses.calibration.evaluation import Evaluation, simulate, try_methods
from opscope.inspector.analyses.calibration.ranges_file import write_ranges
from opscope.inspector.analyses.calibration.report import report, summary, suspects, write_report
from opscope.inspector.analyses.calibration.sensitivity import rank_tensors
from opscope.inspector.analyses.calibration.weights import weight_errors
from opscope.inspector.inputs import InputChoice
from opscope.inspector.running.experiment import Experiment
from opscope.inspector.text.columns import Column

from .console import print_json, print_table, progress_bar, say, say_all, tell_notes
from .options import PATH, model_argument, refuse_to_overwrite, run_options
from .range_options import RangeFlags, range_options

_LONGEST_CELL = 48


@click.command()
@model_argument
@range_options
@click.option("--ranges", type=PATH, metavar="JSON", help="Write them for Google's quantizer.")
@click.option("--csv", type=PATH, metavar="FILE", help="Save the table.")
@click.option("--save", type=PATH, metavar="FILE", help="Save the whole calibration.")
@click.option(
    "--load", type=PATH, metavar="FILE", multiple=True, help="A saved one. Several are merged."
)
@click.option("--evaluate", "evaluate", is_flag=True, help="Simulate the ranges against float.")
@click.option("--try-all", is_flag=True, help="Simulate every method, and rank them.")
@click.option("--sensitivity", is_flag=True, help="Rank tensors by what each alone costs.")
@click.option("--test-data", type=PATH, help="Simulate on these samples. [those of --data]")
@click.option("--weights", is_flag=True, help="Compare one scale a tensor with one a channel.")
@run_options
def command(
    model_path: Path,
    ranges: Path | None,
    csv: Path | None,
    save: Path | None,
    load: tuple[Path, ...],
    evaluate: bool,
    try_all: bool,
    sensitivity: bool,
    test_data: Path | None,
    weights: bool,
    as_json: bool,
    inputs: InputChoice,
    signature: str | None,
    runtime: Runtime,
    flags: RangeFlags,
) -> None:
    """Collect the range of every activation of MODEL on a dataset.

    For a model that is quantized already, check each stored range against what the data reaches.
    """
    refuse_to_overwrite([save, ranges, csv], model_path, test_data, *inputs.paths)
    refuse_to_overwrite([ranges, csv], *load)  # --save may extend a calibration in place
    model = load_model(model_path, limits=runtime.limits)
    subgraph, has_samples = model.entry(signature).index, inputs.has_samples
    if not (has_samples or load):
        raise InputError("Give samples with --data: random values say nothing about ranges.")
    evaluate = evaluate or bool(test_data and not (try_all or sensitivity))
    if (evaluate or try_all or sensitivity) and not (has_samples or test_data):
        raise InputError("Give samples to simulate on with --test-data.")
    calibration = flags.calibration(model, subgraph, load, inputs, runtime)
    for path, write in ((save, save_calibration), (ranges, write_ranges), (csv, write_report)):
        if path:
            write(calibration, path)

    def measure(title: str, analysis: Callable[..., Any]) -> Any:
        # --truth names the samples of --data, unless there are none.
        truth = None if inputs.data else inputs.truth
        data = replace(inputs, data=test_data, truth=truth) if test_data else inputs
        experiment = Experiment.of(model, data, signature, runtime, flags.keep_state)
        with progress_bar(title) as progress:
            return analysis(calibration, experiment, progress)

    results = _Results(calibration, as_json)
    if weights:
        results.add("weights", "Weights in int8", columns.WEIGHTS, weight_errors(model, runtime))
    if try_all:
        trials = measure("Trying methods", try_methods)
        tell_notes((*trials[0].evaluation.skipped, *trials[0].evaluation.notes))
        results.add("methods", "Methods, best first", columns.TRIALS, trials)
    if sensitivity:
        ranking = measure("Ranking tensors", rank_tensors)
        results.add("sensitivity", "Each alone, worst first", columns.SENSITIVITIES, ranking)
    if evaluate:
        results.add_evaluation(measure("Simulating", simulate))
    if as_json:
        print_json(results.record, model)


def _short(cell: str) -> str:
    """Shortens a name. Converters join the names of fused ops into hundreds of letters."""
    return cell if len(cell) <= _LONGEST_CELL else f"{cell[: _LONGEST_CELL - 1]}…"


class _Results:
    """Prints each part as it comes, or gathers them for JSON."""

    def __init__(self, calibration: Calibration, as_json: bool) -> None:
        self._as_json = as_json
        rows = report(calibration)
        self.record: dict[str, Any] = {
            "samples": calibration.samples,
            "skipped": calibration.skipped,
            "notes": [*calibration.notes, *calibration.warnings()],
            "suspects": [row.record() for row in suspects(rows)],
        }
        last = columns.VERDICT if calibration.is_quantized else columns.METHOD
        self.add("tensors", "", (*columns.TENSORS, last, columns.NAME), rows)
        if not as_json:
            say()
            say(summary(calibration, rows))
            say_all(row.finding for row in suspects(rows))

    def add(self, key: str, title: str, table: Sequence[Column], rows: Sequence[Any]) -> None:
        self.record[key] = [row.record() for row in rows]
        if not self._as_json:
            print_table(
                [replace(c, text=_short) if c is columns.NAME else c for c in table], rows, title
            )

    def add_evaluation(self, evaluation: Evaluation) -> None:
        tell_notes((*evaluation.skipped, *evaluation.notes))
        self.record["evaluation"] = evaluation.record()
        if not self._as_json:
            say(evaluation)
