import threading

import numpy as np
import pytest
from PySide6.QtWidgets import QFileDialog, QInputDialog, QLineEdit

from support.tensor_panel import FEATURES
from support.tensors import AWKWARD


def test_it_follows_steps_until_pinned(viewer):
    header = viewer.panel.header
    assert (header.name.text(), viewer.figures["Max"]) == ("<b>x $^$", "39.5")
    viewer.step()
    assert (header.name.text(), viewer.figures["Max"]) == ("twice", "63.5")
    viewer.click(header.pin)
    viewer.step()
    assert (header.name.text(), viewer.figures["Max"]) == ("twice", "63.5")
    viewer.click(header.pin)
    assert (header.name.text(), viewer.figures["Max"]) == ("thrice", "103")


def test_stored_values_and_their_range(viewer):
    assert viewer.panel.histogram.plot.shaded == (-64, 63.5)
    viewer.click(viewer.panel.header.units.buttons["Stored"])
    assert viewer.panel.histogram.plot.shaded == (-128, 127)
    assert (viewer.figures["Max"], viewer.figures["Levels used"]) == ("79", "60 of 256")


def test_the_axis_says_what_the_values_are(viewer):
    title = viewer.panel.histogram.axis_title
    assert title.text() == "Real value"
    viewer.click(viewer.panel.header.units.buttons["Stored"])
    assert title.text() == "Stored value"
    for name, words in {"nan": "Value", "string": "Length in bytes", "all-nan": ""}.items():
        viewer.show_constant(*AWKWARD[name])
        assert title.text() == words


def test_the_axis_tells_a_stored_input_from_a_float_output(viewer):
    real = viewer.builder.tensor("real", "float32", FEATURES.shape)
    viewer.builder.op("DEQUANTIZE", [viewer.thrice], [real])
    viewer.open()
    viewer.click(viewer.panel.header.units.buttons["Stored"])
    for _ in range(3):
        viewer.step()
    tab = viewer.panel.histogram
    viewer.click(tab.with_input)
    assert tab.axis_title.text() == "Value (input: stored value)"


def test_clipping_and_the_input_over_the_output(viewer):
    viewer.step()
    tab = viewer.panel.histogram
    # Twelve of the 80 are 64 or more; the largest sum is 79, against a ceiling of 63.5.
    assert tab.readout.text() == "15.0% clipped by the range, by up to 15.5"
    viewer.click(tab.with_input)
    assert [series.histogram.edges[-1] for series in tab.plot.series] == [63.75, 39.75]


def test_a_pending_tensor_offers_to_run_there(viewer):
    viewer.select(viewer.thrice)
    page = viewer.panel.page
    assert "run to op 1 (ADD)" in page.hint.text()
    assert not viewer.panel.histogram.isVisible()
    assert not viewer.panel.header.export.isEnabled()
    viewer.click(page.run_button)
    assert viewer.panel.histogram.isVisible()
    assert viewer.figures["Max"] == "103"


def test_links_lead_to_readers_and_the_producer(viewer):
    header = viewer.panel.header
    viewer.click(header.readers)
    viewer.choose(header.readers.choices, "#1")
    assert viewer.bridge.op == viewer.second
    viewer.select(viewer.twice)
    viewer.click(header.producer)
    assert viewer.bridge.op == viewer.first


def test_a_late_answer_looks_stale(viewer, qtbot):
    release, veil = threading.Event(), viewer.panel.page.veil
    viewer.bridge.do(lambda _: release.wait(30))
    viewer.bridge.select(viewer.twice)
    qtbot.waitUntil(veil.isVisible)
    release.set()
    viewer.settle()
    assert not veil.isVisible()


def test_only_the_visible_tab_computes(viewer):
    viewer.tab("Values")
    viewer.step()
    assert viewer.figures["Max"] == "39.5"
    viewer.tab("Histogram")
    assert viewer.figures["Max"] == "63.5"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_tensors_show_in_every_tab(viewer, name):
    id = viewer.show_constant(*AWKWARD[name])
    for title in ("Histogram", "Picture", "Channels", "Values"):
        viewer.tab(title)
        assert viewer.panel.grab().width() == 400
        page = viewer.panel.page
        assert "is empty" in page.hint.text() if name == "empty" else page.tab.value.id == id
        assert page.tab.isVisible() == (name != "empty")


def answer_dialog(viewer, kind, text):
    dialog = next(one for one in viewer.panel.findChildren(kind) if one.isVisible())
    viewer.enter(dialog.findChild(QLineEdit), str(text))


def test_a_fill_changes_what_follows(viewer):
    viewer.step()
    viewer.choose(viewer.panel.header.edit.menu(), "Fill")
    answer_dialog(viewer, QInputDialog, "-10")
    assert (viewer.figures["Min"], viewer.figures["Max"]) == ("-10", "-10")
    assert viewer.panel.header.edited.isVisible()
    viewer.step()
    assert viewer.figures["Max"] == "30"


def test_export_and_replace_from_a_file(viewer, tmp_path):
    header = viewer.panel.header
    viewer.choose(header.export.menu(), ".npy")
    answer_dialog(viewer, QFileDialog, tmp_path / "saved")
    np.testing.assert_array_equal(np.load(tmp_path / "saved.npy"), FEATURES / 2)
    viewer.step()
    viewer.choose(header.edit.menu(), "file")
    answer_dialog(viewer, QFileDialog, tmp_path / "saved.npy")
    np.testing.assert_array_equal(viewer.debugger.value(viewer.twice), FEATURES)


def test_a_file_of_the_wrong_size_changes_nothing(viewer, tmp_path):
    np.save(tmp_path / "short.npy", np.zeros(3, np.int8))
    viewer.choose(viewer.panel.header.edit.menu(), "file")
    answer_dialog(viewer, QFileDialog, tmp_path / "short.npy")
    assert viewer.panel.message.isVisible()
    assert "short.npy" in viewer.panel.message.text()
    assert not viewer.bridge.snapshot.edited
