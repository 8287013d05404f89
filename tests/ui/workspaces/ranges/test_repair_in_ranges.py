import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QLabel

from opscope import InputChoice, OpId, calibrate, load_model, quantize
from opscope.inspector.session.demos import DEMOS
from support.calibration import decibels, digits
from support.repairing import in_litert, with_range_scaled
from support.window import cells

LEFT = Qt.MouseButton.LeftButton
FLOAT, PICTURES = digits()
NARROW = with_range_scaled(digits("digits-int8")[0], "edges", 1 / 8)


@pytest.fixture
def few(tmp_path):
    images = [sample.values[0][0] for _, sample in PICTURES.stream()]
    np.savez(tmp_path / "few.npz", image=images, labels=PICTURES.labels)
    return InputChoice(data=tmp_path / "few.npz")


def closeness(model):
    return decibels(*(in_litert(one, PICTURES, FLOAT)[0] for one in (FLOAT, model)))


def test_the_demo_is_repaired_in_three_clicks_and_opens_as_a_child(desk, tmp_path):
    desk.click(desk.window.welcome.demos["repair"])
    repair = desk.workspace("ranges").repair
    desk.click(repair.bar.start)
    view, parent = repair.view, desk.page
    assert view.verdict.text().startswith("The goal is met on held-out samples")
    assert any(text.startswith("Equalize") for text in cells(view.attempts, "Attempt"))
    before, after = (
        float(cells(view.figures, side)[0].split("%")[0]) for side in ("Before", "After")
    )
    assert before < 70
    assert after > 97
    assert parent.unsaved_work() == ["a repaired model"]
    desk.click(view.report)
    desk.answer_file_dialog(tmp_path / "report.html")
    assert "Equalize" in (tmp_path / "report.html").read_text()
    desk.click(view.open)
    assert (desk.page.relation, parent.unsaved_work()) == ("repaired", [])
    assert closeness(desk.bridge.model) > 25


def says_it_is_bad(desk):
    labels = desk.window.findChildren(QLabel)
    return any(label.isVisible() and "That is bad" in label.text() for label in labels)


@pytest.fixture
def badly_quantized(desk, few, tmp_path):
    """Ranges, after it has quantized a sound model with a range that is far too narrow."""
    desk.open(DEMOS["digits"].model, few)
    panel = desk.workspace("ranges")
    desk.click_button(panel, "Calibrate on 40 samples")
    desk.enter(panel.detail.limits[1], 0.01)
    desk.click_button(panel, "Quantize")
    desk.answer_file_dialog(tmp_path / "bad.tflite")
    assert says_it_is_bad(desk)
    return panel


def test_a_bad_quantization_is_not_reported_in_green(badly_quantized):
    line = badly_quantized.session.jobs.label
    assert line.text().startswith("Wrote bad.tflite")
    assert line.property("role") == "warning"


def test_a_repair_ends_the_warning_about_a_bad_quantization(desk, badly_quantized):
    desk.click_button(desk.window, "Repair the whole model")
    assert badly_quantized.repair.result.goal_met
    assert not says_it_is_bad(desk)


def test_a_good_quantization_ends_the_warning_about_a_bad_one(desk, badly_quantized, tmp_path):
    desk.click(badly_quantized.bar.undo)
    desk.click_button(badly_quantized, "Quantize")
    desk.answer_file_dialog(tmp_path / "good.tflite")
    assert not says_it_is_bad(desk)


def test_another_model_ends_the_warning_about_a_bad_quantization(desk, badly_quantized):
    desk.open(DEMOS["repair"].model)
    desk.workspace("ranges")
    assert not says_it_is_bad(desk)


def test_stop_keeps_what_was_found(desk, few, tmp_path):
    desk.open(DEMOS["repair"].model, few)
    repair = desk.workspace("ranges").repair
    rows = repair.view.attempts.model()
    rows.modelReset.connect(lambda: rows.rowCount() and repair.jobs.cancel_button.click())
    desk.click(repair.bar.start)
    assert "cancelled" in repair.view.remarks.text()
    desk.click(repair.view.save)
    desk.answer_file_dialog(tmp_path / "so far.tflite")
    written = load_model(tmp_path / "so far.tflite")
    assert written.tensor(written.entry().outputs[0]).type == "int8"


