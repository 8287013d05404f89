"""`opscope target`: whether a model runs on a chip, where, and in how much memory."""

from pathlib import Path

import click

from opscope.engine.errors import InputError
from opscope.engine.format.reader import load_model
from opscope.engine.format.writer import save_model
from opscope.engine.model import Model
from opscope.inspector.analyses.targets import (
    TARGETS,
    TargetReport,
    check_target,
    check_targets,
    firmware,
    micro,
    wording,
)
from opscope.inspector.analyses.targets.memory_plan import plan_memory
from opscope.inspector.analyses.targets.records import target_record

from .console import print_json, print_table, progress_bar, say, say_all, tell, tell_notes
from .exit_codes import DONE, TRIPPED
from .options import PATH, ByteCount, choice, json_option, model_argument, refuse_to_overwrite


@click.command()
@model_argument
@click.option(
    "--for",
    "target",
    type=choice(TARGETS),
    metavar="NAME",
    help=f"One of {', '.join(TARGETS)}.",
)
@click.option("--ram", type=ByteCount(), help="Exit 1 if it needs more RAM, such as 256K.")
@click.option("--flash", type=ByteCount(), help="Exit 1 if it needs more flash, such as 1M.")
@click.option("--ops", "in_full", is_flag=True, help="List every op, and the arena's tensors.")
@click.option("--plan-memory", "plans", is_flag=True, help="Add an offline memory plan; needs -o.")
@click.option("-o", "--output", type=PATH, metavar="OUT", help="The model with the plan.")
@click.option("--c-array", type=PATH, metavar="FILE.h", help="Save the model as a C array.")
@click.option("--resolver", type=PATH, metavar="FILE", help="Save the op resolver's lines.")
@json_option
def command(
    model_path: Path,
    target: str | None,
    ram: int | None,
    flash: int | None,
    in_full: bool,
    plans: bool,
    output: Path | None,
    c_array: Path | None,
    resolver: Path | None,
    as_json: bool,
) -> int:
    """Ask a target's own runtime or compiler about MODEL. Exit 1 if it does not run.

    Without --for, set all the targets side by side.
    """
    if plans != bool(output):
        raise InputError("Give --plan-memory and -o together.")
    if (plans or c_array or resolver) and target != micro.NAME:
        raise InputError(f"--plan-memory, --c-array and --resolver need --for {micro.NAME}.")
    if not target and (ram, flash) != (None, None):
        raise InputError("A budget needs a target: add --for NAME.")
    refuse_to_overwrite([output, c_array, resolver], model_path)
    model = load_model(model_path)
    if not target:
        return _side_by_side(model, as_json)
    with progress_bar(f"Asking {target}") as progress:
        report = check_target(model, target, progress=progress)
        plan = plan_memory(model, progress=progress) if output and report.runs else None
        if plan and output:
            save_model(plan.model, output)
            report = check_target(load_model(output), target, progress=progress)
    failures = report.over_budget(ram=ram, flash=flash)
    if as_json:
        before = {"arena_bytes_before": sum(plan.before)} if plan else {}
        print_json({**target_record(report), **before, "over_budget": failures})
    else:
        _print(report, in_full)
    if plan:
        (tell if as_json else say)(f"Saved {output}. {plan}")
    elif output:
        tell(f"{output} is not written, since the model does not run.")
    for path, save in (c_array, firmware.save_c_array), (resolver, firmware.save_resolver):
        if path:
            save(report, path)
            tell(f"Saved {path}.")
    tell_notes(failures)
    return DONE if report.runs and not failures else TRIPPED


def _print(report: TargetReport, in_full: bool) -> None:
    say(wording.headline(report))
    rows = [entry for entry in report.ops if in_full or entry.reason not in ("", report.problem)]
    if rows:
        say()
        columns = [c for c in wording.OP_COLUMNS if any(c.value(row) is not None for row in rows)]
        print_table(columns, rows)
    if report.crossings and report.places_every_op:
        print_table(wording.CROSSING_COLUMNS, report.crossings, "Between the target and the CPU")
    if in_full and report.arena:
        blocks = sorted(report.arena.blocks, key=lambda block: (block.first, block.offset))
        print_table(wording.BLOCK_COLUMNS, blocks, "Tensors in the arena")
    say()
    say_all((*wording.figures(report), *report.notes))
    if report.target == micro.NAME and report.runs:
        say()
        say_all(firmware.resolver_lines(report))


def _side_by_side(model: Model, as_json: bool) -> int:
    with progress_bar("Asking each target") as progress:
        results = check_targets(model, progress=progress)
    reports = [result for result in results.values() if isinstance(result, TargetReport)]
    unchecked = {name: str(why) for name, why in results.items() if why not in reports}
    if as_json:
        print_json({"targets": list(map(target_record, reports)), "unchecked": unchecked})
    else:
        print_table(wording.SIDE_BY_SIDE_COLUMNS, results.items())
        say()
        for name, why in unchecked.items():
            say(f"{name}: {why}")
        say("TFLite Micro's RAM is this host's. The Ethos-U's figures are Vela's estimates.")
        say("Add --for NAME for each op's place and the reason.")
    return DONE if any(report.runs for report in reports) else TRIPPED
