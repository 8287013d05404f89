import json

import numpy as np
import pytest

from opscope import load_model, save_model
from opscope.__main__ import main
from opscope.assets.story.decoder import Design
from support.corpus import corpus_path
from support.decoders import STORY, decoder, litert_logits

PROMPT = [1, 17, 4, 29, 5]


@pytest.fixture
def run(capsys):
    def run(*words, code=0):
        assert main(["generate", *map(str, words)]) == code
        out, err = capsys.readouterr()
        return (json.loads(out) if "--json" in words else out), err

    return run


@pytest.fixture
def twins(tmp_path):
    """In the second model, half of the rows of one layer's matrix are negated."""
    damaged = Design()
    damaged.weights["1.mlp.down_proj"][::2] *= -1
    paths = tmp_path / "good.tflite", tmp_path / "bad.tflite"
    for design, path in zip((Design(), damaged), paths, strict=True):
        save_model(decoder(design), path)
    return paths


def test_a_prompt_is_continued(run):
    result, err = run(STORY, "--prompt", "the cat", "--steps", 4, "--json")
    assert (result["tokens"], result["text"], err) == ([5, 6, 3, 7], "sat on the mat", "")
    out, _ = run(STORY, "--tokens", "[1, 3 4]", "--steps", 4)
    assert out.startswith("the cat sat on the mat\n")


@pytest.mark.parametrize(
    ("prompt", "said"),
    [
        ("the zebra sat on a yak", "prompt ('zebra', 'yak'), so the model reads 2 unknown tokens"),
        ("the  cat", "prompt, so the model reads 1 unknown token"),  # The second space is one.
    ],
)
def test_text_that_the_tokenizer_does_not_know_is_named(run, prompt, said):
    result, err = run(STORY, "--prompt", prompt, "--steps", 1, "--json")
    assert 0 in result["prompt"]
    assert said in err and said in result["notes"][0]


def test_a_letter_that_sentencepiece_does_not_know_is_named(run):
    bundle = corpus_path("../inputs/modern/decoder_int8.litertlm")
    _, err = run(bundle, "--prompt", "the café", "--steps", 1, "--no-xnnpack-check")
    assert "prompt ('café')" in err


@pytest.mark.parametrize("prompt", [("--prompt", "the<unk>"), ("--tokens", "1,0")])
def test_an_unknown_token_that_was_asked_for_gets_no_warning(run, prompt):
    result, err = run(STORY, *prompt, "--steps", 1, "--json")
    assert 0 in result["prompt"] and "unknown" not in err


def test_two_models_part_where_litert_says_and_the_changed_module_is_blamed(run, twins):
    words = *twins, "--tokens", "1,17,4,29,5", "--steps", 8, "--json"
    result, _ = run(*words, "--fail-if-parted", code=1)
    fed = [*PROMPT, *result["tokens"][:-1]]
    good, bad = (litert_logits(load_model(path), fed)[4:].astype(float) for path in twins)
    p, q = (np.exp(side) / np.exp(side).sum(1, keepdims=True) for side in (good, bad))
    found = result["comparison"]
    assert found["parting_step"] == np.flatnonzero(good.argmax(1) != bad.argmax(1))[0]
    assert [s["kl"] for s in found["steps"]] == pytest.approx((p * np.log(p / q)).sum(1), abs=1e-4)
    assert [s["moved"] for s in found["steps"]] == pytest.approx(abs(p - q).sum(1) / 2, abs=1e-4)
    assert [suspect["module"] for suspect in found["suspects"]] == ["Layer_1.mlp.down_proj"]


def test_a_model_agrees_with_itself(run, twins):
    out, _ = run(twins[0], twins[0], "--tokens", "1,2", "--steps", 3, "--fail-if-parted")
    assert "choose the same 3 tokens.\nTheir distributions are identical." in out


def test_xnnpack_is_blamed_for_its_layers_and_not_for_the_mask(run):
    path = corpus_path("../inputs/modern/hf_decoder_int8.tflite")
    result, _ = run(
        path, "--tokens", "1,17,42,99,5,63", "--steps", 5, "--against", "xnnpack", "--json"
    )
    assert result["comparison"]["parting_step"] == 4
    assert result["comparison"]["suspects"][0]["module"].endswith("_proj")


def test_a_steps_inputs_are_saved_for_the_other_commands(run, tmp_path, capsys):
    saved = tmp_path / "step.npz"
    result, _ = run(
        STORY, "--prompt", "the cat", "--steps", 4, "--save-inputs", saved, "--at", 2, "--json"
    )
    assert main(["run", str(STORY), "--signature", "decode", "--input", str(saved), "--json"]) == 0
    logits = json.loads(capsys.readouterr().out)["outputs"][-1]
    assert (logits["argmax"], logits["max"]) == (3, result["steps"][2]["logit"])


def test_a_break_condition_exits_with_1(run):
    result, err = run(STORY, "--tokens", "1", "--break-on", "type:softmax", "--json", code=1)
    assert (result["stopped"]["module"], result["stopped"]["step"]) == ("Layer_0.attn", 0)
    assert "it is a SOFTMAX (in step 0)" in err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((), "either text"),
        (("--tokens", "1,x"), "takes ids such as"),
        (("--tokens", "1", "--against", "numpy"), "Both sides are numpy"),
        (("--tokens", "1", "--signature", "prefill_8"), "takes 8 tokens, not one"),
        (("--prompt", "a", "--tokenizer", __file__), "is not a SentencePiece model or"),
        (("--prompt", "a\udcff"), "not valid UTF-8"),
    ],
)
def test_bad_input_is_named(run, words, message):
    assert message in run(STORY, *words, code=2)[1]
