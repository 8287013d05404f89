"""The selected op: its options, and its inputs and outputs as links."""

from collections.abc import Iterable
from html import escape
from itertools import islice

from PySide6.QtCore import QEvent, Qt, QTimer, QUrl
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QTextBrowser, QWidget

from opscope.engine.model import Model, Op, TensorId
from opscope.inspector.debugger import Snapshot
from opscope.inspector.graph.op_details import OperandDetails, op_facts, operand, operands, options
from opscope.inspector.modules import module_of, shorten
from opscope.inspector.modules.paths import brief_name, readable_name
from opscope.ui.core.context import WindowContext
from opscope.ui.core.theme import theme
from opscope.ui.widgets.layout import Grow, column
from opscope.ui.widgets.text import ElidedLabel

_MOST_OPERANDS = 200
_ROLE_WIDTH = 64
_GAPS = 46  # the margins, padding and scroll bar across an operand's row
_SHORT_OPTION = 26  # characters


class DetailsPanel(QWidget):
    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self._context, self._bridge = context, context.bridge
        self._html = ""
        # One step emits several signals, and the timer merges them into one refresh.
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self._refresh)
        self.title, self.facts = ElidedLabel(role="title"), ElidedLabel(role="muted")
        self.text = QTextBrowser(openLinks=False)
        self.text.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.text.document().setDocumentMargin(0)
        self.text.setMinimumHeight(1)
        self.text.anchorClicked.connect(self._follow_link)
        self.setProperty("surface", True)
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        column(
            self.title, self.facts, 5, Grow(self.text), on=self, margins=(10, 8, 4, 0), spacing=1
        )
        self._bridge.changed.connect(self._refresh)
        self._bridge.selection_changed.connect(self._soon.start)

    def resizeEvent(self, event: QResizeEvent) -> None:
        room = self.height() - self.facts.geometry().bottom()
        # Hide the text when not even one row fits.
        self.text.setVisible(room > 2 * self.text.fontMetrics().height())
        self._refresh()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._refresh()

    def _refresh(self) -> None:
        snapshot, id = self._bridge.snapshot, self._bridge.op
        self._soon.stop()
        if snapshot is None:
            return
        html = self._of_op(snapshot, snapshot.model.op(id)) if id else self._of_model(snapshot)
        if html != self._html:
            self._html = html
            # Otherwise the text is laid out once empty, once full, and again for the scroll bar.
            self.text.document().setLayoutEnabled(False)
            self.text.setHtml(html)
            self.text.document().setLayoutEnabled(True)

    def _of_op(self, snapshot: Snapshot, op: Op) -> str:
        event, colours = snapshot.event_of(op.id), theme()
        place = f"  in subgraph {op.id.subgraph}" if op.id.subgraph else ""
        self.title.setText(f"#{op.id.index}  {op.title}{place}")
        module = [shorten(path, 24)] if (path := module_of(snapshot.model, op.id)) else []
        self.facts.setText(" · ".join([*module, *op_facts(op, event)]))
        error = snapshot.error
        fault = op.invalid_reason or (error.reason if error and error.op is op else None)
        parts = [_paragraph(f"Cannot run: {fault}.", colours.danger)] if fault else []
        if event and event.plan.note:
            parts.append(_paragraph(event.plan.note, colours.warning))
        parts.append(self._table(snapshot.model, operands(snapshot.model, op, snapshot.resized)))
        links = [_link(f"subgraph:{n}", f"Show subgraph {n}") for n in op.called_subgraphs]
        if links:
            parts.append(f"<p style='margin:4px 3px 0'>{' &nbsp; '.join(links)}</p>")
        return "".join(parts) + _option_grid(options(op))

    def _of_model(self, snapshot: Snapshot) -> str:
        model, graph = snapshot.model, snapshot.graph
        self.title.setText(model.name)
        self.facts.setText(f"{len(graph.ops):,} ops · {len(graph.tensors):,} tensors")
        ends = [("input", id) for id in graph.inputs] + [("output", id) for id in graph.outputs]
        listed = (operand(role, model.tensor(id), snapshot.resized) for role, id in ends)
        return self._table(model, listed)

    def _table(self, model: Model, listed: Iterable[OperandDetails]) -> str:
        rows = [self._row(model, one) for one in islice(listed, _MOST_OPERANDS)]
        return f"<table width='100%' cellspacing='0' cellpadding='3'>{''.join(rows)}</table>"

    def _row(self, model: Model, one: OperandDetails) -> str:
        tensor, colours, metrics = one.tensor, theme(), self.text.fontMetrics()
        room = self.width() - _ROLE_WIDTH - metrics.horizontalAdvance(one.summary) - _GAPS
        number = f"t{tensor.id.index} "
        room -= metrics.horizontalAdvance(number)
        name = readable_name(model, tensor)
        if metrics.horizontalAdvance(name) > room:
            name = brief_name(model, tensor)
        name = " ".join(name.split())
        label = number + metrics.elidedText(name, Qt.TextElideMode.ElideLeft, room)
        link = _link(f"tensor:{tensor.id.subgraph}:{tensor.id.index}", label, tensor.name)
        detail = (
            f"<br><span style='color:{colours.muted}; font-size:12px'>{escape(one.detail)}</span>"
        )
        shade = f" bgcolor='{colours.accent_soft}'" if tensor.id == self._bridge.tensor else ""
        return (
            f"<tr{shade}><td width='{_ROLE_WIDTH}' style='color:{colours.muted}'>{one.role}</td>"
            f"<td>{escape(one.summary)} &nbsp;{link}{detail if one.detail else ''}</td></tr>"
        )

    def _follow_link(self, url: QUrl) -> None:
        numbers, model = list(map(int, url.path().split(":"))), self._bridge.model
        if url.scheme() == "tensor":
            self._bridge.select(TensorId(*numbers))
        elif model and (graph := model.subgraphs.get(numbers[0])) and graph.ops:
            self._context.reveal(graph.ops[0].id)


def _option_grid(pairs: list[tuple[str, str]]) -> str:
    """Lays out the options, two to a row if they are short."""
    rows: list[str] = []
    has_room = False
    for key, value in pairs:
        is_short = len(key + value) <= _SHORT_OPTION
        words = f"<span style='color:{theme().muted}'>{escape(key)}</span>&nbsp; {escape(value)}"
        cell = f"<td width='50%'>{words}</td>" if is_short else f"<td colspan='2'>{words}</td>"
        rows.append(rows.pop() + cell if is_short and has_room else cell)
        has_room = is_short and not has_room
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    style = "font-size:12px; margin:5px 0 0 2px"
    return body and f"<table width='100%' cellspacing='0' style='{style}'>{body}</table>"


def _link(target: str, words: str, tooltip: str = "") -> str:
    style = f"color:{theme().accent}; text-decoration:none; white-space:pre"
    title = escape(f"<p>{escape(tooltip)}</p>") if tooltip else ""
    return f'<a href="{target}" style="{style}" title="{title}">{escape(words)}</a>'


def _paragraph(text: str, colour: str) -> str:
    return f"<p style='color:{colour}; margin:0 3px 6px'>{escape(text)}</p>"
