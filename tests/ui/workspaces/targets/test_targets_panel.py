import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from opscope import ModelBuilder, Quantization, load_model
from opscope.engine.execution.backends import Backend
from opscope.engine.extras import require
from opscope.engine.model import OpId
from opscope.engine.rewrite import Patch, patched
from opscope.inspector.analyses.targets import TARGETS
from opscope.ui.workspaces.targets import cards
from support.corpus import corpus_path
from support.targets import chain, greedy_trap, needs_micro, one_layer, require_gpu, with_a_gather
from support.window import cells

pytestmark = needs_micro


@pytest.fixture
def targets(desk, monkeypatch):
    """Opens a model in Targets. Only the named targets have cards, since each takes time."""

    def open(model, *names):
        monkeypatch.setattr(cards, "SIDE_BY_SIDE", names or ("tflite-micro",))
        desk.open(model)
        return desk.workspace("targets")

    return open


def test_refused_ops_come_first_and_one_click_leads_into_the_debugger(desk, targets):
    panel = targets(chain("ABS", "GELU", "ABS", "SIGN"))
    table = panel.placements.table
    assert panel.cards.current.lines == ["Does not run", "It refuses 2 ops"]
    assert cells(table, "Name") == ["GELU", "SIGN", "ABS", "ABS"]
    assert panel.placements.reason.text().startswith("TFLite Micro has no GELU")
    assert not panel.plan.isEnabled()
    colours = desk.page.context.shown_annotations[-1].colors
    assert [colours.text(OpId(0, at)) for at in (0, 1)] == ["tflite-micro", "Refused"]
    desk.click_cell(table, 1, table.model().columnCount() - 1)
    assert (desk.page.workspaces.current, desk.current) == ("debug", (0, 3))
    assert desk.page.context.colored_by is None


def test_by_keys_alone_from_a_card_to_an_op(desk, targets):
    panel = targets(with_a_gather("int8", Quantization(0.1, 0)), "tflite-micro", "ethos-u55-128")
    desk.keys("Ctrl+2", "Ctrl+7", "Right")
    assert panel.target == "ethos-u55-128"
    assert cells(panel.costs.crossings, "Bytes") == ["32", "16"]
    assert sorted(cells(panel.costs.cycles, "Op")) == ["0", "1", "3"]
    placement = desk.page.context.annotations["Placement"]
    assert [sorted(op.index for op in region.ops) for region in placement.regions] == [[0, 1], [3]]
    assert [label.text for label in placement.edges.values()] == ["32 B", "16 B"]
    desk.keys("Tab", "Down")
    assert panel.report.target == "ethos-u55-256"
    desk.keys("Tab", "Return")
    assert (desk.page.workspaces.current, desk.current) == ("debug", (0, 2))


def test_a_missing_target_says_what_to_install(desk, targets, monkeypatch):
    monkeypatch.setitem(TARGETS, "xnnpack", lambda *_: require("absent", "It", "opscope[it]"))
    panel = targets(chain("ABS"), "tflite-micro", "xnnpack")
    assert panel.cards.all[1].lines == ["Not installed", "pip install 'opscope[it]'"]
    desk.click(panel.cards.all[1])
    assert "pip install 'opscope[it]'" in panel.placements.table.hint
    assert not panel.placements.table.rows
    assert "Placement" not in desk.page.context.annotations


def test_an_edit_of_the_model_replaces_the_answers(desk, targets):
    panel = targets(chain("ABS", "GELU"))
    model = desk.bridge.model
    first, second = model.entry().ops
    shorter = patched(model, Patch(outputs={second.outputs[0]: first.outputs}))
    desk.page.context.edits.apply(shorter, "cut")
    desk.settle()
    assert (panel.report.model, panel.report.runs) == (shorter, True)
    desk.keys("Ctrl+Z")
    assert cells(panel.placements.table, "Placed") == ["refused", "target"]


