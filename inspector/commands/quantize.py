"""`opscope quantize`: an int8 model from a dataset or from ranges, or only smaller weights."""

from pathlib import Path

import click

from opscope.engine.errors import InputError
from opscope.engine.execution.backends import Runtime
from opscope.engine.format.reader import load_model
from opscope.inspector.analyses.calibration.plan import END_TYPES
from opscope.inspector.analyses.calibration.quantizer import check_quantizable, quantize
from opscope.inspector.analyses.calibration.weights_only import PRECISIONS, Place, quantize_weights
from opscope.inspector.inputs import InputChoice

from .console import print_json, progress_bar, say, tell, tell_notes
from .options import PATH, choice, model_argument, refuse_to_overwrite, run_options
from .range_options import RangeFlags, range_options, split_places


@click.command()
@model_argument
@click.option("-o", "--output", type=PATH, required=True, metavar="OUT", help="The new model.")
@click.option("--ranges", type=PATH, metavar="FILE", help="JSON ranges, or a saved calibration.")
@click.option(
    "--weights-only",
    type=choice(PRECISIONS[:-1]),
    help="Quantize just the weights, which needs no data. int4 is in blocks.",
)
@click.option(
    "--keep-int8",
    multiple=True,
    metavar="MODULE[,MODULE]",
    help="With int4 weights, modules or ops to leave in int8.",
)
@click.option("--input-type", type=choice(END_TYPES), help="Of the model's inputs. [as --type]")
@click.option("--output-type", type=choice(END_TYPES), help="Of the model's outputs. [as --type]")
@range_options
@run_options
def command(
    model_path: Path,
    output: Path,
    ranges: Path | None,
    weights_only: str | None,
    keep_int8: tuple[str, ...],
    input_type: str | None,
    output_type: str | None,
    as_json: bool,
    inputs: InputChoice,
    signature: str | None,
    runtime: Runtime,
    flags: RangeFlags,
) -> None:
    """Quantize the float MODEL with Google's quantizer: on --data, --ranges or --weights-only."""
    _check_flags(flags, bool(ranges), inputs.has_samples, weights_only, keep_int8)
    if weights_only and (input_type or output_type):
        raise InputError("--weights-only leaves the inputs and outputs in float.")
    refuse_to_overwrite([output], model_path, ranges, *inputs.paths)
    model = load_model(model_path, limits=runtime.limits)
    if weights_only:
        keep: dict[Place, str] = dict.fromkeys(split_places(keep_int8), "int8")
        keep |= dict.fromkeys(split_places(flags.keep_float), "float32")
        result = quantize_weights(
            model, output, weights_only, keep=keep, signature=signature, runtime=runtime
        )
        tell_notes(result.notes)
        if as_json:
            print_json(result.record(), model)
        else:
            say(result)
        return
    check_quantizable(model)
    saved = (ranges,) if ranges else ()
    calibration = flags.calibration(model, model.entry(signature).index, saved, inputs, runtime)
    with progress_bar("Quantizing") as progress:
        outcome = quantize(
            calibration,
            output,
            input_type=input_type,
            output_type=output_type,
            runtime=runtime,
            progress=progress,
        )
    tell_notes((*outcome.notes, *outcome.overrides))
    if as_json:
        notes = [*calibration.notes, *outcome.notes]
        record = {**outcome.record(), "skipped": calibration.skipped, "notes": notes}
        print_json(record, model)
    else:
        say(outcome)
    if outcome.check:
        tell(outcome.check.verdict)


def _check_flags(
    flags: RangeFlags,
    has_ranges: bool,
    has_data: bool,
    weights: str | None,
    keep_int8: tuple[str, ...],
) -> None:
    if keep_int8 and weights != "int4":
        raise InputError("--keep-int8 goes only with --weights-only int4.")
    if not weights and has_ranges == has_data:
        raise InputError(
            "Give either samples with --data, or ranges with --ranges; or use --weights-only."
        )
    if weights and (has_ranges or has_data or flags.method or flags.percentile or flags.type):
        raise InputError(
            "--weights-only leaves the activations in float, so it takes no data, ranges, "
            "--method or --type."
        )
