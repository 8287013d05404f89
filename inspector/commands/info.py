"""`opscope info`: what a model takes, gives and is made of."""

from collections import Counter
from pathlib import Path
from typing import Any

import click

from opscope.engine.arithmetic import Arithmetic
from opscope.engine.errors import OpscopeError
from opscope.engine.execution.backends import Backend, Runtime
from opscope.engine.format.bundle import bundle_of
from opscope.engine.format.reader import load_model
from opscope.engine.model import Model, describe_shape
from opscope.engine.words import plural
from opscope.inspector.analyses.findings import check_model
from opscope.inspector.analyses.targets import TargetReport, check_target
from opscope.inspector.analyses.targets.wording import headline
from opscope.inspector.graph.live_memory import LiveMemory, live_memory
from opscope.inspector.graph.overview import Overview, Port, describe_quantization, overview
from opscope.inspector.running.places import op_record
from opscope.inspector.text.columns import Column, number_column
from opscope.inspector.text.units import format_bytes

from .console import print_json, print_table, say, say_all, tell
from .findings import describe_finding, finding_lines, fp16_option
from .options import json_option, model_argument, runtime_options


@click.command()
@model_argument
@click.option("--ops", "list_ops", is_flag=True, help="List every op, not only their counts.")
@fp16_option
@json_option
@runtime_options
def command(
    model_path: Path,
    list_ops: bool,
    fp16: bool,
    as_json: bool,
    signature: str | None,
    runtime: Runtime,
) -> None:
    """Show MODEL's inputs, outputs, signatures, ops, memory and likely faults."""
    model = load_model(model_path, limits=runtime.limits)
    memory = live_memory(model, signature=signature)
    findings = check_model(model, runtime, fp16=fp16)
    summary = overview(model, signature)
    facts = _describe(model, summary)
    is_for_micro = runtime.arithmetic == Arithmetic.TFLM or runtime.backend == Backend.TFLITE_MICRO
    micro = _ask_micro(model, runtime) if is_for_micro else None
    if as_json:
        facts["arena_bytes"] = micro and micro.arena_bytes
        listed = list(map(describe_finding, findings))
        facts |= {"memory": _describe_memory(memory), "findings": listed}
        print_json(facts, model)
        return
    counts = (plural(len(facts["ops"]), "op"), plural(facts["subgraphs"], "subgraph"))
    say(f"{model.name}: {', '.join(counts)}, {plural(facts['bytes'], 'byte')}")
    if model.description:
        say(model.description)
    if len(facts["bundle_models"]) > 1:
        say(f"The bundle holds {', '.join(facts['bundle_models'])}. Choose one as FILE#NAME.")
    if version := summary.min_runtime_version:
        say(f"It needs a runtime of version {version} or later (its min_runtime_version).")
    for title, ports in (("Inputs", summary.inputs), ("Outputs", summary.outputs)):
        used = [column for column in _PORTS if any(column.value(p) is not None for p in ports)]
        print_table(used or _PORTS, ports, title)
    if summary.variables:
        print_table(_VARIABLES, summary.variables, "State")
    if summary.state_summary:
        say(summary.state_summary)
    if model.signatures:
        print_table(_SIGNATURES, model.signatures, "Signatures")
    if list_ops:
        outputs = Column(
            "Outputs", lambda op: ", ".join(model.tensor(t).summary for t in op.outputs)
        )
        print_table((*_OPS, outputs), model.all_ops(), "Ops")
    else:
        print_table(_OP_TYPES, summary.op_types, "Ops")
    if memory.peak_op:
        say()
        say(f"Peak activation memory: {format_bytes(memory.peak)} at {memory.peak_op.label}")
        say(f"  {memory.arena_summary}")
    if micro and micro.runs:
        say(f"  In TFLite Micro on this host, the whole arena is {micro.arena_bytes:,} bytes.")
    elif micro:
        say(f"  {headline(micro)} `opscope target --for {micro.target}` gives the reasons.")
    say()
    say_all(finding_lines(findings))


