from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt

from opscope import InputChoice, OpId, calibrate, load_model, quantize, save_model
from opscope.engine.native.process import shut_down
from opscope.inspector.session.demos import DEMOS
from opscope.ui.widgets.text import ElidedLabel
from opscope.ui.workspaces.ranges.panel import CalibrationPanel
from support.calibration import dense, digits, litert_results, noise, rows
from support.corpus import corpus_path

LEFT = Qt.MouseButton.LeftButton
SAMPLES = noise(20, 1, 8)


@pytest.fixture
def empty(qtbot, context):
    panel = CalibrationPanel(context)
    qtbot.addWidget(panel)
    panel.resize(1214, 640)
    panel.show()
    return panel


@pytest.fixture
def panel(empty, user, tmp_path):
    save_model(dense(names=("x", "<b>hidden", "flat", "y")), tmp_path / "m.tflite")
    user.open(tmp_path / "m.tflite", rows(SAMPLES))
    user.click_button(empty, "Calibrate on 20 samples")
    return empty


def status(panel):
    return panel.session.jobs.label.text()


def spans(panel):
    return [row.span for row in panel.tabs.tensors.rows]


def pick(user, box, words):
    user.click(box)
    user.qtbot.keyClicks(box.view(), words)  # a list ignores a click so soon after it opens
    user.press(box.view(), Qt.Key.Key_Return)


