"""Saving a whole scene as a picture."""

import os
from math import ceil, sqrt
from pathlib import Path

from PySide6.QtCore import QBuffer, QRectF, QSize
from PySide6.QtGui import QColor, QImage, QImageWriter, QPainter, QTransform
from PySide6.QtWidgets import QApplication

from opscope.engine.errors import InputError
from opscope.engine.files import replace_atomically
from opscope.engine.model import Entry, Model
from opscope.inspector.graph.layouter import Layouter
from opscope.ui.core.theme import theme

from .blocks import BlockPainter
from .legend import LEGEND_HEIGHT, paint_legend
from .painting import CARD_ZOOM, paint_scene
from .scene import Decor, Scene, grown

_MARGIN = 32
_PNG_SCALE = 2.0
_LONGEST_SIDE = 32_000  # Qt and many viewers stop at 32,767
_MOST_PIXELS = 48_000_000
_MOST_SVG_CARDS = 3000  # each takes 6 kB; beyond this, nodes show only their titles


def export_graph(
    model: Model, path: str | os.PathLike[str], *, signature: Entry = None, folded: bool = False
) -> bool:
    """Saves a subgraph as SVG or PNG, without a window. Returns whether the ops' names show.

    With `folded` it is drawn as it opens in the window, and otherwise with every op.
    """
    if QApplication.instance() is None:  # Qt needs an application for its fonts.
        QApplication(["opscope", "-platform", "offscreen"])
    index = model.entry(signature).index
    layouter = Layouter(model, index)
    layout = layouter.lay_out(layouter.opening() if folded else layouter.everything())
    return export_scene(Scene(layout, Decor(done=layout.graph.positions.keys())), path)


def export_scene(scene: Scene, path: str | os.PathLike[str]) -> bool:
    """Returns whether the ops' names show. A large graph must shrink to fit a PNG."""
    encode = {".svg": _encode_svg, ".png": _encode_png}.get(Path(path).suffix.lower())
    if encode is None:
        raise InputError(f"Cannot save {path}: the name must end in .svg or .png.")
    page = grown(scene.bounds, _MARGIN)
    if scene.decor.markup.colors:
        page.setTop(page.top() - LEGEND_HEIGHT)
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    detail = encode(scene, page, buffer)
    with replace_atomically(path) as file:
        file.write(buffer.data().data())
    return detail >= CARD_ZOOM


def _encode_svg(scene: Scene, page: QRectF, buffer: QBuffer) -> float:
    from PySide6.QtSvg import QSvgGenerator  # not needed to show the window

    svg = QSvgGenerator()
    svg.setOutputDevice(buffer)
    svg.setSize(page.size().toSize())
    svg.setViewBox(QRectF(0, 0, page.width(), page.height()))
    svg.setTitle("Model graph")
    with QPainter(svg) as painter:
        detail = 1.0 if len(scene.layout.nodes) <= _MOST_SVG_CARDS else CARD_ZOOM
        _paint_page(painter, scene, page, 1.0, detail)
    return detail


def _encode_png(scene: Scene, page: QRectF, buffer: QBuffer) -> float:
    width, height = page.width(), page.height()
    scale = min(_PNG_SCALE, _LONGEST_SIDE / max(width, height), sqrt(_MOST_PIXELS / width / height))
    image = QImage(QSize(ceil(width * scale), ceil(height * scale)), QImage.Format.Format_RGB32)
    image.fill(QColor(theme().canvas))
    with QPainter(image) as painter:
        _paint_page(painter, scene, page, scale, scale)
    QImageWriter(buffer, b"png").write(image)
    return scale


def _paint_page(painter: QPainter, scene: Scene, page: QRectF, scale: float, detail: float) -> None:
    """`detail` is the zoom whose level of detail is wanted."""
    view = QTransform.fromScale(scale, scale).translate(-page.left(), -page.top())
    painter.fillRect(view.mapRect(page), QColor(theme().canvas))
    if detail < CARD_ZOOM:
        BlockPainter(scene).paint(painter, page, view)
    painter.setTransform(view)
    if detail >= CARD_ZOOM:
        paint_scene(painter, scene, page, detail)
    if scene.decor.markup.colors:
        area = QRectF(page.left() + 12, page.top() + 8, page.width() - 24, LEGEND_HEIGHT)
        paint_legend(painter, area, scene.decor.markup)
