"""Streams samples over a setup, and holds what came of it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import inf
from typing import NamedTuple

import numpy as np

from opscope.engine.errors import InputError
from opscope.engine.model import Array, Op, Tensor, TensorId
from opscope.inspector.inputs import Dataset, Skipped
from opscope.inspector.measures.agreement import OutputAgreement, Predictions
from opscope.inspector.measures.differences import Verdict
from opscope.inspector.measures.error_sums import ErrorSums
from opscope.inspector.running.experiment import Experiment, SampleLoop, SampleRun
from opscope.inspector.running.progress import Progress, no_progress

from .rows import ComparedTensor, Measurement, Observation, Pair
from .setup import ComparisonSetup


@dataclass(eq=False)
class Comparison:
    setup: ComparisonSetup = field(repr=False)
    experiment: Experiment = field(repr=False)  # The samples were made for its model.
    agreement: OutputAgreement = field(repr=False)
    sample_count: int = 0
    is_random: bool = False  # an input was left out
    skipped: list[Skipped] = field(default_factory=list)

    @property
    def dataset(self) -> Dataset:
        return self.experiment.dataset

    @property
    def outputs(self) -> dict[Tensor, ErrorSums]:
        """The error at each of the subject's outputs."""
        return self.agreement.errors

    @property
    def predictions(self) -> Predictions:
        return self.agreement.predictions

    @property
    def rows(self) -> list[ComparedTensor]:
        """One for each output of each op, in execution order."""
        return list(self.setup.rows)

    @property
    def notes(self) -> list[str]:
        """A cause outside the ops, how the numbers came about, and what cut the work short."""
        setup = self.setup
        return [*filter(None, [setup.fault, setup.warning]), *setup.notes, *setup.obstacles]

    @property
    def obstacles(self) -> list[str]:
        """What cut the comparison short or could not be used. With any, no check has passed."""
        total = len(self.dataset)
        skipped = f"{len(self.skipped):,} of {total:,} samples could not be read."
        return [*self.setup.obstacles, *([skipped] if self.skipped else [])]

    @cached_property
    def suspects(self) -> list[ComparedTensor]:
        """Each op that has a local error, once, the worst first."""
        worst: dict[Op, ComparedTensor] = {}
        for row in sorted((row for row in self.rows if row.harm_db < inf), key=_rank):
            worst.setdefault(row.op, row)
        return list(worst.values())

    @cached_property
    def verdicts(self) -> dict[Verdict, int]:
        """How many ops have each. An op with several outputs counts by its worst."""
        judged = [(list(Verdict).index(r.verdict), r.op.id) for r in self.rows if r.verdict]
        counts = Counter({op: rank for rank, op in sorted(judged, reverse=True)}.values())
        return {verdict: counts[rank] for rank, verdict in enumerate(Verdict)} if judged else {}

    def first_with(self, verdict: Verdict) -> ComparedTensor | None:
        return next((row for row in self.setup.causal_order() if row.verdict is verdict), None)

    def observe(
        self, row: ComparedTensor, sample: int, progress: Progress = no_progress
    ) -> Observation | None:
        """A row's values on one sample, computed afresh. In a loop, those of its worst pass."""
        self.dataset.sample(sample)  # raises if it cannot be read
        picks = range(sample + 1) if self.experiment.keep_state else [sample]
        replay = replace(self.experiment, dataset=self.dataset.subset(picks))
        with self.setup.lock, np.errstate(all="ignore"):
            for run in SampleLoop(replay, progress):
                self.setup.run(run.sample, replay.model, run.keeps_state)
            passes = (seen for seen in self.setup.observe(row) if seen.row is row)
            return max(passes, key=_local_noise, default=None)

    def has_sample(self, index: int, values: Sequence[Array]) -> bool:
        """Whether that sample of the dataset is these stored values."""
        own = self.dataset.sample(index).values
        return [(v.shape, v.tobytes()) for v in own] == [(v.shape, v.tobytes()) for v in values]


class _SampleSums(NamedTuple):
    run: SampleRun
    rows: list[tuple[int, Measurement]]  # by the row's place in the setup
    outputs: dict[TensorId, Pair]


def run_comparison(
    setup: ComparisonSetup, experiment: Experiment, progress: Progress
) -> Comparison:
    subject = setup.subject
    agreement = OutputAgreement(subject.model, subject.graph.index, experiment.dataset.decoding)

    def measure(run: SampleRun) -> _SampleSums:
        def of_row(seen: Observation) -> tuple[int, Measurement]:
            return places[seen.row], seen.row.measure(seen, run.number)

        setup.run(run.sample, experiment.model, run.keeps_state)
        places = {row: place for place, row in enumerate(setup.rows)}
        rows = list(map(of_row, setup.observe()))  # Each op's values are freed before the next's.
        return _SampleSums(run, rows, {tensor.id: pair for tensor, pair in setup.output_pairs()})

    loop, tensor_of = SampleLoop(experiment, progress), subject.model.tensor
    with np.errstate(all="ignore"):
        for run, rows, outputs in loop.map(measure) if setup.is_shareable else map(measure, loop):
            setup.notes |= loop.notes
            setup.add_sample(run.sample, experiment.model)
            for place, measured in rows:
                setup.rows[place].add(measured, run.number)
            agreement.add({tensor_of(id): pair for id, pair in outputs.items()}, run.sample.label)
    setup.finish()
    absence = "it gave no values on these samples"
    if error := setup.reference.error or subject.error:
        absence = f"the run ends at {error.op.label}: {error.reason.rstrip('.')}"
    for row in setup.rows:
        if not (row.is_checked or row.unchecked):
            row.unchecked = absence
    if not any(row.is_checked for row in setup.rows):
        reasons = (f"for {row.label}, {row.unchecked}" for row in setup.rows)
        why = next(reasons, "none gives numbers")
        raise InputError(f"No op could be compared: {why.rstrip('.')}.")
    return Comparison(setup, experiment, agreement, loop.count, loop.is_random, loop.skipped)


def _rank(row: ComparedTensor) -> tuple[bool, bool, bool, float, bool]:
    """An op that only shares a bad range comes right after the op that set it."""
    is_fine = row.verdict is not Verdict.DIFFERENT
    is_expected = not row.is_unexpected
    return row.reference_is_zero, is_fine, is_expected, row.harm_db, row.range_setter is not None


def _local_noise(seen: Observation) -> float:
    return ErrorSums().add(*seen.local).noise if seen.local else -1.0
