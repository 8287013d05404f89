"""The annotations on show, looked up by node. A folded module sums up what it holds."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from opscope.engine.model import OpId, TensorId

from .annotation import Annotation, Badge, EdgeLabel, OpRegion
from .diagram import Node, Spot


class NodeMarkup(NamedTuple):
    worst: OpId | None  # the op whose colour the node takes
    badges: list[Badge]  # one of each look
    regions: list[OpRegion]


class Markup:
    def __init__(self, annotations: Sequence[Annotation] = ()) -> None:
        self.annotations = annotations
        colored = next((annotation for annotation in annotations if annotation.colors), None)
        self.colors = colored.colors if colored else None
        self.title = colored.title if colored else ""
        self.regions = [region for annotation in annotations for region in annotation.regions]
        self._nodes: dict[Spot, NodeMarkup] = {}

    @cached_property
    def edges(self) -> dict[TensorId, EdgeLabel]:
        return {id: label for one in self.annotations for id, label in one.edges.items()}

    @cached_property
    def badges(self) -> dict[OpId, list[Badge]]:
        badges: dict[OpId, list[Badge]] = {}
        for annotation in self.annotations:
            for op, badge in annotation.badges.items():
                badges.setdefault(op, []).append(badge)
        return badges

    def worst(self, node: Node) -> OpId | None:
        if self.colors is None:
            return None
        if node.op:
            return node.op.id if node.op.id in self.colors.values else None
        return self.of(node).worst if node.group else None

    def of(self, node: Node) -> NodeMarkup:
        if node.target not in self._nodes:
            ids, held = [op.id for op in node.ops], node.op_ids
            looks = {
                badge[1:]: badge for op in self.badges.keys() & held for badge in self.badges[op]
            }
            self._nodes[node.target] = NodeMarkup(
                self.colors.worst(ids if node.group else ids[:1]) if self.colors else None,
                sorted(looks.values(), key=lambda badge: (-badge.tone, badge.glyph)),
                [region for region in self.regions if not held.isdisjoint(region.ops)],
            )
        return self._nodes[node.target]
