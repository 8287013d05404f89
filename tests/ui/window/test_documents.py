import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from opscope.engine.building.builder import ModelBuilder
from opscope.engine.execution.backends import Backend, Runtime
from opscope.engine.format.writer import serialize_model
from opscope.ui.app import report_bugs_in
from opscope.ui.views.inputs.path_field import PathField
from support.bundles import write_bundle
from support.graphs import chain
from support.processes import child_pid
from support.window import root_of_double_plus_one


@pytest.fixture
def roots(desk):
    desk.open(root_of_double_plus_one(), desk.array("x.npy", [[0, 2, 8, 18]]))
    return desk


def with_unknown_op():
    builder = ModelBuilder()
    x = builder.input("x", "float32", [2])
    doubled, cubed, y = (builder.tensor(name, "float32", [2]) for name in ("2x", "cubed", "y"))
    builder.op("ADD", [x, x], [doubled])
    builder.custom_op("Power", [doubled], [cubed], {"exponent": 3})
    builder.op("NEG", [cubed], [y])
    builder.output(y)
    return builder.build()


def test_the_welcome_page_opens_a_demo(desk):
    assert desk.window.welcome.isVisible()
    desk.click(desk.window.welcome.demos["digits"])
    assert desk.window.windowTitle().startswith("digits.tflite")
    assert desk.current == (0, 1)
    desk.keys("F5")
    assert desk.outputs[0][0].endswith("✓")


def test_opening_by_menu_by_drop_and_from_recent_files(desk):
    first, second = desk.save(chain(2), "первая модель.tflite"), desk.save(chain(3), "model.bin")
    desk.keys("Ctrl+O")
    desk.answer_file_dialog(first)
    assert len(desk.debug.ops.rows) == 2
    assert "random" in desk.banner("input_notes")
    desk.drop(second)
    assert len(desk.debug.ops.rows) == 3
    desk.menu("Open recent", first.name)
    assert len(desk.debug.ops.rows) == 2


def test_a_dropped_array_is_an_input_or_a_dataset(roots):
    roots.drop(roots.array("one.npy", [[1, 2, 3, 4]]))
    assert roots.figures["Max"] == "4"
    roots.drop(roots.array("three.npy", [[1, 2, 3, 7]] * 3))
    assert (roots.figures["Max"], len(roots.bridge.snapshot.dataset)) == ("7", 3)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("missing.tflite", None, "No such file"),
        ("empty.tflite", b"", "is empty"),
        ("short.tflite", b"\x20\0\0\0TFL3", "cut short"),
        ("wrong.bin", b"12345", "has 5 bytes"),
    ],
)
def test_a_bad_file_is_named_and_the_window_keeps_what_it_had(roots, name, content, words):
    roots.keys("F10")
    if content is not None:
        (roots.folder / name).write_bytes(content)
    roots.drop(roots.folder / name)
    assert name in roots.banner("error")
    assert words in roots.banner("error")
    assert (roots.current, roots.figures["Max"]) == ((0, 0), "36")


def test_the_inputs_dialog_feeds_the_model(roots):
    roots.keys("Ctrl+I")
    dialog = QApplication.activeModalWidget()
    field = next(f for f in dialog.findChildren(PathField) if f.path)
    field.edit.setText(str(roots.array("other.npy", [[1, 2, 3, 4]])))
    roots.click(dialog.use_button)
    roots.qtbot.waitUntil(lambda: roots.figures["Max"] == "4")


def test_outputs_can_be_supplied_for_an_op_that_cannot_run(desk):
    desk.open(with_unknown_op(), desk.array("x.npy", [1, 2]), run=True)
    assert desk.banner("stopped").startswith("Cannot run op 1 (Power)")
    assert "--" not in desk.banner("stopped")
    assert "exponent" in desk.debug.details.text.toPlainText()
    desk.click_cell(desk.debug.ops, 0, 2)
    assert desk.figures["Max"] == "4"
    desk.click_button(desk.page.messages.stopped, "Supply")
    dialog = QApplication.activeModalWidget()
    desk.enter(dialog.fields[0].edit, desk.array("long.npy", [1, 2, 3]))
    assert "long.npy" in dialog.error.text()
    desk.enter(dialog.fields[0].edit, desk.array("right.npy", [10, 20]))
    desk.keys("F5")
    assert (desk.outputs, desk.banner("stopped")) == ([("y", "-10, -20")], None)


def test_a_plugin_runs_an_unknown_op(desk):
    plugin = desk.folder / "power.py"
    plugin.write_text(
        "import opscope\n"
        "@opscope.kernel('Power')\n"
        "def power(x, options):\n"
        "    return x ** options['exponent']\n"
    )
    desk.open(with_unknown_op(), desk.array("x.npy", [1, 2]), run=True)
    desk.click_button(desk.page.messages.stopped, "plugin")
    desk.answer_file_dialog(plugin)
    desk.keys("F5")
    assert desk.outputs == [("y", "-8, -64")]


