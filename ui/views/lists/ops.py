"""The ops in execution order, under their modules, with their state and what they cost."""

import re
from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from math import ceil

from PySide6.QtCore import QModelIndex, QPoint, Qt, Signal
from PySide6.QtGui import QKeyEvent, QResizeEvent

from opscope.engine.model import Model, Op, OpId, describe_shape
from opscope.inspector.debugger import Snapshot
from opscope.inspector.debugger.breakpoints import breakpoint_for, marked_breakpoints
from opscope.inspector.debugger.op_measures import MEASURES, OpMeasures, total_measures
from opscope.inspector.modules import Group, module_of, shorten
from opscope.inspector.modules.outline import Outline
from opscope.inspector.modules.tree import Member
from opscope.inspector.text.columns import Column, Icon, number_column
from opscope.ui.core.context import WindowContext
from opscope.ui.widgets.cached_rows import CachedRowsView

from .measures import MeasureFeed

_STATE, _NUMBER, _NAME, _SHAPE, _FIRST_MEASURE = range(5)
_MEASURES = sorted(MEASURES, key=lambda measure: measure.title != "MACs")
_LEAST_NAME_WIDTH, _AMPLE_NAME_WIDTH, _MOST_SHAPE_WIDTH = 60, 220, 96
_MEASURE_WIDTH, _LEAST_NUMBER_WIDTH = 58, 22
_TEXT_PIXELS = 12
_SHORTEST_MODULE = 8  # characters
_MARGINS = 10
_LAYER_NUMBER = re.compile(r"[._]\d")
_INDENT = "\N{THIN SPACE}" * 3


