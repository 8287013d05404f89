"""The prompt, and the settings of a generation."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QLineEdit, QMenu, QSpinBox, QWidget

from opscope.engine.format.bundle import bundle_of
from opscope.inspector.analyses.generation.loop import DEFAULT_STEPS
from opscope.inspector.analyses.generation.prompts import parse_ids
from opscope.inspector.debugger import Snapshot
from opscope.inspector.debugger.breakpoints import SPELLINGS
from opscope.inspector.session.demos import prompt_of
from opscope.ui.widgets.buttons import menu_button, push_button
from opscope.ui.widgets.files import ask_file
from opscope.ui.widgets.job_bar import JobBar
from opscope.ui.widgets.layout import Grow, bar, column
from opscope.ui.widgets.text import PlainLabel, with_tooltip

_TEXT, _IDS = "Text", "Token ids"
_EXAMPLES = {_TEXT: "Type a prompt, and press Enter", _IDS: "Ids such as 1, 17, 42; then Enter"}
_MOST_STEPS = 100_000


class PromptForm(QWidget):
    submitted = Signal()
    compare_menu: QMenu

    def __init__(self, jobs: JobBar) -> None:
        super().__init__()
        self.tokenizer_path: Path | None = None  # None: the bundle's
        self.kind, self.prompt = QComboBox(), QLineEdit()
        self.kind.addItems(list(_EXAMPLES))
        self.kind.setAccessibleName("How the prompt is read")
        self.prompt.setAccessibleName("Prompt")
        self.prompt.setPlaceholderText(_EXAMPLES[_TEXT])
        self.steps = with_tooltip(QSpinBox(suffix=" tokens"), "At most this many new tokens")
        self.steps.setRange(1, _MOST_STEPS)
        self.steps.setValue(DEFAULT_STEPS)
        self.start = push_button("Generate", "Take the likeliest token each time", primary=True)
        self.condition = with_tooltip(
            QLineEdit(placeholderText="nan, op:N, module:PATH"),
            f"Stop at {SPELLINGS}. The debugger's breakpoints stop it too.",
        )
        self.condition.setFixedWidth(190)
        self.tokenizer = push_button("Tokenizer…", "A tokenizer.json or a SentencePiece model")
        self.compare, self.compare_menu = menu_button(
            "Compare with", "Feed another model, or other kernels, the same tokens"
        )
        first = bar(Grow(self.prompt), self.kind, self.steps, self.start)
        label = PlainLabel("Break on", role="muted")
        second = bar(label, self.condition, self.tokenizer, self.compare, 6, Grow(jobs))
        column(first, second, on=self, spacing=0)
        self.setFocusProxy(self.prompt)

        self.kind.currentTextChanged.connect(lambda k: self.prompt.setPlaceholderText(_EXAMPLES[k]))
        for signal in (self.start.clicked, self.prompt.returnPressed, self.condition.returnPressed):
            signal.connect(self.submitted)
        kinds = "Tokenizers (*.json *.model *.litertlm)"
        self.tokenizer.clicked.connect(
            lambda: ask_file(self, "The model's tokenizer", self._use_tokenizer, kinds)
        )

    def reset_for(self, snapshot: Snapshot) -> None:
        """A model with no tokenizer at hand starts on ids."""
        self.tokenizer_path = None
        self.tokenizer.setText("Tokenizer…")
        self.kind.setCurrentText(_TEXT if bundle_of(snapshot.model) else _IDS)
        if (source := snapshot.model.source) and (prompt := prompt_of(source.path)):
            self.prompt.setText(prompt)
        if chosen := snapshot.choice.preprocessing.tokenizer:
            self._use_tokenizer(Path(chosen))

    def read_prompt(self) -> str | list[int]:
        text = self.prompt.text()
        return text if self.kind.currentText() == _TEXT else parse_ids(text, "The prompt")

    def _use_tokenizer(self, path: Path) -> None:
        self.tokenizer_path = path
        self.tokenizer.setText(f"Tokenizer: {path.name[-24:]}".replace("&", "&&"))
        self.kind.setCurrentText(_TEXT)
