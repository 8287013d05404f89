import csv
import json
from html.parser import HTMLParser
from itertools import count

import numpy as np
import pytest

from opscope.engine.building.builder import ModelBuilder
from opscope.engine.errors import KernelError
from opscope.engine.format.writer import save_model
from opscope.engine.native.session import NativeSession
from opscope.inspector.commands import dispatch
from support.comparing import (
    FLOAT_PATH,
    INT8,
    INT8_PATH,
    device_values,
    digits,
    renamed,
    rescaled,
    write_device,
)

HOSTILE = "=1+1<script>alert(1)</script>$\\frac$\x1b[2J"


@pytest.fixture
def compare(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model(renamed(rescaled(INT8, 5, 1 / 30), lambda _: HOSTILE), "faulty.tflite")
    np.save("data.npy", [sample.values[0][0] for _, sample in digits(INT8).stream()])

    def call(*arguments):
        code = dispatch(["compare", *map(str, arguments)], None)
        return code, *capsys.readouterr()

    return call


def test_json_lists_the_suspects_worst_first(compare):
    code, out, _ = compare(FLOAT_PATH, "faulty.tflite", "--data", "data.npy", "--json")
    record = json.loads(out, parse_constant=pytest.fail)
    first, ratios = record["suspects"][0], [s["local_snr_db"] for s in record["suspects"]]
    assert (code, first["subgraph"], first["op"], first["cause"]) == (0, 0, 5, "clipping")
    setter = [suspect["op"] for suspect in record["suspects"]].index(7)
    assert record["suspects"][setter + 1]["type"] == "AVERAGE_POOL_2D"
    del ratios[setter]  # It set the pool's range, and so ranks by the pool's noise.
    assert ratios == sorted(ratios)
    assert (record["samples"], len(record["ops"]), record["unpaired"]) == (6, 16, [])


@pytest.mark.parametrize("flag", ["--threshold", "--output-threshold"])
def test_a_threshold_exits_1_only_for_the_faulty_model(compare, flag):
    assert compare(FLOAT_PATH, INT8_PATH, "--data", "data.npy", flag, 25)[0] == 0
    code, out, err = compare(FLOAT_PATH, "faulty.tflite", "--data", "data.npy", flag, 25)
    assert code == 1
    assert "The main suspect is op 5 (CONV_2D)" in out
    assert "threshold of 25.0 dB" in err
    assert "\x1b" not in out + err


def test_names_stay_text_in_the_files(compare, tmp_path):
    compare(FLOAT_PATH, "faulty.tflite", "--data", "data.npy", "--csv", "t.csv", "--html", "r.html")
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        lines = list(csv.DictReader(file))
    assert (lines[5]["rank"], lines[5]["tensor_name"]) == ("1", f"'{HOSTILE}")
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda *tag: tags.append(tag), texts.append
    parser.feed((tmp_path / "r.html").read_text(encoding="utf-8"))
    sources = [value for _, pairs in tags for key, value in pairs if key in ("src", "href")]
    assert [source[:15] for source in sources] == ["data:image/png;"] * 4
    assert "script" not in dict(tags)
    assert HOSTILE in texts


def test_verdicts_gate_one_model(compare):
    arguments = INT8_PATH, "--against", "single-rounding", "--data", "data.npy", "--fail-on"
    assert compare(*arguments, "different")[0] == 0
    assert compare(*arguments, "rounding")[0] == 1


def test_a_device(compare, tmp_path):
    write_device(tmp_path / "board", device_values(faulty=True))
    code, out, _ = compare(INT8_PATH, "--device", "board", "--json", "--fail-on", "different")
    first = json.loads(out)["first_difference"]
    assert (code, first["op"], first["index"]) == (1, 5, [0, 0, 0, 0])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((INT8_PATH, "--against", "tflm"), "only one of"),
        ((INT8_PATH, "--fail-on", "different"), "--threshold"),
        ((INT8_PATH, "--threshold", "nan"), "must be a number"),
        (("faulty.tflite", "--csv", "faulty.tflite"), "this command reads"),
        (("--against", "numpy"), "named twice"),
        (("missing.tflite",), "missing.tflite"),
    ],
)
def test_bad_input_gets_a_sentence(compare, arguments, words):
    code, out, err = compare(FLOAT_PATH, *arguments)
    assert (code, out, len(err.splitlines())) == (2, "", 1)
    assert words in err


def test_a_check_on_an_unusable_dump_does_not_pass(compare, tmp_path):
    write_device(tmp_path / "board", device_values())
    (tmp_path / "board" / "23.bin").write_bytes(b"12")
    code, out, _ = compare(INT8_PATH, "--device", "board", "--fail-on", "different")
    assert code == 2
    assert out.startswith("The comparison is incomplete. 1 of 16 dumped outputs could not be used.")


def test_a_check_that_a_crash_cut_short_does_not_pass(compare, monkeypatch):
    invoke, calls = NativeSession.invoke, count()

    def crash_once(session, values):
        if next(calls) == 3:
            raise KernelError("LiteRT crashed (Killed)")
        return invoke(session, values)

    monkeypatch.setattr(NativeSession, "invoke", crash_once)
    code, out, _ = compare(INT8_PATH, "--against", "litert-ref", "--fail-on", "different")
    assert code == 2
    assert out.startswith("The comparison is incomplete. The run on litert-ref ends early.")
    assert "is identical" not in out


def test_a_long_model_is_summed_up_by_module(compare):
    def chain(faulty):
        builder = ModelBuilder()
        x = builder.input("x", "float32", [8])
        for index in range(200):
            y = builder.tensor(f"net/block_{index // 20}/unit_{index}/Mul", "float32", [8])
            builder.op("MUL", [x, builder.constant("", "float32", [1 + (index == faulty)])], [y])
            x = y
        builder.output(x)
        return builder.build()

    save_model(chain(None), "a.tflite")
    save_model(chain(130), "b.tflite")
    lines = compare("a.tflite", "b.tflite")[1].splitlines()
    assert lines[0].startswith("The main suspect is op 130 (MUL) in block_6.unit_130")
    assert len(lines) < 25
    assert [line.split()[:4] for line in lines if "weights" in line][-1] == [
        "block_6",
        "20",
        "130",
        "MUL",
    ]
    assert len(compare("a.tflite", "b.tflite", "--all")[1].splitlines()) > 200
