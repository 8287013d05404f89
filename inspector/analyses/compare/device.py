"""The host's run against the tensors that a device gave."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from opscope.engine.errors import InputError
from opscope.engine.execution.backends import Runtime
from opscope.engine.execution.control_flow import returning
from opscope.engine.execution.resolvers import Unsupported
from opscope.engine.kernels.kernel import Kernel, Plan
from opscope.engine.kernels.view import OpView
from opscope.engine.model import Array, Entry, Model, Op, Subgraph, TensorId
from opscope.engine.words import plural
from opscope.inspector.inputs import AnyInputs, Dataset, Sample, as_dataset
from opscope.inspector.measures.codec import TensorCodec, holds_numbers
from opscope.inspector.measures.differences import Differences, Verdict, summed_size
from opscope.inspector.running.experiment import Experiment
from opscope.inspector.running.progress import Progress, no_progress
from opscope.inspector.text.numbers import format_index

from .backends import kernel_set_of
from .comparison import Comparison, run_comparison
from .device_assumptions import Assumption, best_explained
from .device_files import DeviceDump
from .discarded import without_discarded_non_finite
from .mixups import recognize_mixup
from .recorded_runner import RecordedRunner, Values
from .rows import ComparedTensor, Observation, real_pair
from .setup import ComparisonSetup

_FROM_DUMP = "device"


def compare_device(
    model: Model,
    dump: str | os.PathLike[str],
    inputs: AnyInputs = None,
    *,
    signature: Entry = None,
    runtime: Runtime | None = None,
    progress: Progress = no_progress,
) -> Comparison:
    """`inputs` is the one sample that the device ran; where the dump has an input, that counts."""
    graph = model.entry(signature)
    files = DeviceDump(Path(dump), model, graph)
    given = None if inputs is None else as_dataset(model, inputs, graph.index)
    if given and len(given) > 1:
        raise InputError(f"A dump is of one sample, but {len(given):,} were given.")

    def compare(assumption: Assumption) -> Comparison:
        setup = HostAndDevice(model, graph, files, runtime or Runtime(), assumption)
        sample = setup.sample_of_dump(given.sample(0) if given else None)
        experiment = Experiment.of(model, Dataset.of([sample]), signature, runtime)
        return run_comparison(setup, experiment, progress)

    return best_explained(compare)


class HostAndDevice(ComparisonSetup):
    """The reference runs freely. The subject's run takes the device's values after each op."""

    kind = "device"
    is_recorded = True

    def __init__(
        self, model: Model, graph: Subgraph, dump: DeviceDump, runtime: Runtime, assumed: Assumption
    ) -> None:
        super().__init__(model, graph.index)
        self.dump, self._assumed = dump, assumed
        self.reference_name, self.subject_name = kernel_set_of(runtime), dump.name
        runtime = replace(runtime, plugins=(*runtime.plugins, *self._dumped_ops(graph, runtime)))
        self.reference = RecordedRunner(model, graph.index, runtime)
        self.subject = RecordedRunner(model, graph.index, runtime)
        self.outputs = {id: id for id in graph.outputs if id in dump}
        self.rows = [
            ComparedTensor.exact(op, model.tensor(id)) for op in graph.ops for id in op.outputs
        ]
        self._values: Values = {}
        self._unchecked: dict[TensorId, str] = {}  # why a tensor was not compared, as a clause
        self._unusable: list[str] = []  # a sentence for each file
        self._remark_on_gaps(graph)

    def sample_of_dump(self, given: Sample | None) -> Sample:
        values: list[Array] = []
        for at, id in enumerate(self.reference.graph.inputs):
            tensor = self.model.tensor(id)
            if id in self.dump:
                values.append(self._assumed.undo(tensor, self.dump.read(tensor), is_input=True))
                if given and holds_numbers(tensor):
                    self._check_input(TensorCodec(tensor), given, given.values[at], values[-1])
            elif given:
                values.append(given.values[at])
            else:
                raise InputError(
                    f"{self.dump.name} does not hold the model's input, {tensor.label}: add it, "
                    "or give the input that the device ran."
                )
        if given and not self.fault:
            return replace(given, values=tuple(values))
        return Sample(f"input of {self.dump.name}", tuple(values))

    def run(self, sample: Sample, owner: Model, keep_state: bool) -> None:
        self.reference.run(sample.values, keep_state)
        subject = self.subject
        for earlier in range(self._assumed.earlier_runs):
            subject.run(sample.values, keep_state=earlier > 0)
        subject.start(sample.values, keep_state or self._assumed.earlier_runs > 0)
        recorded = subject.passes[()]
        while subject.step():
            if not subject.interpreter.stack:
                for id in next(reversed(recorded.calls)).outputs:
                    if (value := self._read(id, recorded.values[id])) is not None:
                        recorded.values[id] = value
                        subject.interpreter.set_value(id, value)
        if error := subject.error or self.reference.error:
            self.add_obstacle(f"The host's run ends early. {error}")

    def observe(self, only: ComparedTensor | None = None) -> Iterator[Observation]:
        free, calls = self.reference.passes[()].values, self.subject.passes[()].calls
        readers = self.reference.passes[()].readers(self.model)
        for row in [only] if only else self.rows:
            id, codecs, call = row.tensor, (row.codec, row.codec), calls.get(row.op)
            if call is None or (value := self._values.get(id)) is None:
                why = "" if id in self.dump else "its output was not dumped"
                yield Observation(row, (), None, None, self._unchecked.get(id, why))
                continue
            if call.backend == _FROM_DUMP:
                why = "there is no kernel for it, so the device's output was taken"
                yield Observation(row, (), None, None, why)
                continue
            alone, expected = call.outputs[row.op.outputs.index(id)], free.get(id)
            local, cumulative = (
                without_discarded_non_finite(real_pair(codecs, own, value), readers, id, expected)
                for own in (alone, expected)
            )
            yield Observation(row, (), cumulative, local, terms=summed_size(self.model, call))

    def finish(self) -> None:
        self.notes = dict.fromkeys(self.dump.notes) | self.notes
        if self._unusable:
            count, first = len(self._unusable), self._unusable[0]
            total = plural(sum(row.tensor in self.dump for row in self.rows), "dumped output")
            self.add_obstacle(f"{count:,} of {total} could not be used. {first}")
        different = [row for row in self.rows if row.verdict is Verdict.DIFFERENT]
        for row in different:
            own = self.subject.passes[()].calls[row.op].outputs[row.op.outputs.index(row.tensor)]
            if mixup := recognize_mixup(row.codec.tensor, own, self._values[row.tensor]):
                sentence = f"In the device's output {mixup}."
                row.remark = f"{sentence} {row.remark}".strip()
                if row is different[0]:
                    self.explanation = sentence

    def _dumped_ops(self, graph: Subgraph, runtime: Runtime) -> list[Kernel]:
        """For ops that only the device can run, so that those after them are still checked."""
        resolver, model = runtime.resolver(), self.model
        foreign = {
            op
            for op in graph.ops
            if all(id in self.dump for id in op.outputs)
            and isinstance(resolver.resolve(OpView.as_declared(model, op)), Unsupported)
        }

        def prepare(view: OpView) -> Plan:
            return returning(tuple(self.dump.read(output.tensor) for output in view.outputs))

        def declines(view: OpView) -> str | None:
            return None if view.op in foreign else "its outputs were not dumped"

        names = {op.name for op in foreign} - {kernel.name for kernel in runtime.plugins}
        return [Kernel(name, prepare, declines=declines, backend=_FROM_DUMP) for name in names]

    def _read(self, id: TensorId, own: Array) -> Array | None:
        if id in self.dump and id not in self._values and id not in self._unchecked:
            tensor = self.model.tensor(id)
            if not holds_numbers(tensor):
                self._unchecked[id] = "its output is not numbers"
                return None
            try:
                value = self.dump.read(tensor, own.shape)
                self._values[id] = self._assumed.undo(tensor, value, is_input=False)
            except InputError as error:
                self._unchecked[id] = f"its file is of no use. {error}".rstrip(".")
                self._unusable.append(str(error))
        return self._values.get(id)

    def _check_input(
        self, codec: TensorCodec, given: Sample, expected: Array, dumped: Array
    ) -> None:
        how = "in size"
        if pair := real_pair((codec, codec), expected, dumped):
            differences = Differences()
            differences.add(codec, *pair, sample=0)
            if not (first := differences.first):
                return
            how = (
                f"in {differences.count:,} of {expected.size:,} values, first at "
                f"{format_index(first.at)}: {first.subject:.7g} against {first.reference:.7g}"
            )
            if mixup := recognize_mixup(codec.tensor, expected, dumped):
                how = f"in that {mixup}"
        self.fault = self.fault or (
            f"The device got another input: {codec.tensor.label} differs from {given.name} {how}. "
            "Ops were compared on the device's input."
        )

    def _remark_on_gaps(self, graph: Subgraph) -> None:
        """If an op's input was not dumped, its row covers the ops since the last dumped one."""
        since: dict[TensorId, Op] = {}
        starts: dict[Op, Op] = {}
        for op in graph.ops:
            earlier = [since[id] for id in op.present_inputs if id in since]
            starts[op] = min(earlier, key=lambda o: graph.positions[o.id], default=op)
            missing = (id for id in op.outputs if id not in self.dump)
            since |= {id: starts[op] for id in missing if id not in graph.static_tensors}
        for row in self.rows:
            if starts[row.op] is not row.op and row.tensor in self.dump:
                row.remark = (
                    f"Its inputs were not all dumped, so this covers the ops from "
                    f"{starts[row.op].label} on, whose rounding may add up."
                )
