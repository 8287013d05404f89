"""The target `xnnpack`: LiteRT on a CPU, as it runs by default."""

import re
from collections.abc import Iterator
from dataclasses import replace

from opscope.engine.errors import ModelError
from opscope.engine.format.writer import serialize_model
from opscope.engine.limits import Limits
from opscope.engine.model import Model, Op, Subgraph
from opscope.engine.native.advice import FIX_SHAPES, with_advice
from opscope.engine.native.kernels import BUILTIN_OPS, CUSTOM_OPS
from opscope.engine.native.mediapipe import TRANSPOSED_CONVOLUTION
from opscope.engine.native.process import LITERT, ToolError
from opscope.engine.native.trials import describe_types, file_content, made_up_inputs, may_loop
from opscope.engine.remedy import Message
from opscope.engine.rewrite.excerpt import cut_out
from opscope.inspector.running.progress import Progress

from .report import OpPlacement, Placed, TargetReport, failed_report

NAME = "xnnpack"
LITERT_OPS = BUILTIN_OPS | CUSTOM_OPS | {TRANSPOSED_CONVOLUTION, "STABLEHLO_COMPOSITE"}
_TIMED_SECONDS = 0.3
_SOURCE_PLACE = re.compile(r"ERROR: \[\S+\] ?|└ ")
_FAILED_NODE = re.compile(r"Node number (\d+) \((\w+)\) failed")


def check_xnnpack(model: Model, progress: Progress, limits: Limits) -> TargetReport:
    content, first = file_content(model), model.entry()
    try:
        delegated = set(_delegated(first, content, progress))
    except ToolError as error:
        return litert_refusal(model, NAME, error)
    notes = []
    for graph in list(model.subgraphs.values())[1:]:
        try:  # LiteRT tells only of a model's first subgraph.
            if graph.ops:
                part = cut_out(model, graph.ops, graph.tensors, graph.inputs, graph.outputs)
                delegated.update(_delegated(graph, serialize_model(part), progress))
        except (ToolError, ModelError):
            notes.append(f"Subgraph {graph.index} does not load alone, and is shown on the CPU.")
    ops = tuple(
        OpPlacement(op) if op in delegated else OpPlacement(op, Placed.CPU, _reason(model, op))
        for op in model.all_ops()
    )
    report = TargetReport(model, NAME, ops, flash_bytes=len(content))
    if may_loop(model):
        return replace(report, notes=(*notes, "It has a loop, so it was loaded but not run."))
    errors = []
    for inputs in made_up_inputs(first):
        arguments = content, inputs, _TIMED_SECONDS
        try:
            seconds, _ = LITERT.call(
                "time_model", *arguments, progress=progress, seconds=limits.native_seconds
            )
        except ToolError as error:
            errors.append(error)
            continue
        notes.append("The time is measured on this machine, on one thread.")
        return replace(report, seconds=seconds, notes=tuple(notes))
    return litert_refusal(model, NAME, errors[0])


def litert_refusal(model: Model, target: str, error: ToolError) -> TargetReport:
    """LiteRT stops at the first op that fails. Every op that it has no kernel for is added."""
    reasons = {
        op: f"LiteRT has no kernel for {op.name}. Replace it, or link a kernel into your app."
        for op in model.all_ops()
        if op.name not in LITERT_OPS
    }
    for number, name in _FAILED_NODE.findall(f"{error} {error.log}"):
        for op in model.entry().ops[int(number) :][:1]:
            if op.name == name:
                reasons.setdefault(op, f"{str(error).partition('Node number')[0].strip(' .')}.")
    if not reasons:
        return failed_report(model, target, _problem(model, error))
    unknown = "The model does not run, so this op was not placed."
    ops = (
        OpPlacement(op, Placed.REFUSED if op in reasons else Placed.CPU, reasons.get(op, unknown))
        for op in model.all_ops()
    )
    return TargetReport(model, target, tuple(ops))


def _problem(model: Model, error: ToolError) -> str:
    """LiteRT's error may say only that it failed. The cause is then in its log."""
    logged = re.findall(r"^ERROR: \[model_load.*", error.log, re.M)
    parts = (_SOURCE_PLACE.sub("", text).strip(" .") for text in (str(error), *logged))
    problem = f"{'. '.join(parts)}."
    if any(-1 in model.tensor(id).dynamic_shape for id in model.entry().inputs):
        return Message(
            f"{problem} The model has dynamic sizes, which may be the cause.", FIX_SHAPES
        )
    return problem


def _delegated(graph: Subgraph, content: bytes, progress: Progress) -> Iterator[Op]:
    """LiteRT gives the two ends of each delegated part. The part is all that lies between."""
    ids = list(graph.tensors)
    for inputs, outputs in LITERT.call("delegated_parts", content, progress=progress).value:
        seen, waiting = {ids[at] for at in inputs if at >= 0}, [ids[at] for at in outputs]
        while waiting:
            if (id := waiting.pop()) not in seen and (op := graph.producers.get(id)):
                seen.add(id)
                waiting += op.present_inputs
                yield op


def _reason(model: Model, op: Op) -> str:
    if op.called_subgraphs:
        return "LiteRT itself runs control flow. XNNPACK may still take the ops inside."
    cause = f"XNNPACK does not take this {op.name} of {describe_types(model, op)}."
    return with_advice(model, op, cause, "LiteRT's own kernel runs it; replace it if that is slow.")
