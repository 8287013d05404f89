"""One run of a model on one sample: its trace so far, and the state to go on from."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from opscope.engine.errors import InputError
from opscope.engine.execution.backends import Runtime
from opscope.engine.execution.errors import OpError
from opscope.engine.execution.interpreter import Interpreter
from opscope.engine.execution.logging_resolver import KernelCall, LoggingResolver
from opscope.engine.execution.resolvers import ResolverChain
from opscope.engine.execution.state import CallSite, State
from opscope.engine.execution.store import ValueStore
from opscope.engine.execution.substitutes import SUPPLIED, Record, Replay, SuppliedOutputs
from opscope.engine.execution.trace import Event, Trace
from opscope.engine.model import Array, Model, TensorId
from opscope.inspector.checks.readers import Readers, may_discard_clipping
from opscope.inspector.measures.clipping import Clipping, measure_clipping

_MOST_OPS_AHEAD = 2000  # so that a long loop cannot hold up a breakpoint


class Edit(NamedTuple):
    after: int  # the event that it follows; -1 is before the first
    tensor: TensorId
    value: Array


class Machine:
    """An interpreter that runs take turns on, so that they share its prepared kernels."""

    def __init__(self, model: Model, runtime: Runtime) -> None:
        self.model = model
        self.runtime = runtime
        self.supplied = SuppliedOutputs()
        self.calls: list[KernelCall] = []
        resolver = LoggingResolver(
            ResolverChain(self.supplied, runtime.resolver()), self.calls.append
        )
        self.interpreter = Interpreter(model, resolver, runtime.arithmetic, runtime.limits)
        self.interpreter.bypassed = self.supplied.outputs

    def like(self, model: Model, runtime: Runtime) -> "Machine":
        """Supplied outputs carry over to an edit of the same file."""
        machine = Machine(model, runtime)
        if model.source is self.model.source:
            machine.supplied.outputs.update(self.supplied.outputs)
        return machine


class Run:
    def __init__(self, machine: Machine, start: State, store: ValueStore) -> None:
        self.model = machine.model
        self.start = start
        self.state = start.copy()
        self.trace = Trace(machine.model, store)
        self.edits: tuple[Edit, ...] = ()
        self.error: OpError | None = None
        self._machine = machine
        self._bound_stack: tuple[CallSite, ...] = ()  # the calls whose arguments are in the trace
        self._clipping: dict[int, Clipping | None] = {}
        first = start.frames[0]
        self.graph = first.graph
        for id, value in first.values.items():
            self.trace.bind(id, value, -1, ())

    @property
    def events(self) -> list[Event]:
        return self.trace.events

    @property
    def finished(self) -> bool:
        return self.state.frames[0].position == len(self.graph.ops)

    def step(self) -> bool:
        """Record one more event. False at the end, or at an op that fails; see `error`."""
        if self.finished:
            return False
        if len(self.events) >= (most := self._machine.runtime.limits.trace_events):
            # Between two ops of a loop, the innermost frame may have no op left to blame.
            frame = next(f for f in reversed(self.state.frames) if f.position < len(f.graph.ops))
            reason = f"the run has reached the limit of {most:,} recorded ops"
            self.error = OpError(frame.graph.ops[frame.position], reason)
            return False
        self.trace.store.make_room()
        interpreter = self._machine.interpreter
        interpreter.state, self.error = self.state, None
        try:
            interpreter.step()
        except OpError as error:
            self.error = error
            return False
        self._record(self._machine.calls.pop())
        return True

    def value(self, id: TensorId, event: int) -> Array | None:
        """A tensor's stored values just after an event; None if it has none yet."""
        if write := self.trace.last_write(id, event):
            return write.slot.get()
        tensor = self.model.tensor(id)
        if tensor.is_variable and not tensor.invalid_reason:
            return self.start.variables.get(id, tensor.initial_state())
        return tensor.value if tensor.is_constant else None

    def latest_value(self, id: TensorId) -> Array | None:
        """A tensor's stored values as far as the run has got."""
        return self.value(id, len(self.events) - 1)

    def producing_event(self, id: TensorId, event: int) -> Event | None:
        """The event that gave a tensor the value that it has after `event`; None if no op did."""
        write = self.trace.last_write(id, event)
        return self.events[write.event] if write and write.by_op else None

    def clipping(self, event: Event) -> Clipping | None:
        if event.plan.stages and event.number not in self._clipping:
            measured = measure_clipping(self.model, event.op, event.plan, event.inputs)
            self._clipping[event.number] = measured
        return self._clipping.get(event.number)

    def harmful_clipping(self, event: Event) -> Clipping | None:
        """The clipping of an event, apart from the values that later ops discard."""
        clipping = self.clipping(event)
        if clipping and clipping.count and may_discard_clipping(self.model, event.op.outputs[0]):
            return self.readers_after(event.number).clipping(event)
        return clipping

    def readers_after(self, event: int) -> Readers:
        """Readers that have not run yet are tried on a copy of the state, and are not recorded."""
        return Readers(self.model, self._calls_after(event))

    def _calls_after(self, event: int) -> Iterator[Event | KernelCall]:
        yield from (self.events[number] for number in range(event + 1, len(self.events)))
        interpreter, state = self._machine.interpreter, self.state.copy()
        for _ in range(_MOST_OPS_AHEAD):
            if state.frames[0].position == len(self.graph.ops):
                return
            interpreter.state = state
            try:
                interpreter.step()
            except OpError:
                return
            finally:
                interpreter.state = self.state
            yield self._machine.calls.pop()

    def records(self, count: int | None = None) -> Iterator[Record]:
        for e in self.events[:count]:
            yield Record(e.op.id, e.backend, e.nanoseconds, e.plan.updates, e.results, e.plan)

    def sibling(self) -> "Run":
        """A run that has not begun, from the same start and within the same budget."""
        return Run(self._machine, self.start, self.trace.store)

    def branch(self, edit: Edit) -> "Run":
        """This run's past up to the edit. Edits of what was computed later are left out."""
        branch = self.sibling()
        kept = [
            other._replace(after=min(other.after, edit.after))
            for other in self.edits
            if other.after <= edit.after or self.is_given(other.tensor)
        ]
        branch.replay(self.records(edit.after + 1), [*kept, edit])
        return branch

    def is_given(self, id: TensorId) -> bool:
        """Whether it is a weight or an input of the model, which no op of the run computes."""
        tensor = self.model.tensor(id)
        return (tensor.is_constant or id in self.graph.inputs) and not tensor.is_variable

    def is_argument(self, id: TensorId) -> bool:
        """Whether a control-flow op gives it its value."""
        return id.subgraph != self.graph.index and id in self.model.subgraphs[id.subgraph].inputs

    def replay(self, records: Iterable[Record], edits: Iterable[Edit]) -> None:
        """Give a fresh run a recorded past, without computing any of it."""
        calls: list[KernelCall] = []
        runtime = self._machine.runtime
        resolver = LoggingResolver(Replay(lambda: record), calls.append)
        replayer = Interpreter(self.model, resolver, runtime.arithmetic, runtime.limits)
        replayer.state, self.edits = self.state, tuple(edits)
        self._apply_edits(replayer)
        for record in records:
            self.trace.store.make_room()
            replayer.bypassed = (record.op,) if record.backend == SUPPLIED else ()
            replayer.step()
            call = calls.pop()._replace(backend=record.backend, nanoseconds=record.nanoseconds)
            if call.op.id != record.op:
                raise InputError(f"The recorded run has another op in place of {call.op.label}.")
            if record.plan:
                call = call._replace(plan=record.plan)
            elif record.backend == "numpy":  # the real plan has the stages
                dispatcher = self._machine.interpreter.dispatcher
                with np.errstate(all="ignore"):
                    call = call._replace(plan=dispatcher.prepared(call.op, call.inputs).plan)
            self._record(call)
            self._apply_edits(replayer)

    def _apply_edits(self, interpreter: Interpreter) -> None:
        for edit in self.edits:
            if edit.after == len(self.events) - 1:
                interpreter.set_value(edit.tensor, edit.value)
                if self.is_argument(edit.tensor):
                    continue  # it is bound when its subgraph is called
                stacks = [
                    f.stack for f in self.state.frames if f.graph.index == edit.tensor.subgraph
                ]
                self.trace.bind(edit.tensor, edit.value, edit.after, stacks[-1] if stacks else ())

    def _record(self, call: KernelCall) -> None:
        frames = self.state.frames
        stack = frames[-1].stack
        if stack is not self._bound_stack:
            for frame in frames[1:]:
                if frame.stack != self._bound_stack[: len(frame.stack)]:
                    for id, value in zip(frame.graph.inputs, frame.arguments, strict=True):
                        self.trace.bind(id, value, len(self.events), frame.stack)
            self._bound_stack = stack
        self.trace.record(call, stack)
