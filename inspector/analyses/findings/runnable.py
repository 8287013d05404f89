"""Ops and tensors that are broken in the file, and ops that cannot run."""

from collections.abc import Iterator

from opscope.engine.errors import KernelError, ModelError
from opscope.engine.execution.backends import Runtime
from opscope.engine.execution.errors import OpError
from opscope.engine.execution.refusal import supply_outputs
from opscope.engine.execution.resolvers import Unsupported
from opscope.engine.execution.trace import Event
from opscope.engine.kernels.view import OpView
from opscope.engine.model import Model, Op
from opscope.engine.remedy import Message, Remedy, remedies_of
from opscope.engine.words import capitalized
from opscope.inspector.checks.finding import Finding, at_op, at_tensor, merged
from opscope.inspector.checks.sizes import size_fault, window_too_large
from opscope.inspector.debugger.run import Run
from opscope.inspector.text.remedies import CHOOSE_BACKEND

_EXPORT_AGAIN = "Copy or export the model again. The ops before this place still run."
_WORK_AROUND = "Choose another backend, or supply its outputs from files to go on past it."
# Each limit's flag, by a word in the message about that limit.
_LIMIT_FLAGS = {
    " bytes": "--max-tensor-bytes",
    " nested": "--max-call-depth",
    " iterations": "--max-loop-iterations",
    " seconds": "--max-native-seconds",
}


def broken_parts(model: Model) -> Iterator[Finding]:
    for graph in model.subgraphs.values():
        for op in graph.ops:
            if op.invalid_reason:
                problem = _sentence(op.invalid_reason)
                yield at_op(op, "broken", "error", "Broken op", problem, _EXPORT_AGAIN)
        for tensor in graph.tensors.values():
            if tensor.invalid_reason:
                problem = _sentence(f"{tensor.label} is unusable: {tensor.invalid_reason}")
                title, advice = "Broken tensor", _EXPORT_AGAIN
                if "over the limit" in tensor.invalid_reason:
                    title, advice = "Tensor too large", _raise_limit(tensor.invalid_reason)
                yield at_tensor(model, tensor, "broken", "error", title, problem, advice)
        for tensor in map(model.tensor, graph.outputs):
            has_value = tensor.is_constant or tensor.is_variable or tensor.id in graph.inputs
            if not (has_value or tensor.invalid_reason or tensor.id in graph.producers):
                problem = f"No op writes {tensor.label}, which is an output."
                title = "Output without a value"
                yield at_tensor(model, tensor, "broken", "error", title, problem, _EXPORT_AGAIN)


def ops_without_kernels(model: Model, runtime: Runtime) -> Iterator[Finding]:
    """One finding for all ops that share a name and a reason."""
    resolver = runtime.resolver()
    refused = []
    for op in model.all_ops():
        if is_broken(model, op):
            continue
        try:
            found = resolver.resolve(OpView.as_declared(model, op, runtime.arithmetic))
        except (KernelError, ModelError) as error:
            found = Unsupported(str(error))
        if isinstance(found, Unsupported):
            refused.append(_no_kernel(op, found.reason))
    return merged(refused, lambda f: (f.op and model.op(f.op).name, f.problem))


def declared_window(model: Model, op: Op) -> Finding | None:
    """The shapes in a called subgraph are only placeholders, so its ops are checked as they run."""
    if op.id.subgraph or not op.present_inputs:
        return None
    return window_too_large(model, op, model.tensor(op.present_inputs[0]).dynamic_shape)


def empty_window(run: Run, event: Event) -> Finding | None:
    if event.op.options.get("padding") != "VALID" or not event.inputs or event.inputs[0] is None:
        return None
    return window_too_large(run.model, event.op, event.inputs[0].shape)


def failed_op(run: Run, error: OpError) -> Finding:
    """Its input's size, if that explains the failure, or else what the kernel said."""
    given = [run.latest_value(id) for id in error.op.present_inputs[:1]]
    if fault := size_fault(run.model, error.op, [None if v is None else v.shape for v in given]):
        return fault
    remedies = CHOOSE_BACKEND, supply_outputs(error.op)
    advice = Message(f"Look at its inputs and options. {_WORK_AROUND}", *remedies)
    advice = _raise_limit(error.reason) if "the limit of" in error.reason else advice
    return at_op(error.op, "cannot-run", "error", "Op fails", _sentence(error.reason), advice)


def is_broken(model: Model, op: Op) -> bool:
    return bool(op.invalid_reason) or any(
        model.tensor(t).invalid_reason for t in (*op.present_inputs, *op.outputs)
    )


def _no_kernel(op: Op, reason: str) -> Finding:
    """The resolvers' reason ends in what to do, after a semicolon."""
    cause, _, what_to_do = reason.partition("; ")
    problem = _sentence(f"a run stops here: {cause or 'there is no kernel for it'}")
    remedies = remedies_of(reason) or (CHOOSE_BACKEND, supply_outputs(op))
    advice = Message(_sentence(what_to_do or _WORK_AROUND), *remedies)
    return at_op(op, "cannot-run", "error", "No kernel", problem, advice)


def _raise_limit(reason: str) -> Message:
    flags = (flag for word, flag in _LIMIT_FLAGS.items() if word in reason)
    remedies = (Remedy("limit", "Raise the limit", f"{flag} N") for flag in flags)
    return Message("If the model really needs this much, raise the limit.", *remedies)


def _sentence(clause: str) -> str:
    return f"{capitalized(clause).rstrip('.')}."
