import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication, QTableView

from opscope.engine.building.builder import ModelBuilder
from support.decoding import giving, yolo_head
from support.window import cells


@pytest.fixture
def grey(tmp_path):
    Image.new("RGB", (128, 64), "gray").save(tmp_path / "grey.png")
    return tmp_path / "grey.png"


@pytest.fixture
def pane(desk, grey):
    found = (0.25, 0.5, 0.2, 0.4, 1, 0.9), (0.75, 0.5, 0.2, 0.4, 0, 0.4)
    desk.open(giving(yolo_head("v8", 84, 2, *found)), grey)
    desk.click(desk.debug.result.finish)
    return desk.debug.result


def position_of(canvas, x, y):
    """From shares of the input. The drawing is in the middle of the canvas."""
    (across, down), (width, height) = canvas.drawing.place(x, y), canvas.drawing.image.size
    return canvas.rect().center() + QPoint(round(across - width / 2), round(down - height / 2))


def colour_at(canvas, x, y):
    return canvas.grab().toImage().pixelColor(position_of(canvas, x, y)).getRgb()[:3]


def test_a_click_on_a_box_shows_its_score_among_the_values(desk, pane):
    assert cells(pane.parts, "Result") == ["class 1", "class 0"]
    assert "Guessed boxes from a YOLO v8 head" in pane.caption.text()
    desk.click(pane.canvas, pos=position_of(pane.canvas, 0.75, 0.5))
    assert desk.debug.tensor.page.tab is desk.debug.tensor.values
    (table,) = desk.debug.tensor.values.findChildren(QTableView)
    assert float(table.currentIndex().data()) == pytest.approx(0.4)
    desk.press(pane.parts, Qt.Key.Key_Up)
    desk.press(pane.parts, Qt.Key.Key_Return)
    assert float(table.currentIndex().data()) == pytest.approx(0.9)


def test_the_reading_can_be_corrected_without_losing_the_run(desk, pane):
    desk.choose(pane.kind.choices, "Least score")
    dialog = QApplication.activeModalWidget()
    dialog.setDoubleValue(0.5)
    dialog.accept()
    desk.settle()
    assert cells(pane.parts, "Result") == ["class 1"]
    desk.choose(pane.kind.choices, "Numbers")
    assert (pane.kind.text(), pane.outputs.isVisible()) == ("Numbers", True)
    assert desk.bridge.snapshot.finished


def test_a_decoder_that_is_no_python_file_is_refused_in_a_sentence(desk, pane, grey):
    desk.choose(pane.kind.choices, "By a Python file")
    desk.answer_file_dialog(grey)
    assert "or a .py file" in desk.banner("error")


def test_the_result_follows_an_edit(desk, pane):
    (output,) = desk.bridge.snapshot.graph.outputs
    desk.bridge.do(lambda d: d.edit(output, yolo_head("v8", 84, 2, (0.5, 0.5, 0.2, 0.2, 0, 0.7))))
    desk.settle()
    desk.keys("F5")
    assert [(part.name, part.figure) for part in pane.parts.rows] == [("class 0", "0.70")]
    assert pane.caption.text() == "Before the edit: 1 × class 1, 1 × class 0"


def test_a_feature_map_lies_over_the_input_and_an_edited_input_shows(desk, grey):
    builder, ramp = ModelBuilder(), np.zeros((1, 16, 16, 3))
    ramp[0, :, 8:, 1] = 5
    image = builder.input("image", "float32", ramp.shape)
    features = builder.tensor("features", "float32", ramp.shape)
    builder.op("MUL", [image, builder.constant("ramp", "float32", ramp)], [features])
    builder.op(
        "MEAN",
        [features, builder.constant("axes", "int32", [1, 2])],
        [mean := builder.tensor("mean", "float32", [1, 3])],
    )
    builder.output(mean)
    desk.open(builder.build(), grey)
    desk.keys("F10")
    pane = desk.debug.result
    assert colour_at(pane.canvas, 0.75, 0.5) == (128, 128, 128)
    desk.click(pane.overlay)
    (_, purple, _), (_, yellow, _) = (colour_at(pane.canvas, x, 0.5) for x in (0.25, 0.75))
    assert purple < 128 < yellow
    desk.enter(pane.channel, 7)
    assert "last channel is 2" in pane.caption.text()
    desk.bridge.do(lambda d: d.edit(image, np.ones(ramp.shape, np.float32)))
    desk.settle()
    desk.click(pane.overlay)
    assert colour_at(pane.canvas, 0.75, 0.5) == (255, 255, 255)