def test_random_inputs_and_a_goal_that_cannot_apply_are_explained(desk, tmp_path):
    desk.open(DEMOS["repair"].model)
    repair = desk.workspace("ranges").repair
    desk.click(repair.bar.start)
    assert "needs real samples" in repair.jobs.label.text()
    unlabelled = desk.array("x.npy", [sample.values[0][0] for _, sample in PICTURES.stream()])
    desk.open(DEMOS["repair"].model, InputChoice(data=unlabelled))
    desk.press(repair.bar.goal, Qt.Key.Key_Down)
    desk.press(repair.bar.goal, Qt.Key.Key_Down)
    desk.workspace("ranges")
    desk.click(repair.bar.start)
    assert "true classes" in repair.jobs.label.text()
    assert not repair.view.isVisible()


def test_a_stored_range_is_dragged_undone_and_saved(desk, few, tmp_path):
    desk.open(NARROW, few)
    panel, original = desk.workspace("ranges"), desk.bridge.model
    desk.click_button(panel, "Check ranges on 40 samples")
    row, plot = panel.detail.row, panel.detail.histogram
    assert (row.tensor.name, row.verdict) == ("edges", "too narrow")
    ends = row.span[1], row.values.span[1]
    start, end = (QPoint(round(plot.to_pixel(x)), plot.height() // 2) for x in ends)
    desk.qtbot.mousePress(plot, LEFT, pos=start)
    desk.qtbot.mouseMove(plot, end)
    desk.qtbot.mouseRelease(plot, LEFT, pos=end)
    desk.settle()
    assert (panel.detail.row.tensor.name, panel.detail.row.verdict) == ("edges", "fine")
    assert "Before this change it was" in panel.session.jobs.label.text()
    assert desk.page.unsaved_work() == ["1 changed range"]
    desk.keys("Ctrl+Z")
    assert (desk.bridge.model, panel.detail.row.verdict) == (original, "too narrow")
    desk.keys("Ctrl+Shift+Z", "Ctrl+S")
    desk.answer_file_dialog(tmp_path / "wider.tflite")
    assert closeness(original) < 20
    assert closeness(load_model(tmp_path / "wider.tflite")) > 28


def test_a_finding_has_a_button_that_repairs_and_an_attempt_leads_to_its_op(desk, few):
    desk.open(NARROW, few)
    desk.click_button(desk.workspace("ranges"), "Check ranges on 40 samples")
    findings = desk.workspace("overview").findings
    titles = [finding.title for finding in findings.table.rows]
    desk.click_cell(findings.table, titles.index("Range too narrow"))
    desk.workspace("overview")
    desk.click(findings.details.remedy_buttons.by_label["Repair the whole model"])
    view = desk.page.workspaces.panel("ranges").repair.view
    assert view.isVisible()
    assert cells(view.attempts, "Attempt")[1].startswith("Widen the range of op 0")
    desk.click_cell(view.attempts, 1, twice=True)
    assert (desk.page.workspaces.current, desk.bridge.op) == ("debug", OpId(0, 0))


def test_a_suspect_in_compare_is_repaired_from_the_float_model(desk, few, tmp_path):
    uneven = load_model(DEMOS["repair"].model)
    desk.open(quantize(calibrate(uneven, PICTURES), tmp_path / "ruined.tflite").path, few)
    compare = desk.workspace("compare")
    desk.click(compare.sources.model)
    desk.answer_file_dialog(DEMOS["repair"].model)
    desk.click(compare.results.remedies.by_label["Repair the whole model"])
    result = desk.page.workspaces.panel("ranges").repair.result
    assert result.before.fidelity.agreement.value < 0.7
    assert closeness(result.model) > 25
