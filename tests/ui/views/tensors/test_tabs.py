import numpy as np
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QLineEdit

Key, CONTROL = Qt.Key, Qt.KeyboardModifier.ControlModifier


def point_in(view, down, across):
    area = view.area
    return (area.topLeft() + QPointF(area.width() * across, area.height() * down)).toPoint()


def test_from_the_grid_to_one_value(viewer):
    tab = viewer.panel.picture
    viewer.tab("Picture")
    assert tab.view.picture.grid == (2, 2)
    viewer.click(tab.view, pos=point_in(tab.view, 0.05, 0.55))
    assert tab.styles.buttons["Single"].isChecked()
    viewer.click(tab.view, pos=point_in(tab.view, 0.6, 0.9))
    viewer.press(tab.view, Key.Key_Right)  # at the edge already
    viewer.press(tab.view, Key.Key_Down)
    assert (tab.value.id, tab.viewpoint.at) == (viewer.x, (0, 3, 4, 1))
    assert tab.readout.text() == "[0, 3, 4, 1] = 38.5 (stored 77)"
    viewer.qtbot.mouseMove(tab.view, point_in(tab.view, 0.1, 0.3))
    viewer.qtbot.waitUntil(lambda: tab.readout.text() == "[0, 0, 1, 1] = 2.5 (stored 5)")
    viewer.press(tab.view, Key.Key_Escape)
    assert tab.styles.buttons["Grid"].isChecked()


def test_each_tensor_remembers_its_channel(viewer):
    tab = viewer.panel.picture
    viewer.tab("Picture")
    viewer.click(tab.styles.buttons["Single"])
    viewer.enter(tab.slices.boxes[3], "3")
    viewer.step()
    assert tab.styles.buttons["Grid"].isChecked()
    viewer.select(viewer.x)
    assert (tab.slices.boxes[3].value(), tab.view.picture.limits) == (3, (1.5, 39.5))


def test_limits_are_typed_dragged_reset_and_fitted(viewer):
    tab, bar = viewer.panel.picture, viewer.panel.picture.range
    viewer.tab("Picture")
    viewer.enter(bar.fields[1], "10")
    assert tab.view.picture.limits == (0, 10)
    viewer.enter(bar.fields[1], "ten")
    assert (viewer.panel.message.text(), bar.fields[1].text()) == ("'ten' is not a number.", "10")
    viewer.click(bar.scale, pos=QPoint(round(bar.scale.to_pixel(-30)), 10))
    np.testing.assert_allclose(tab.view.picture.limits, (-30, 10), atol=1)
    viewer.click(bar.reset)
    assert tab.view.picture.limits == (-64, 63.5)
    viewer.click(bar.fit)
    assert tab.view.picture.limits == (0, 39.5)


def test_a_spike_in_a_long_vector_can_be_hit(viewer):
    viewer.show_constant("float32", np.eye(1, 5000, 1234))
    viewer.tab("Picture")
    line = viewer.panel.picture.line
    viewer.click(line, pos=QPoint(round(line.to_pixel(1234)), 60))
    assert viewer.panel.picture.readout.text() == "[0, 1234] = 1.0"


def test_a_dead_channel_leads_to_its_picture(viewer):
    tab = viewer.panel.channels
    viewer.tab("Channels")
    assert tab.summary.text() == "4 channels · 1 dead"
    spot = QPoint(round(tab.plot.to_pixel(2)), 60)
    viewer.click(tab.plot, pos=spot)
    assert tab.readout.text() == "Channel 2: dead, always 0"
    viewer.qtbot.mouseDClick(tab.plot, Qt.MouseButton.LeftButton, pos=spot)
    viewer.settle()
    channel = viewer.panel.picture.slices.boxes[3]
    assert (channel.isVisible(), channel.value()) == (True, 2)


def click_cell(viewer, row, column, **how):
    table = viewer.panel.values.table
    spot = table.visualRect(table.model().index(row, column)).center()
    viewer.click(table.viewport(), pos=spot, **how)
    return table


def test_slicing_turning_and_copying(viewer):
    tab = viewer.panel.values
    viewer.tab("Values")
    viewer.enter(tab.slices.boxes[3], "1")
    viewer.press(tab.down, Key.Key_Down)  # axis 2 was across, so the two swap
    click_cell(viewer, 0, 0)
    table = click_cell(viewer, 1, 2, stateKey=Qt.KeyboardModifier.ShiftModifier)
    viewer.press(table, Key.Key_C, CONTROL)
    assert QGuiApplication.clipboard().text() == "0.5\t10.5\t20.5\n2.5\t12.5\t22.5"


def test_a_cell_takes_only_what_fits(viewer):
    def type_in_cell(text):
        table = click_cell(viewer, 1, 2)
        viewer.press(table, Key.Key_F2)
        viewer.enter(next(f for f in table.findChildren(QLineEdit) if f.isVisible()), text)
        return viewer.debugger.value(viewer.x)[0, 1, 2, 0]

    viewer.tab("Values")
    assert type_in_cell("100") == 28
    assert viewer.panel.message.text() == "100 does not fit: the range is -64 to 63.5."
    assert type_in_cell("-3.5") == -7
    viewer.click(viewer.panel.header.units.buttons["Stored"])
    assert type_in_cell("100") == 100
    assert viewer.panel.values.table.currentIndex().data() == "100"


def test_the_table_reaches_the_last_of_ten_million_values(viewer):
    values = np.zeros(10_000_000, np.uint8)
    values[-1] = 7
    viewer.tab("Values")
    viewer.show_constant("uint8", values)
    table = click_cell(viewer, 0, 0)
    viewer.press(table, Key.Key_End, CONTROL)
    assert viewer.panel.values.readout.text() == "[9999999] = 7"
    assert table.viewport().rect().contains(table.visualRect(table.currentIndex()).center())
    viewer.press(table, Key.Key_A, CONTROL)
    viewer.press(table, Key.Key_C, CONTROL)
    assert "too many to copy" in viewer.panel.message.text()
