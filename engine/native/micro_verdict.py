"""Whether the real TFLite Micro runs a model, and if not, every op that it refuses.

The runtime stops at the first op that it refuses, so each op is then tried alone. Many kernels
check their types only when they run, so a trial both allocates and invokes.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from opscope.engine.errors import ModelError
from opscope.engine.kernels.view import OpView
from opscope.engine.limits import DEFAULT_LIMITS, Limits
from opscope.engine.model import Array, Model, Op
from opscope.engine.remedy import Message
from opscope.engine.rewrite.use_index import reachable

from .advice import QUANTIZE, with_advice
from .kernels import resource_reason
from .micro import MICRO, lacks_kernel, logged_cause
from .process import Reply, ToolError
from .trials import alone, describe_types, file_content, made_up_inputs, may_loop

_LARGEST_ARENA = 2**30
_ARENA_LINE = re.compile(r"Arena allocation (?:head|tail) (\d+) bytes")
_FAILED_NODE = re.compile(r"Node (\S+) \(number (\d+)")


class ArenaUse(NamedTuple):
    head: int  # planned tensors and scratch buffers
    tail: int  # the runtime's records, the kernels' data and variables


@dataclass(frozen=True)
class MicroVerdict:
    arena: ArenaUse | None  # None if the model does not allocate
    refused: dict[Op, Message] = field(default_factory=dict)
    problem: str = ""  # why the model does not run, if no op is to blame
    caveat: str = ""  # what was not tried


def run_in_micro(
    model: Model,
    calls: Sequence[Sequence[Array]],
    progress: Callable[[int, int], None],
    limits: Limits = DEFAULT_LIMITS,
    outputs: int = 0,
) -> Reply:
    """Allocate the model, and invoke it once for each call. `arena_use` reads the log."""
    written = sum(tensor.nbytes for tensor in model.all_tensors() if not tensor.is_constant)
    arguments = file_content(model), min(2 * written, _LARGEST_ARENA), calls, outputs
    return MICRO.call("run", *arguments, progress=progress, seconds=limits.native_seconds)


def arena_use(log: str) -> ArenaUse | None:
    sizes = _ARENA_LINE.findall(log)
    return ArenaUse(*map(int, sizes)) if sizes else None


def micro_verdict(
    model: Model, progress: Callable[[int, int], None], limits: Limits = DEFAULT_LIMITS
) -> MicroVerdict:
    is_invoked = not may_loop(model)
    arena, error = _try(model, is_invoked, progress, limits)
    if not error and len(model.subgraphs) == 1:
        return MicroVerdict(arena)
    # All subgraphs are prepared, but only the first and those that it calls are ever invoked.
    invoked = reachable(model, list(model.subgraphs)[:1])
    ops = [op for op in model.all_ops() if op.id.subgraph in invoked or not arena]
    refused = refused_ops(model, ops, progress, limits, is_allocated=arena is not None)
    if refused or not error:
        caveat = "" if is_invoked or refused else "It has a loop, so its ops were run one by one."
        return MicroVerdict(arena, refused, caveat=caveat)
    cause = logged_cause(error) or str(error)
    if arena:
        caveat = f"Each op runs alone, but the whole model failed on made-up inputs: {cause}."
        return MicroVerdict(arena, caveat=caveat)
    if op := _failed_op(model, error):
        return MicroVerdict(None, {op: _explain(model, op, error)})
    if logged_cause(error):
        cause = f"TFLite Micro cannot load it: {cause}"
    return MicroVerdict(None, problem=f"{cause}.")


def refused_ops(
    model: Model,
    ops: Sequence[Op],
    progress: Callable[[int, int], None],
    limits: Limits,
    *,
    is_allocated: bool = False,
) -> dict[Op, Message]:
    """With `is_allocated`, the whole model allocates, so only a failure to invoke counts."""
    refused, missing = {}, dict[str, ToolError]()
    for done, op in enumerate(ops):
        progress(done, len(ops))
        if op.name in missing:
            refused[op] = _explain(model, op, missing[op.name])
            continue
        # Such an op cannot run apart from its model. It can only be looked up in the resolver.
        is_tied = op.called_subgraphs or resource_reason(OpView.as_declared(model, op), MICRO)
        try:
            arena, error = _try(alone(model, [op]), not is_tied, lambda *_: None, limits)
        except ModelError as unwritable:
            if not is_allocated and op.invalid_reason:
                refused[op] = Message(str(unwritable))
            continue
        if not error or (is_allocated and not arena):
            continue
        if lacks_kernel(error) and f"op code {op.code}" in error.log:
            missing[op.name] = error
        elif is_tied:
            continue
        refused[op] = _explain(model, op, error)
    return refused


def _try(
    model: Model, is_invoked: bool, progress: Callable[[int, int], None], limits: Limits
) -> tuple[ArenaUse | None, ToolError | None]:
    graph, errors = next(iter(model.subgraphs.values())), []
    for inputs in made_up_inputs(graph):
        calls = [inputs] if is_invoked else []
        try:
            return arena_use(run_in_micro(model, calls, progress, limits).log), None
        except ToolError as error:
            errors.append(error)
            if not arena_use(error.log) or "no answer within" in str(error):
                break
    return arena_use(errors[0].log), errors[0]


def _failed_op(model: Model, error: ToolError) -> Op | None:
    """The log gives the op's name and position, but not its subgraph."""
    if not (node := _FAILED_NODE.search(error.log)):
        return None
    at = int(node[2])
    ops = (op for graph in model.subgraphs.values() for op in graph.ops[at : at + 1])
    return next((op for op in ops if op.name == node[1]), None)


def _explain(model: Model, op: Op, error: ToolError) -> Message:
    """The cause and what to do. The runtime's own words are often a condition in C++."""
    if op.name == "ethos-u":
        return Message("It holds code for an Ethos-U, which only a build for that chip runs.")
    if lacks_kernel(error):
        advice = "Replace it in the source model, or register a kernel of your own."
        return with_advice(model, op, f"TFLite Micro has no {op.name}.", advice)
    said, advice = logged_cause(error) or str(error), ""
    cause = f'TFLite Micro refuses {op.name} of {describe_types(model, op)}: "{said}".'
    tensors = [model.tensor(id) for id in (*op.present_inputs, *op.outputs)]
    weights = [tensor for tensor in tensors if tensor.is_constant and tensor.is_quantized]
    if any(tensor.type == "uint8" and tensor.is_quantized for tensor in tensors):
        advice = Message("Requantize the model from uint8 to int8.", QUANTIZE)
    elif weights and tensors[0].type == "float32":
        words = f"It has a float input and {weights[0].type} weights: quantize fully or stay float."
        advice = Message(words, QUANTIZE)
    return with_advice(model, op, cause, advice)
