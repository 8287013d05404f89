"""Runs a sample whole and keeps every value, so that single ops can run again on other values."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import is_
from typing import TypeAlias

from opscope.engine.errors import KernelError, ModelError
from opscope.engine.execution.backends import Runtime
from opscope.engine.execution.errors import OpError
from opscope.engine.execution.logging_resolver import KernelCall
from opscope.engine.execution.state import CallSite
from opscope.engine.kernels.kernel import Results
from opscope.engine.model import Array, Model, Op, TensorId
from opscope.inspector.checks.readers import Readers

Stack: TypeAlias = tuple[CallSite, ...]
Values: TypeAlias = dict[TensorId, Array]


@dataclass
class SubgraphCall:
    """One pass through a subgraph."""

    calls: dict[Op, KernelCall] = field(default_factory=dict)
    values: Values = field(default_factory=dict)  # for a variable, as it was first read

    def readers(self, model: Model) -> Readers:
        return Readers(model, self.calls.values())


class RecordedRunner:
    def __init__(self, model: Model, subgraph: int, runtime: Runtime) -> None:
        self.model = model
        self.graph = model.subgraphs[subgraph]
        self.passes: dict[Stack, SubgraphCall] = {}  # The empty stack is the outermost pass.
        self.error: OpError | None = None  # what ended the last run early
        self.interpreter = runtime.interpreter(model, self._record)
        self._runtime = runtime

    @cached_property
    def spare(self) -> "RecordedRunner":
        """A second runner, for work that would disturb this one's record or its prepared ops."""
        return RecordedRunner(self.model, self.graph.index, self._runtime)

    def run(self, inputs: Sequence[Array], keep_state: bool) -> None:
        self.start(inputs, keep_state)
        while self.step():
            pass

    def start(self, inputs: Sequence[Array], keep_state: bool) -> None:
        self.passes = {(): SubgraphCall(values=dict(zip(self.graph.inputs, inputs, strict=True)))}
        self.error = None
        self.interpreter.start(inputs, self.graph.index, keep_state)

    def step(self) -> bool:
        if self.interpreter.finished:
            return False
        try:
            self.interpreter.step()
        except OpError as error:
            self.error = error
        return self.error is None

    def call(self, op: Op, inputs: Sequence[Array | None]) -> tuple[Results, str]:
        """The op's outputs for these inputs, and who computed them. No state changes."""
        if op.code == "STABLEHLO_COMPOSITE":
            arguments = [value for value in inputs if value is not None]
            self.spare.passes = {}
            return self.spare.interpreter.run(arguments, op.called_subgraphs[0]), ""
        try:
            prepared = self.interpreter.dispatcher.prepared(op, inputs)
            kernel = prepared.kernel.wrapped or prepared.kernel
            results = kernel.eval(prepared.plan, *inputs)
        except (KernelError, ModelError, ArithmeticError, LookupError, ValueError) as error:
            raise OpError(op, str(error)) from error
        return results[: len(op.outputs)], prepared.plan.backend or kernel.backend

    def rerun(self, ops: Iterable[Op], recorded: SubgraphCall, given: Values) -> Values:
        """`given`, with what the ops make of it. Any other input has its recorded value.

        An op that cannot run alone gives its recorded outputs.
        """
        values = dict(given)
        for op in ops:
            call = recorded.calls[op]
            own = zip(op.inputs, call.inputs, strict=True)
            inputs = [values.get(id, value) if id else None for id, value in own]
            is_known = all(map(is_, inputs, call.inputs)) or not runs_alone(op)
            outputs = call.outputs if is_known else self.call(op, inputs)[0]
            values.update(zip(op.outputs, outputs, strict=True))
        return values

    def _record(self, call: KernelCall) -> None:
        stack = self.interpreter.stack
        recorded = self.passes.get(stack) or self.passes.setdefault(stack, SubgraphCall())
        recorded.calls[call.op] = call
        for id, value in zip(call.op.inputs, call.inputs, strict=True):
            if id and value is not None:
                recorded.values.setdefault(id, value)
        recorded.values.update(zip(call.op.outputs, call.outputs, strict=True))


def runs_alone(op: Op) -> bool:
    """Loops, branches, resources and randomness need the whole run."""
    if op.called_subgraphs:
        return op.code == "STABLEHLO_COMPOSITE"
    return not op.has_effects or op.code == "CUSTOM"
