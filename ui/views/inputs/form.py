"""The fields of a choice of inputs."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QLineEdit,
    QPlainTextEdit,
    QSpinBox,
    QWidget,
)

from opscope.engine.model import Model, TensorId
from opscope.inspector.inputs import InputChoice, Preprocessing, input_name
from opscope.inspector.inputs.preprocessing import FITS, PIXEL_RANGES, parse_numbers
from opscope.inspector.inputs.readers import READER_BY_SUFFIX
from opscope.inspector.inputs.readers.sentences import table_rows
from opscope.inspector.inputs.state_inputs import fitting_outputs
from opscope.inspector.session.input_fields import (
    files_by_input,
    may_take_sound,
    state_by_input,
    takes_images,
    unique_name,
)
from opscope.ui.widgets.layout import Grow, column, row
from opscope.ui.widgets.text import ElidedLabel, PlainLabel

from .path_field import PathField
from .state_box import StateBox

_FIT_TITLES = ("Stretch to fit", "Crop the centre", "Letterbox")
_LABEL_WIDTH = 64
_LARGEST_COUNT = 10**7


def _filter(title: str, suffixes: Iterable[str]) -> str:
    return f"{title} ({' '.join(f'*{suffix}' for suffix in sorted(suffixes))})"


class InputsForm(QWidget):
    changed = Signal()

    def __init__(self, model: Model, subgraph: int, choice: InputChoice) -> None:
        super().__init__()
        self._model, self._seed, self._decoding = model, choice.seed, choice.decoding
        self._column = column(on=self, margins=(16, 6, 16, 12))
        self.files: dict[TensorId, PathField] = {}
        self.states: dict[TensorId, StateBox] = {}
        self._add_text(choice, subgraph)
        self._add_inputs(subgraph, choice)

        tables = _filter("Classes", (".csv", ".json", ".npy", ".tsv", ".txt"))
        self.data = PathField(
            choice.data,
            "A folder, .npy, .npz or .csv",
            _filter("Samples", READER_BY_SUFFIX),
            folders=True,
        )
        self.truth = PathField(choice.truth, "From class subfolders", tables)
        self.labels = PathField(choice.labels, "The model's own, if it has any", tables)
        form = self._section("DATASET AND CLASSES")
        _add_row(form, "Samples", self.data, "Many samples, for the inputs that have no file")
        _add_row(form, "Truth", self.truth, "A CSV of each sample's name and its class")
        _add_row(form, "Labels", self.labels, "Class names, one a line")
        self.data.changed.connect(self._on_data)
        self.truth.changed.connect(self.changed)
        self.labels.changed.connect(self.changed)

        self._add_preprocessing(choice.preprocessing, shown=takes_images(model, subgraph))
        self._add_front_end(choice.preprocessing, takes_sound=may_take_sound(model, subgraph))
        self._column.addStretch()
        self._update_placeholders()

    def choice(self) -> InputChoice:
        """Raises InputError while the mean or the std is not a list of numbers."""
        preprocessing = Preprocessing(
            self.pixels.currentData(),
            parse_numbers(self.mean.text(), "mean"),
            parse_numbers(self.std.text(), "std"),
            self.bgr.isChecked(),
            self.fit.currentData(),
            self.front_end.path or self._function,
            self.rate.value() or None,
            self.hop.value() or None,
            self.stride.value() or None,
            self.tokenizer.path,
        )
        states = [(unique_name(self._model, id), box) for id, box in self.states.items()]
        files = {id: path for id, field in self.files.items() if (path := field.path)}
        return InputChoice(
            tuple((unique_name(self._model, id), path) for id, path in files.items()),
            self.data.path,
            preprocessing,
            self.labels.path,
            self.truth.path,
            self._seed,
            tuple(name for name, box in states if box.is_zeros),
            tuple((name, box.output) for name, box in states if box.output),
            tuple(filter(None, map(str.strip, self.sentences.toPlainText().split("\n")))),
            self._decoding,
        )

    def show_picture_settings(self, chosen: Preprocessing) -> None:
        for box, current in ((self.pixels, chosen.pixels), (self.fit, chosen.fit)):
            box.setCurrentIndex(max(box.findData(current), 0))
        self.mean.setText(_typed(chosen.mean))
        self.std.setText(_typed(chosen.std))
        self.bgr.setChecked(chosen.bgr)

    def _section(self, title: str, *, shown: bool = True) -> QFormLayout:
        section = QWidget(self)
        form = QFormLayout(section)
        form.setContentsMargins(0, 10, 0, 0)
        form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        form.addRow(PlainLabel(title, role="heading"))
        self._column.addWidget(section)
        section.setVisible(shown)
        return form

    def _add_inputs(self, subgraph: int, choice: InputChoice) -> None:
        model, form = self._model, self._section("INPUTS")
        paths = files_by_input(model, subgraph, choice.files)
        state, ids = state_by_input(model, subgraph, choice), model.subgraphs[subgraph].inputs
        for id in ids:
            field = PathField(paths.get(id), "", _filter("Inputs", READER_BY_SUFFIX))
            field.changed.connect(partial(self._on_file, id))
            field.edit.setAccessibleName(input_name(model, id))
            field.setToolTip("A picture, sound, an array or a table: type it, drop it or browse")
            self.files[id] = field
            summary = PlainLabel(model.tensor(id).summary, role="muted")
            form.addRow(row(Grow(ElidedLabel(input_name(model, id))), summary))
            form.addRow(field)
            may_be_state = id != ids[0] or fitting_outputs(model, model.tensor(id))
            if id in state or (may_be_state and len(ids) > 1):
                self.states[id] = box = StateBox(model, model.tensor(id), state)
                box.currentIndexChanged.connect(self._on_source)
                form.addRow(box)
        if not self.files:
            form.addRow(PlainLabel("This model takes no inputs.", role="muted"))

    def _add_preprocessing(self, chosen: Preprocessing, *, shown: bool) -> None:
        self.pixels, self.fit = QComboBox(), QComboBox()
        self.pixels.addItem("Automatic", None)
        for name in PIXEL_RANGES:
            self.pixels.addItem(name, name)
        for title, name in zip(_FIT_TITLES, FITS, strict=True):
            self.fit.addItem(title, name)
        self.mean, self.std = (
            QLineEdit(placeholderText=f"{neutral}, or one number a channel") for neutral in (0, 1)
        )
        self.bgr = QCheckBox("Blue first (BGR)")
        self.show_picture_settings(chosen)
        for box in (self.pixels, self.fit):
            box.currentIndexChanged.connect(self.changed)
        for signal in (self.mean.textChanged, self.std.textChanged, self.bgr.toggled):
            signal.connect(self.changed)
        form = self._section("IMAGES", shown=shown)
        _add_row(form, "Pixels", self.pixels, "The real values that black and white become")
        _add_row(form, "Mean", self.mean, "Subtracted from each pixel")
        _add_row(form, "Std", self.std, "Each pixel is then divided by this")
        _add_row(form, "Fit", self.fit, "How an image of another shape is resized")
        _add_row(form, "Order", self.bgr, "For models that were trained on OpenCV's images")

    def _add_front_end(self, chosen: Preprocessing, *, takes_sound: bool) -> None:
        source = chosen.front_end
        self._function = source if callable(source) else None  # it was given from Python
        path, kinds = source if isinstance(source, Path) else None, "Front ends (*.tflite *.py)"
        self.front_end = PathField(path, "A .tflite for sound, or a .py, which is run", kinds)
        self.front_end.changed.connect(self.changed)
        form = self._section("SOUND AND FRONT END" if takes_sound else "FRONT END")
        _add_row(form, "Front end", self.front_end, "What makes the model's input from a file")
        self.rate = self._count_box(chosen.rate, "The model's, or else the file's", " Hz")
        self.hop = self._count_box(chosen.hop, "No overlap", " samples")
        self.stride = self._count_box(chosen.stride, "No overlap", " frames")
        for title, box, tooltip in (
            ("Rate", self.rate, "The sample rate that sound is converted to"),
            ("Hop", self.hop, "From one window of sound to the next"),
            ("Stride", self.stride, "With a front end, from one window of the model to the next"),
        ):
            _add_row(form, title, box, tooltip)
            form.setRowVisible(box, takes_sound or bool(box.value()))

    def _add_text(self, choice: InputChoice, subgraph: int) -> None:
        model, chosen = self._model, choice.preprocessing.tokenizer
        kinds = "Tokenizers (*.json *.model *.litertlm)"
        hint = "A tokenizer.json or a SentencePiece model"
        self.tokenizer = PathField(Path(chosen) if chosen else None, hint, kinds)
        self.tokenizer.changed.connect(self.changed)
        self.sentences = QPlainTextEdit("\n".join(choice.sentences))
        self.sentences.setPlaceholderText("One sentence a line")
        self.sentences.setObjectName("field")
        self.sentences.setTabChangesFocus(True)
        self.sentences.setFixedHeight(4 * self.fontMetrics().lineSpacing())
        self.sentences.textChanged.connect(self._on_source)
        takes_text = any(
            table_rows(model, model.tensor(id)) for id in model.subgraphs[subgraph].inputs
        )
        form = self._section("TEXT", shown=bool(takes_text or chosen or choice.sentences))
        _add_row(form, "Tokenizer", self.tokenizer, "What turns sentences and .txt files into ids")
        _add_row(form, "Sentences", self.sentences, "Each line is a sample")

    def _count_box(self, value: int | None, unset: str, unit: str) -> QSpinBox:
        box = QSpinBox(maximum=_LARGEST_COUNT, suffix=unit)
        box.setSpecialValueText(unset)
        box.setValue(value or 0)
        box.valueChanged.connect(self.changed)
        return box

    def _on_source(self) -> None:
        """For a change in where an input's values come from."""
        self._update_placeholders()
        self.changed.emit()

    def _on_file(self, id: TensorId) -> None:
        if self.files[id].path and self._is_full():
            self.data.edit.clear()
            self.truth.edit.clear()
        self._on_source()

    def _on_data(self) -> None:
        if self.data.path and self.files and self._is_full():
            next(iter(self.files.values())).edit.clear()
        self._on_source()

    def _is_full(self) -> bool:
        """Whether the files leave no input for a dataset; the newer of the two then wins."""
        return all(field.path for field in self.files.values())

    def _update_placeholders(self) -> None:
        has_samples = self.data.path or self.sentences.toPlainText().strip()
        fed = "From the samples" + (", or random" if len(self.files) > 1 else "")
        for id, field in self.files.items():
            if id in self.states and self.states[id].holds_state:
                field.edit.setPlaceholderText("Zeros at first")
            else:
                field.edit.setPlaceholderText(fed if has_samples else "Random values")


def _add_row(form: QFormLayout, title: str, field: QWidget, tooltip: str) -> None:
    label = PlainLabel(title)
    label.setMinimumWidth(_LABEL_WIDTH)
    label.setBuddy(field)
    field.setToolTip(tooltip)
    form.addRow(label, field)


def _typed(numbers: object) -> str:
    return ", ".join(map(str, numbers)) if isinstance(numbers, tuple) else ""
