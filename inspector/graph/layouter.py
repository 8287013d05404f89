"""Lays a subgraph out with any of its modules unfolded.

Each module is laid out alone, once, and its box is then one node of the module around it. Folding
therefore moves only the boxes on the way to it, and never changes the order of anything.
"""

from collections.abc import Container, Iterable
from dataclasses import replace
from functools import cache

from opscope.engine.collector import seldom_collecting
from opscope.engine.model import Model, Op
from opscope.inspector.modules import Group, module_tree
from opscope.inspector.modules.attention import attention_maps

from .arrangement import NODE_WIDTH, Arrangement, Extent
from .diagram import Diagram, Node, NodeLine, NodeRole
from .geometry import GraphLayout, ModuleDrawing
from .placement import Pair, Placement, border_ties, place
from .ranking import rank_nodes
from .wiring import Contents, Traffic, Wiring

_MOST_NODES_UNFOLDED = 40  # a graph no larger opens with every op on show
_MAY_ATTEND = ("SOFTMAX", "STABLEHLO_COMPOSITE")
_MOST_SHORTCUTS = 2  # a decoder's layer may attend to itself and to the encoder
_SCREENFUL = 12  # nodes
_TITLE_CHARACTER = 7.6  # pixels, generously
_TITLE_MARGINS = 44
_LONGEST_TITLE = 32  # characters that a frame makes room for
_BORDER = Extent(NODE_WIDTH / 4, NODE_WIDTH / 4, 0)


def lay_out(model: Model, subgraph: int = 0) -> GraphLayout:
    """With every module unfolded."""
    layouter = Layouter(model, subgraph)
    return layouter.lay_out(layouter.everything())


class Layouter:
    @seldom_collecting()
    def __init__(self, model: Model, subgraph: int = 0) -> None:
        self._model = model
        self.tree = module_tree(model, subgraph)
        self._diagram = Diagram(self.tree.graph)
        self._contents = Contents(self._diagram, self.tree)
        self._traffic = {self.tree.root: Traffic(self._diagram.links)}
        self._place = cache(_place_between_borders)  # layers that are alike are placed once
        self._wired: dict[Group, tuple[Wiring, Placement, list[Node | None]]] = {}
        self._unwired = {group: len(group.children) for group in self.tree.root.walk()}
        self._drawn: dict[Group, ModuleDrawing] = {}

    def everything(self) -> frozenset[str]:
        return frozenset(group.path for group in self.tree.root.walk())

    def opening(self) -> frozenset[str]:
        """The modules to unfold at first: all of a small graph, and a screenful of a large one."""
        if len(self._diagram.nodes) <= _MOST_NODES_UNFOLDED:
            return self.everything()
        root = self.tree.root
        runs = [child for child in root.children if isinstance(child, Group) and child.repeats]
        fits = sum(len(self._contents.members(group)) for group in (root, *runs)) <= _SCREENFUL
        return frozenset(run.path for run in runs if fits)

    def work_for(self, unfolded: Container[str]) -> int:
        """About how many nodes have yet to be placed."""
        return sum(size for group, size in self._unwired.items() if group.path in unfolded)

    @seldom_collecting()
    def lay_out(self, unfolded: Container[str]) -> GraphLayout:
        """With the modules of these paths unfolded."""
        return GraphLayout(
            self._model, self.tree, self._contents, self._draw(self.tree.root, unfolded)
        )

    def _draw(self, group: Group, unfolded: Container[str]) -> ModuleDrawing:
        wiring, placement, nodes = self._wire(group)
        inside = {
            at: self._draw(slot, unfolded)
            for at, slot in enumerate(wiring.slots)
            if isinstance(slot, Group) and slot.path in unfolded
        }
        if group not in self._drawn or self._drawn[group].inside != inside:
            extents = [
                inside[at].frame[0] if at in inside else _extent_of(node)
                for at, node in enumerate(nodes)
            ]
            title = min(len(group.title), _LONGEST_TITLE) * _TITLE_CHARACTER + _TITLE_MARGINS
            arrangement = Arrangement(wiring, placement, extents)
            self._drawn[group] = ModuleDrawing(group, arrangement, nodes, inside, round(title))
        return self._drawn[group]

    def _wire(self, group: Group) -> tuple[Wiring, Placement, list[Node | None]]:
        if group not in self._wired:
            wiring = Wiring(self._contents, group, self._traffic[group])
            nodes: list[Node | None] = []
            node: Node | None
            for at, slot in enumerate(wiring.slots):
                if isinstance(slot, Group):
                    self._traffic[slot] = wiring.traffic[at]
                    node = self._module_node(slot)
                else:
                    node = None if slot is None else self._plain_node(slot)
                if node and (traffic := wiring.traffic.get(at)):
                    stubs = self._diagram.stubs(traffic.undrawn_in, traffic.undrawn_out)
                    node = replace(node, rows=node.rows + stubs)
                nodes.append(node)
            pairs = tuple(edge[:2] for edge in wiring.edges)
            placement = self._place(len(nodes), pairs, wiring.has_entry, wiring.has_exit)
            self._wired[group] = wiring, placement, nodes
            self._unwired.pop(group, None)
        return self._wired[group]

    def _plain_node(self, at: int) -> Node:
        node = self._diagram.nodes[at]
        node.held = [at]
        if node.op:
            node.caption = self.tree.caption(node.op)
            if node.op.code in _MAY_ATTEND and (rows := self._attention_rows([node.op])):
                return replace(node, rows=node.rows + rows)
        return node

    def _module_node(self, group: Group) -> Node:
        caption, rows = f"{len(group.ops):,} ops", self._attention_rows(group.ops)
        return Node(NodeRole.MODULE, group, None, rows, caption, self._contents.held(group))

    def _attention_rows(self, ops: Iterable[Op]) -> list[NodeLine]:
        maps = [
            id for op in ops if op.code in _MAY_ATTEND for id in attention_maps(op, self._model)
        ]
        rows = [NodeLine("attention map", id, is_shortcut=True) for id in maps]
        return rows if len(rows) <= _MOST_SHORTCUTS else []


def _extent_of(node: Node | None) -> Extent:
    return _card_extent(node.height) if node else _BORDER


@cache
def _card_extent(height: int) -> Extent:
    return Extent(NODE_WIDTH / 2, NODE_WIDTH / 2, height)


def _place_between_borders(
    count: int, edges: tuple[Pair, ...], has_entry: bool, has_exit: bool
) -> Placement:
    """The top border is node 0 and the bottom one the last. Each must have a row to itself."""
    placement = place(rank_nodes(count, edges), list(edges))
    ties = set(border_ties(placement, edges, has_entry, has_exit))
    if not ties:
        return placement
    placement = _place_between_borders(count, (*edges, *sorted(ties)), has_entry, has_exit)
    return Placement(placement.cells, {p: b for p, b in placement.bends.items() if p not in ties})
