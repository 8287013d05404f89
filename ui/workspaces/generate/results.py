"""A generation: the text and its steps, and for the chosen token its attention and logits."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QStackedLayout, QTabWidget, QWidget

from opscope.inspector.analyses.generation import AttentionMap, Call, Generation, attention_maps
from opscope.inspector.analyses.generation.stepping import enter_call, run_to_event, run_to_stop
from opscope.inspector.debugger import Debugger, Snapshot
from opscope.inspector.text.columns import Column
from opscope.inspector.workflows import generation_wording as wording
from opscope.inspector.workflows.generation_comparison import GenerationComparison, Suspect
from opscope.ui.core.context import DEBUG, WindowContext
from opscope.ui.widgets.buttons import push_button
from opscope.ui.widgets.layout import Grow, bar, column, holder, splitter
from opscope.ui.widgets.rows import RowsView
from opscope.ui.widgets.text import ElidedLabel

from .attention import AttentionView
from .comparison import ComparisonView
from .tokens import TokenText

_COMPARISON_TAB = 2
_LIKELIEST = 200
_WIDTHS = {"Step": 48, "Token": 110, "Probability": 88, "Moved": 68, "KL": 68, "": 56}


class GenerationResults(QWidget):
    """The chosen token is the debugger's sample, so it can be stepped in any workspace."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self._context, self._bridge = context, context.bridge
        self.generation: Generation | None = None
        self.position: int | None = None  # of the chosen token, the prompt's included
        self._comparison: GenerationComparison | None = None
        self._sample: object = None  # the debugger's, when it was last looked at
        self._entering: Call | None = None  # the call that the debugger has yet to reach
        self.text, self.chosen = TokenText(), ElidedLabel()
        self.step_button = push_button("Step in Debug", "Go to Debug, before its first op (Enter)")
        steps_holder = QWidget()  # A stack with no parent would show its page as a window.
        self.steps, self._steps_slot = RowsView(()), QStackedLayout(steps_holder)
        self._steps_slot.addWidget(self.steps)
        self.attention, self.comparison = AttentionView(), ComparisonView()
        self.logits = RowsView(wording.CANDIDATE_COLUMNS, hint="The prompt's tokens were given.")
        self.tabs = QTabWidget()
        self.tabs.addTab(self.attention, "Attention")
        self.tabs.addTab(self.logits, "Logits")
        self.tabs.addTab(self.comparison, "Comparison")
        words = holder(column(Grow(self.text), bar(Grow(self.chosen), self.step_button), spacing=0))
        words.setProperty("surface", True)
        left = splitter(words, steps_holder, [3200, 6800], stacked=True)
        column(Grow(splitter(left, self.tabs, [5200, 4800])), on=self)
        self.setFocusProxy(self.text)

        self.text.chosen.connect(self.choose)
        self.text.opened.connect(self._step_through)
        self.step_button.clicked.connect(lambda: self._step_through(self.position or 0))
        self.attention.opened.connect(self._debug_attention)
        self.comparison.suspects.opened.connect(self._debug_suspect)
        self._bridge.changed.connect(self._follow_sample)

    def show_generation(
        self, generation: Generation | None, comparison: GenerationComparison | None = None
    ) -> None:
        self.generation, self._comparison, self.position = generation, comparison, None
        differences = comparison.differences if comparison else ()
        disputed = {at for at, step in enumerate(differences) if not step.agrees}
        self.text.show_tokens(generation, disputed)
        self.tabs.setTabVisible(_COMPARISON_TAB, comparison is not None)
        if generation is None:
            self._list_steps((), 0)
            return
        if comparison:
            self._list_steps(wording.difference_columns(comparison), len(differences))
            self.comparison.show_comparison(comparison)
            self.tabs.setCurrentIndex(_COMPARISON_TAB)
        else:
            self._list_steps(wording.step_columns(generation), len(generation.steps))
        first = len(generation.prompt) + min(disputed, default=0)
        self.choose(first if generation.steps else 0)

    def choose(self, position: int) -> None:
        if self.generation:
            self._show_token(position)
            self._enter(self.generation.call_at(position)[0])

    def show_stop(self) -> None:
        """Goes to the op at which a breakpoint or an error ended the generation."""
        if (generation := self.generation) and (stop := generation.stop) and (op := stop.op):
            self._enter(generation.last_call)
            self._bridge.do(partial(run_to_stop, generation), lambda _: self._context.debug(op.id))

    def _list_steps(self, columns: Sequence[Column], count: int) -> None:
        """The columns differ from one generation to the next, so the table is made anew."""
        self.steps.deleteLater()
        sized = [replace(one, width=_WIDTHS.get(one.title)) for one in columns]
        self.steps = RowsView(sized, key=int, leads_to_debug=True, hint="No token was made.")
        self.steps.set_rows(range(count))
        self._steps_slot.setCurrentIndex(self._steps_slot.addWidget(self.steps))
        self.setTabOrder(self.step_button, self.steps)
        start = len(self.generation.prompt) if self.generation else 0
        self.steps.chosen.connect(lambda step: self.choose(start + step))
        self.steps.opened.connect(lambda step: self._step_through(start + step))

    def _show_token(self, position: int) -> None:
        generation, self.position = self.generation, position
        assert generation
        step = position - len(generation.prompt)
        call, query = generation.call_at(position)
        self.text.select(position)
        self.steps.select_key(step)
        self.chosen.setText(wording.token_summary(generation, position).partition("\n")[0])
        self.logits.set_rows(generation.likeliest(step, _LIKELIEST) if step >= 0 else ())
        self.attention.table.setEnabled(False)

        def show(maps: list[AttentionMap]) -> None:
            self.attention.table.setEnabled(True)
            made = generation.quoted(generation.token_at(position)) if step >= 0 else ""
            self.attention.show_maps(maps, query, made)

        self._bridge.ask(
            self, lambda _: attention_maps(generation, call), show, self.attention.explain
        )

    def _follow_sample(self, now: Snapshot) -> None:
        """The toolbar can move to another token too."""
        generation, before, self._sample = self.generation, self._sample, now.sample
        if generation and now.dataset.load is generation.dataset.load and now.sample is not before:
            position = len(generation.prompt) + now.sample_index
            is_made = now.sample_index < len(generation.steps)
            if is_made and position != self.position and not self._entering:
                self._show_token(position)

    def _enter(self, call: Call) -> None:
        assert self.generation

        def arrive(_: object) -> None:
            if self._entering is call:
                self._entering = None

        self._entering = call
        self._bridge.replace(partial(enter_call, self.generation, call))
        self._bridge.do(lambda _: None, arrive)

    def _step_through(self, position: int) -> None:
        if self.generation:
            self.choose(position)
            self._bridge.do(
                Debugger.restart, lambda _: self._context.workspace_requested.emit(DEBUG)
            )

    def _debug_attention(self, attention: AttentionMap) -> None:
        def show(_: object) -> None:
            self._context.picture_requested.emit()
            self._context.debug(attention.op.outputs[0])

        if self.generation and self.position is not None:
            self._enter(self.generation.call_at(self.position)[0])
            self._bridge.do(partial(run_to_event, attention.event), show)

    def _debug_suspect(self, suspect: Suspect) -> None:
        if self.generation and self._comparison and (examined := self._comparison.examined):
            self._enter(self.generation.calls[examined.number])
            self._context.go_to(suspect.row.op.id)
