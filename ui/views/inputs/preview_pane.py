"""Shows what the model would receive."""

from PySide6.QtCore import QPointF, QRectF, QSignalBlocker, QSizeF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QComboBox, QSpinBox, QWidget

from opscope.inspector.session.input_preview import InputPreview, Preview
from opscope.ui.core.theme import theme
from opscope.ui.widgets.layout import Grow, column, row
from opscope.ui.widgets.text import ElidedLabel, PlainLabel

_MARGIN = 10


class _Canvas(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.shown: InputPreview | None = None
        self.setMinimumSize(280, 160)

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, area = theme(), QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(colours.border))
            painter.setBrush(QColor(colours.canvas))
            painter.drawRoundedRect(area, 6, 6)
            painter.setOpacity(1 if self.isEnabled() else 0.4)
            area.adjust(_MARGIN, _MARGIN, -_MARGIN, -_MARGIN)
            if self.shown and (pixels := self.shown.picture) is not None:
                height, width, _ = pixels.shape
                image = QImage(pixels.data, width, height, 3 * width, QImage.Format.Format_RGB888)
                size = QSizeF(width, height).scaled(area.size(), Qt.AspectRatioMode.KeepAspectRatio)
                target = QRectF(QPointF(), size)
                target.moveCenter(area.center())
                # A small picture is enlarged without smoothing, to show its pixels.
                is_small = size.width() > 2 * width
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, not is_small)
                painter.drawImage(target, image)
            elif self.shown and self.shown.curve:
                curve = self.shown.curve if self.shown.curve[1:] else (0.5, 0.5)
                step = area.width() / (len(curve) - 1)
                painter.setPen(QPen(QColor(colours.accent), 1.2))
                painter.drawPolyline([
                    QPointF(area.left() + at * step, area.bottom() - share * area.height())
                    for at, share in enumerate(curve)
                ])  # fmt: skip
            else:
                painter.setPen(QColor(colours.faint))
                painter.drawText(area, Qt.AlignmentFlag.AlignCenter, "Nothing to show")


class _RangeBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.used = (0.0, 0.0)
        self.setFixedHeight(8)
        self.setToolTip("The part of the input's range that this sample uses")

    def paintEvent(self, event: QPaintEvent) -> None:
        whole, (low, high) = QRectF(self.rect()), self.used
        width = max((high - low) * whole.width(), 3)
        used = QRectF(min(low * whole.width(), whole.width() - width), 0, width, whole.height())
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            for area, colour in ((whole, theme().border), (used, theme().accent)):
                painter.setBrush(QColor(colour))
                painter.drawRoundedRect(area, 4, 4)


class PreviewPane(QWidget):
    sample_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.preview = Preview()
        self.caption = ElidedLabel(elide=Qt.TextElideMode.ElideMiddle)
        self.pager = QSpinBox(minimum=1)
        self.pager.setToolTip("Which sample to preview")
        self.pager.valueChanged.connect(self.sample_changed)
        self.picker = QComboBox()
        self.picker.setMinimumWidth(120)
        self.picker.setAccessibleName("Which input to preview")
        self.picker.activated.connect(self._show_input)
        self._canvas, self._bar = _Canvas(), _RangeBar()
        self.summary = PlainLabel(wrap=True)
        self.pixels = PlainLabel(role="muted", wrap=True)
        self.notes = PlainLabel(role="warning", wrap=True)
        self.error = PlainLabel(role="error", wrap=True)

        heading = PlainLabel("WHAT THE MODEL RECEIVES", role="heading")
        above = heading, row(Grow(self.caption), self.pager), self.picker
        below = self._bar, self.summary, self.pixels, self.notes, self.error
        column(*above, Grow(self._canvas), *below, on=self, margins=(16, 16, 16, 12))
        self.show_preview(self.preview)

    def mark_stale(self) -> None:
        self._set_fresh(False)
        self.caption.setText("Reading…")

    def show_preview(self, preview: Preview) -> None:
        self.preview = preview
        self._set_fresh(True)
        self.caption.setText(preview.caption)
        with QSignalBlocker(self.pager):
            self.pager.setMaximum(max(preview.count, 1))
        self.pager.setSuffix(f" of {preview.count:,}")
        self.pager.setVisible(preview.count > 1)
        if preview.inputs:
            picked = max(self.picker.currentIndex(), 0)
            self.picker.clear()
            self.picker.addItems([shown.title for shown in preview.inputs])
            self.picker.setCurrentIndex(picked)
        self.picker.setVisible(len(preview.inputs) > 1)
        self.notes.show_text("\n".join(preview.notes))
        self.error.show_text(preview.error)
        self._show_input()

    def _show_input(self) -> None:
        inputs = self.preview.inputs
        self._canvas.shown = shown = inputs[self.picker.currentIndex()] if inputs else None
        bar = shown.bar if shown else None
        self._bar.used = bar or (0, 0)
        self._bar.setVisible(bar is not None)
        self.summary.show_text(shown.summary if shown else "")
        self.pixels.show_text(shown.pixels if shown else "")
        self.update()

    def _set_fresh(self, fresh: bool) -> None:
        for widget in (self._canvas, self.summary, self.pixels, self.notes, self.error):
            widget.setEnabled(fresh)
