import json

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from opscope import InputChoice, ModelBuilder
from opscope.engine.format.writer import serialize_model
from opscope.inspector.inputs.tokenizer import load_tokenizer
from opscope.inspector.text.tokens import visible
from support.corpus import corpus_path
from support.decoders import STORY, decoder, poisoned
from support.window import cells, root_of_double_plus_one

BUNDLES = "decoder_int8.litertlm", "hf_decoder_int8.litertlm"


def modern(name):
    return corpus_path(f"../inputs/modern/{name}")


@pytest.fixture
def prompted(desk):
    def generate(model, prompt, steps=4, condition=""):
        desk.open(model)
        panel = desk.workspace("generate")
        panel.form.steps.setValue(steps)
        panel.form.condition.setText(condition)
        desk.enter(panel.form.prompt, prompt)
        return panel

    return generate


def click_token(desk, panel, position):
    text = panel.results.text
    desk.click(text.viewport(), pos=text.visualRect(text.model().index(position)).center())


def row_headers(table):
    model = table.model()
    return [model.headerData(at, Qt.Orientation.Vertical, 0) for at in range(model.rowCount())]


def litert_tensor(desk, id):
    """LiteRT's value of a tensor, on the sample that the window's debugger has."""
    now = desk.bridge.snapshot
    litert = Interpreter(
        model_content=serialize_model(now.model),
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        experimental_preserve_all_tensors=True,
    )
    signature = next(s for s in now.model.signatures if s.subgraph == now.graph.index)
    values = dict(zip(now.graph.inputs, now.sample.values, strict=True))
    runner = litert.get_signature_runner(signature.key)
    runner(**{alias: values[tensor] for alias, tensor in signature.inputs.items()})
    return litert.get_tensor(id.index, id.subgraph)


@pytest.mark.parametrize("name", BUNDLES)
def test_by_mouse_from_a_prompt_to_one_tokens_attention_map(desk, prompted, name):
    panel = prompted(modern(name), "the quick brown fox")
    generation, view = panel.results.generation, panel.results.attention
    position = len(generation.prompt) + 2
    click_token(desk, panel, position)
    assert desk.bridge.snapshot.sample.name.startswith("step 2")
    seen = [*generation.prompt, *generation.tokens[:2]]
    assert row_headers(view.table) == [visible(generation.label(token)) for token in seen]
    shown = view.table.model().weights
    np.testing.assert_allclose(shown.sum(0), 1, atol=1e-5)
    desk.click(view.debug)
    assert desk.page.workspaces.current == "debug"
    assert desk.bridge.snapshot.event.op.code == "SOFTMAX"
    assert desk.debug.tensor.picture.view.tokens.columns == tuple(map(generation.label, seen))


@pytest.mark.parametrize("name", BUNDLES)
def test_by_keys_from_a_prompt_to_one_tokens_attention_map(desk, name):
    desk.open(modern(name))
    desk.keys("Ctrl+8")
    panel = desk.page.workspaces.panel("generate")
    desk.qtbot.keyClicks(panel.focusWidget(), "the quick")
    desk.keys("Return", "Right")
    results = panel.results
    assert results.steps.current_row == desk.bridge.snapshot.sample_index == 1
    desk.keys("Tab", "Tab", "Tab", "Tab", "Down")
    assert QApplication.focusWidget() is results.attention.layer
    desk.keys("Tab", "Tab", "Return")
    assert desk.page.workspaces.current == "debug"
    assert desk.bridge.snapshot.event.op is results.attention.maps[1].op
    assert desk.debug.tensor.picture.isVisible()


def test_the_attention_on_show_is_litert_s_for_a_step_and_for_a_token_of_the_prompt(desk, prompted):
    panel = prompted(STORY, "the cat sat")
    view = panel.results.attention
    for position, query, rows in ((5, 0, 1), (1, 1, 8)):  # prefill_8 has eight queries
        click_token(desk, panel, position)
        shown = view.table.model().weights
        expected = litert_tensor(desk, view.maps[0].op.outputs[0]).reshape(4, rows, -1)
        np.testing.assert_allclose(shown.T, expected[:, query, : len(shown)], atol=1e-5)
    assert row_headers(view.table) == ["<s>", " the"]


def test_a_token_is_stepped_and_its_logits_are_labelled(desk, prompted):
    panel = prompted(STORY, "the cat")
    results = panel.results
    assert cells(results.steps, "Token") == ["' sat'", "' on'", "' the'", "' mat'"]
    desk.click_cell(results.steps, 3, results.steps.model().columnCount() - 1)
    assert (desk.page.workspaces.current, desk.current) == ("debug", None)
    assert cells(results.logits, "Token")[0] == "' mat'"
    desk.keys("F5")
    desk.page.context.debug(results.generation.decoder.logits.id)
    desk.click_tab(desk.debug.tensor.tabs, "Values")
    token, values = results.generation.tokens[3], desk.debug.tensor.values
    assert row_headers(values.table)[token] == f"{token}  mat"
    assert values.value.describe((0, 0, token)).startswith(f"[0, 0, {token}] ' mat' = ")
    desk.keys("Ctrl+[")
    assert results.chosen.text().startswith("Step 2: ' the'")


def test_ids_give_pytorch_s_tokens_and_a_tokenizer_can_be_chosen(desk, prompted):
    truth = json.loads(modern("truth.json").read_text())["decoder"]
    panel = prompted(modern("decoder.tflite"), str(truth["prompt"]))
    assert cells(panel.results.steps, "Token") == list(map(str, truth["torch"][:4]))
    desk.enter(panel.form.prompt, "the fox")
    assert "takes ids such as" in panel.jobs.label.text()
    desk.click(panel.form.tokenizer)
    desk.answer_file_dialog(modern("tokenizer.model"))
    desk.click(panel.form.start)
    generation = panel.results.generation
    assert generation.tokenizer.decode(generation.prompt) == "the fox"


