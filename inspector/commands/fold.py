"""`opscope fold`: what can be folded, and with -o the folded model."""

import gc
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import click

from opscope.engine.errors import InputError
from opscope.engine.execution.backends import Runtime
from opscope.engine.execution.errors import OpError
from opscope.engine.format.reader import load_model
from opscope.engine.model import Model
from opscope.engine.words import plural
from opscope.inspector.analyses.folding import (
    Folds,
    Suggestion,
    suggest_folds,
    verify_folds,
    wording,
)
from opscope.inspector.analyses.folding.fixed_shapes import assign_shapes, parse_named_shape
from opscope.inspector.analyses.folding.hints import (
    SteadyCondition,
    computed_selects,
    steady_conditions,
)
from opscope.inspector.analyses.folding.records import fold_record
from opscope.inspector.inputs import InputChoice
from opscope.inspector.running.experiment import Experiment
from opscope.inspector.text.columns import Column, number_column

from .console import print_json, print_table, progress_bar, say, tell, tell_notes
from .exit_codes import DONE, TRIPPED
from .options import PATH, model_argument, refuse_to_overwrite, run_options

_MOST_DECLINED = 20
_MOST_ROWS = 50  # of each kind of advice
_COLUMNS = (
    Column("Suggestion", lambda s: s.title),
    Column("Advice", wording.status),
    Column("Removes", lambda s: s.cost.removed, wording.op_numbers),
    number_column("Fewer ops", lambda s: s.cost.fewer_ops, "{:,}".format),
    number_column("Size", lambda s: s.cost.bytes, wording.size_change),
    number_column("Work saved", lambda s: s.cost.work, wording.work_saved),
    Column("No longer needs", lambda s: s.cost, wording.type_change),
)


@click.command()
@model_argument
@click.option("-o", "--output", type=PATH, metavar="OUT", help="Fold, check and save the model.")
@click.option("--fix-shapes", is_flag=True, help="Fix dynamic inputs at the sizes in the file.")
@click.option(
    "--shape",
    "shapes",
    multiple=True,
    metavar="[NAME=]1x24x24x3",
    help="Fix a dynamic input at other sizes. It implies --fix-shapes.",
)
@click.option(
    "--only",
    multiple=True,
    type=int,
    metavar="N",
    help="Apply the suggestion of this number instead of the recommended ones. Repeat it for more.",
)
@run_options
def command(
    model_path: Path,
    output: Path | None,
    fix_shapes: bool,
    shapes: tuple[str, ...],
    only: tuple[int, ...],
    as_json: bool,
    inputs: InputChoice,
    signature: str | None,
    runtime: Runtime,
) -> int:
    """List the work in MODEL that could have been done once. With -o, remove it.

    Before it saves, both models run on your inputs and on seeded random ones. If they differ,
    nothing is saved and the exit code is 1.
    """
    if only and not output:
        raise InputError("--only chooses what to apply, so it needs -o.")
    # The output may overwrite the model, but not the inputs.
    refuse_to_overwrite([output], *inputs.paths)
    # These objects live until exit, and full garbage collections would take a quarter of the time.
    gc.set_threshold(*gc.get_threshold()[:2], 10_000)
    model = load_model(model_path, limits=runtime.limits)
    subgraph = model.entry(signature).index
    named = map(parse_named_shape, shapes)
    sizes = {id.key: shape for id, shape in assign_shapes(model, named).items()}
    folds = suggest_folds(model, fix_shapes=sizes or fix_shapes, runtime=runtime)
    chosen = _numbered(folds, only) if only else folds.recommended
    hints: tuple[SteadyCondition, ...] = ()
    if inputs.data and computed_selects(folds.model):
        hints = _hints(Experiment.of(folds.model, inputs, subgraph, runtime))
    if not as_json:
        _print_listing(folds, hints)
    tell_notes(folds.notes)

    check = None
    if output:
        with progress_bar("Checking") as progress:
            check = verify_folds(
                model,
                folds.apply(chosen),
                inputs,
                signature=signature,
                runtime=runtime,
                seed=inputs.seed,
                progress=progress,
            )
        tell_notes(check.notes)
        if check.passed:
            check.save(output)
    saved = _saved(model, check.model, output) if check and check.passed and output else None
    if as_json:
        report = fold_record(folds, hints, chosen if saved else (), check) | {"output": saved}
        print_json(report, model)
    elif check and saved:
        say(check.summary)
        say(
            f"Wrote {output} with {plural(len(chosen), 'fold')}: "
            f"{saved['ops_before']:,} to {plural(saved['ops'], 'op')}, "
            f"{saved['bytes_before']:,} to {plural(saved['bytes'], 'byte')}."
        )
    if not as_json:
        _print_advice(folds, applied=bool(check))
    if check and not check.passed:
        tell(f"{check.summary} Nothing was saved.")
        return TRIPPED
    return DONE


def _numbered(folds: Folds, numbers: tuple[int, ...]) -> tuple[Suggestion, ...]:
    for number in numbers:
        if not 1 <= number <= len(folds.suggestions):
            raise InputError(
                f"There is no suggestion {number}; the model has {len(folds.suggestions)}."
            )
    return tuple(folds.suggestions[number - 1] for number in dict.fromkeys(numbers))


def _hints(experiment: Experiment) -> tuple[SteadyCondition, ...]:
    try:
        with progress_bar("Watching conditions") as progress:
            return steady_conditions(experiment, progress)
    except OpError as error:
        tell(f"The conditions of SELECTs were not watched. {error}")
        return ()


def _print_listing(folds: Folds, hints: tuple[SteadyCondition, ...]) -> None:
    numbers = {suggestion: number for number, suggestion in enumerate(folds.suggestions, 1)}
    rows = [s for _, kind in groupby(numbers, wording.status) for s in islice(kind, _MOST_ROWS)]
    if rows:
        print_table((number_column("#", numbers.get), *_COLUMNS), rows)
        if unlisted := len(folds.suggestions) - len(rows):
            say(f"And {unlisted:,} more, which --json lists.")
    else:
        say(f"There is nothing to fold in {folds.model.name}.")
    for title, notes in (("Declined", folds.declined), ("Hints", hints)):
        if notes:
            say()
            say(title)
            for note in notes[:_MOST_DECLINED]:
                say(f"  {wording.sentence(note)}")
            if notes[_MOST_DECLINED:]:
                say(f"  And {len(notes) - _MOST_DECLINED:,} more, which --json lists.")
    say()


def _print_advice(folds: Folds, applied: bool) -> None:
    if folds.recommended and not applied:
        say(f"Recommended: {wording.cost_summary(folds.cost)}. Apply with -o OUT.")
    if folds.fixed_cost:
        say(f"With --fix-shapes: {wording.cost_summary(folds.fixed_cost)}.")


def _saved(before: Model, after: Model, output: Path) -> dict[str, Any]:
    assert before.source
    return {
        "path": output,
        "ops_before": len(list(before.all_ops())),
        "ops": len(list(after.all_ops())),
        "bytes_before": before.source.size,
        "bytes": output.stat().st_size,
    }
