"""Did the conversion change the model?"""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from opscope.engine.errors import InputError, OpscopeError
from opscope.engine.execution.backends import Runtime
from opscope.engine.model import Array, Entry, Model, Op, Subgraph, Tensor, TensorId, describe_shape
from opscope.engine.model.layers import LAYERS
from opscope.inspector.analyses.compare.comparison import Comparison, run_comparison
from opscope.inspector.analyses.compare.recorded_runner import RecordedRunner
from opscope.inspector.analyses.compare.rows import (
    FLOAT_ROUNDING_DB,
    GRAVE_DB,
    ComparedTensor,
    Observation,
    Pair,
)
from opscope.inspector.analyses.compare.setup import ComparisonSetup, Unpaired
from opscope.inspector.analyses.compare.structure import Structure, is_full_precision
from opscope.inspector.inputs import AnyInputs, Dataset, Sample
from opscope.inspector.measures.codec import TensorCodec
from opscope.inspector.measures.differences import AFTER_REWRITING, Verdict
from opscope.inspector.running.experiment import Experiment
from opscope.inspector.running.progress import Progress, no_progress

from .files import RecordedSource, SourceModel, open_source
from .fused import faulty_part
from .guided_run import GuidedRun
from .inputs import dataset_in_either_layout, recorded_sample, source_inputs
from .linking import Linking, link_tensors
from .links import Link, unmasked
from .names import SourceNames

_QUANTIZED_NOTE = (
    f"The model is quantized, so in its quantized ops only an error worse than {GRAVE_DB:.0f} dB "
    "counts as a difference. Compare the float conversion to find smaller ones."
)


def compare_source(
    model: Model,
    source: str | os.PathLike[str],
    inputs: AnyInputs = None,
    *,
    signature: Entry = None,
    runtime: Runtime | None = None,
    progress: Progress = no_progress,
) -> Comparison:
    """`source` is an .onnx file, or an .npz of PyTorch modules' outputs from `record_modules`.

    The inputs may be in the source's layout. A recording that holds its input needs none.
    """
    graph, opened = model.entry(signature), open_source(Path(source), progress)
    setup = ModelAndSource(model, graph, opened, runtime or Runtime())
    if isinstance(opened, RecordedSource):
        dataset = setup.dataset_of_recording(opened, inputs)
    else:
        dataset = dataset_in_either_layout(model, graph, inputs)
    return run_comparison(setup, Experiment.of(model, dataset, signature, runtime), progress)


