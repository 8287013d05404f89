"""The nodes that stand for a subgraph, and the links between them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple, TypeAlias

from opscope.engine.model import Op, OpId, Subgraph, TensorId
from opscope.inspector.modules import Group
from opscope.inspector.modules.tree import DECODERS

from .kinds import operand_name

Target: TypeAlias = OpId | TensorId
Spot: TypeAlias = Target | Group  # what can be pointed at in a drawing

HEADER_HEIGHT = 30
ROW_HEIGHT = 19
ROW_PADDING = 3
_MOST_STUBS = 8  # in one node; an unrolled loop would have hundreds


class NodeRole(Enum):
    INPUT = auto()
    OP = auto()
    OUTPUT = auto()
    MODULE = auto()  # a folded one


class NodeLine(NamedTuple):
    """A tensor listed in a node: a weight, a variable, or an end of a link that is not drawn."""

    label: str
    tensor: TensorId
    decoders: tuple[Op, ...] = ()  # the ops that make the tensor from a constant, in order
    far_end: Target | None = None  # what is at the other end of a link
    is_shortcut: bool = False  # to a tensor inside a folded module

    @property
    def is_stub(self) -> bool:
        return self.far_end is not None

    @property
    def stored(self) -> TensorId:
        """The tensor as the file holds it."""
        return self.decoders[0].present_inputs[0] if self.decoders else self.tensor


@dataclass(slots=True)
class Node:
    role: NodeRole
    target: Spot
    op: Op | None = None
    rows: list[NodeLine] = field(default_factory=list)
    caption: str = ""  # the line under the title: for an op, the module that no box around it names
    held: list[int] = field(default_factory=list)  # the nodes of the diagram that it stands for

    @property
    def group(self) -> Group | None:
        return self.target if isinstance(self.target, Group) else None

    @property
    def ops(self) -> Sequence[Op]:
        """Its own op, then those drawn inside it; or all that a folded module holds."""
        if self.group:
            return self.group.ops
        return [*filter(None, [self.op]), *(op for row in self.rows for op in row.decoders)]

    @property
    def op_ids(self) -> frozenset[OpId]:
        return self.group.op_ids if self.group else frozenset(op.id for op in self.ops)

    @property
    def shortcut(self) -> NodeLine | None:
        return next((row for row in self.rows if row.is_shortcut), None)

    @property
    def height(self) -> int:
        lines = bool(self.caption) + len(self.rows) + bool(self.op and self.op.activation != "NONE")
        return HEADER_HEIGHT + (lines * ROW_HEIGHT + 2 * ROW_PADDING if lines else 0)


class NodeLink(NamedTuple):
    source: int
    reader: int
    tensor: TensorId


class Diagram:
    """Nodes are in execution order, so a link that does not point forwards is part of a cycle."""

    def __init__(self, graph: Subgraph) -> None:
        self.graph = graph
        self._decoded = _decoded_constants(graph)
        self.nodes = [Node(NodeRole.INPUT, tensor) for tensor in dict.fromkeys(graph.inputs)]
        inside = {chain[-1] for chain in self._decoded.values()}
        self.nodes += [Node(NodeRole.OP, op.id, op) for op in graph.ops if op not in inside]
        self.links: list[NodeLink] = []
        self._sources = {
            tensor: at
            for at, node in enumerate(self.nodes)
            for tensor in (node.op.outputs if node.op else (node.target,))
        }
        for at, node in enumerate(self.nodes):
            if node.op:
                self._connect(at, node.op.inputs)
        for tensor in dict.fromkeys(graph.outputs):
            self.nodes.append(Node(NodeRole.OUTPUT, tensor))
            self._connect(len(self.nodes) - 1, (tensor,))

    def home(self, target: Target) -> int | None:
        """The node that shows an op, or writes or lists a tensor. A result has its output node."""
        return self._homes.get(target)

    def stubs(self, incoming: list[NodeLink], outgoing: list[NodeLink]) -> list[NodeLine]:
        """Rows that name the far ends of a node's links, for those that are not drawn."""
        sources = {tensor: self._target(source) for source, _, tensor in incoming}
        rows = [NodeLine(f"from {_short_name(s)}", id, far_end=s) for id, s in sources.items()]
        readers: dict[TensorId, list[Target]] = {}
        for _, reader, tensor in outgoing:
            readers.setdefault(tensor, []).append(self._target(reader))
        for tensor, (first, *others) in readers.items():
            label = f"to {_short_name(first)}" + (f" +{len(others)}" if others else "")
            rows.append(NodeLine(label, tensor, far_end=first))
        if unlisted := rows[_MOST_STUBS - 1 :] if len(rows) > _MOST_STUBS else None:
            rows[_MOST_STUBS - 1 :] = [unlisted[0]._replace(label=f"{len(unlisted):,} more")]
        return rows

    def _target(self, at: int) -> Target:
        target = self.nodes[at].target
        assert not isinstance(target, Group)
        return target

    @cached_property
    def _homes(self) -> Mapping[Spot, int]:
        homes: dict[Spot, int] = {}
        for at, node in enumerate(self.nodes):
            if node.role is NodeRole.OUTPUT and node.target not in self.graph.inputs:
                homes[node.target] = at
            for op in node.ops:
                homes.setdefault(op.id, at)
                for tensor in op.outputs:
                    homes.setdefault(tensor, at)
            homes.setdefault(node.target, at)
            for row in node.rows:
                homes.setdefault(row.stored, at)
        return homes

    def _connect(self, at: int, operands: tuple[TensorId | None, ...]) -> None:
        node = self.nodes[at]
        linked = set()
        for position, tensor in enumerate(operands):
            if tensor is None:
                continue
            source = self._sources.get(tensor)
            if source is None:
                label = operand_name(node.op.code, position) if node.op else "value"
                node.rows.append(NodeLine(label, tensor, self._decoded.get(tensor, ())))
            elif tensor not in linked:
                linked.add(tensor)
                self.links.append(NodeLink(source, at, tensor))


def _short_name(target: Target) -> str:
    return f"{'#' if isinstance(target, OpId) else 't'}{target.index}"


def _decoded_constants(graph: Subgraph) -> dict[TensorId, tuple[Op, ...]]:
    """Each tensor that is only a constant in another form, with the ops that decode it."""
    decoded: dict[TensorId, tuple[Op, ...]] = {}
    for op in graph.ops:
        if (
            op.code not in DECODERS
            or op.invalid_reason
            or not len(op.present_inputs) == len(op.outputs) == 1
        ):
            continue
        (stored,), (result,) = op.present_inputs, op.outputs
        is_constant = graph.tensors[stored].is_constant and stored not in graph.inputs
        has_a_home = result in graph.readers and result != stored and result not in graph.inputs
        if (is_constant or stored in decoded) and has_a_home and graph.producers[result] is op:
            decoded[result] = (*decoded.get(stored, ()), op)
    return decoded
