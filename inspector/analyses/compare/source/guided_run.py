"""Runs the model's ops again, going on from the source's value at each linked tensor."""

from collections.abc import Mapping, Sequence

from opscope.engine.model import Array, Op, TensorId
from opscope.inspector.analyses.compare.recorded_runner import RecordedRunner, Values
from opscope.inspector.analyses.compare.structure import ops_behind
from opscope.inspector.measures.codec import TensorCodec

from .links import Link, relative_error


class GuidedRun:
    """An op's error is then its own: no earlier fault, and no earlier rounding, reaches it."""

    def __init__(self, runner: RecordedRunner, expected: Mapping[str, Array]) -> None:
        self._runner, self.graph, self.expected = runner, runner.graph, expected
        self.values: Values = {}  # as stored, of the ops that have run

    def run(self, op: Op) -> None:
        self.values |= self.compute([op], {})

    def error(self, link: Link, stored: Array) -> float:
        expected = link.expected(self.expected, stored.shape)
        return relative_error(expected, self._codec(link).real(stored))

    def stored_from_source(self, link: Link) -> Values:
        """The source's value as the linked tensor can hold it, or nothing if it does not fit."""
        expected = link.expected(self.expected, self.values[link.tensor].shape)
        return {} if expected is None else {link.tensor: self._codec(link).store(expected)}

    def adopt(self, link: Link) -> None:
        self.values |= self.stored_from_source(link)

    def preview(self, target: TensorId, changed: Values) -> Array:
        """What a tensor that is yet to be computed would be, with some values changed."""
        ops = ops_behind(self.graph, [self.graph.producers[target]], self.values.__contains__)
        return self.compute(ops, changed)[target]

    def compute(self, ops: Sequence[Op], changed: Values) -> Values:
        """The ops' outputs, with some values changed. The run itself stays as it is."""
        read = {id: self.values[id] for op in ops for id in op.present_inputs if id in self.values}
        values = self._runner.rerun(ops, self._runner.passes[()], read | changed)
        return {id: values[id] for op in ops for id in op.outputs}

    def _codec(self, link: Link) -> TensorCodec:
        return TensorCodec(self.graph.tensors[link.tensor])