class OpList(CachedRowsView):
    context_requested = Signal(object, QPoint)  # an OpId or a Group, and a global position

    def __init__(self, context: WindowContext, feed: MeasureFeed) -> None:
        super().__init__(self._columns(), key=_spot)
        self._context, self._bridge, self._feed = context, context.bridge, feed
        self._ops: list[Op] = []
        self._outline = Outline(Model({}))
        self._names: dict[Member, str] = {}  # as they fit the column
        self._totals: dict[Group, OpMeasures] = {}
        self._stops: frozenset[OpId] = frozenset()  # the ops at which a breakpoint trips
        self._before: Snapshot | None = None
        self.setStyleSheet(f"QTableView {{ font-size: {_TEXT_PIXELS}px }}")
        self.setAccessibleName("Ops")
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(self._ask_for_menu)
        self.chosen.connect(lambda line: context.reveal(_spot(line)))
        self.opened.connect(self._run_to)
        self.clicked.connect(self._click)
        self.horizontalHeader().sortIndicatorChanged.connect(self._reword)
        self.horizontalHeader().sectionResized.connect(lambda: self._names.clear())
        self._bridge.model_changed.connect(self._list)
        self._bridge.op_changed.connect(self._follow_op)
        self._bridge.changed.connect(self._follow_run)
        feed.changed.connect(self._show_measures)
        context.annotations_changed.connect(self._lead_with_annotation)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()
        if event.size().height() != event.oldSize().height():
            self.scrollTo(self.currentIndex())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Right unfolds, Left folds or goes to the parent, and Enter does either."""
        line, key = self.current_row, event.key()
        is_open = line in self._outline.unfolded
        toggles = (
            Qt.Key.Key_Return,
            Qt.Key.Key_Enter,
            Qt.Key.Key_Left if is_open else Qt.Key.Key_Right,
        )
        if isinstance(line, Group) and key in toggles:
            self._toggle(line)
        elif line and key == Qt.Key.Key_Left and (way := self._way_to(line)):
            self.select_key(way[-1])
            self.chosen.emit(way[-1])
        else:
            super().keyPressEvent(event)

    def look(self, row: Member) -> Hashable:
        figures = self._shape(row), self._measures(row)
        return row, self._name(row), self._icon(row), self._colour(row), figures

    def _columns(self) -> list[Column]:
        def measured(measure: Column, line: Member) -> object:
            return measure.value(self._measures(line))

        return [
            Column(
                "", self._state, lambda _: "", width=22, icon=self._icon, tooltip=self._state_help
            ),
            number_column(
                "#",
                lambda line: line.id if isinstance(line, Op) else None,
                lambda id: id.number,
                "Its index in the file",
                width=46,
            ),
            Column("Module / op", self._name, width=152, colour=self._colour, tooltip=self._path),
            number_column(
                "Shape",
                self._shape,
                _brief_shape,
                "Of its first output, without a batch of 1",
                width=96,
            ),
            *(replace(m, value=partial(measured, m), width=_MEASURE_WIDTH) for m in _MEASURES),
        ]

    @property
    def _snapshot(self) -> Snapshot:
        assert self._bridge.snapshot  # There are no rows before the first snapshot.
        return self._bridge.snapshot

    def _way_to(self, line: Member) -> list[Group]:
        """A sorted list is flat."""
        return [] if self.is_sorted else self._outline.way_to(line)

    def _name(self, line: Member) -> str:
        if line not in self._names:
            self._names[line] = self._word_name(line)
        return self._names[line]

    def _word_name(self, line: Member) -> str:
        """An op's module comes before its type, so a narrow column cuts the type first."""
        indent = _INDENT * len(self._way_to(line))
        if isinstance(line, Group):
            return self._fitted(
                indent + ("▾ " if line in self._outline.unfolded else "▸ "), line.title
            )
        model = self._snapshot.model
        path = module_of(model, line.id) if self.is_sorted else self._outline.caption(line)
        return f"{self._fitted(indent, path)} · {line.title}" if path else indent + line.title

    def _fitted(self, start: str, path: str) -> str:
        """The table cuts a text at its end, which is where a layer's number is."""
        width = self.fontMetrics().horizontalAdvance
        excess = width(start + path) - (self.columnWidth(_NAME) - _MARGINS)
        if excess > 0 and _LAYER_NUMBER.search(path):
            room = len(path) - ceil(excess / width("n")) - 1
            path = shorten(path, max(room, _SHORTEST_MODULE))
        return start + path

    def _path(self, line: Member) -> str:
        if isinstance(line, Group):
            return f"{line.path}\n{len(line.ops):,} ops"
        return "\n".join(filter(None, [module_of(self._snapshot.model, line.id), line.title]))

    def _shape(self, line: Member) -> tuple[int, ...] | None:
        for id in _last_op(line).outputs[:1]:
            return self._snapshot.resized.get(id, self._snapshot.model.tensor(id).shape)
        return None

    def _measures(self, line: Member) -> OpMeasures:
        if isinstance(line, Op):
            return self._feed.measures[line.id]
        if line not in self._totals:
            self._totals[line] = total_measures([self._feed.measures[op.id] for op in line.ops])
        return self._totals[line]

    def _held(self, line: Member) -> frozenset[OpId]:
        """The ops whose state a line shows. An unfolded module leaves that to its own lines."""
        if isinstance(line, Op):
            return frozenset([line.id])
        return frozenset() if line in self._outline.unfolded else line.op_ids

    def _state(self, line: Member) -> str:
        snapshot, held = self._snapshot, self._held(line)
        is_broken = isinstance(line, Op) and line.invalid_reason
        if is_broken or (snapshot.error and snapshot.error.op.id in held):
            return "error"
        if snapshot.event and snapshot.event.op.id in held:
            return "current"
        if not held.isdisjoint(self._stops):
            return "breakpoint"
        return "check" if held and _last_op(line).id in snapshot.done else ""

    def _icon(self, line: Member) -> Icon | None:
        state = self._state(line)
        colour = {"current": "current", "check": "good"}.get(state, "danger")
        if not self._held(line).isdisjoint(self._stops):
            colour = "danger"
        return (state, colour) if state else None

    def _state_help(self, line: Member) -> str:
        has_one = breakpoint_for(_spot(line)) in self._snapshot.breakpoints
        return f"Click to {'remove the' if has_one else 'set a'} breakpoint"

    def _colour(self, line: Member) -> str | None:
        if isinstance(line, Group):
            return "accent"
        return None if line.id in self._snapshot.done else "muted"

    def _list(self, model: Model) -> None:
        self._ops, self._outline, self._before = list(model.all_ops()), Outline(model), None
        self._totals.clear()
        self._reword()
        self.ensurePolished()
        metrics, graphs = self.fontMetrics(), model.subgraphs.values()
        number = max((op.id.number for g in graphs for op in g.ops[-1:]), key=len, default="")
        shapes = {g.tensors[id].shape for g in graphs for id in g.producers}
        shape = max(map(_brief_shape, {(), *shapes}), key=len)
        number_width, shape_width = (
            metrics.horizontalAdvance(t) + _MARGINS for t in (number, shape)
        )
        self.setColumnWidth(_NUMBER, max(number_width, _LEAST_NUMBER_WIDTH))
        self.setColumnWidth(_SHAPE, min(shape_width, _MOST_SHAPE_WIDTH))
        self._fit_columns()

    def _fit_columns(self) -> None:
        """One figure always shows, and the others where the names have room to spare."""
        room = self.viewport().width() - sum(map(self.columnWidth, (_STATE, _NUMBER, _SHAPE)))
        count = max((room - _AMPLE_NAME_WIDTH) // _MEASURE_WIDTH, 1)
        header = self.horizontalHeader()
        for place in range(len(_MEASURES)):
            section = header.logicalIndex(_FIRST_MEASURE + place)
            self.setColumnHidden(
                section, place >= count and section != header.sortIndicatorSection()
            )
            room -= self.columnWidth(section)
        self.setColumnWidth(_NAME, max(room, _LEAST_NAME_WIDTH))

    def _reword(self) -> None:
        self._names.clear()
        self._show_lines()

    def _show_lines(self) -> None:
        self.set_rows(self._ops if self.is_sorted else self._outline.lines())

    def _toggle(self, group: Group) -> None:
        self._outline.unfolded ^= {group}
        self._names.pop(group, None)  # Its arrow turns.
        self._show_lines()

    def _follow_op(self, op: OpId | None) -> None:
        """Unfolds the way to it, but not for a module's end, an input or a run in progress."""
        line = self.current_row
        if isinstance(line, Group) and line.last_op.id == op:
            return
        folded = []
        if op and not self.is_sorted and self._snapshot.model.has(op):
            folded = self._outline.folded_around(self._snapshot.model.op(op))
        for group in folded:
            is_input = self._bridge.tensor in self._snapshot.graph.inputs
            if group.last_op.id == op or self._snapshot.moving or is_input:
                self.select_key(group)
                return
            self._toggle(group)
        self.select_key(op)

    def _follow_run(self, now: Snapshot) -> None:
        before, self._before = self._before, now
        if before is None or before.breakpoints != now.breakpoints:
            self._stops = marked_breakpoints(now.breakpoints, now.model).ops
        if before and before.moving and not now.moving:
            self._follow_op(self._bridge.op)
        self.viewport().update()

    def _show_measures(self) -> None:
        self._totals.clear()
        if self.is_sorted:
            self._show_lines()
        self.viewport().update()

    def _lead_with_annotation(self) -> None:
        """The list is narrow, so the figure that colours the graph comes first."""
        titles, header = [measure.title for measure in _MEASURES], self.horizontalHeader()
        leading = titles.index(title) if (title := self._context.colored_by) in titles else 0
        header.moveSection(header.visualIndex(_FIRST_MEASURE + leading), _FIRST_MEASURE)
        self._fit_columns()

    def _run_to(self, line: Member) -> None:
        if isinstance(line, Op):
            self._context.go_to(line.id)

    def _click(self, index: QModelIndex) -> None:
        line = self.rows[index.row()]
        if index.column() == _STATE:
            point = breakpoint_for(_spot(line))
            self._bridge.do(lambda debugger: debugger.toggle_breakpoint(point))
        elif isinstance(line, Group):
            self._toggle(line)

    def _ask_for_menu(self, position: QPoint) -> None:
        if (index := self.indexAt(position)).isValid():
            spot = _spot(self.rows[index.row()])
            self.context_requested.emit(spot, self.viewport().mapToGlobal(position))


def _spot(line: Member) -> OpId | Group:
    return line.id if isinstance(line, Op) else line


def _last_op(line: Member) -> Op:
    return line if isinstance(line, Op) else line.last_op


def _brief_shape(shape: tuple[int, ...]) -> str:
    return describe_shape(shape[1:] if len(shape) > 2 and shape[0] == 1 else shape)
