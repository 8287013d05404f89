"""What the graph shows: a layout, and the state of the debugger on top of it."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainterPath

from opscope.engine.model import OpId, Shape, TensorId
from opscope.inspector.graph.arrangement import FRAME_HEADER
from opscope.inspector.graph.captions import tensor_summary
from opscope.inspector.graph.diagram import ROW_HEIGHT, Spot, Target
from opscope.inspector.graph.geometry import Box, GraphLayout
from opscope.inspector.graph.markup import Markup

from .lettering import Face, text_width

GUTTER = 26  # the strip at a node's left that holds its state and its breakpoint
TOGGLE = 30  # and the one at a folded module's right, which unfolds it


@dataclass(frozen=True)
class Hit:
    """What is under the pointer."""

    target: Spot
    node: int | None = None
    in_gutter: bool = False
    far_end: Target | None = None  # where a stub leads
    on_toggle: bool = False  # a folded module's button, or an unfolded one's title
    is_shortcut: bool = False


@dataclass
class Decor:
    """It covers the whole model, and so outlives a change of subgraph.

    A field that changes how a card is painted must be part of `card_look`.
    """

    done: Set[OpId] = frozenset()
    current: OpId | None = None
    failed: OpId | None = None
    breakpoints: Set[OpId] = frozenset()
    highlight: Set[OpId] = frozenset()
    shapes: Mapping[TensorId, Shape] = field(default_factory=dict)
    module_breakpoints: Set[str] = frozenset()  # paths
    markup: Markup = field(default_factory=Markup)
    selection: Spot | None = None
    hover: Hit | None = None


class Scene:
    """A layout in Qt's shapes, each made when it first comes into view."""

    def __init__(self, layout: GraphLayout, decor: Decor) -> None:
        self.layout = layout
        self.decor = decor
        self.bounds = _rect(layout.bounds)
        self.has_folded = any(node.group for node in layout.nodes)
        self._paths: dict[int, QPainterPath] = {}
        self._label_centers: dict[int, QPointF] = {}

    def nodes_in(self, area: QRectF) -> list[int]:
        return list(self.layout.nodes_in(box_of(area)).tolist())

    def edges_in(self, area: QRectF) -> list[int]:
        return list(self.layout.edges_in(box_of(area)).tolist())

    def node_rect(self, node: int) -> QRectF:
        return _rect(self.layout.boxes[node].tolist())

    def frames_in(self, area: QRectF) -> list[int]:
        return list(self.layout.frames_in(box_of(area)).tolist())

    def frame_rect(self, frame: int) -> QRectF:
        return _rect(self.layout.frame_boxes[frame].tolist())

    def frame_title_rect(self, frame: int) -> QRectF:
        box = self.frame_rect(frame)
        return QRectF(box.left(), box.top(), self.layout.title_width(frame) - 8, FRAME_HEADER)

    def rect_of(self, spot: Spot | None) -> QRectF | None:
        """Of the node or the frame that shows it, if this subgraph has one."""
        box = self.layout.box_of(spot)
        return _rect(box) if box else None

    def top_of(self, spot: Spot) -> QPointF | None:
        """The point that a module keeps when it folds or unfolds: where its edges come in."""
        top = self.layout.top_of(spot)
        return QPointF(*top) if top else None

    def row_rect(self, node: int, row: int) -> QRectF:
        box = self.node_rect(node)
        return QRectF(box.left(), self.layout.row_top(node, row), box.width(), ROW_HEIGHT)

    def decoder_chips(self, node: int, row: int) -> list[tuple[OpId, QRectF]]:
        """Where the ops that decode a row's constant are shown: after its label."""
        label, _, decoders, *_ = self.layout.nodes[node].rows[row]
        area = self.row_rect(node, row)
        left = area.left() + GUTTER + text_width(label, Face.BODY) + 5
        chips = []
        for op in decoders:
            width = text_width(f"#{op.id.index}", Face.CHIP) + 7
            chips.append((op.id, QRectF(left, area.top() + 2.5, width, ROW_HEIGHT - 5)))
            left += width + 2
        return chips

    def edge_path(self, edge: int) -> QPainterPath:
        if edge not in self._paths:
            (x, y), *rest = self.layout.route(edge)
            path = self._paths[edge] = QPainterPath(QPointF(x, y))
            for next_x, next_y in rest:
                if next_x == x:
                    path.lineTo(next_x, next_y)
                else:
                    middle = (y + next_y) / 2
                    path.cubicTo(x, middle, next_x, middle, next_x, next_y)
                x, y = next_x, next_y
        return self._paths[edge]

    def edge_label(self, edge: int) -> tuple[str, QRectF]:
        if edge not in self._label_centers:
            self._label_centers[edge] = QPointF(*self.layout.label_center(edge))
        tensor = self.layout.edge(edge).tensor
        label = self.decor.markup.edges.get(tensor)
        text = label.text if label else self.summary(tensor)
        area = QRectF(0, 0, text_width(text, Face.BODY) + 10, 15)
        area.moveCenter(self._label_centers[edge])
        return text, area

    def summary(self, tensor: TensorId) -> str:
        return tensor_summary(self.layout.model.tensor(tensor), self.decor.shapes)


def box_of(area: QRectF) -> Box:
    return area.left(), area.top(), area.right(), area.bottom()


def grown(area: QRectF, margin: float) -> QRectF:
    return area.adjusted(-margin, -margin, margin, margin)


def _rect(box: Box) -> QRectF:
    left, top, right, bottom = box
    return QRectF(left, top, right - left, bottom - top)
