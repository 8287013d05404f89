"""Generates from the prompt, compares two sides, and keeps the results true to the model."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from opscope.engine.errors import InputError
from opscope.engine.model import Model
from opscope.engine.remedy import Message, remedies_of
from opscope.inspector.analyses.compare.backends import KERNEL_SETS, kernel_set_of
from opscope.inspector.analyses.generation import Generation, generate, xnnpack_note
from opscope.inspector.debugger import Breakpoint, Snapshot
from opscope.inspector.running.progress import Progress
from opscope.inspector.workflows import generation_wording as wording
from opscope.inspector.workflows.generation_comparison import (
    GenerationComparison,
    compare_generations,
    compare_with_reference,
)
from opscope.ui.core.context import WindowContext
from opscope.ui.core.workspace import Panel
from opscope.ui.widgets.banner import Banner
from opscope.ui.widgets.files import ask_file
from opscope.ui.widgets.job_bar import JobBar
from opscope.ui.widgets.layout import Grow, column, empty_page, pages
from opscope.ui.widgets.text import Hint

from .form import PromptForm
from .results import GenerationResults

_INVITATION = (
    "Type a prompt above. Each token comes with its likeliest rivals and its attention, and "
    "becomes a sample that you can step through."
)
_NO_DECODER = "This model has no decode signature, so it cannot generate."


class GeneratePanel(Panel):
    def __init__(self, context: WindowContext) -> None:
        super().__init__(context)
        self._source: object = ()  # of the model that the form was last reset for
        self.jobs = JobBar(self.bridge)
        self.form, self.hint = PromptForm(self.jobs), Hint()
        self.results = GenerationResults(context)
        self.notice = Banner("notice", context.remedies)
        self._pages = pages(empty_page(self.hint, symbol="generate"), self.results)
        column(self.form, self.notice, Grow(self._pages), on=self, spacing=0)
        self.setFocusProxy(self.form)
        self.form.submitted.connect(self.generate)
        self.form.compare_menu.aboutToShow.connect(self._list_other_sides)
        self.bridge.changed.connect(self._follow)
        self._subject: object = None  # the model and the runtime that the results are of
        if self.bridge.snapshot:
            self._follow(self.bridge.snapshot)

    def generate(self) -> None:
        if not (now := self.bridge.snapshot):
            return
        try:
            prompt = self.form.read_prompt()
        except InputError as error:
            self.jobs.say(str(error), "error")
            return
        self.form.prompt.setModified(False)  # Whoever types on meanwhile keeps the keys.
        steps, tokenizer = self.form.steps.value(), self.form.tokenizer_path
        points: list[str | Breakpoint] = list(now.breakpoints)
        if typed := self.form.condition.text().strip():
            points.append(typed)

        def work(progress: Progress) -> Generation:
            generation = generate(
                now.model, prompt, steps,
                tokenizer=tokenizer, break_on=points, runtime=now.runtime, progress=progress,
            )  # fmt: skip
            _ = generation.dataset  # Labelling a whole vocabulary would stall the window.
            return generation

        self.jobs.start("Generating", work, self._show_generation)

    def generate_until(self, condition: str) -> None:
        self.form.condition.setText(condition)
        self.generate()

    def compare(self, other: str | Model | Path) -> None:
        """`other` is a set of kernels, or a model that this one is to follow."""
        if generation := self.results.generation:
            self.jobs.start("Comparing", partial(_compared, generation, other), self._show_both)

    def _show_generation(self, generation: Generation) -> None:
        self._show(generation)
        self._show_notes(generation)
        self.jobs.start(
            "Asking whether XNNPACK agrees",
            partial(xnnpack_note, generation),
            lambda note: self._show_notes(generation, note) if note else None,
        )

    def _show_both(self, comparison: GenerationComparison) -> None:
        is_followed = comparison.reference.model is not self.bridge.model
        self._show(comparison.subject if is_followed else comparison.reference, comparison)
        self.notice.hide()
        if is_followed:
            self.jobs.say(f"These are the tokens of {comparison.names[0]}, fed to both.")

    def _show(
        self, generation: Generation | None, comparison: GenerationComparison | None = None
    ) -> None:
        had_focus = self.form.isAncestorOf(self.window().focusWidget() or self)
        self.results.show_generation(generation, comparison)
        self._pages.setCurrentIndex(generation is not None)
        self.form.compare.setEnabled(bool(generation and generation.steps))
        if generation and had_focus and not self.form.prompt.isModified():
            self.results.setFocus()

    def _show_notes(self, generation: Generation, *more: str) -> None:
        notes = [*filter(None, [wording.ending_sentence(generation)]), *generation.notes, *more]
        actions: dict[str, Callable[[], object]] = {}
        if generation.stop:
            actions["Show it in Debug"] = self.results.show_stop
        self.notice.post(Message(" ".join(notes), *remedies_of(*notes)), actions)
        self.notice.setVisible(bool(notes))

    def _follow(self, now: Snapshot) -> None:
        """Results of another model or backend are dropped, and the prompt stays."""
        if (subject := (now.model, now.runtime)) == self._subject:
            return
        self._subject, is_same_file = subject, now.model.source is self._source
        was_outdated = is_same_file and (self.results.generation or self.jobs.is_busy)
        self.jobs.cancel()
        self.jobs.say("The model or its backend has changed: generate again." * bool(was_outdated))
        self.notice.hide()
        self._show(None)
        if not is_same_file:
            self._source = now.model.source
            self.form.reset_for(now)
        self.form.setEnabled(now.model.is_decoder)
        self.hint.setText(_INVITATION if now.model.is_decoder else _NO_DECODER)

    def _list_other_sides(self) -> None:
        menu, now = self.form.compare_menu, self.bridge.snapshot
        assert now
        menu.clear()
        if parent := self.context.parent_model:
            words = f"The parent, {parent.name}".replace("&", "&&")
            menu.addAction(words, partial(self.compare, parent))
        kinds = "Models (*.tflite *.lite *.litertlm)"
        menu.addAction(
            "Another model…", lambda: ask_file(self, "Compare with", self.compare, kinds)
        )
        menu.addSeparator()
        for name in KERNEL_SETS:
            if name != kernel_set_of(now.runtime):
                menu.addAction(name, partial(self.compare, name))


def _compared(
    generation: Generation, other: str | Model | Path, progress: Progress
) -> GenerationComparison:
    if isinstance(other, str):
        return compare_generations(generation, other, progress=progress)
    return compare_with_reference(generation, other, progress=progress)
