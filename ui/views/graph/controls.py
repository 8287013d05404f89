"""The flat controls in the bar above the graph."""

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QAbstractButton, QComboBox, QWidget

from opscope.ui.core.theme import theme
from opscope.ui.widgets.layout import Grow, row

from .lettering import CENTER, Face, fill_rounded, write
from .symbols import Symbol


class FlatButton(QAbstractButton):
    """Shows its symbol, or else its text."""

    def __init__(self, name: str, symbol: Symbol | None = None) -> None:
        super().__init__()
        self._symbol = symbol
        self.setToolTip(name)
        self.setAccessibleName(name)
        self.setFixedSize(24 if symbol else 38, 26)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)

    def paintEvent(self, event: QPaintEvent) -> None:
        colors, area = theme(), QRectF(self.rect())
        ink = colors.muted if self.isEnabled() else colors.border
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self.underMouse() and self.isEnabled():
                fill_rounded(painter, area, 5, colors.accent_soft)
            if self._symbol:
                self._symbol.draw(painter, area.center(), ink, 1.5)
            else:
                write(painter, area, self.text(), Face.BODY, ink, CENTER)


class FlatChoice(QComboBox):
    def sizeHint(self) -> QSize:
        return QSize(124, 26)

    def minimumSizeHint(self) -> QSize:
        return QSize(80, 26)

    def showPopup(self) -> None:
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 24)
        super().showPopup()

    def paintEvent(self, event: QPaintEvent) -> None:
        colors, area = theme(), QRectF(self.rect())
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self.underMouse() or self.hasFocus():
                fill_rounded(painter, area, 5, colors.accent_soft)
            name = self.currentText().rpartition(" · ")[0]  # the list also gives each one's size
            write(painter, area.adjusted(5, 0, -22, 0), name, Face.TITLE, colors.text)
            arrow = QPointF(area.right() - 13, area.center().y())
            Symbol.DROP.draw(painter, arrow, colors.muted, 1.5)


class GraphControls(QWidget):
    def __init__(self, left: list[QWidget], middle: QWidget, right: list[QWidget]) -> None:
        super().__init__()
        row(*left, Grow(middle), *right, on=self, margins=(4, 1, 4, 2), spacing=0)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme().surface))
            painter.fillRect(0, self.height() - 1, self.width(), 1, QColor(theme().border))
