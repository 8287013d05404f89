import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from opscope.engine.format.reader import load_model
from opscope.engine.model import OpId
from opscope.ui.workspaces.fold.panel import FoldingPanel
from support.folding import Sketch, names

BEFORE = ["NEG", "ADD", "TANH", "SELECT", "SELECT_V2", "SHAPE"]


def foldable():
    s = Sketch()
    y = s.op("ADD", x := s.input((-1, 2)), s.op("NEG", [1.5, 2.0]))
    y = s.op("SELECT_V2", [True, False], s.op("SELECT", True, y, s.op("TANH", x)), x)
    return s.model(y, s.shape_of(x))


def ops(*indices):
    return {OpId(0, index) for index in indices}


@pytest.fixture
def panel(qtbot, context, user):
    panel = FoldingPanel(context)
    qtbot.addWidget(panel)
    panel.resize(1280, 300)
    panel.show()
    panel.seen = {}
    panel.count_changed.connect(lambda count: panel.seen.update(count=count))
    context.highlight_changed.connect(lambda ops: panel.seen.update(highlight=ops))
    context.notice.connect(lambda text: panel.seen.update(notice=text))
    user.open(foldable(), np.float32([[1, 2]]))
    return panel


def advice(panel):
    return [row.advice for row in panel.view.table.rows]


def test_it_fills_in_and_previews_what_is_selected(panel, user):
    assert advice(panel) == ["recommended", "recommended", "needs fixed input shapes", "declined"]
    assert panel.seen == {"count": 3}
    assert set(panel.context.annotations["Folds"].badges) == ops(0, 2, 3, 5)
    assert panel.minimumSizeHint().width() <= 700
    details = panel.view.details
    user.click_cell(panel.view.table, 0)
    assert panel.seen["highlight"] == ops(0) and "[-1.5, -2]" in details.constants.text()
    user.press(panel.view.table, Qt.Key.Key_Down)
    assert panel.seen["highlight"] == ops(2, 3) and not details.constants.isVisible()
    assert "no longer needs SELECT, TANH" in details.gain.text()
    user.click_cell(panel.view.table, 3)
    assert "1 true, 1 false" in details.gain.text() and not details.apply_button.isVisible()
    hidden = panel.view.table.horizontalHeader().hiddenSectionCount
    assert hidden() == 3
    panel.resize(2700, 900)
    user.settle()
    assert hidden() == 0
    panel.hide()
    assert not panel.seen["highlight"]


def test_apply_one_then_all_undo_and_redo(panel, user):
    view, bridge = panel.view, panel.bridge
    user.click_cell(view.table, 1)
    user.click(view.details.apply_button)
    assert names(bridge.model) == ["NEG", "ADD", "SELECT_V2", "SHAPE"]
    assert (panel.context.edits.unsaved_work(), panel.seen["highlight"]) == (
        "1 applied fold",
        set(),
    )
    user.click(view.apply_all)
    assert names(bridge.model) == ["ADD", "SELECT_V2", "SHAPE"]
    assert view.apply_all.text() == "Fix shapes and apply all (1)"
    user.click(view.undo)
    user.click(view.undo)
    assert (names(bridge.model), panel.context.edits.unsaved_work(), view.undo.isEnabled()) == (
        BEFORE,
        None,
        False,
    )
    user.click(view.redo)
    user.click_cell(view.table, 1, twice=True)
    assert names(bridge.model) == ["NEG", "ADD", "SELECT_V2"] and not view.redo.isEnabled()
    user.open(foldable())
    assert (panel.context.edits.unsaved_work(), view.undo.isEnabled(), panel.seen["count"]) == (
        None,
        False,
        3,
    )


def test_save_as_checks_first(panel, user, tmp_path):
    view = panel.view
    user.click(view.apply_all)
    user.click(view.save)
    user.answer_file_dialog(tmp_path / "out.tflite")
    assert names(load_model(tmp_path / "out.tflite")) == ["ADD", "SELECT_V2", "SHAPE"]
    assert "1 given sample and 5 random samples: the largest difference is 0" in view.verdict.text()
    assert panel.context.edits.unsaved_work() is None


def test_a_failed_check_saves_nothing(panel, user, tmp_path):
    tensor = panel.folds.suggestions[0].constants[0].tensor
    user.click(panel.view.apply_all)
    panel.bridge.model.entry().tensors[tensor.id] = tensor.holding(tensor.value + 1)
    user.click(panel.view.save)
    user.answer_file_dialog(tmp_path / "out.tflite")
    assert panel.view.verdict.text().startswith("Nothing was saved. The check failed")
    assert not list(tmp_path.iterdir()) and panel.context.edits.unsaved_work() == "2 applied folds"


def test_other_sizes_set_the_sample_aside_until_they_are_undone(panel, user):
    user.click(panel.view.fix)
    dialog = QApplication.activeModalWidget()
    (field,) = dialog.fields.values()
    user.enter(field, "4x3")
    assert "takes ?×2, not 4×3" in dialog.problem.text()
    user.enter(field, "4x2")
    assert advice(panel).count("recommended") == 3 and not panel.view.fix.isVisible()
    assert panel.bridge.snapshot.sample.values[0].shape == (4, 2)
    assert "random values" in panel.seen["notice"]
    user.click(panel.view.undo)
    assert panel.bridge.snapshot.sample.values[0].tolist() == [[1, 2]]


def test_a_steady_condition_is_a_hint_that_cannot_be_applied(panel, user):
    s = Sketch()
    x = s.input((1, 2))
    model = s.model(s.op("SELECT", s.op("GREATER", x, 0.0, type="bool"), x, s.op("NEG", x)))
    user.open(model, np.ones((3, 1, 2), np.float32))
    assert "nothing to fold" in panel.view.hint.text()
    user.click(panel.view.watch)
    user.click_cell(panel.view.table, 0, twice=True)
    assert advice(panel) == ["hint"] and panel.bridge.model is model
    assert not panel.view.apply_all.isEnabled()


def test_a_cancelled_search_can_be_repeated(panel, user):
    panel.bridge.model_changed.connect(panel.view.jobs.cancel_button.click)
    user.open(foldable())
    assert not advice(panel)
    user.click(panel.view.look)
    assert len(advice(panel)) == 4


def test_in_the_window_breakpoints_survive_and_the_folded_model_steps_at_once(desk):
    desk.open(foldable())
    desk.keys("Ctrl+6")
    for index in (2, 4):  # one on an op that goes, one on an op that stays
        desk.bridge.do(lambda debugger, index=index: debugger.add_breakpoint(f"op:{index}"))
    desk.click(desk.page.workspaces.panel("fold").view.apply_all)
    desk.keys("F10")
    assert desk.current == (0, 1)
    desk.keys("F5")
    assert desk.current == (0, 4)
    desk.keys("Ctrl+Z", "F5")
    assert desk.current == (0, 2)


def test_a_verdict_is_out_of_date_once_the_inputs_change(panel, user):
    view = panel.view
    user.click(view.apply_all)
    user.click(view.check)
    passed = view.verdict.text()
    panel.bridge.do(lambda debugger: debugger.resume())
    user.settle()
    assert (view.verdict.text(), view.verdict.property("role")) == (passed, "good")
    panel.bridge.do(lambda debugger: debugger.start_on(np.float32([[3, 4]])))
    user.settle()
    assert view.verdict.text() == f"Out of date, since the inputs have changed. {passed}"
    assert view.verdict.property("role") == "warning"
    user.click(view.check)
    assert (view.verdict.text(), view.verdict.property("role")) == (passed, "good")
