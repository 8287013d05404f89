"""Which channels of a float model must be rescaled together, and which constants make up for it.

Dividing a channel by a positive number changes nothing if the op that writes it divides its
weights, the ops that read it multiply theirs, and every op between commutes with the division.
"""

from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from opscope.engine.model import Array, Op, Subgraph, Tensor, TensorId
from opscope.engine.model.graph import RESHAPE_OPS
from opscope.engine.model.layers import LAYERS

from .patch import Patch

PINNED = 0  # the class of the channels that cannot be rescaled

_RECTIFIERS = frozenset({"LEAKY_RELU", "PRELU", "RELU", "RELU6"})
_WITHIN_CHANNELS = frozenset({
    "AVERAGE_POOL_2D", "MAX_POOL_2D", "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR",
})  # fmt: skip
_REDUCTIONS = frozenset({"MEAN", "REDUCE_MAX", "SUM"})
_WEIGHTED = frozenset({"CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "TRANSPOSE_CONV"})
# The ops whose constants may be rescaled. They must be plain float32, and each op's own.
SCALED_OPS = _WEIGHTED | {"ADD", "MUL", "SUB"}


class Factor(NamedTuple):
    """A constant that multiplies channels of `source` on their way to those of `result`."""

    constant: Tensor
    source: TensorId
    result: TensorId
    reads: Array  # the channel of `source` that each weight meets; it broadcasts to the constant
    writes: Array  # likewise, the channel of `result`

    @property
    def mixes_channels(self) -> bool:
        return self.reads.shape != self.writes.shape


class ChannelTies:
    """Channels lie along the last axis. Those of one class take one scale."""

    def __init__(self, graph: Subgraph, *, crosses_relu6: bool) -> None:
        self._graph, self._crosses_relu6 = graph, crosses_relu6
        self.factors: list[Factor] = []
        self.offsets: list[tuple[Tensor, TensorId]] = []  # constants that are added to a tensor
        self.capped: set[TensorId] = set()  # the results of RELU6
        self._nodes: dict[TensorId, Array] = {}
        self._parents = [PINNED]
        for id, tensor in graph.tensors.items():
            if id not in graph.static_tensors and tensor.type == "float32" and tensor.shape:
                first, count = len(self._parents), tensor.shape[-1]
                self._nodes[id] = np.arange(first, first + count)
                self._parents += range(first, first + count)
                if tensor.is_variable or tensor.dynamic_shape[-1] < 0:
                    self.pin(id)
        for id in (*graph.inputs, *graph.outputs):
            self.pin(id)
        for op in graph.ops:
            if op.code != "SHAPE" and not self._link(op):
                for id in (*op.present_inputs, *op.outputs):
                    self.pin(id)

    def pin(self, id: TensorId, channels: Array | slice = slice(None)) -> None:
        if id in self._nodes:
            nodes = self._nodes[id][channels]
            self._tie(nodes, np.full_like(nodes, PINNED))

    def classes(self) -> dict[TensorId, Array]:
        """The class of each channel of each tensor."""
        roots = np.array([self._root(node) for node in range(len(self._parents))])
        numbers = np.unique(roots, return_inverse=True)[1]
        return {id: numbers[nodes] for id, nodes in self._nodes.items()}

    def rescaling(self, scales: dict[TensorId, Array]) -> Patch:
        """Divides each channel of each tensor by its scale. Tied channels must have one scale."""

        def times(constant: Tensor, ratio: Array) -> list[Tensor]:
            if (ratio == 1).all():
                return []
            return [constant.holding((constant.value * ratio).astype(np.float32))]

        tensors = []
        for constant, source, result, reads, writes in self.factors:
            tensors += times(constant, scales[source][reads] / scales[result][writes])
        for constant, result in self.offsets:
            tensors += times(constant, 1 / scales[result])
        return Patch(tensors=tensors)

    def _link(self, op: Op) -> bool:
        """Record how scales pass through the op. False if they cannot."""
        sources = [id for id in op.present_inputs if id in self._nodes]
        if op.invalid_reason or not sources or not all(id in self._nodes for id in op.outputs):
            return False
        if op.code == "SPLIT" and op.outputs:
            return self._link_pieces(sources[0], op.outputs, self._integers(op, 0))
        if len(op.outputs) != 1:
            return False
        (result,) = op.outputs
        if "RELU6" in (op.code, op.activation) and self._crosses_relu6:
            self.capped.add(result)
        elif op.code == "RELU6" or op.activation not in ("NONE", "RELU"):
            self.pin(result)
        if op.code in _WEIGHTED:
            return len(sources) == 1 and self._link_layer(op, sources[0], result)
        if op.code in ("ADD", "SUB", "MUL"):
            return self._link_arithmetic(op, sources, result)
        if op.code == "CONCATENATION":
            has_no_constant = len(sources) == len(op.inputs)
            return has_no_constant and self._link_pieces(result, sources, [op.options["axis"]])
        return sources == [op.inputs[0]] and self._link_one(op, sources[0], result)

    def _link_one(self, op: Op, source: TensorId, result: TensorId) -> bool:
        before, after = self._nodes[source], self._nodes[result]
        rank = len(self._graph.tensors[source].shape)
        if op.code in RESHAPE_OPS and len(before) and len(after) % len(before) == 0:
            return self._tie(np.resize(before, len(after)), after)
        if op.code in ("PAD", "MIRROR_PAD") and len(amounts := self._integers(op, 1)) > 1:
            is_sound = op.code == "PAD" or len(before) == len(after)
            return is_sound and self._tie(before, after[amounts[-2] : len(after) - amounts[-1]])
        if op.code in _REDUCTIONS and (axes := self._integers(op, 1)):
            return all(axis % rank != rank - 1 for axis in axes) and self._tie(before, after)
        return op.code in _RECTIFIERS | _WITHIN_CHANNELS and self._tie(before, after)

    def _link_layer(self, op: Op, source: TensorId, result: TensorId) -> bool:
        layout = LAYERS[op.code]
        weights, *others = self._operands(op, layout.weights, layout.bias)
        inputs, outputs = len(self._nodes[source]), len(self._nodes[result])
        if not weights or not all(t.is_constant for t in (weights, *filter(None, others))):
            return False
        writes = np.arange(outputs)
        if op.code == "DEPTHWISE_CONV_2D" and weights.shape[-1] == outputs >= inputs > 0:
            reads = writes // (outputs // inputs)
        elif weights.shape[0] == outputs and inputs and weights.shape[-1] % inputs == 0:
            reads = np.arange(weights.shape[-1]) % inputs  # FULLY_CONNECTED flattens its input
            writes = writes.reshape(-1, *[1] * (len(weights.shape) - 1))
        else:  # a grouped convolution
            return False
        self.factors.append(Factor(weights, source, result, reads, writes))
        self.offsets += [(bias, result) for bias in others if bias]
        return True

    def _link_arithmetic(self, op: Op, sources: list[TensorId], result: TensorId) -> bool:
        after = self._nodes[result]
        full = [id for id in sources if len(self._nodes[id]) == len(after)]
        constants = [t for t in self._operands(op, 0, 1) if t and t.is_constant]
        if not full or len(sources) + len(constants) != 2:
            return False
        if op.code != "MUL":  # a sum needs all its terms in one scale
            self.offsets += [(constant, result) for constant in constants]
            return all(self._tie(self._nodes[id], after) for id in sources)
        if constants:
            channels = np.arange(len(after))
            self.factors.append(Factor(constants[0], full[0], result, channels, channels))
            return True
        carrier = max(full, key=lambda id: self._graph.tensors[id].size)  # the other is a gate
        self.pin(sources[1 - sources.index(carrier)])
        return self._tie(self._nodes[carrier], after)

    def _link_pieces(
        self, whole: TensorId, pieces: list[TensorId] | tuple[TensorId, ...], axes: list[int]
    ) -> bool:
        rank, nodes = len(self._graph.tensors[whole].shape), [self._nodes[id] for id in pieces]
        if len(axes) != 1:
            return False
        if axes[0] % rank != rank - 1:
            return all(self._tie(own, self._nodes[whole]) for own in nodes)
        ends = accumulate(map(len, nodes))
        return all(
            self._tie(own, self._nodes[whole][end - len(own) : end])
            for own, end in zip(nodes, ends, strict=True)
        )

    def _operands(self, op: Op, *positions: int | None) -> Iterator[Tensor | None]:
        for at in positions:
            id = op.inputs[at] if at is not None and at < len(op.inputs) else None
            yield self._graph.tensors[id] if id else None

    def _integers(self, op: Op, position: int) -> list[int]:
        (tensor,) = self._operands(op, position)
        return tensor.value.reshape(-1).tolist() if tensor and tensor.is_constant else []

    def _tie(self, these: Array, those: Array) -> bool:
        if len(these) != len(those):
            return False
        for pair in zip(these.tolist(), those.tolist(), strict=True):
            lower, higher = sorted(map(self._root, pair))
            self._parents[higher] = lower
        return True

    def _root(self, node: int) -> int:
        parents = self._parents
        while parents[node] != node:
            parents[node] = parents[parents[node]]
            node = parents[node]
        return node
