"""`opscope run`: a model on an input or a dataset, with break conditions and dumps."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from opscope.engine.errors import InputError
from opscope.engine.execution.backends import Runtime
from opscope.engine.format.reader import load_model
from opscope.engine.model import Model
from opscope.engine.remedy import Message, remedies_of
from opscope.engine.words import plural
from opscope.inspector.analyses.findings import DatasetChecker
from opscope.inspector.analyses.findings.dataset_checker import Examined
from opscope.inspector.debugger import Debugger, write_dump
from opscope.inspector.debugger.breakpoints import SPELLINGS
from opscope.inspector.debugger.decoded import Decoded, real_outputs, scene_of
from opscope.inspector.debugger.saved_run import save_run
from opscope.inspector.decoding import Decoder
from opscope.inspector.inputs import InputChoice, read_value
from opscope.inspector.inputs.feeder import OtherSizeError
from opscope.inspector.measures.agreement import Predictions
from opscope.inspector.running.experiment import SampleLoop, SampleRun
from opscope.inspector.running.places import find_op

from .console import print_json, progress_bar, say, say_all, tell, tell_notes
from .exit_codes import BAD_INPUT, DONE, TRIPPED
from .findings import describe_finding, finding_lines, fp16_option
from .options import PATH, model_argument, refuse_to_overwrite, run_options
from .results import Record, dataset_summary, describe_result, reading_notes, result_lines
from .streams import nobody_reads_the_result


@click.command()
@model_argument
@click.option("--dump", type=PATH, metavar="NPZ", help="Save every input and op output.")
@click.option(
    "--break-on", multiple=True, metavar="CONDITION", help=f"Stop and exit 1 at {SPELLINGS}."
)
@click.option("--keep-state", is_flag=True, help="Carry state from one sample to the next.")
@click.option(
    "--supply",
    multiple=True,
    metavar="OP=FILE[,FILE]",
    help="Take an op's outputs from files instead of running it.",
)
@click.option(
    "--shape",
    "shapes",
    multiple=True,
    metavar="[NAME=]4x24x24x3",
    help="Resize an input first, even one that the file fixes.",
)
@click.option("--save-run", "run_path", type=PATH, help="Save the run, to open in the window.")
@click.option("--picture", type=PATH, metavar="PNG", help="Draw the result on the input.")
@click.option(
    "--try-preprocessing",
    is_flag=True,
    help="Rank pixel ranges, channel orders and fits by accuracy.",
)
@fp16_option
@run_options
def command(
    model_path: Path,
    dump: Path | None,
    break_on: tuple[str, ...],
    keep_state: bool,
    supply: tuple[str, ...],
    shapes: tuple[str, ...],
    run_path: Path | None,
    picture: Path | None,
    try_preprocessing: bool,
    fp16: bool,
    as_json: bool,
    inputs: InputChoice,
    signature: str | None,
    runtime: Runtime,
) -> int:
    """Run MODEL and print its outputs and likely faults.

    A dataset runs until a sample trips a break condition or fails. --dump, --save-run and
    --picture then hold that sample, and otherwise the last.
    """
    refuse_to_overwrite([dump, run_path, picture], model_path, *inputs.paths)
    model = load_model(model_path, limits=runtime.limits)
    subgraph = model.entry(signature).index
    if shapes:
        model = _with_shapes(model, subgraph, shapes)
    if try_preprocessing:
        if dump or run_path or picture or break_on or supply:
            raise InputError(
                "--try-preprocessing only ranks: give it no dump, picture, break or supply."
            )
        from .preprocessing import print_ranking  # Most runs need none of its imports.

        print_ranking(model, inputs, signature, runtime, as_json)
        return DONE
    try:
        dataset = inputs.open(model, subgraph)
        debugger = Debugger(
            model, dataset, signature=signature, runtime=runtime, keep_state=keep_state
        )
    except OtherSizeError as error:
        from opscope.inspector.analyses.folding.resizing import resize_obstacle

        if obstacle := resize_obstacle(model, error.sizes):
            raise InputError(Message(f"{error} {obstacle}", *remedies_of(error))) from error
        raise
    stated_labels = inputs.stated_labels(model, subgraph)
    labels = stated_labels or dataset.class_names
    decoder = Decoder.for_dataset(model, subgraph, dataset, stated_labels)
    for condition in break_on:
        debugger.add_breakpoint(condition)
    for spec in supply:
        _supply(debugger, spec)

    predictions, checker = Predictions(), DatasetChecker(debugger, fp16=fp16)

    def run_sample(run: SampleRun) -> tuple[int, tuple[str, ...], Record, Examined]:
        debugger.begin_sample(run.number, run.sample)
        debugger.resume()
        result = describe_result(debugger, labels, decoder)
        return run.number, debugger.sample.notes, result, checker.examine()

    with progress_bar("Running", shown=len(dataset) > 1 and not sys.stdout.isatty()) as progress:
        loop = SampleLoop(debugger.experiment, progress, on_skip=tell, feeds_back=False)
        for last, sample_notes, result, examined in loop.map(run_sample):  # noqa: B007
            tell_notes(sample_notes)
            checker.add(examined)
            if result["correct"] is not None:
                predictions.add_verdict(result["correct"])
            if as_json:
                result["findings"] = list(map(describe_finding, examined.findings))
                print_json(result, model)
            else:
                say_all(result_lines(result, brief=len(dataset) > 1))
                tell_notes(reading_notes(result))
            has_more_to_do = (
                break_on or dump or run_path or picture or not nobody_reads_the_result()
            )
            if result["stopped"] or not has_more_to_do:
                break
    if debugger.sample_index != last:  # a worker ran it
        debugger.select_sample(last)
        debugger.resume()

    stop, report = debugger.stop, tell if as_json else say
    if summary := dataset_summary(predictions, len(loop.skipped)):
        report(summary)
    if len(dataset) > 1 or not as_json:  # else the JSON has them all
        failed = stop.op.id if stop.op and stop.kind == "error" else None  # told below
        findings = [f for f in checker.findings() if not (f.op == failed and f.stops_the_run)]
        for line in ("", *finding_lines(findings)) if findings else ():
            report(line)
    if stop.kind != "end":
        tell(stop.message)
    if dump:
        write_dump(debugger, dump)
    if run_path:
        save_run(debugger, run_path)
    if picture and stop.kind == "end":
        reading = decoder.read(real_outputs(debugger.run))
        Decoded(scene_of(debugger), reading).save_picture(picture)
    elif picture:
        tell(f"{picture.name} was not written, since the run did not reach the outputs.")
    return {"breakpoint": TRIPPED, "error": BAD_INPUT}.get(stop.kind, DONE)


def _with_shapes(model: Model, subgraph: int, shapes: Sequence[str]) -> Model:
    # Folding is slow to import, and most runs need none of it.
    from opscope.inspector.analyses.folding.fixed_shapes import assign_shapes, parse_named_shape
    from opscope.inspector.analyses.folding.resizing import resized, with_free_inputs

    named = map(parse_named_shape, shapes)
    return resized(model, assign_shapes(with_free_inputs(model, subgraph), named))


def _supply(debugger: Debugger, spec: str) -> None:
    place, _, files = spec.partition("=")
    if not files:
        raise InputError(f"--supply takes [SUBGRAPH:]OP=FILE, as in 3=out.npy, not '{spec}'.")
    model = debugger.model
    op = find_op(model, place, debugger.subgraph)
    paths = [files] if Path(files).exists() else files.split(",")
    if len(paths) == 1 and paths[0].lower().endswith(".npz"):
        paths *= len(op.outputs)
    if len(paths) != len(op.outputs):
        raise InputError(
            f"Give {plural(len(op.outputs), 'file')} for {op.label}, not {len(paths)}."
        )
    tensors = map(model.tensor, op.outputs)
    debugger.supply_outputs(op.id, list(map(read_value, tensors, paths)))
