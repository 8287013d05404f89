"""Lists what can be folded; applies, undoes, checks and saves it."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from PySide6.QtGui import QHideEvent, QShowEvent

from opscope.engine.model import OpId, Shape, TensorId
from opscope.inspector.analyses.folding import Folds, Suggestion, suggest_folds, wording
from opscope.inspector.analyses.folding.fixed_shapes import fix_input_shapes
from opscope.inspector.analyses.folding.hints import (
    SteadyCondition,
    computed_selects,
    steady_conditions,
)
from opscope.inspector.analyses.folding.shapes import dynamic_inputs
from opscope.inspector.debugger import Snapshot
from opscope.inspector.graph.annotation import Glyph, Tone, badge_annotation
from opscope.inspector.running.progress import Progress
from opscope.ui.core.context import WindowContext
from opscope.ui.core.workspace import Panel
from opscope.ui.widgets.files import open_dialog
from opscope.ui.widgets.layout import column

from .rows import FoldRow, rows_of
from .saving import Saver, edits_summary
from .shapes_dialog import ShapesDialog
from .view import FoldingView

_LOOKS_FOR = (
    "Shape arithmetic, ops on constants, SELECT and IF on a constant, ops that change nothing "
    "and unused parts would be listed here."
)


class FoldingPanel(Panel):
    def __init__(self, context: WindowContext) -> None:
        super().__init__(context)
        self.folds: Folds | None = None
        self._edits = edits = context.edits
        self.view = view = FoldingView(self.bridge)
        self._saver = saver = Saver(context, view)
        column(view, on=self)

        view.apply_all.clicked.connect(lambda: self._apply(self._folds_for_apply_all))
        for signal in (view.details.apply_button.clicked, view.table.opened):
            signal.connect(self._apply_current)
        view.undo.clicked.connect(lambda: edits.move(-1))
        view.redo.clicked.connect(lambda: edits.move(1))
        view.fix.clicked.connect(self.ask_for_shapes)
        view.watch.clicked.connect(self._watch_conditions)
        view.check.clicked.connect(lambda: saver.check())
        view.save.clicked.connect(lambda: saver.ask_to_save())
        view.open_saved.clicked.connect(saver.open_saved)
        view.look.clicked.connect(self._search)
        view.table.chosen.connect(self._preview)
        view.graphs.selected.connect(self.bridge.select)
        view.jobs.busy_changed.connect(self._update_controls)
        self.bridge.model_changed.connect(self._on_model)
        view.show_hint("Open a model to see what can be folded.")
        self._on_model()

    def save(self, then: Callable[[], object]) -> bool:
        if not (self._is_folded and self._edits.unsaved_work()):
            return False
        self.context.workspace_requested.emit("fold")
        self._saver.ask_to_save(then)
        return True

    def showEvent(self, event: QShowEvent) -> None:
        if row := self.view.table.current_row:
            self.context.set_highlight(row.ops)

    def hideEvent(self, event: QHideEvent) -> None:
        self._end_preview()

    def _end_preview(self) -> None:
        if self.view.table.current_row:
            self.context.set_highlight(frozenset())

    @property
    def _snapshot(self) -> Snapshot:
        assert self.bridge.snapshot
        return self.bridge.snapshot

    @property
    def _is_folded(self) -> bool:
        history = self._edits.history
        return history is not None and history.current.model is not history.current.baseline

    @property
    def _folds_for_apply_all(self) -> Sequence[Suggestion]:
        """The recommended folds; once there are none, those that need fixed shapes."""
        if not self.folds:
            return ()
        return self.folds.recommended or [s for s in self.folds.suggestions if not s.inflates]

    # Finding

    def _on_model(self) -> None:
        self.folds, view = None, self.view
        view.fix.hide()
        view.watch.hide()
        if self.bridge.model:
            self._end_preview()
            self.context.withdraw_annotation("Folds")
            self.count_changed.emit(0)
            view.show_verdict("")
            self._search()
        self._update_controls()

    def _search(self) -> None:
        model, runtime = self._snapshot.model, self._snapshot.runtime

        def search(progress: Progress) -> Folds:
            # How many rounds it will take is not known, so there is no share to show.
            return suggest_folds(model, runtime=runtime, progress=lambda *_: progress(0, 0))

        self.view.show_hint(_LOOKS_FOR)
        self.view.jobs.start("Looking for folds", search, self._show_folds)

    def _show_folds(self, folds: Folds) -> None:
        self.folds, view = folds, self.view
        self._list(())
        self._show_graphs(self._folds_for_apply_all, frozenset())
        view.fix.setVisible(bool(dynamic_inputs(folds.model)))
        view.watch.setVisible(bool(computed_selects(folds.model)))
        if self._edits.changes:
            view.jobs.say(edits_summary(self._edits))
        self.context.annotate(badge_annotation("Folds", folds.marks, Glyph.FOLD, Tone.GOOD))
        self.count_changed.emit(sum(not suggestion.inflates for suggestion in folds.suggestions))
        self._update_controls()

    def _list(self, hints: Sequence[SteadyCondition]) -> None:
        assert self.folds
        if rows := rows_of(self.folds, hints):
            self._end_preview()
            self.view.table.set_rows(rows)
            self.view.details.show_overview(self.folds)
            self.view.show_table()
        elif self._is_folded:
            self.view.show_hint(
                "Nothing is left to fold. Step through the folded model, or save it."
            )
        else:
            self.view.show_hint(f"There is nothing to fold. {_LOOKS_FOR}")

    def _watch_conditions(self) -> None:
        now = self._snapshot
        if len(now.dataset) < 2:
            self.view.jobs.say("Choose a dataset, and then watch the SELECTs over it.")
            self.context.choose_inputs.emit()
            return

        def show(hints: Sequence[SteadyCondition]) -> None:
            self._list(hints)
            self.view.jobs.say(wording.hints_summary(hints))

        watch = partial(steady_conditions, now.experiment)
        self.view.jobs.start("Watching SELECTs", watch, show)

    def _preview(self, row: FoldRow) -> None:
        self.view.table.select_key(id(row))  # The Tab key makes a row current without selecting it.
        self.view.details.show_row(row)
        self._show_graphs([row.suggestion] if row.suggestion else [], row.ops)
        self.context.set_highlight(row.ops)
        if row.ops:
            self.context.reveal(min(row.ops))

    def _show_graphs(self, chosen: Sequence[Suggestion], ops: frozenset[OpId]) -> None:
        history = self._edits.history
        self.view.graphs.setVisible(bool(self.view.table.rows) or self._is_folded)
        if self.folds and history:
            self.view.graphs.preview(history.current.baseline, self.folds, chosen, ops)

    def _update_controls(self) -> None:
        view, edits, chosen = self.view, self._edits, self._folds_for_apply_all
        idle = not view.jobs.is_busy
        may_leave = idle or self.folds is None  # a search can be abandoned
        fixes = any(suggestion.needs_fixed_shapes for suggestion in chosen)
        words = "Fix shapes and apply all" if fixes else "Apply all"
        view.apply_all.setText(f"{words} ({len(chosen):,})" if chosen else words)
        view.apply_all.setEnabled(idle and bool(chosen))
        view.undo.setEnabled(may_leave and edits.can_move(-1))
        view.redo.setEnabled(may_leave and edits.can_move(1))
        for button in (view.fix, view.watch, view.details.apply_button):
            button.setEnabled(idle)
        for button in (view.check, view.save):
            button.setEnabled(idle and self._is_folded)
        view.look.setVisible(idle and edits.history is not None and self.folds is None)

    # Editing

    def _apply_current(self) -> None:
        row: FoldRow | None = self.view.table.current_row
        if row and row.suggestion and not self.view.jobs.is_busy:
            self._apply([row.suggestion])

    def _apply(self, chosen: Sequence[Suggestion]) -> None:
        assert self.folds
        adopt = partial(self._edits.apply, noun="applied fold", count=len(chosen))
        self.view.jobs.start("Folding", partial(self.folds.apply, chosen), adopt)

    def ask_for_shapes(self) -> None:
        now = self._snapshot

        def fix(sizes: Mapping[TensorId, Shape]) -> None:
            work = partial(fix_input_shapes, now.model, sizes, now.runtime)
            adopt = partial(self._edits.apply, noun="input shape change")
            self.view.jobs.start("Fixing shapes", work, adopt)

        open_dialog(ShapesDialog(self, now.model, fix))
