"""`opscope extract`: ops as a model of their own, with test vectors."""

from pathlib import Path
from typing import Any

import click

from opscope.engine.model import describe_shape
from opscope.engine.words import plural
from opscope.inspector.analyses.extract import extract
from opscope.inspector.analyses.extract.golden import FORMATS
from opscope.inspector.running.places import find_op
from opscope.inspector.text.columns import Column

from .calls import call_options, open_sample
from .console import print_json, print_table, progress_bar, say, tell_notes
from .options import PATH, model_argument


@click.command()
@model_argument
@click.option(
    "--op", "ops", required=True, metavar="[SUBGRAPH:]OP[..LAST]", help="One op, or a range."
)
@click.option("-o", "--output", type=PATH, required=True, metavar="FOLDER", help="Where to save.")
@click.option(
    "--format",
    "formats",
    multiple=True,
    default=["npy"],
    metavar="|".join(FORMATS),
    help="NumPy files, a C header or $readmemh files. Repeat it for more. [npy]",
)
@click.option("--name", metavar="PREFIX", help="Begins each C identifier. [the model's name]")
@call_options
def command(
    model_path: Path,
    ops: str,
    output: Path,
    formats: tuple[str, ...],
    name: str | None,
    call: int,
    as_json: bool,
    **choice: Any,
) -> None:
    """Write ops of MODEL as a .tflite file, with the values that they read and wrote.

    Quantized ops bring their accumulators, multipliers and shifts. LiteRT then runs the new
    model, to check it.
    """
    debugger = open_sample(model_path, **choice)
    start, is_range, end = ops.partition("..")
    first = find_op(debugger.model, start, debugger.subgraph)
    last = find_op(debugger.model, end, first.id.subgraph) if is_range else first
    golden = extract(debugger, first.id, last.id, call=call)
    chosen = [part.strip().lower() for given in formats for part in given.split(",")]
    with progress_bar("Writing") as progress:
        manifest = golden.save(output, chosen, name=name, progress=progress)
    tell_notes(golden.notes)
    if as_json:
        print_json(manifest)
        return
    vectors = manifest["vectors"]
    columns = (
        Column("Vector", str),
        Column("Type", lambda key: vectors[key]["type"]),
        Column("Shape", lambda key: vectors[key]["shape"], describe_shape),
        Column("Tensor", lambda key: vectors[key].get("name")),
    )
    print_table(columns, vectors)
    say()
    say(f"Wrote {plural(len(manifest['files']), 'file')} to {output}.")
    say(golden.verdict.message)