@pytest.mark.parametrize(("token", "signature"), [(17, "prefill_8"), (4, "decode")])
def test_nan_logits_lead_to_the_op_that_made_the_nan(desk, prompted, token, signature):
    panel = prompted(poisoned(token), "1 17 4")
    desk.click_button(panel.notice, "Stop where it arises")
    desk.click_button(panel.notice, "Show it in Debug")
    now = desk.bridge.snapshot
    assert (now.stop.kind, now.event.op.code) == ("breakpoint", "EMBEDDING_LOOKUP")
    assert now.graph is now.model.entry(signature)
    assert desk.page.workspaces.current == "debug" and not now.breakpoints


def test_a_bad_condition_gets_a_sentence(prompted):
    panel = prompted(decoder(), "1 2", condition="soon")
    assert "'soon' is not a break condition" in panel.jobs.label.text()


def test_another_model_leads_and_a_suspect_opens_in_this_one(desk, prompted):
    panel = prompted(modern("decoder_int4.tflite"), "1,17,42,99,5,63", steps=12)
    desk.choose(panel.form.compare_menu, "Another model")
    desk.answer_file_dialog(modern("decoder.tflite"))
    truth = json.loads(modern("truth.json").read_text())["decoder"]
    own = truth["decoder_int4.tflite"]["builtin"]["tokens"]
    parting = next(at for at in range(12) if own[at] != truth["torch"][at])
    results = panel.results
    assert results.generation.tokens == truth["torch"]
    assert results.comparison.summary.text().startswith(f"They part at step {parting}:")
    suspects = results.comparison.suspects
    desk.click_cell(suspects, 0, suspects.model().columnCount() - 1)
    now = desk.bridge.snapshot
    assert (now.event.op, now.sample_index) == (suspects.rows[0].row.op, parting)


def test_two_backends_are_compared_and_a_new_backend_outdates_the_tokens(desk, prompted):
    panel = prompted(STORY, "the cat", steps=2)
    desk.choose(panel.form.compare_menu, "litert-ref")
    assert "choose the same 2 tokens" in panel.results.comparison.summary.text()
    desk.menu("Backend", "NumPy only")
    assert not panel.results.isVisible()
    assert "generate again" in panel.jobs.label.text()
    assert panel.form.prompt.text() == "the cat"


def test_generating_leaves_the_remembered_inputs_alone(desk):
    desk.open(STORY, InputChoice(seed=5))
    desk.enter(desk.workspace("generate").form.prompt, "the cat")
    assert desk.bridge.snapshot.sample.name.startswith("step 0")
    desk.window.document.remember()
    assert desk.settings.of_model(STORY).inputs.seed == 5


def test_only_a_language_model_has_the_workspace(desk):
    desk.open(root_of_double_plus_one())
    assert not desk.page.rail.buttons["generate"].isVisible()
    desk.keys("Ctrl+8")
    assert not desk.page.workspaces.panel("generate").form.isEnabled()


def unmasked_encoder():
    """Six tokens, each of which attends to all, padding included."""
    builder = ModelBuilder()
    ids = builder.input("ids", "int32", [6])
    table = builder.constant("table", "float32", np.random.default_rng(0).normal(size=(512, 4)))
    rows = builder.tensor("rows", "float32", [6, 4])
    scores, weights = (builder.tensor(name, "float32", [6, 6]) for name in ("scores", "weights"))
    builder.op("EMBEDDING_LOOKUP", [ids, table], [rows])
    builder.op("BATCH_MATMUL", [rows, rows], [scores], {"adj_y": True})
    builder.op("SOFTMAX", [scores], [weights], {"beta": 1.0})
    builder.output(weights)
    return builder.build()


def test_an_encoder_takes_a_typed_sentence_and_its_attention_is_labelled(desk):
    desk.open(unmasked_encoder())
    desk.keys("Ctrl+I")
    dialog = QApplication.activeModalWidget()
    dialog.form.tokenizer.edit.setText(str(STORY))
    desk.qtbot.keyClicks(dialog.form.sentences, "the cat sat")
    desk.qtbot.waitUntil(lambda: not dialog.is_reading, timeout=60_000)
    desk.click(dialog.use_button)
    desk.click_cell(desk.debug.ops, 2, 2, twice=True)
    desk.click_tab(desk.debug.tensor.tabs, "Picture")
    ids = desk.bridge.snapshot.sample.values[0].tolist()
    assert ids[:3] == load_tokenizer(STORY).encode("the cat sat", framed=False)
    tokens = desk.debug.tensor.picture.view.tokens
    # The padding gets attention here, so the picture must not leave it out.
    assert tokens.rows == tokens.columns == (" the", " cat", " sat", "", "", "")


def test_the_story_demo_opens_ready_to_generate(desk):
    desk.click(desk.window.welcome.demos["story"])
    panel = desk.page.workspaces.panels["generate"]
    assert panel.isVisible() and panel.form.prompt.text() == "the cat"
    desk.click(panel.form.start)
    assert "sat" in desk.bridge.snapshot.sample.name


def test_a_word_that_the_tokenizer_does_not_know_is_named(desk, prompted):
    panel = prompted(STORY, "the zebra")
    assert panel.notice.isVisible() and "prompt ('zebra')" in panel.notice.label.text()
    desk.enter(panel.form.prompt, "the cat")
    assert not panel.notice.isVisible()
