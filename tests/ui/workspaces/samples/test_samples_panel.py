import numpy as np
import pytest
import soundfile
from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter

from opscope import InputChoice, Runtime
from opscope.engine.building.builder import ModelBuilder
from support.inputs import blue_detector

# Each sample is its own scores. The third is wrong, the fourth unsure, and the last NaN.
SCORES = [[0.9, 0.1, 0], [0.1, 0.9, 0], [0, 0.1, 0.9], [0.5, 0.4, 0.1], [np.nan, 0, 1]]
TRUTH = [0, 1, 1, 0, 2]


def weighing(*weights):
    builder = ModelBuilder()
    x, y = builder.input("x", "float32", [1, 3]), builder.tensor("y", "float32", [1, 3])
    builder.op("MUL", [x, builder.constant("weights", "float32", weights)], [y])
    builder.output(y)
    return builder.build()


@pytest.fixture
def panel(desk):
    np.savez(data := desk.folder / "data.npz", x=np.float32(SCORES), y=TRUTH)
    desk.open(weighing(1, 1, 1), InputChoice(data=data))
    desk.keys("Ctrl+3")
    return desk.page.workspaces.panel("samples")


def shown(panel):
    return [row.number for row in panel.results.gallery.rows]


def test_filters_and_cells_choose_samples(desk, panel):
    assert panel.job.label.text() == "Accuracy 60.0%: 3 of 5."
    for title, numbers in {"Wrong": [2, 4], "Unsure": [3], "NaN": [4]}.items():
        desk.click(panel.results.filters[title])
        assert shown(panel) == numbers
    desk.click_cell(panel.results.matrix, 1, 2)
    assert (shown(panel), panel.results.cell.text()) == ([2], "class 1 taken for class 2 1")
    desk.press(panel.results.matrix, Qt.Key.Key_Left)
    assert shown(panel) == [1]
    desk.click(panel.results.filters["All"])
    assert shown(panel) == [0, 1, 2, 3, 4]


def test_a_tile_has_room_for_a_long_class_name(desk, monkeypatch):
    np.savez(data := desk.folder / "data.npz", x=np.float32([[0.988, 0, 0]]), y=[1])
    (labels := desk.folder / "labels.txt").write_text("automobile\ngolden retriever\ncat\n")
    desk.open(weighing(1, 1, 1), InputChoice(data=data, labels=labels))
    gallery, written = desk.workspace("samples").results.gallery, []
    monkeypatch.setattr(QPainter, "drawText", lambda *arguments: written.append(arguments[-1]))
    gallery.grab()
    assert written == ["automobile: 0.988", "is golden retriever"]


def test_one_click_or_enter_steps_a_sample(desk, panel):
    gallery = panel.results.gallery
    desk.keys("Right", "Return")
    assert (desk.page.workspaces.current, desk.bridge.snapshot.sample_index) == ("debug", 1)
    desk.workspace("samples")
    desk.click(gallery.viewport(), pos=gallery.button_of(gallery.model().index(3)).center())
    assert (desk.page.workspaces.current, desk.bridge.snapshot.sample_index) == ("debug", 3)
    assert desk.debug.result.parts.rows[0].figure == "0.500"


def test_a_click_on_a_tile_makes_it_the_sample_of_every_workspace(desk, panel):
    gallery = panel.results.gallery
    desk.click(gallery.viewport(), pos=gallery.visualRect(gallery.model().index(2)).center())
    assert (desk.page.workspaces.current, desk.bridge.snapshot.sample_index) == ("samples", 2)


def test_a_parent_and_its_child_stand_side_by_side(desk, panel):
    parent = desk.page
    parent.context.open_child(desk.save(weighing(1, 2, 1), "child.tflite"), "changed")
    desk.settle()
    child = desk.workspace("samples")
    assert child.job.label.text().startswith("Accuracy 40.0%: 2 of 5. model.tflite has 60.0%.")
    desk.click(child.results.filters["Differs"])
    assert shown(child) == [3]
    assert [side.parts.rows[0].name for side in child.results.detail.sides] == [
        "class 1",
        "class 0",
    ]
    desk.window.family.show_page(parent)
    desk.press(panel.beside, Qt.Key.Key_Down)
    assert "child.tflite has 40.0%. They differ on 1." in panel.job.label.text()


def test_other_kernels_make_the_results_out_of_date(desk, panel):
    assert not panel.warning.isVisible()
    desk.bridge.do(lambda d: d.set_runtime(Runtime(arithmetic="tflm")))
    desk.settle()
    assert "out of date, since the kernels have changed" in panel.warning_text.text()
    desk.click(panel.remedy)
    assert not panel.warning.isVisible()


def test_accuracy_near_chance_leads_to_better_preprocessing(desk):
    desk.open(blue_detector(desk.folder / "data"), InputChoice(data=desk.folder / "data"))
    panel = desk.workspace("samples")
    assert "near chance" in panel.warning_text.text()
    desk.click(panel.remedy)
    desk.click(panel.ranking.adopt_button)
    assert panel.job.label.text().startswith("Accuracy 100")
    assert not panel.warning.isVisible()


def test_scores_run_along_a_recording(desk):
    """The model's two scores are the least and the greatest of a window of 0.1 s."""
    builder = ModelBuilder()
    x, axis = builder.input("x", "float32", [1, 800]), builder.constant("axis", "int32", [1])
    least, most = (builder.tensor(name, "float32", [1]) for name in ("least", "most"))
    builder.op("REDUCE_MIN", [x, axis], [least])
    builder.op("REDUCE_MAX", [x, axis], [most])
    builder.op("CONCATENATION", [least, most], [y := builder.tensor("y", "float32", [2])])
    builder.output(y)
    soundfile.write(sound := desk.folder / "s.wav", np.repeat([0, 0, 0.5, 0], 800), 8000)
    (labels := desk.folder / "labels.txt").write_text("least\nmost\n")
    desk.open(builder.build(), InputChoice(((None, sound),), labels=labels))
    results = desk.workspace("samples").results
    plot = results.timeline
    assert plot.timeline.curves[0].heights.tolist() == [0, 0, 0.5, 0]
    desk.click(plot, pos=plot.place(0.6, 0.5).toPoint())
    assert results.gallery.current_row.window.start == pytest.approx(0.2)