def _ask_micro(model: Model, runtime: Runtime) -> TargetReport | None:
    try:
        return check_target(model, Backend.TFLITE_MICRO, limits=runtime.limits)
    except OpscopeError as error:
        tell(f"The true arena is not known. {error}")
        return None


def _describe(model: Model, summary: Overview) -> dict[str, Any]:
    bundle = bundle_of(model)
    return {
        "model": model.name,
        "bundle_models": list(bundle.models) if bundle else [],
        "bytes": model.source.size if model.source else 0,
        "description": model.description,
        "subgraphs": len(model.subgraphs),
        "min_runtime_version": summary.min_runtime_version,
        "inputs": list(map(_describe_port, summary.inputs)),
        "outputs": list(map(_describe_port, summary.outputs)),
        "state": [
            {
                "name": variable.name,
                "type": variable.tensor.type,
                "shape": variable.tensor.shape,
                "subgraph": variable.tensor.id.subgraph,
                "op": variable.op.id.index if variable.op else None,
            }
            for variable in summary.variables
        ],
        "signatures": [
            {
                "key": signature.key,
                "subgraph": signature.subgraph,
                "inputs": {alias: id.index for alias, id in signature.inputs.items()},
                "outputs": {alias: id.index for alias, id in signature.outputs.items()},
            }
            for signature in model.signatures
        ],
        "op_counts": dict(Counter(op.name for op in model.all_ops()).most_common()),
        "ops": [
            {
                **op_record(op.id),
                "name": op.name,
                "composite": op.title if op.title != op.name else None,
                "version": op.version,
                "inputs": [id.index if id else None for id in op.inputs],
                "outputs": [id.index for id in op.outputs],
            }
            for op in model.all_ops()
        ],
    }


def _describe_memory(memory: LiveMemory) -> dict[str, Any]:
    op = memory.peak_op
    return {
        "peak_bytes": memory.peak,
        "subgraph": memory.graph.index,
        "op": op.id.index if op else None,
        "variable_bytes": memory.state_bytes,
        "planned_bytes": memory.planned_bytes,
    }


def _describe_port(port: Port) -> dict[str, Any]:
    tensor, quantization = port.tensor, None
    if tensor.is_quantized and (q := tensor.quantization):
        quantization = {"scales": q.scales, "zero_points": q.zero_points, "axis": q.axis}
    return {
        "name": tensor.name,
        "tensor": tensor.id.index,
        "alias": port.alias,
        "role": port.role,
        "type": tensor.type,
        "shape": tensor.shape,
        "shape_signature": tensor.dynamic_shape,
        "quantization": quantization,
    }


_PORTS = (
    number_column("Position", lambda port: port.position),
    number_column("Tensor", lambda port: port.tensor.id.index),
    Column("Name", lambda port: port.tensor.name),
    Column("Alias", lambda port: port.alias),
    Column("Role", lambda port: port.role),
    Column("Type", lambda port: port.tensor.type),
    Column("Shape", lambda port: port.tensor.dynamic_shape, describe_shape),
    Column("Quantization", lambda port: describe_quantization(port.tensor)),
)
_VARIABLES = (
    Column("Name", lambda variable: variable.name),
    Column("Holds", lambda variable: variable.tensor.summary),
    Column("Updated by", lambda variable: variable.op and variable.op.label),
)
_SIGNATURES = (
    Column("Key", lambda signature: signature.key),
    number_column("Subgraph", lambda signature: signature.subgraph),
    Column("Inputs", lambda signature: signature.inputs, ", ".join),
    Column("Outputs", lambda signature: signature.outputs, ", ".join),
)
_OPS = (
    number_column("Subgraph", lambda op: op.id.subgraph),
    number_column("Op", lambda op: op.id.index),
    Column("Name", lambda op: op.title),
    number_column("Version", lambda op: op.version),
    Column("Activation", lambda op: None if op.activation == "NONE" else op.activation),
)
_OP_TYPES = (
    Column("Name", lambda op_type: op_type.name),
    number_column("Count", lambda op_type: op_type.count),
    Column("Version", lambda op_type: ", ".join(map(str, op_type.versions))),
)
