"""The flags that pick one call of an op, and a debugger opened on the chosen sample."""

from pathlib import Path

import click

from opscope.engine.execution.backends import Runtime
from opscope.engine.format.reader import load_model
from opscope.inspector.debugger import Debugger
from opscope.inspector.inputs import InputChoice

from .console import tell_notes
from .options import Callback, run_options


def call_options(callback: Callback) -> Callback:
    """The command gets `sample`, `call`, `as_json`, `inputs`, `signature` and `runtime`."""
    number = click.IntRange(0)
    sample = click.option("--sample", type=number, metavar="N", help="Which of --data, from 0.")
    call = click.option(
        "--call", type=number, default=0, metavar="N", help="In a loop, which call, from 0."
    )
    return sample(call(run_options(callback)))


def open_sample(
    path: Path, inputs: InputChoice, sample: int | None, signature: str | None, runtime: Runtime
) -> Debugger:
    model = load_model(path, limits=runtime.limits)
    debugger = Debugger(model, inputs, signature=signature, runtime=runtime)
    if sample is not None:
        debugger.select_sample(sample)
    tell_notes((*(debugger.skipped if sample is None else ()), *debugger.sample.notes))
    return debugger
