"""What a target's own runtime or compiler says about a model, as plain data."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from opscope.engine.model import Model, Op, Tensor
from opscope.engine.remedy import Remedy, remedies_of

from .arena import Arena
from .partitions import split_into_runs


class Placed(StrEnum):
    TARGET = "target"
    CPU = "cpu"
    REFUSED = "refused"


@dataclass(frozen=True)
class OpPlacement:
    op: Op
    placed: Placed = Placed.TARGET
    reason: str = ""  # Sentences. For an op on the target, they are a warning.
    cycles: int | None = None  # Vela's estimate

    @property
    def remedies(self) -> tuple[Remedy, ...]:
        return remedies_of(self.reason)


class Partition(NamedTuple):
    """Ops of one subgraph that run in one place, one after another."""

    placed: Placed
    ops: tuple[Op, ...]


class Crossing(NamedTuple):
    """A tensor that passes between the target and the CPU."""

    tensor: Tensor
    source: int  # an index into the report's partitions, as is `destination`
    destination: int

    @property
    def nbytes(self) -> int:
        return self.tensor.nbytes


@dataclass(frozen=True, eq=False)
class TargetReport:
    model: Model
    target: str
    ops: tuple[OpPlacement, ...]  # of every subgraph, in the file's order
    problem: str = ""  # why the model does not run, where refused ops do not explain it
    arena: Arena | None = None  # TFLite Micro's
    ram_bytes: int | None = None
    flash_bytes: int | None = None
    cycles: int | None = None  # Vela's estimate, which leaves out the ops on the CPU
    seconds: float | None = None  # for one inference
    notes: tuple[str, ...] = ()  # where the figures come from, and what was not checked

    @property
    def runs(self) -> bool:
        return self.places_every_op and not self.problem

    @property
    def places_every_op(self) -> bool:
        """Then the partitions and crossings hold, even if a `problem` stops the model."""
        return not self.placed(Placed.REFUSED)

    @property
    def arena_bytes(self) -> int | None:
        return self.arena.total if self.arena else None

    def placed(self, where: Placed) -> list[OpPlacement]:
        return [entry for entry in self.ops if entry.placed == where]

    @cached_property
    def partitions(self) -> tuple[Partition, ...]:
        """In the order in which they can run."""
        places = {entry.op: entry.placed for entry in self.ops}
        return tuple(
            Partition(places[ops[0]], ops)
            for graph in self.model.subgraphs.values()
            for ops in split_into_runs(graph, places)
        )

    @cached_property
    def crossings(self) -> tuple[Crossing, ...]:
        parts = self.partitions
        writers = {id: at for at, part in enumerate(parts) for op in part.ops for id in op.outputs}
        reads = dict.fromkeys(
            (id, at) for at, part in enumerate(parts) for op in part.ops for id in op.present_inputs
        )
        return tuple(
            Crossing(self.model.tensor(id), writers[id], at)
            for id, at in reads
            if id in writers
            and {parts[writers[id]].placed, parts[at].placed} == {Placed.TARGET, Placed.CPU}
            and id not in self.model.subgraphs[id.subgraph].static_tensors
        )

    def over_budget(self, *, ram: int | None = None, flash: int | None = None) -> list[str]:
        """A sentence for each budget, in bytes, that is exceeded or could not be checked."""
        sentences = []
        needs = ("RAM", self.ram_bytes, ram), ("flash", self.flash_bytes, flash)
        for name, needed, budget in needs:
            if budget is None:
                continue
            if needed is None:
                sentences.append(
                    f"The {name} budget is not checked: {self.target} gives no figure."
                )
            elif needed > budget:
                sentences.append(
                    f"It needs {needed:,} bytes of {name} on {self.target}, "
                    f"{needed - budget:,} over the budget of {budget:,}."
                )
        return sentences


def failed_report(model: Model, target: str, problem: str) -> TargetReport:
    """The report of a tool that gave up on the whole model, so that no op runs."""
    ops = tuple(OpPlacement(op, Placed.REFUSED, problem) for op in model.all_ops())
    return TargetReport(model, target, ops, problem)