class ModelAndSource(ComparisonSetup):
    """The first sample decides which tensors pair. Each linked tensor gets a row."""

    kind = "source"

    def __init__(
        self, model: Model, graph: Subgraph, source: SourceModel, runtime: Runtime
    ) -> None:
        super().__init__(model, graph.index)
        self.source = source
        self.reference_name, self.subject_name = source.name, model.name
        self.reference = self.subject = RecordedRunner(model, graph.index, runtime)
        self.rows, self.outputs = [], {}
        self.is_recorded = isinstance(source, RecordedSource)
        self._graph = graph
        paths = (path for t in source.tensors for path in (t.module, *t.results_of) if path)
        self._names = SourceNames(model, graph, paths)
        self._expected: Mapping[str, Array] = {}
        self._linking = Linking(graph, {}, [], [])
        self._modules: dict[ComparedTensor, str | None] = {}

    def dataset_of_recording(self, source: RecordedSource, inputs: AnyInputs) -> Dataset:
        """The one sample that the recording was made on."""
        model, graph = self.model, self._graph
        given = None if inputs is None else dataset_in_either_layout(model, graph, inputs)
        if source.inputs:
            sample = recorded_sample(model, graph, source)
            if given and not all(map(np.array_equal, given.sample(0).values, sample.values)):
                self.add_note(f"{source.name} was recorded on another input, so that is used.")
            return Dataset.of([sample])
        if given is None:
            raise InputError(f"{source.name} does not hold its input: give the one it was made on.")
        if len(given) > 1:
            raise InputError(f"A recording is of one sample, but {len(given):,} were given.")
        return given

    def run(self, sample: Sample, owner: Model, keep_state: bool) -> None:
        self.subject.run(sample.values, keep_state)
        if error := self.subject.error:
            raise OpscopeError(f"{self.model.name}, on {sample.name}: {error}") from error
        inputs = source_inputs(self.model, self._graph, self.source, sample)
        self._expected = self.source.values(inputs)
        if not self.rows:
            self._link_and_make_rows()

    def observe(self, only: ComparedTensor | None = None) -> Iterator[Observation]:
        rows = {row.tensor: row for row in self.rows}
        run, free = GuidedRun(self.subject, self._expected), self.subject.passes[()].values
        for op in self._graph.ops:
            run.run(op)
            for link in (self._linking.links[id] for id in op.outputs if id in self._linking.links):
                id = link.tensor
                local = self._pair_at(link, run.values[id])
                cumulative = self._pair_at(link, free[id])
                why = "" if local else "its size differs from the source's"
                yield Observation(rows[id], (), cumulative, local, why)
                if rows[id] is only:
                    return
                run.adopt(link)

    def output_pairs(self) -> Iterator[tuple[Tensor, Pair]]:
        values = self.subject.passes[()].values
        for id in self._graph.outputs:
            link = self._linking.link_of_output(id)
            if link and (pair := self._pair_at(link, values[link.tensor])):
                yield self.model.tensor(id), Pair(*(v.reshape(values[id].shape) for v in pair))

    def causal_order(self) -> Sequence[ComparedTensor]:
        """The source's order, since a converter may move a module's ops behind its readers'."""
        order = {tensor: position for position, tensor in enumerate(self.source.tensors)}
        places = {id: order[link.source] for id, link in self._linking.links.items()}
        return sorted(self.rows, key=lambda row: places.get(row.tensor, len(order)))

    def module_of(self, row: ComparedTensor) -> str | None:
        return self._modules[row] if row in self._modules else self._names.module_of(row.op)

    def finish(self) -> None:
        for row in self.rows:
            if row.tensor in self._graph.outputs and not row.is_checked:
                label = self.model.tensor(row.tensor).label
                self.add_obstacle(f"Nothing in {self.source.name} pairs with the output {label}.")
        ordered = self.causal_order()
        different = [row for row in ordered if row.verdict is Verdict.DIFFERENT]
        lacks_input = self.is_recorded and not self.source.inputs
        if different and lacks_input and different[0] is ordered[0]:
            self.explanation = (
                "No module before it agrees: check that the input is the recorded one."
            )
        for row in different:
            self._blame_fused_part(row)
        if different:
            self._blame_other_size(different[0])

    def _link_and_make_rows(self) -> None:
        linking = link_tensors(self.subject, self.source, self._expected, self._names)
        self._linking = linking
        if not linking.links:
            both = f"{self.source.name} and {self.model.name}"
            raise InputError(f"Nothing pairs between {both}, by name or by value.")
        has_modules = any(tensor.results_of for tensor in linking.tensors)
        self.unpaired = [
            Unpaired(self.source.name, None, None, tensor.title)
            for tensor in linking.unpaired
            if tensor.results_of or tensor.is_output or not has_modules
        ]
        if ends := linking.unchecked_ends():
            self.add_obstacle(f"Nothing in the model pairs with the source's {ends[0].title}.")
        structure, unchecked = Structure(self.model, self.subgraph), linking.unchecked_ops()
        self.rows = [
            self._make_row(structure, op, id)
            for op in self._graph.ops
            for id in op.outputs
            if id in linking.links or op in unchecked
        ]

    def _make_row(self, structure: Structure, op: Op, id: TensorId) -> ComparedTensor:
        row = ComparedTensor.exact(op, self.model.tensor(id), AFTER_REWRITING)
        if not (link := self._linking.links.get(id)):
            row.unchecked = "no tensor after it pairs with one of the source"
            return row
        ops = self._linking.ops_of(id)
        row.least_snr_db, row.remark = FLOAT_ROUNDING_DB, _remark(link, ops)
        if not is_full_precision(structure, ops):
            row.least_snr_db = GRAVE_DB
            self.add_note(_QUANTIZED_NOTE)
        self._modules[row] = link.source.module or self._names.module_of(op)
        return row

    def _pair_at(self, link: Link, stored: Array) -> Pair | None:
        expected = link.expected(self._expected, stored.shape)
        actual = TensorCodec(self.model.tensor(link.tensor)).real(stored)
        return None if expected is None else unmasked(expected, actual)

    def _blame_fused_part(self, row: ComparedTensor) -> None:
        """A fused op pairs with its last module, but any of its modules may be the faulty one."""
        link, layer = self._linking.links[row.tensor], self._names.module_of(row.op)
        last = link.source.module
        fused = list(map(self._names.path_of, self._names.stacks_of(row.op)))
        if row.op.code not in LAYERS or layer == last or last not in fused:
            return
        earlier = [t for t in self._linking.unpaired_before(link) if t.module in fused]
        local = next(seen.local for seen in self.observe(row) if seen.row is row)
        part = faulty_part(row.op, local.subject, link, earlier, self._expected) if local else None
        self._modules[row] = part.module if part else layer
        modules = dict.fromkeys(filter(None, [layer, *(tensor.module for tensor in earlier), last]))
        row.remark = f"This op fuses {', '.join(modules)}. {row.remark}"

    def _blame_other_size(self, row: ComparedTensor) -> None:
        """A module with a wrong stride cannot pair, and shows only where sizes agree again."""
        values, link = self.subject.passes[()].values, self._linking.links[row.tensor]
        for tensor in self._linking.unpaired_before(link):
            expected = self._expected[tensor.key]
            results = [
                values[id] for path in tensor.results_of for id in self._names.results_of(path)
            ]
            if results and all(result.size != expected.size for result in results):
                self._modules[row] = tensor.module
                self.explanation = (
                    f"The module gives {describe_shape(results[-1].shape)} in the model, and "
                    f"{describe_shape(expected.shape)} in the source."
                )
                return


def _remark(link: Link, ops: Sequence[Op]) -> str:
    source = link.source
    what = f"the output of {source.title}" if source.results_of else f"'{source.title}'"
    what += f", times {link.factor:.4g}," if link.factor != 1 else ""
    span = f", over the {len(ops)} ops from {ops[0].label} on" if ops[1:] else ""
    return f"It is set against {what} in the source{span}."