def test_a_budget_is_met_by_planning_and_the_child_is_exported(desk, targets):
    panel = targets(corpus_path("models/vww_96_int8.tflite"))
    desk.enter(panel.costs.budgets.ram, "96 kb")
    assert "5,376 over the budget of 98,304" in panel.costs.verdict.text()
    assert panel.cards.current.lines[0] == "Over budget"
    desk.click(panel.plan)
    child = desk.page.workspaces.panel("targets")
    assert child.isVisible() and "falls from 103,680 to 85,248" in desk.banner("notice")
    assert (child.report.arena_bytes, panel.report.arena_bytes) == (85_248, 103_680)
    assert child.costs.verdict.text() == "It is within the budget."
    desk.enter(child.costs.budgets.ram, "lots")
    assert "'lots' is not a size" in child.costs.verdict.text()
    desk.choose(child.export_menu, "C array")
    desk.answer_file_dialog(desk.folder / "net.h")
    assert load_model(desk.folder / "net.h").has_memory_plan


def test_a_plan_that_saves_nothing_opens_no_child(desk, targets):
    panel = targets(chain("ABS"))
    desk.click(panel.plan)
    assert "stays at" in panel.jobs.label.text()
    assert len(desk.window.family.pages) == 1
    desk.choose(panel.export_menu, "Copy")
    assert QApplication.clipboard().text().splitlines()[1:] == ["resolver.AddAbs();"]


def test_a_block_of_the_arena_selects_its_tensor_and_steps_to_it(desk, targets):
    arena = targets(greedy_trap()).costs.arena
    block = max(arena.arena.blocks, key=lambda block: (block.first, block.offset))
    desk.click(arena, pos=arena.area_of(block).center().toPoint())
    assert desk.bridge.tensor == block.tensor.id
    desk.press(arena, Qt.Key.Key_Return)
    assert block.tensor.id in desk.bridge.snapshot.event.op.outputs


def with_a_constant_gelu():
    builder = ModelBuilder()
    x = builder.input("x", "float32", [4])
    a, y = (builder.tensor(name, "float32", [4]) for name in "ay")
    builder.op("GELU", [builder.constant("c", "float32", [1, 2, 3, 4])], [a])
    builder.op("ADD", [x, a], [y])
    builder.output(y)
    return builder.build()


@pytest.mark.parametrize(
    ("model", "button", "workspace"),
    [
        (with_a_constant_gelu, "Fold the model", "fold"),
        (lambda: one_layer("float32", "int8"), "Quantize", "ranges"),
        (lambda: corpus_path("../inputs/faults/micro_stale_shape.tflite"), "Fix the", "fold"),
    ],
)
def test_a_remedy_opens_the_place_that_carries_it_out(desk, targets, model, button, workspace):
    desk.click_button(targets(model()).placements, button)
    assert desk.page.workspaces.current == workspace
    assert bool(QApplication.activeModalWidget()) == (button == "Fix the")


def test_the_status_bar_names_the_op_that_the_gpu_compiles(desk):
    require_gpu()
    desk.open(chain("ABS", shape=(1, 13)))
    desk.menu("Backend", "GPU, float16")
    said = []
    desk.bridge.compiling.connect(lambda _: said.append(desk.page.status.compiling.text()))
    desk.keys("F10")
    assert desk.bridge.snapshot.runtime.backend == Backend.GPU_FP16
    assert said == ["Compiling op 0 (ABS) for the GPU…", ""]


def test_compare_offers_the_kernels_of_the_targets(desk):
    desk.open(chain("ABS"))
    menu = desk.workspace("compare").sources.kernels_menu
    menu.aboutToShow.emit()
    offered = {action.text().partition(" ")[0] for action in menu.actions()}
    assert {"tflite-micro", "gpu", "gpu-fp16"} < offered


def test_a_card_says_briefly_that_the_cpu_is_what_stops_an_npu(targets):
    panel = targets(chain("ABS", "GELU"), "ethos-u55-128")
    assert panel.cards.current.lines == ["Does not run", "Its CPU lacks a kernel"]
