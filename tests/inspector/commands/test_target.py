import json
import sys

import pytest

from opscope import load_model, save_model
from opscope.__main__ import main
from opscope.engine.native.process import shut_down
from support.arena import fits_arena
from support.targets import chain, greedy_trap, needs_micro

pytestmark = needs_micro
MICRO = ("--for", "tflite-micro")


@pytest.fixture
def target(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def target(model, *flags):
        save_model(model, "m.tflite")
        return main(["target", "m.tflite", *flags]), *capsys.readouterr()

    return target


def test_a_refused_op_exits_1_and_is_in_the_json(target):
    code, out, _ = target(chain("ABS", "GELU"), *MICRO, "--json")
    record = json.loads(out)
    assert (code, record["runs"], record["arena_bytes"]) == (1, False, None)
    assert [(op["subgraph"], op["op"], op["placed"]) for op in record["ops"]] == [
        (0, 0, "target"),
        (0, 1, "refused"),
    ]
    assert "has no GELU" in record["ops"][1]["reason"]


@pytest.mark.parametrize(("npu", "code"), [("ethos-u55-128", 1), ("ethos-u65-256", 0)])
def test_an_op_that_tflite_micro_lacks_stops_only_an_ethos_u55(target, npu, code):
    """Vela leaves float ops to the CPU. LiteRT has a GELU, and can drive an Ethos-U65."""
    exit_code, out, _ = target(chain("ABS", "GELU"), "--for", npu, "--json")
    record = json.loads(out)
    assert (exit_code, record["runs"]) == (code, code == 0)
    assert [op["placed"] for op in record["ops"]] == ["cpu", "cpu"]
    assert "TFLite Micro has no GELU" in record["ops"][1]["reason"]
    assert "TFLite Micro has no GELU" in target(chain("ABS", "GELU"), "--for", npu)[1]


def test_budgets_pass_at_the_figure_and_trip_a_byte_below(target):
    record = json.loads(target(greedy_trap(), *MICRO, "--json")[1])
    for flag, needed in ("--ram", record["ram_bytes"]), ("--flash", record["flash_bytes"]):
        assert target(greedy_trap(), *MICRO, flag, str(needed))[0] == 0
        code, _, err = target(greedy_trap(), *MICRO, flag, str(needed - 1))
        assert (code, "1 over the budget" in err) == (1, True)


def test_a_budget_without_a_figure_does_not_pass(target):
    code, _, err = target(chain("ABS"), "--for", "xnnpack", "--ram", "1G")
    assert (code, "not checked" in err) == (1, True)


def test_the_planned_model_is_saved_reported_and_exported(target, tmp_path):
    flags = "--plan-memory", "-o", "out.tflite", "--c-array", "out.h", "--resolver", "ops.inc"
    code, out, _ = target(greedy_trap(), *MICRO, *flags, "--json")
    record, content = json.loads(out), (tmp_path / "out.tflite").read_bytes()
    assert (code, record["arena_bytes_before"] - record["arena_bytes"]) == (0, 3 * 4096)
    assert fits_arena(content, record["arena_bytes"])
    assert bytes(load_model("out.h").source.content) == content
    assert (tmp_path / "ops.inc").read_text().splitlines()[1:] == ["resolver.AddGather();"]


def test_no_plan_is_written_for_a_model_that_does_not_run(target, tmp_path):
    assert target(chain("GELU"), *MICRO, "--plan-memory", "-o", "out.tflite")[0] == 1
    assert not (tmp_path / "out.tflite").exists()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ((*MICRO, "--plan-memory"), "together"),
        ((*MICRO, "--plan-memory", "-o", "m.tflite"), "this command reads"),
        (("--for", "xnnpack", "--c-array", "m.h"), "need --for tflite-micro"),
        (("--ram", "1K"), "needs a target"),
    ],
)
def test_flags_that_do_not_fit_are_explained(target, flags, words):
    code, _, err = target(chain("ABS"), *flags)
    assert (code, words in err) == (2, True)


def test_side_by_side_goes_on_past_a_missing_tool(target, monkeypatch):
    shut_down()
    monkeypatch.setitem(sys.modules, "ethosu", None)
    code, out, _ = target(chain("GELU"))
    rows = {line.split()[0]: line.split()[1] for line in out.splitlines() if "  " in line}
    assert code == 0
    assert [rows[name] for name in ("tflite-micro", "ethos-u55-128", "xnnpack")] == [
        "no",
        "not",
        "yes",
    ]
    assert "pip install 'opscope[ethos-u]'" in out


@pytest.mark.parametrize("code", ["ABS", "GELU"])
def test_comparing_against_tflm_says_what_it_is_and_warns_of_a_refusal(tmp_path, capsys, code):
    save_model(chain(code), path := tmp_path / "m.tflite")
    assert main(["compare", str(path), "--against", "tflm", "--fail-on", "different"]) == 0
    out, err = capsys.readouterr()
    assert "only TFLite Micro's rounding" in err
    assert ("refuses op 0 (GELU)" in out.splitlines()[0]) == (code == "GELU")


def test_info_for_micro_gives_an_arena_that_is_just_enough(tmp_path, capsys):
    save_model(greedy_trap(), path := tmp_path / "m.tflite")
    assert main(["info", str(path), "--arithmetic", "tflm", "--json"]) == 0
    size = json.loads(capsys.readouterr().out)["arena_bytes"]
    assert [fits_arena(path.read_bytes(), size - less) for less in (0, 16)] == [True, False]
