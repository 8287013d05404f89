"""Which tensors of the model and its source pair, and what is left over on each."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import takewhile

from opscope.engine.model import Array, Op, Subgraph, TensorId
from opscope.engine.model.graph import CONVERSION_OPS, RESHAPE_OPS
from opscope.inspector.analyses.compare.recorded_runner import RecordedRunner
from opscope.inspector.analyses.compare.structure import ops_behind
from opscope.inspector.measures.codec import TensorCodec, holds_numbers

from .confirming import confirm_links
from .files import SourceModel, SourceTensor
from .links import Link
from .names import SourceNames
from .proposing import propose_links


@dataclass(frozen=True)
class Linking:
    graph: Subgraph
    links: Mapping[TensorId, Link]
    tensors: list[SourceTensor]  # all that have values, in the source's order
    unpaired: list[SourceTensor]

    def link_of_output(self, id: TensorId) -> Link | None:
        """An output may be a reshaped or dequantized copy of the tensor that has the link."""
        while id not in self.links and (op := self.graph.producers.get(id)):
            if op.code not in CONVERSION_OPS | RESHAPE_OPS:
                break
            id = op.present_inputs[0]
        return self.links.get(id)

    def ops_of(self, id: TensorId) -> tuple[Op, ...]:
        """The ops that compute a tensor from the linked ones before it."""
        return ops_behind(self.graph, [self.graph.producers[id]], self.links.__contains__)

    def unchecked_ops(self) -> set[Op]:
        """The ops between the last links and the outputs that have none."""
        computed = self.graph.producers.keys() - self.graph.static_tensors
        ends = [id for id in self.graph.outputs if id in computed and not self.link_of_output(id)]
        covered = {op for id in self.links for op in self.ops_of(id)}
        return {
            op for id in ends for op in self.ops_of(id) if op not in covered or id in op.outputs
        }

    def unchecked_ends(self) -> list[SourceTensor]:
        """The source's unpaired outputs, or else its tensors after the last one that paired."""
        unpaired = set(self.unpaired)
        last = max(at for at, tensor in enumerate(self.tensors) if tensor not in unpaired)
        return [tensor for tensor in self.unpaired if tensor.is_output] or self.tensors[last + 1 :]

    def unpaired_before(self, link: Link) -> list[SourceTensor]:
        """The source's tensors between the previous one that paired and this link's, in order."""
        unpaired, earlier = set(self.unpaired), self.tensors[: self.tensors.index(link.source)]
        return list(takewhile(unpaired.__contains__, reversed(earlier)))[::-1]


def link_tensors(
    runner: RecordedRunner, source: SourceModel, expected: Mapping[str, Array], names: SourceNames
) -> Linking:
    """`runner` has just run the sample on which the source gave `expected`."""
    model, graph, recorded = runner.model, runner.graph, runner.passes[()].values
    actual = {
        id: TensorCodec(model.tensor(id)).real(recorded[id])
        for op in graph.ops
        for id in op.outputs
        if id not in graph.static_tensors and holds_numbers(model.tensor(id))
    }
    tensors = [t for t in source.tensors if t.key in expected and expected[t.key].size]
    claims = propose_links(graph, actual, tensors, expected, names)
    claimed = {link.source for links in claims.values() for link in links}
    unclaimed = [tensor for tensor in tensors if tensor not in claimed]
    proposed = {id: links[0] for id, links in claims.items()}
    links = confirm_links(runner, proposed, tensors, unclaimed, expected)
    paired = {link.source for id in links for link in (*claims[id], links[id])}
    return Linking(graph, links, tensors, [tensor for tensor in tensors if tensor not in paired])
