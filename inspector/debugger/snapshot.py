"""What the debugger looked like at one moment. Another thread may read it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from opscope.engine.execution.backends import Runtime
from opscope.engine.execution.errors import OpError
from opscope.engine.execution.trace import Event
from opscope.engine.model import Model, Op, OpId, Shape, Subgraph, TensorId
from opscope.engine.remedy import Message, remedies_of
from opscope.inspector.inputs import Dataset, InputChoice, Sample
from opscope.inspector.running.experiment import Experiment

from .breakpoints import Breakpoint


@dataclass(frozen=True)
class Stop:
    """Why the debugger stands where it does."""

    kind: Literal["start", "step", "pause", "breakpoint", "error", "end"]
    op: Op | None = None
    reason: str = ""  # for a breakpoint or an error, a clause about the op

    @property
    def message(self) -> str:
        if self.op and self.kind in ("breakpoint", "error"):
            verb = "Cannot run" if self.kind == "error" else "Stopped at"
            sentence = f"{verb} {self.op.label}: {self.reason.rstrip('.')}."
            return Message(sentence, *remedies_of(self.reason))
        if self.op and self.kind != "end":
            return f"{'Paused after' if self.kind == 'pause' else 'Ran'} {self.op.label}."
        return "The run is complete." if self.kind == "end" else "Before the first op."


@dataclass(frozen=True, eq=False)
class Snapshot:
    model: Model
    graph: Subgraph  # the one that the run starts in
    runtime: Runtime
    choice: InputChoice  # what made the dataset
    dataset: Dataset
    labels: tuple[str, ...]  # the names of the classes
    sample: Sample
    sample_index: int
    skipped: tuple[str, ...]  # why samples were passed over
    keep_state: bool
    run_number: int  # changes whenever `events` is not a continuation of the last snapshot's
    events: tuple[Event, ...]  # up to the frontier. Read their values through the debugger
    first_events: Mapping[OpId, int]
    cursor: int  # the event that is shown; -1 is before the first
    resized: Mapping[TensorId, Shape]
    edited: tuple[TensorId, ...]
    breakpoints: tuple[Breakpoint, ...]
    finished: bool  # the frontier is at the end
    moving: bool
    stop: Stop
    error: OpError | None  # the op just past the frontier cannot run

    @property
    def signature(self) -> str | None:
        """The key of the signature that runs. The first subgraph needs none."""
        keys = self.model.signature_keys(self.graph.index)
        return keys[0] if keys and self.graph.index else None

    @property
    def experiment(self) -> Experiment:
        return Experiment(self.model, self.dataset, self.graph.index, self.runtime, self.keep_state)

    @property
    def event(self) -> Event | None:
        return self.events[self.cursor] if self.cursor >= 0 else None

    @property
    def at_end(self) -> bool:
        return self.finished and self.cursor == len(self.events) - 1

    @cached_property
    def done(self) -> frozenset[OpId]:
        """The ops that have run by the cursor; in a running loop, in this iteration."""
        done = {id for id, first in self.first_events.items() if first <= self.cursor}
        if (event := self.event) and event.stack:
            for id in (*(site.op for site in event.stack), event.op.id):
                graph = self.model.subgraphs[id.subgraph]
                done.difference_update(op.id for op in graph.ops[graph.positions[id] :])
            done.add(event.op.id)
        return frozenset(done)

    @property
    def edited_ops(self) -> dict[OpId, str]:
        """The op that writes each edited tensor, or else those that read it."""
        marks = {}
        for id in self.edited:
            graph = self.model.subgraphs[id.subgraph]
            for op in [graph.producers[id]] if id in graph.producers else graph.readers.get(id, ()):
                marks[op.id] = f"You edited {graph.tensors[id].label}"
        return marks

    def event_of(self, op: OpId) -> Event | None:
        """The op's latest event up to the cursor."""
        if op not in self.done:
            return None
        if op.subgraph == self.graph.index:
            return self.events[self.first_events[op]]
        return next(e for e in self.events[self.cursor :: -1] if e.op.id == op)