def test_a_bundle_opens_and_another_of_its_models_can_be_chosen(desk, tmp_path):
    models = {"embedder": chain(2), "prefill_decode": chain(3)}
    contents = {role: serialize_model(model) for role, model in models.items()}
    desk.drop(write_bundle(tmp_path / "chat.litertlm", contents))
    desk.settle()
    assert len(desk.window.bridge.snapshot.graph.ops) == 3
    desk.menu("Model in the bundle", "embedder")
    assert len(desk.window.bridge.snapshot.graph.ops) == 2


def test_another_signature_can_be_chosen(desk):
    builder = ModelBuilder()
    for key, graph, code in (("negate", builder, "NEG"), ("size", builder.subgraph("2nd"), "ABS")):
        x, y = graph.input("x", "float32", [1]), graph.tensor(key, "float32", [1])
        graph.op(code, [x], [y])
        graph.output(y)
        builder.signature(key, {"x": x}, {"y": y})
    desk.open(builder.build())
    desk.menu("Signature", "size")
    desk.keys("F5")
    assert (desk.current, desk.window.graph.panel.subgraph) == ((1, 0), 1)


def test_layout_inputs_and_breakpoints_are_remembered(roots):
    roots.click_cell(roots.debug.ops, 1, 0)
    roots.debug.splitter.moveSplitter(0, 1)  # folds the lists away
    roots.keys("Ctrl+1")
    roots.menu("Theme", "Dark")
    roots.window.close()
    roots.start()
    roots.click_button(roots.window.welcome, "model.tflite")
    roots.keys("F5")
    assert (roots.current, roots.figures["Max"]) == ((0, 1), "6")
    assert (roots.window.theming.choice, roots.page.workspaces.previous) == ("dark", "overview")
    assert roots.debug.splitter.sizes()[0] == 0


def test_a_changed_file_is_offered_for_reloading(roots):
    roots.click_cell(roots.debug.ops, 0, 0)
    roots.click_cell(roots.debug.ops, 2, 0)
    roots.save(chain(2))
    roots.qtbot.waitUntil(lambda: roots.banner("notice") is not None)
    assert len(roots.debug.ops.rows) == 3
    roots.click_button(roots.page.messages.notice, "Reload")
    assert "no op 2" in roots.banner("notice")
    roots.keys("F5")
    assert (len(roots.debug.ops.rows), roots.current, roots.figures["Max"]) == (2, (0, 0), "18")


def test_a_saved_run_opens_for_a_colleague(roots):
    roots.keys("F10", "F10", "Ctrl+S")
    roots.answer_file_dialog(roots.folder / "bug")
    roots.drop(roots.array("other.npy", [[1, 1, 1, 1]]))
    roots.menu("File", "Open saved run")
    roots.answer_file_dialog(roots.folder / "bug.opsrun")
    assert (roots.current, roots.figures["Max"]) == ((0, 1), "6")
    roots.open(roots.save(chain(2), "another.tflite"))
    roots.drop(roots.folder / "bug.opsrun")
    assert "another model" in roots.banner("error")
    assert roots.settings.of_model(roots.folder / "model.tflite").inputs.files[0][1].stem == "other"


def test_closing_asks_about_unsaved_work(roots, monkeypatch):
    monkeypatch.setattr(roots.page.workspaces.panel("fold"), "unsaved_work", lambda: "2 folds")
    roots.keys("Ctrl+Q")
    box = QApplication.activeModalWidget()
    assert box.text() == "You have not saved 2 folds."
    roots.press(box, Qt.Key.Key_Escape)
    assert roots.window.isVisible()
    roots.keys("Ctrl+Q")
    roots.click_button(QApplication.activeModalWidget(), "Discard")
    assert not roots.window.isVisible()


def test_closing_in_the_middle_of_work_leaves_nothing_behind(desk):
    def endless(progress):
        while True:
            progress(0, 1)

    desk.open(chain(3), runtime=Runtime(backend=Backend.LITERT_REF), run=True)
    assert child_pid()
    desk.bridge.start_job(endless, print)
    desk.window.close()
    assert [t.name for t in threading.enumerate() if t.name.startswith("opscope")] == []
    assert child_pid() is None


@pytest.mark.qt_no_exception_capture
def test_a_bug_in_a_panel_is_reported_and_the_window_lives_on(roots, monkeypatch):
    monkeypatch.setattr("sys.excepthook", None)
    report_bugs_in(roots.window)
    roots.bridge.changed.connect(lambda _: 1 / 0, Qt.ConnectionType.SingleShotConnection)
    roots.keys("F10", "F10")
    assert "ZeroDivisionError" in roots.banner("error")
    assert roots.current == (0, 1)
