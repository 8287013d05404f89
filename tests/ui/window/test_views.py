from xml.etree import ElementTree

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QKeySequence, QTextCursor
from PySide6.QtWidgets import QApplication, QTextBrowser

from opscope.engine.building.builder import ModelBuilder
from opscope.engine.model import OpId, Quantization
from opscope.ui.core.command import Command
from opscope.ui.window.menus import MENUS
from support.corpus import corpus_path
from support.graphs import wired
from support.window import root_of_double_plus_one


def click_link(desk, words):
    text = desk.debug.details.text
    cursor = text.document().find(words)
    cursor.movePosition(QTextCursor.MoveOperation.Left)
    desk.click(text.viewport(), pos=text.cursorRect(cursor).center() + QPoint(4, 0))


def test_details_give_options_and_quantization_and_link_to_tensors(desk):
    builder = ModelBuilder()
    x = builder.input("x", "int8", [2], Quantization(0.5, -3))
    offset = builder.constant("offset", "int8", [2, 10], Quantization(0.25))
    y = builder.tensor("y", "int8", [2], Quantization(1))
    builder.op("ADD", [x, offset], [y], {"fused_activation_function": "RELU6"})
    builder.output(y)
    desk.open(builder.build())
    text = desk.debug.details.text.toPlainText()
    assert "scale 0.5, zero point -3" in text
    assert "fused_activation_function  RELU6" in text
    click_link(desk, "offset")
    assert (desk.figures["Min"], desk.figures["Max"]) == ("0.5", "2.5")


@pytest.mark.parametrize("name", ["pretrainedResnet", "pretrainedResnet_quant"])
def test_a_link_that_would_be_cut_names_the_module(desk, name):
    desk.open(corpus_path(f"models/{name}.tflite"))
    text = desk.debug.details.text
    for op in desk.bridge.model.all_ops():
        desk.bridge.select(op.id)
        desk.settle()
        assert "…" not in text.toPlainText()
    desk.bridge.select(OpId(0, 1))
    desk.settle()
    assert "t4 conv2d_1\n" in text.toPlainText()  # Its name joins six paths.


def test_a_name_with_markup_stays_text(desk):
    desk.open(wired([[0]], input_name="<h1>x&amp;"))
    assert "<h1>x&amp;" in desk.debug.details.text.toPlainText()


def test_the_graph_is_coloured_and_the_list_sorted_by_cost(desk):
    desk.open(demo="digits")
    toolbar, ops = desk.page.toolbar, desk.debug.ops
    desk.qtbot.keyClicks(toolbar.colour_by, "MACs")
    annotation = desk.window.context.annotations["MACs"].colors
    assert annotation.values[OpId(0, 1)] == 24 * 24 * 16 * 3 * 3 * 8
    assert desk.window.graph.panel.legend.isVisible()
    header = ops.horizontalHeader()
    macs = QPoint(header.sectionViewportPosition(header.logicalIndex(4)) + 30, 8)
    desk.click(header.viewport(), pos=macs)
    desk.click(header.viewport(), pos=macs)
    assert ops.rows[0].id == max(annotation.values, key=annotation.values.get)


def test_the_range_annotation_fills_in_as_the_run_goes(desk):
    desk.open(root_of_double_plus_one(), desk.array("x.npy", [[0, 2, 8, 18]]))
    desk.qtbot.keyClicks(desk.page.toolbar.colour_by, "Range")
    assert "come from a run" in desk.status
    desk.keys("F5")
    assert list(desk.window.context.annotations["Range"].colors.values.values()) == [36, 6, 7]


def test_search_selects_an_op(desk):
    desk.open(root_of_double_plus_one())
    desk.keys("Ctrl+F")
    desk.qtbot.keyClicks(QApplication.focusWidget(), "sqrt")
    desk.press(desk.page.toolbar.search, Qt.Key.Key_Return)
    assert desk.debug.details.title.text() == "#1  SQRT"


def test_the_graph_is_exported(desk):
    desk.open(root_of_double_plus_one())
    desk.menu("File", "SVG")
    desk.answer_file_dialog(desk.folder / "graph")
    assert "SQRT" in "".join(ElementTree.parse(desk.folder / "graph.svg").getroot().itertext())


def test_help_lists_every_key_and_no_two_commands_share_one(desk):
    desk.keys("F1")
    listed = QApplication.activeModalWidget().findChild(QTextBrowser).toPlainText()
    commands = [item for items in MENUS.values() for item in items if isinstance(item, Command)]
    keys = [QKeySequence(k).toString() for c in commands for k in c.keys.split(" | ") if k]
    assert len(set(keys)) == len(keys)
    assert [c.name for c in commands if c.keys and c.name not in listed] == []
