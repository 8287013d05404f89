"""Collect ranges, see and adjust them, measure the choice, and ship it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QAbstractButton, QScrollArea, QSplitter

from opscope.engine.model import Model, TensorId
from opscope.inspector.analyses.calibration import Calibration, columns
from opscope.inspector.analyses.calibration.findings import range_findings
from opscope.inspector.analyses.calibration.report import suspects
from opscope.inspector.analyses.calibration.saved import unsaved_choices
from opscope.inspector.analyses.calibration.statistics import SampleRef
from opscope.inspector.checks.finding import Finding
from opscope.inspector.running.experiment import Experiment
from opscope.ui.core.context import WindowContext
from opscope.ui.core.workspace import Panel
from opscope.ui.widgets.banner import Banner
from opscope.ui.widgets.buttons import push_button
from opscope.ui.widgets.layout import Grow, bar, column, holder, pages, row, splitter
from opscope.ui.widgets.text import ElidedLabel

from .chart import RangeChart
from .controls import ControlBar
from .detail import TensorDetail
from .files import FileActions
from .measurements import Measurements
from .repair import RepairControl
from .session import CalibrationState
from .slots import DataSlots
from .start import StartPage
from .tables import ResultTabs

_SMALL_START_HEIGHT, _ANY_HEIGHT = 110, 2**24 - 1


class CalibrationPanel(Panel):
    def __init__(self, context: WindowContext) -> None:
        super().__init__(context)
        self.session = session = CalibrationState(context, self)
        self.start, self.bar, self.chart = StartPage(), ControlBar(), RangeChart()
        self.tabs, self.detail = ResultTabs(session), TensorDetail(session)
        self.slots, self.repair = DataSlots(context), RepairControl(context, self)
        self.warning = ElidedLabel(role="warning")
        self.open_result = push_button(
            "Open it", "Open the quantized model beside this one", primary=True
        )
        self._bad_result = Banner("notice", context.remedies)  # about the latest quantized model
        self.files = FileActions(session, self._bad_result, self.bar.file_menu)
        self._measured = Measurements(session)
        self._selected: TensorId | None = None
        self._experiments: tuple[Experiment, Experiment] | None = None
        self._annotations: set[str] = set()
        self._arrange_parts()
        self._connect()
        self.start.offer(self.bridge.snapshot, context.calibration_data)
        self._follow_inputs()
        self._refresh()

    def _arrange_parts(self) -> None:
        """From the outside in, because Qt restyles a widget each time that it is nested."""
        scroll, results = QScrollArea(widgetResizable=True), QSplitter(childrenCollapsible=False)
        self._overview = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        self._pages = pages(self.start, results)
        self._pages.setMinimumHeight(80)
        self._status = holder(
            row(Grow(self.session.jobs), self.open_result, margins=(10, 0, 10, 0))
        )
        self._status.setFixedHeight(34)
        self.warning.setContentsMargins(10, 3, 10, 3)
        rule = bar()
        rule.setFixedHeight(1)
        foot = rule, self.warning, self._status
        self._ranges = holder(column(Grow(self._pages), *foot, spacing=0))
        self._body = splitter(self._ranges, self.repair.view, [5500, 4500], stacked=True)
        below = self._bad_result, self.repair.bar
        column(self.slots, self.bar, Grow(self._body), *below, on=self, spacing=0)
        for outer, parts, shares in (
            (results, (self._overview, scroll), (5400, 4600)),
            (self._overview, (self.chart, self.tabs), (4500, 5500)),
        ):
            for part in parts:
                part.setMinimumSize(120, 50)
                outer.addWidget(part)
            outer.setSizes(shares)
        scroll.setWidget(self.detail)
        self.detail.setAutoFillBackground(False)

    def _connect(self) -> None:
        session, bar = self.session, self.bar
        for button, action in (
            (self.start.calibrate, session.collect),
            (self.start.choose, self.context.choose_calibration_data.emit),
            (self.start.open, self.files.open),
            (bar.calibrate, session.collect),
            (bar.undo, partial(session.move, -1)),
            (bar.redo, partial(session.move, 1)),
            (bar.evaluate, self._measured.evaluate),
            (bar.try_all, self._measured.try_methods),
            (bar.sensitivity, self._measured.rank),
            (bar.quantize, self.files.quantize),
            (self.open_result, self._open_result),
        ):
            button.clicked.connect(lambda _=False, action=action: action())
        bar.settings.method_chosen.connect(lambda s: session.choose(lambda c, p: c.by_method(s, p)))
        bar.settings.type_chosen.connect(
            lambda s: session.choose(lambda c, p: c.encoded_as(s.type, s.symmetric, p))
        )
        session.changed.connect(self._refresh)
        self.repair.shown_changed.connect(self._show_controls)
        self.repair.finished.connect(self._bad_result.hide)  # the repair gives its own verdict
        session.changed.connect(self.context.work_changed)
        session.jobs.busy_changed.connect(self._show_controls)
        self.chart.picked.connect(lambda row: self._pick(row.tensor.id))
        self.tabs.tensor_chosen.connect(self._pick)
        self.tabs.tensor_opened.connect(self.context.go_to)
        self.detail.debug.clicked.connect(self._debug_selected)
        self.detail.sample_wanted.connect(self._go_to_sample)
        self.bridge.tensor_changed.connect(self._select)
        self.bridge.model_changed.connect(self._follow_model)
        self.bridge.changed.connect(self._follow_inputs)
        self.context.calibration_data.changed.connect(self._follow_inputs)

    def calibrate(self) -> None:
        """Without real samples, it asks for them."""
        offered = self.bar.calibrate, self.start.calibrate, self.start.choose
        next(button for button in offered if button.isVisible()).click()

    def press(self, button: QAbstractButton) -> None:
        """For a command that does what a button does. The button is hidden if it cannot apply."""
        if button.isVisible():
            button.click()
        else:
            self.context.notice.emit("That needs an earlier step, or a float model.")

    def unsaved_work(self) -> str | None:
        unsaved = self.session.unsaved_work(), self.repair.unsaved_work()
        return " and ".join(filter(None, unsaved)) or None

    def save(self, then: Callable[[], object]) -> bool:
        history = self.session.history
        if self.repair.unsaved_work():
            self.context.workspace_requested.emit("ranges")
            self.repair.save(then)
            return True
        if not (history and unsaved_choices(history.current, history.kept)):
            return False
        self.context.workspace_requested.emit("ranges")
        self.files.save(then=then)
        return True

    def can_move_in_history(self, steps: int) -> bool:
        return self.session.can_move(steps)

    def move_in_history(self, steps: int) -> bool:
        can_move = self.session.can_move(steps)
        (self.bar.undo if steps < 0 else self.bar.redo).click()  # disabled while a job runs
        return can_move or self.session.jobs.is_busy

    def hideEvent(self, event: QHideEvent) -> None:
        self.context.set_highlight(frozenset())

    def _follow_model(self, model: Model) -> None:
        self._experiments = self.files.outcome = None
        self._measured.forget()
        self._bad_result.hide()
        selected = self._selected
        self.session.follow(model)
        if selected and self.session.calibration and model.has(selected) and self.isVisible():
            # The bridge moves the selection after an edit, but the user is working on this tensor.
            QTimer.singleShot(0, self, partial(self._pick, selected))

    def _follow_inputs(self) -> None:
        if not (snapshot := self.bridge.snapshot):
            return
        experiments = snapshot.experiment, self.context.calibration_data.experiment
        if experiments != self._experiments:
            self._experiments = experiments
            self.start.offer(snapshot, self.context.calibration_data)
            self.slots.show_data(snapshot)
            if self.session.calibration and not self.session.jobs.is_busy:
                self._refresh()

    def _refresh(self) -> None:
        session, calibration = self.session, self.session.calibration
        if calibration:
            self._measured.follow(calibration)
        self._pages.setCurrentIndex(int(calibration is not None))
        self.bar.setVisible(calibration is not None)
        out_of_date = self._measured.out_of_date()
        warnings = [*out_of_date, *calibration.warnings()] if calibration else []
        self.warning.show_text("  ".join(warnings))
        flagged = suspects(session.rows)
        self.count_changed.emit(len(flagged))
        findings = [] if out_of_date else range_findings(flagged)
        self.context.report("ranges", findings, self._open_finding)
        self._offer_annotations()
        self.chart.show_rows(session.rows)
        if calibration:
            self.tabs.show_results(calibration, self._measured, self.files.outcome)
            if self._selected not in calibration.activations and session.rows:
                self._selected = (flagged or session.rows[1:] or session.rows)[0].tensor.id
                self.tabs.tensors.select_key(self._selected)
        self._show_controls()
        session.jobs.say(*self._measured.status(calibration) if calibration else ("",))

    def _show_controls(self) -> None:
        session, bar, is_idle = self.session, self.bar, not self.session.jobs.is_busy
        self.start.setEnabled(is_idle)
        shows_repair = self.repair.view.isVisibleTo(self)
        self.start.show_only_buttons(shows_repair)
        is_small = shows_repair and not session.calibration
        self._ranges.setMaximumHeight(_SMALL_START_HEIGHT if is_small else _ANY_HEIGHT)
        bar.setEnabled(is_idle)
        was_hidden = self.open_result.isHidden()
        self.open_result.setVisible(is_idle and self.files.is_shipped)
        if was_hidden and self.open_result.isVisible():
            self.open_result.setFocus()
        if calibration := session.calibration:
            bar.undo.setEnabled(session.can_move(-1))
            bar.redo.setEnabled(session.can_move(1))
            for part in (bar.settings, bar.evaluate, bar.try_all, bar.sensitivity, bar.quantize):
                part.setVisible(not calibration.is_quantized)
            has_statistics = calibration.samples > 0
            bar.try_all.setEnabled(has_statistics)
            if is_idle:
                bar.settings.show_settings(calibration.settings, has_statistics=has_statistics)
            self._show_detail(calibration)

    def _offer_annotations(self) -> None:
        session = self.session
        annotations = columns.annotations(session.rows, session.weights, self._measured.ranking)
        before, self._annotations = self._annotations, {one.title for one in annotations}
        for title in before - self._annotations:
            self.context.withdraw_annotation(title)
        for annotation in annotations:
            self.context.annotate(annotation)

    def _pick(self, id: TensorId) -> None:
        self.context.reveal(id)
        self._select(id)

    def _select(self, id: TensorId | None) -> None:
        """Choosing weights selects their op's output, where the op can be kept in float."""
        if id is None or (calibration := self.session.calibration) is None:
            return
        readers = calibration.model.subgraphs[id.subgraph].readers.get(id, ())
        known = {row.tensor.id for row in self.session.rows}
        candidates = (id, *(output for op in readers for output in op.outputs))
        if found := next((one for one in candidates if one in known), None):
            self._selected = found
            self.tabs.tensors.select_key(found)
            self._show_detail(calibration)

    def _show_detail(self, calibration: Calibration) -> None:
        row = next((row for row in self.session.rows if row.tensor.id == self._selected), None)
        self.chart.mark(row)
        self.detail.setVisible(row is not None)
        if row:
            self.detail.show_row(row, calibration)
        if row and self.isVisible():
            writers = (calibration.activations[id] for id in row.group)
            self.context.set_highlight({op.id for op in (row.op, *writers) if op and row.group})

    def _open_finding(self, finding: Finding) -> None:
        row = next(row for row in self.session.rows if row.tensor.id == finding.tensor)
        if sample := row.worst_sample:
            self._go_to_sample(row.tensor.id, sample)

    def _go_to_sample(self, tensor: TensorId, sample: SampleRef) -> None:
        if not (now := self.bridge.snapshot):
            return
        data = self.context.calibration_data
        index = sample.find_in(data.experiment.dataset.names)
        if index is not None and (choice := data.choice) and choice != now.choice:
            self.bridge.do(lambda debugger: debugger.start_on(choice))
            back = partial(self.bridge.do, lambda debugger: debugger.start_on(now.choice))
            self.context.offer.emit(
                "The calibration data has taken the place of the test data, to show this sample.",
                {"Back to the test data": back},
            )
        elif (index := sample.find_in(now.dataset.names)) is None:
            self.session.refuse(f"{sample.name} is not among the present inputs.")
            return
        self.context.go_to(tensor, index)

    def _debug_selected(self) -> None:
        if self._selected:
            self.context.go_to(self._selected)

    def _open_result(self) -> None:
        if self.files.outcome:
            self.context.open_child(self.files.outcome.path, "quantized")