def grab_handle(user, plot, start, end):
    """Presses at `start` and moves to `end`, and returns where to let go."""
    start, end = (QPoint(round(plot.to_pixel(x)), plot.height() // 2) for x in (start, end))
    user.qtbot.mousePress(plot, LEFT, pos=start)
    user.qtbot.mouseMove(plot, end)
    return end


def test_the_demo_from_samples_to_an_int8_model_by_mouse(desk, tmp_path):
    model, data = digits()
    images = [sample.values[0][0] for _, sample in data.stream()]
    np.savez(tmp_path / "few.npz", image=images, labels=data.labels)
    desk.open(DEMOS["digits"].model, InputChoice(data=tmp_path / "few.npz"))
    panel = desk.workspace("ranges")
    desk.click_button(panel, "Calibrate on 40 samples")
    desk.click_cell(panel.tabs.tensors, 8)
    plot, high = panel.detail.histogram, panel.detail.row.span[1]
    desk.qtbot.mouseRelease(plot, LEFT, pos=grab_handle(desk, plot, high, 36))
    assert desk.page.unsaved_work() == ["3 adjusted ranges"]
    desk.keys("Ctrl+Z", "Ctrl+Shift+Z")
    desk.click_button(panel, "Evaluate")
    assert "agrees with float on 40 of 40" in status(panel)
    desk.click_button(panel, "Quantize")
    desk.answer_file_dialog(tmp_path / "made.tflite")
    made = load_model(tmp_path / "made.tflite")
    floats, integers = (litert_results(m, data, model).argmax(-1) for m in (model, made))
    assert (floats == integers).all()
    parts = made.tensor(panel.detail.row.tensor.id)
    assert parts.quantization.scale == pytest.approx(36 / 255, rel=0.01)
    assert desk.page.unsaved_work() == []
    desk.click_button(panel, "Open it")
    assert (desk.bridge.model.name, len(desk.bridge.snapshot.dataset)) == ("made.tflite", 40)
    assert panel.session.calibration.samples == 40


def test_cancel_leaves_the_file_that_quantizing_would_replace(panel, user, tmp_path):
    target = tmp_path / "made.tflite"
    target.write_bytes(b"old")
    shut_down()  # A quantizer that must start again leaves time for the click.
    panel.files.quantize_to(target)
    user.qtbot.mouseClick(panel.session.jobs.cancel_button, LEFT)
    user.settle()
    assert (status(panel), target.read_bytes()) == ("Cancelled.", b"old")


def test_random_inputs_lead_to_the_inputs_dialog(empty, user, context):
    assert "Open a model" in empty.start.hint.text()
    user.open(dense())
    assert "random" in empty.start.hint.text()
    assert not empty.start.calibrate.isVisible()
    with user.qtbot.waitSignal(context.choose_calibration_data):
        user.click_button(empty, "Choose samples")


def test_the_figures_follow_a_drag_and_the_group_moves_on_release(panel, user):
    before, plot = spans(panel), panel.detail.histogram
    assert "0% clipped" in panel.detail.figures.text()
    assert "Shares its scale with 1 RESHAPE" in panel.detail.remark.text()
    end = grab_handle(user, plot, before[1][1], 2)
    assert float(panel.detail.limits[1].text()) == pytest.approx(2, abs=0.05)
    assert " 0% clipped" not in panel.detail.figures.text()
    assert spans(panel) == before
    user.qtbot.mouseRelease(plot, LEFT, pos=end)
    assert spans(panel)[1] == spans(panel)[2] == pytest.approx((before[1][0], 2), abs=0.05)
    user.click(panel.bar.undo)
    assert (spans(panel), panel.unsaved_work()) == (before, None)


def test_typed_limits_are_checked(panel, user):
    low, high = panel.detail.limits
    before = spans(panel)
    for text, words in (("x", "not a number"), ("nan", "finite"), ("-99", "inverted")):
        user.enter(high, text)
        assert (words in status(panel), spans(panel)) == (True, before)
    user.enter(low, "-1.5")
    assert spans(panel)[1] == (-1.5, before[1][1])


def test_methods_and_types_for_all_tensors_or_one(panel, user):
    pick(user, panel.bar.settings.method, "Percentile")
    user.enter(panel.bar.settings.percentile, "90")
    assert spans(panel)[0] == pytest.approx(np.percentile(SAMPLES, [10, 90]), abs=0.05)
    pick(user, panel.detail.settings.method, "MSE")
    pick(user, panel.bar.settings.type, "uint8")
    pick(user, panel.detail.settings.type, "int16")
    found = [(row.settings.method, row.encoding.type) for row in panel.tabs.tensors.rows]
    outer, inner = ("percentile", "uint8"), ("mse", "int16")
    assert found == [outer, inner, inner, outer]


def test_an_extreme_loads_its_sample_into_the_stepper(panel, user):
    user.click(panel.chart, pos=QPoint(round(panel.chart.to_pixel(0)), 80))
    user.click(panel.detail.samples["Max"])
    assert user.bridge.snapshot.sample_index == SAMPLES.max((1, 2)).argmax()
    assert user.bridge.tensor == panel.detail.row.tensor.id
    user.click(panel.detail.by_channel)
    assert panel.detail.channels.ranges.highs.tolist() == SAMPLES.max((0, 1)).tolist()


def test_a_tried_method_is_used_by_a_click(panel, user):
    user.click_button(panel, "Try all methods")
    user.click_cell(panel.tabs.methods, 5)
    worst = panel.tabs.methods.rows[5]
    assert panel.bar.settings.method.currentData() == worst.calibration.settings.method
    assert status(panel) == str(worst.evaluation)
    user.enter(panel.detail.limits[1], 1)
    assert "evaluate again" in status(panel)


def test_sensitivity_leads_to_an_op_to_keep_in_float(panel, user, context):
    user.click(panel.bar.sensitivity)
    names = [one.tensor.name for one in panel.tabs.sensitivity.rows]
    user.click_cell(panel.tabs.sensitivity, names.index("w2"))
    user.click(panel.detail.keep_float, pos=QPoint(8, panel.detail.keep_float.height() // 2))
    assert panel.session.calibration.float_ops == {OpId(0, 2)}
    (offered,) = (one for title, one in context.annotations.items() if "Sensitivity" in title)
    assert len(offered.colors.values) == 3


def test_save_reopen_and_merge(panel, user, tmp_path):
    user.enter(panel.detail.limits[1], 1)
    adjusted = spans(panel)
    assert panel.unsaved_work() == "2 adjusted ranges"
    user.choose(panel.bar.file_menu, "Save calibration")
    user.answer_file_dialog(tmp_path / "c.opscal")
    assert panel.unsaved_work() is None
    user.open(tmp_path / "m.tflite")
    assert not panel.bar.isVisible()
    user.click_button(panel, "Open calibration")
    user.answer_file_dialog(tmp_path / "c.opscal")
    assert (spans(panel), panel.unsaved_work()) == (adjusted, None)
    user.choose(panel.bar.file_menu, "Merge")
    user.answer_file_dialog(tmp_path / "c.opscal")
    assert (spans(panel), "40 samples" in status(panel)) == (adjusted, True)
    user.click(panel.detail.samples["Max"])
    assert "not among the present inputs" in status(panel)
    user.click_button(panel, "Evaluate")
    assert "Random values" in status(panel)


def test_an_edit_of_the_model_keeps_the_adjustments(panel, user):
    user.enter(panel.detail.limits[1], 1)
    edited = replace(user.bridge.model, is_edited=True)
    user.open(edited, rows(SAMPLES))
    assert (panel.session.calibration.model, spans(panel)[1][1]) == (edited, 1)
    assert len(panel.tabs.weights.rows) == 2


def test_a_quantized_model_opens_on_its_narrow_range(empty, user, tmp_path):
    quantize(calibrate(dense(), rows(SAMPLES)).with_range("y", -1, 1), tmp_path / "q.tflite")
    user.open(tmp_path / "q.tflite", SAMPLES)
    with user.qtbot.waitSignal(empty.count_changed, check_params_cb=lambda count: count == 1):
        user.click_button(empty, "Check ranges")
    assert "op 2 (FULLY_CONNECTED) is too narrow" in empty.detail.remark.text()
    assert not empty.bar.quantize.isVisible()
    assert empty.detail.histogram.handles == empty.detail.row.span


def test_nan_is_flagged_and_the_panel_fits_a_small_room(empty, user):
    samples = SAMPLES.copy()
    samples[:, 0, 0] = np.nan
    user.open(dense(), rows(samples))
    user.click_button(empty, "Calibrate on")
    assert "NaN" in empty.warning.text()
    user.click_button(empty, "Quantize")
    assert "There is no range" in status(empty)
    empty.resize(700, 380)
    user.settle()
    assert empty.grab().size().toTuple() == (700, 380)


def test_no_heading_of_a_histogram_is_cut_at_1280_by_800(desk):
    pictures = InputChoice(data=desk.array("pictures.npy", noise(2, 1, 32, 32, 3)))
    desk.open(corpus_path("models/pretrainedResnet.tflite"), pictures)
    panel = desk.workspace("ranges")
    desk.click_button(panel, "Calibrate on 2 samples")
    labels = panel.detail.findChildren(ElidedLabel)
    for at in range(len(panel.tabs.tensors.rows)):
        desk.click_cell(panel.tabs.tensors, at, 2)
        for label in labels:
            assert label.fontMetrics().horizontalAdvance(label.text()) <= label.width()
    desk.click_cell(panel.tabs.tensors, 2, 2)
    assert (panel.detail.title.text(), panel.detail.name.text()) == ("1 CONV_2D", "conv2d_1")
    assert "model/activation_1/Relu;" in panel.detail.name.toolTip()
