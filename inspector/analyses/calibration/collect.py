"""Streams a dataset through a model, and keeps statistics of every activation."""

from collections import defaultdict
from math import inf

import numpy as np

from opscope.engine.collector import seldom_collecting
from opscope.engine.execution.backends import Runtime
from opscope.engine.execution.logging_resolver import KernelCall
from opscope.engine.model import Array, Entry, Model, Op, TensorId
from opscope.inspector.checks.discarding import NEAR_INFINITY
from opscope.inspector.checks.reader_log import ReaderLog, Watched
from opscope.inspector.inputs import AnyInputs
from opscope.inspector.measures.clipping import intended_values
from opscope.inspector.running.experiment import Experiment, SampleLoop, SampleRun
from opscope.inspector.running.progress import Progress, no_progress

from .activations import activations
from .calibration import Calibration
from .gathering import Gathered, Gatherer, SpanHistory
from .methods import RangeOptions
from .statistics import ActivationStatistics, SampleRef


class Calibrator:
    """A sink of the logging resolver. Quantized results are taken before they are clamped.

    A value with clipping, NaN or infinity that its readers may discard waits for the sample's end.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._wanted = {id: row for row, id in enumerate(activations(model))}
        self._history = SpanHistory(len(self._wanted))
        self._from_workers: list[dict[int, Gathered]] = []
        self._gatherers: defaultdict[TensorId, Gatherer] = defaultdict(Gatherer)
        self._sample = SampleRef(0, "")
        self._log = ReaderLog(model)
        self._clipped: list[Watched] = []
        self._non_finite: list[Watched] = []
        # No op writes the arguments of a loop's body, so their first reader brings them.
        self._arguments: dict[Op, list[TensorId]] = {}
        for index in model.called_subgraphs:
            if graph := model.subgraphs.get(index):
                for id in graph.readers.keys() & graph.inputs:
                    self._arguments.setdefault(graph.readers[id][0], []).append(id)

    def begin_sample(self, sample: SampleRef, inputs: dict[TensorId, Array]) -> None:
        self._sample = sample
        for id, value in inputs.items():
            self._add(id, value)

    def __call__(self, call: KernelCall) -> None:
        op = call.op
        for id in self._arguments.get(op, ()):
            self._add(id, call.inputs[op.inputs.index(id)])
        self._log.add(call)
        for position, state in zip(call.plan.updates, call.new_state, strict=True):
            self._add(op.inputs[position], state)
        staged = 1 if call.plan.stages and op.outputs and self._add_unclamped(call) else 0
        for id, value in zip(op.outputs[staged:], call.outputs[staged:], strict=True):
            self._add(id, value)

    def end_sample(self) -> Array:
        """Each activation's span in this sample, for `add_spans`."""
        for watched in self._clipped:
            self._gather_unclamped(watched.tensor, self._log.clamp_discarded(watched))
        for watched in self._non_finite:
            self._gather_non_finite(watched)
        self._log, self._clipped, self._non_finite = ReaderLog(self._model), [], []
        spans = np.tile([inf, -inf], (len(self._wanted), 1))
        for id, gatherer in self._gatherers.items():
            spans[self._wanted[id]] = gatherer.end_sample()
        return spans

    def add_spans(self, position: int, spans: Array) -> None:
        self._history.add(position, spans)

    def take_totals(self) -> dict[int, Gathered]:
        totals = {self._wanted[id]: one.gathered() for id, one in self._gatherers.items()}
        self._gatherers.clear()
        return totals

    def add_totals(self, totals: dict[int, Gathered]) -> None:
        self._from_workers.append(totals)

    def statistics(self, names: tuple[str, ...]) -> dict[TensorId, ActivationStatistics]:
        totals = self.take_totals()
        for row, more in (item for others in self._from_workers for item in others.items()):
            totals[row] = totals[row].merged(more) if row in totals else more
        return {
            id: self._history.statistics(row, totals[row], names)
            for id, row in self._wanted.items()
            if row in totals
        }

    def _add(self, id: TensorId | None, stored: Array | None) -> None:
        if not id or stored is None:
            return
        if watched := self._log.watch_non_finite(id, stored):
            self._non_finite.append(watched)
        elif id in self._wanted:
            self._gatherers[id].add(self._model.dequantize(id, stored), self._sample)

    def _gather_non_finite(self, watched: Watched) -> None:
        is_discarded, real = self._log.discards_non_finite(watched), watched.value
        if watched.tensor in self._wanted:
            if is_discarded:  # a mask that a kernel clamped to the largest float sets no range
                real = np.where(np.abs(real) > NEAR_INFINITY, np.copysign(np.inf, real), real)
            self._gatherers[watched.tensor].add(real, self._sample, is_discarded=is_discarded)

    def _add_unclamped(self, call: KernelCall) -> bool:
        output = self._model.tensor(call.op.outputs[0])
        if not (call.plan.stages and output.is_quantized and output.id in self._wanted):
            return False
        intended = intended_values(call.op, output, call.plan.stages(*call.inputs))
        if watched := self._log.watch_clipping(output.id, intended):
            self._clipped.append(watched)
        else:
            self._gather_unclamped(output.id, intended)
        return True

    def _gather_unclamped(self, id: TensorId, intended: Array) -> None:
        lowest, highest = self._model.tensor(id).type.bounds
        clipped = int(np.count_nonzero((intended < lowest) | (intended > highest)))
        self._gatherers[id].add(self._model.dequantize(id, intended), self._sample, clipped)


def calibrate(
    model: Model,
    data: AnyInputs,
    *,
    signature: Entry = None,
    runtime: Runtime | None = None,
    keep_state: bool = False,
    progress: Progress = no_progress,
) -> Calibration:
    """Run every sample of `data`, and choose min/max ranges."""
    return collect_ranges(Experiment.of(model, data, signature, runtime, keep_state), progress)


@seldom_collecting()
def collect_ranges(experiment: Experiment, progress: Progress = no_progress) -> Calibration:
    model, calibrator = experiment.model, Calibrator(experiment.model)
    interpreter = experiment.runtime.interpreter(model, calibrator)
    inputs = model.subgraphs[experiment.subgraph].inputs

    def gather(run: SampleRun) -> tuple[int, Array]:
        with np.errstate(all="ignore"):
            values = dict(zip(inputs, run.sample.values, strict=True))
            calibrator.begin_sample(SampleRef(run.number, run.sample.name), values)
        run.outputs(interpreter)
        return run.number, calibrator.end_sample()

    loop = SampleLoop(experiment, progress, needs_real_data=True)
    for position, spans in loop.map(gather, totals=calibrator):
        calibrator.add_spans(position, spans)
    return Calibration(
        model,
        calibrator.statistics(experiment.dataset.names),
        samples=loop.count,
        skipped=loop.skip_reasons,
        notes=tuple(loop.notes),
        is_random=loop.is_random,
        experiment=experiment,
    ).chosen_by(RangeOptions())
