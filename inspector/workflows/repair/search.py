"""Builds and measures each attempt, judges whether it helped, and remembers the best model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from time import monotonic
from typing import Any, Generic, Protocol, TypeVar

from opscope.engine.errors import InputError, OpscopeError
from opscope.engine.execution.backends import Runtime
from opscope.engine.model import Model, OpId
from opscope.inspector.analyses.calibration.fidelity import Fidelity, FloatReference, MeasuredModel
from opscope.inspector.analyses.calibration.goal import Goal
from opscope.inspector.running.progress import Progress

from .cost import Cost
from .target import TargetGate

_LEAST_GAIN_DB = 0.15
_TOLERATED_LOSS_DB = 0.5  # in the worst part, when the parts gain on the whole
_NOISE_DB = 3.0  # below this a part holds only noise, and one noise is as bad as another
_NOT_INT8 = "At most half of the MACs may leave int8, unless you set a goal of your own."


class Kind(StrEnum):
    START = "start"
    RANGES = "ranges"
    EQUALIZATION = "equalization"
    BIASES = "bias correction"
    JOINS = "joined outputs"
    REQUANTIZATION = "quantize again"
    PRECISION = "precision"


class Draft(Protocol):
    """All that decides one quantized model."""

    def build(self, runtime: Runtime, progress: Progress) -> MeasuredModel: ...


D = TypeVar("D", bound=Draft)


@dataclass(frozen=True)
class Attempt:
    number: int  # 0 is the starting point
    kind: Kind
    description: str  # a sentence
    ops: tuple[OpId, ...] = ()  # where it acts, in the model that was given
    builds_on: int | None = None  # the number of the attempt that it is compared with
    fidelity: Fidelity | None = None  # None if it was refused
    gain_db: float | None = None
    more_bytes: int | None = None
    more_macs: int | None = None  # outside int8
    refusal: str = ""  # a sentence
    is_kept: bool = False


@dataclass(frozen=True, eq=False)
class Candidate(Generic[D]):
    draft: D
    subject: MeasuredModel
    fidelity: Fidelity
    cost: Cost
    lineage: tuple[int, ...]  # the attempts that led to it, its own last


class OutOfTimeError(Exception):
    """The time budget is spent."""


class Search:
    def __init__(
        self,
        reference: FloatReference,
        goal: Goal,
        progress: Callable[[], None],
        on_attempt: Callable[[Attempt], None],
        gate: TargetGate | None,
    ) -> None:
        self.reference, self.goal, self.gate = reference, goal, gate
        self.runtime = reference.experiment.runtime
        self.is_thorough = not goal  # with no goal given, every free remedy is tried
        self.deadline: float | None = None
        self.notes: list[str] = []  # sentences; the result drops the repeats
        self._progress, self._on_attempt = progress, on_attempt
        self._attempts: list[Attempt] = []
        self.first: Candidate[Any]
        self.best: Candidate[Any]

    def tick(self, done: int = 0, total: int = 0) -> None:
        """The progress function for every step of the search."""
        self._progress()
        if self.deadline is not None and monotonic() > self.deadline:
            raise OutOfTimeError

    def start(self, description: str, draft: D) -> Candidate[D]:
        subject = draft.build(self.runtime, self.tick)
        if self.gate:  # a target that is not installed is reported before the search
            self.gate.refusal(subject.model)
        self.first = self.best = first = self._measured(draft, subject, Cost.of(subject.model), ())
        self.goal = self.goal or Goal.usual(first.fidelity)
        if obstacle := self.goal.obstacle(first.fidelity):
            raise InputError(obstacle)
        self._record(Attempt(0, Kind.START, description, fidelity=first.fidelity))
        return first

    def attempt(
        self,
        base: Candidate[Any],
        kind: Kind,
        description: str,
        draft: D,
        ops: tuple[OpId, ...] = (),
    ) -> Candidate[D] | None:
        """Build and measure a change to `base`. None if the model cannot be made, run or used."""
        try:
            subject = draft.build(self.runtime, self.tick)
            cost = Cost.of(subject.model)
            if not (refusal := self._objection(subject.model, cost)):
                made = self._measured(draft, subject, cost, base.lineage)
        except OpscopeError as error:
            refusal = str(error)
        if refusal:
            self.refuse(base, kind, description, refusal)
            return None
        attempt = Attempt(
            len(self._attempts),
            kind,
            description,
            ops,
            builds_on=base.lineage[-1],
            fidelity=made.fidelity,
            gain_db=made.fidelity.gain_over(base.fidelity).value,
            more_bytes=made.cost.bytes - base.cost.bytes,
            more_macs=made.cost.macs_outside_int8 - base.cost.macs_outside_int8,
        )
        self._record(attempt)
        return made

    def refuse(self, base: Candidate[Any], kind: Kind, description: str, reason: str) -> None:
        number = len(self._attempts)
        self._record(Attempt(number, kind, description, (), base.lineage[-1], refusal=reason))

    def better(self, base: Candidate[D], made: Candidate[D] | None) -> Candidate[D]:
        """`made` if it helps, and else `base`."""
        return self.keep(made) if made and self.helps(base, made) else base

    def keep(self, made: Candidate[D]) -> Candidate[D]:
        if self.helps(self.best, made):
            self.best = made
        return made

    def helps(self, base: Candidate[Any], made: Candidate[Any]) -> bool:
        """It gains more than chance would, and not at the expense of the goal or the worst part."""
        before, after = base.fidelity, made.fidelity
        gain = after.gain_over(before)
        is_clear = gain.value >= _LEAST_GAIN_DB and (after.samples == 1 or gain.low > -gain.value)
        old, new = (max(side.worst_snr_db.value, _NOISE_DB) for side in (before, after))
        return is_clear and new > old - _TOLERATED_LOSS_DB and not self.goal.is_lost(before, after)

    def is_done(self, candidate: Candidate[Any]) -> bool:
        """Whether even the remedies that cost nothing can stop."""
        return not self.is_thorough and self.goal.is_safely_met(candidate.fidelity)

    def attempts(self, chosen: Candidate[Any]) -> tuple[Attempt, ...]:
        return tuple(replace(one, is_kept=one.number in chosen.lineage) for one in self._attempts)

    def _objection(self, model: Model, cost: Cost) -> str:
        moved = cost.macs_outside_int8 - self.first.cost.macs_outside_int8
        if self.is_thorough and 2 * moved > cost.macs:
            self.notes.append(_NOT_INT8)
            return "That is too much for the default goal."
        return self.gate.objection(model, self.first.subject.model) if self.gate else ""

    def _measured(
        self, draft: D, subject: MeasuredModel, cost: Cost, lineage: tuple[int, ...]
    ) -> Candidate[D]:
        (fidelity,) = self.reference.measure([subject], self.tick)
        return Candidate(draft, subject, fidelity, cost, (*lineage, len(self._attempts)))

    def _record(self, attempt: Attempt) -> None:
        self._attempts.append(attempt)
        self._on_attempt(attempt)
