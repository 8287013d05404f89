import json
from dataclasses import replace

import pytest
from PySide6.QtCore import QPoint, Qt

from opscope.engine.format.writer import save_model
from opscope.engine.model import OpId
from opscope.inspector.debugger import Debugger
from opscope.inspector.inputs import Dataset, InputChoice
from opscope.ui.workspaces.compare.panel import ComparePanel
from support.comparing import (
    FLOAT,
    INT8,
    device_values,
    digits,
    output_of,
    rescaled,
    write_device,
)
from support.corpus import corpus_path
from support.layers import uneven_layer
from support.sources import converted, save_recording

FAULT = OpId(0, 5)


@pytest.fixture
def files(tmp_path):
    """Copies, since a demo's own file starts a comparison by itself."""
    paths = {name: tmp_path / f"{name}.tflite" for name in ("float", "int8", "faulty")}
    for name, model in zip(paths, (FLOAT, INT8, rescaled(INT8, 5, 1 / 6)), strict=True):
        save_model(model, paths[name])
    return paths


@pytest.fixture
def panel(qtbot, context):
    panel = ComparePanel(context)
    qtbot.addWidget(panel)
    panel.resize(894, 410)
    panel.show()
    return panel


def compare_with(user, panel, path):
    user.click(panel.sources.model)
    user.answer_file_dialog(path)
    return panel.results


@pytest.fixture
def results(user, panel, files):
    user.open(files["faulty"], digits(INT8))
    return compare_with(user, panel, files["float"])


@pytest.mark.parametrize(("opened", "other"), [("float", "faulty"), ("faulty", "float")])
def test_the_fault_is_found_whichever_model_is_open(user, context, panel, files, opened, other):
    assert not panel.sources.isEnabled()
    user.open(files[opened], digits(FLOAT if opened == "float" else INT8))
    results = compare_with(user, panel, files[other])
    assert "op 5 (CONV_2D)" in results.headline.text()
    assert "Widen the range" in results.diagnosis.text()
    assert results.listing.table.rows[0].op.id == context.bridge.op == FAULT
    annotation = context.annotations[context.colored_by].colors
    assert annotation.heat(annotation.values[FAULT]) == 1
    assert panel.minimumSizeHint().width() <= 700 and panel.minimumSizeHint().height() <= 380

    user.click(results.breaks.box)
    context.bridge.do(Debugger.resume)
    user.settle()
    stop = context.bridge.snapshot.stop
    assert (stop.kind, stop.op.id) == ("breakpoint", FAULT)
    user.click(results.breaks.box)
    assert not context.bridge.snapshot.breakpoints


def test_plot_table_and_debugger_follow_each_other(user, context, results):
    bridge, order = context.bridge, results.order
    order.grab()
    user.click(order, pos=QPoint(int(order.to_pixel(7)), 80))
    assert results.listing.table.current_row.op.id == bridge.op == OpId(0, 7)
    user.press(order, Qt.Key.Key_Left)
    assert results.details.map.views.pair.subject.shape == output_of(INT8, 6).shape
    bridge.select(OpId(0, 1))
    assert results.row.op.id.index == 1
    user.click_cell(results.listing.table, 0, twice=True)
    assert bridge.snapshot.event.op.id == FAULT
    assert bridge.snapshot.sample_index == results.row.worst_sample


def test_the_measure_switches_the_graph_and_the_plots(user, context, results):
    context.bridge.select(OpId(0, 7))
    user.settle()
    alone = results.details.map.views.reach
    user.press(results.measure, Qt.Key.Key_Down)
    assert context.colored_by == "Cumulative error"
    assert results.details.map.views.reach > 5 * alone


def test_a_wide_panel_shows_every_plot_and_the_map_leads_to_an_element(
    qtbot, user, context, panel, results
):
    assert [plot.isVisible() for plot in results.details.plots] == [True, False, False]
    panel.resize(1400, 700)
    user.settle()
    panel.grab()
    map = results.details.map
    assert all(plot.isVisible() for plot in results.details.plots)
    with qtbot.waitSignal(context.element_requested) as requested:
        user.click(map, pos=map.cell_rect((0, 3, 8, 0)).center().toPoint())
    assert requested.args[0].at[:3] == (0, 3, 8)


def test_backends(user, panel, files):
    user.open(files["int8"], digits(INT8))
    panel.sources.kernels_menu.aboutToShow.emit()
    user.choose(panel.sources.kernels_menu, "single-rounding")
    assert panel.results.headline.text().startswith("Only rounding differs")


def test_exports(user, panel, results, tmp_path):
    for words, name in ("JSON", "c.json"), ("CSV", "c.csv"), ("HTML", "c.html"):
        user.choose(panel.export_menu, words)
        user.answer_file_dialog(tmp_path / name)
        assert b"clipping" in (tmp_path / name).read_bytes()
    assert json.loads((tmp_path / "c.json").read_text())["suspects"][0]["op"] == 5


def test_new_inputs_are_told_and_another_model_starts_afresh(user, context, panel, results, files):
    user.click(results.breaks.box)
    context.bridge.do(lambda debugger: debugger.set_inputs(digits(INT8, 2)))
    user.settle()
    assert "out of date, since the inputs have changed" in panel.job.label.text()
    user.click(panel.again)
    assert panel.job.label.text().endswith("on 2 samples")
    context.bridge.do(lambda debugger: debugger.set_model(rescaled(debugger.model, 5, 6)))
    user.settle()
    assert panel.hint.isVisible() and not panel.export.isEnabled()
    assert not (context.annotations or context.bridge.snapshot.breakpoints)


def test_a_bad_file_gets_a_sentence_and_a_long_run_can_be_cancelled(user, panel, files, tmp_path):
    user.open(files["int8"], Dataset.of([digits(INT8).sample(0)] * 100_000))
    (tmp_path / "bad.tflite").write_text("not a model")
    user.click(panel.start_button)
    user.answer_file_dialog(tmp_path / "bad.tflite")
    assert "bad.tflite" in panel.job.label.text()
    panel.sources.choose_model(files["float"])
    user.click(panel.job.cancel_button)
    assert (panel.job.label.text(), panel.results.comparison) == ("Cancelled.", None)


def test_the_float_resnet_gets_the_pixels_of_the_quantized_one(user, panel):
    images = InputChoice(data=corpus_path("data/cifar10_calibration/cat"))
    user.open(corpus_path("models/pretrainedResnet.tflite"), images)
    results = compare_with(user, panel, corpus_path("cases/resnet_narrow_op4.tflite"))
    assert (results.row.op.id.index, results.row.cause) == (4, "clipping")
    assert "0..255" in results.listing.widget(1).toPlainText()


def test_the_demo_compares_with_one_click(desk):
    desk.open(demo="digits")
    desk.bridge.do(lambda debugger: debugger.set_inputs(digits(FLOAT)))
    desk.settle()
    desk.workspace("compare")
    assert "All ops paired" in desk.page.workspaces.panel("compare").results.summary.text()


def test_a_device_leads_to_the_first_op_and_element(desk, files, tmp_path):
    desk.open(files["int8"])
    desk.click_tab(desk.debug.tensor.tabs, "Explain")
    panel = desk.workspace("compare")
    values = dict(device_values())
    id = output_of(INT8, 3).id
    values[id] = values[id].copy()
    values[id][0, 4, 7, 9] ^= 64
    desk.choose(panel.sources.device_menu, "Folder")
    desk.answer_file_dialog(write_device(tmp_path / "board", values))
    assert "op 3 (CONV_2D), at [0, 4, 7, 9]" in panel.results.headline.text()
    desk.click(panel.results.go_button)
    assert desk.current == (0, 3)
    assert desk.debug.tensor.explain.explanation.element == (
        id,
        (0, 4, 7, 9),
    )
    assert desk.bridge.snapshot.sample.name == "0.bin"


def test_a_source_leads_to_the_faulty_module_on_the_recorded_input(desk, tmp_path):
    desk.open(converted("blocks.0.act"))
    panel = desk.workspace("compare")
    desk.click(panel.sources.source)
    desk.answer_file_dialog(save_recording(tmp_path / "net.npz"))
    assert "module to differ is blocks.0.act" in panel.results.headline.text()
    assert panel.results.details.map.views.pair.subject.shape == (1, 5, 6, 4)
    desk.click(panel.results.go_button)
    assert desk.current == (0, 2)
    assert desk.bridge.snapshot.sample.name == "input of net.npz"


def test_uneven_channels_get_their_own_plot(desk):
    float_model, quantized, samples = uneven_layer("CONV_2D", spread=1000)
    desk.open(quantized, InputChoice(data=desk.array("x.npy", samples)))
    panel = desk.workspace("compare")
    results = compare_with(desk, panel, desk.save(float_model, "float.tflite"))
    assert "uneven channels" in results.headline.text()
    assert results.details.channels.isVisible()
    results = compare_with(desk, panel, desk.save(quantized, "same.tflite"))
    assert not results.details.channels.isVisible()


def open_unsaved_child(desk, how):
    desk.page.context.open_child(rescaled(desk.bridge.model, 5, 1 / 6), how)
    desk.settle()
    desk.keys("Ctrl+Shift+C")
    return desk.page.workspaces.panel("compare")


def test_an_unsaved_child_does_not_go_by_its_parents_name(desk, files):
    desk.open(files["int8"])
    panel = open_unsaved_child(desk, "repaired")
    assert panel.job.label.text() == "repaired model against int8.tflite, on 1 sample"
    assert [name for name, _ in panel.results.details.plots[0].legend] == ["int8", "repaired model"]

    panel.sources.kernels_menu.aboutToShow.emit()
    desk.choose(panel.sources.kernels_menu, "single-rounding")
    assert panel.job.label.text().startswith("repaired model: single-rounding against numpy")

    panel = open_unsaved_child(desk, "memory-planned")
    assert panel.job.label.text().startswith("memory-planned model against int8.tflite (edited),")


def test_an_unsaved_child_has_its_own_name_against_its_source(desk, tmp_path):
    desk.open(converted("blocks.0.act"))
    desk.page.context.open_child(replace(desk.bridge.model, is_edited=True), "repaired")
    desk.settle()
    panel = desk.workspace("compare")
    desk.click(panel.sources.source)
    desk.answer_file_dialog(save_recording(tmp_path / "net.npz"))
    assert panel.job.label.text().startswith("repaired model against net.npz")
