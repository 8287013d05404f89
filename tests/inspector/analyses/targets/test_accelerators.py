import re
import subprocess
import sys
from collections import Counter

import pytest

from opscope import ModelBuilder, OpscopeError, Quantization, check_target, load_model
from opscope.engine.native.process import shut_down
from support.corpus import corpus_path
from support.targets import chain, needs_micro, one_layer, require_gpu, with_a_gather

MOVENET = "models/movenet_single_pose_lightning_ptq.tflite"


def places(report):
    return [str(entry.placed) for entry in report.ops]


@pytest.mark.parametrize("target", ["xnnpack", "ethos-u55-128"])
def test_an_op_on_the_cpu_splits_the_model_and_the_crossings_are_sized(target):
    report = check_target(with_a_gather("int8", Quantization(0.1, 0)), target)
    assert report.runs
    assert places(report) == ["target", "target", "cpu", "target"]
    assert "GATHER_ND" in report.ops[2].reason
    assert [len(part.ops) for part in report.partitions] == [2, 1, 1]
    assert [(c.source, c.destination, c.nbytes) for c in report.crossings] == [
        (0, 1, 32),
        (1, 2, 16),
    ]
    assert report.seconds > 0


def test_the_gpu_takes_only_the_largest_run():
    require_gpu()
    report = check_target(with_a_gather(), "gpu")
    assert places(report) == ["target", "target", "cpu", "cpu"]
    assert "GPU declines" in report.ops[2].reason
    assert "could run it" in report.ops[3].reason
    assert len(report.notes) == 1


def test_movenet_is_placed_as_the_gpu_accelerator_logs():
    require_gpu()
    report = check_target(load_model(corpus_path(MOVENET)), "gpu")
    assert Counter(places(report)) == {"target": 112, "cpu": 45}
    assert {e.op.name for e in report.ops if "GPU declines" in e.reason} == {"GATHER_ND"}


def test_movenet_is_placed_as_the_vela_command_prints(tmp_path):
    path = corpus_path(MOVENET)
    flags = ["--accelerator-config=ethos-u55-128", "--show-cpu-operations"]
    command = [sys.executable, "-m", "ethosu.vela", path, *flags]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    model = load_model(path)
    report = check_target(model, "ethos-u55-128")
    on_cpu = [model.tensor(entry.op.outputs[0]).name for entry in report.placed("cpu")]
    assert len(on_cpu) == int(re.search(r"CPU operators = (\d+)", printed)[1])
    assert set(re.findall(r"ofm: '(.*)'", printed)) == set(on_cpu)
    assert report.ram_bytes == float(re.search(r"SRAM used +([\d.]+)", printed)[1]) * 1024
    assert sum(entry.cycles or 0 for entry in report.ops) == report.cycles
    assert "TFLite Micro refuses" in report.ops[0].reason
    assert not report.runs
    assert "op 0 (CAST), op 90 (FLOOR_DIV), op 131 (FLOOR_DIV) on the CPU" in report.problem


def test_a_float_model_is_left_to_the_cpu_with_the_advice_to_quantize():
    (entry,) = check_target(one_layer("float32", "float32"), "ethos-u55-32").ops
    assert (entry.placed, entry.remedies[0].action) == ("cpu", "quantize")


@needs_micro
def test_an_op_that_neither_runtime_has_stops_every_ethos_u():
    builder = ModelBuilder()
    x, y = builder.input("x", "float32", [4]), builder.tensor("y", "float32", [4])
    builder.custom_op("Mine", [x], [y], b"\0")
    builder.output(y)
    report = check_target(builder.build(), "ethos-u65-256")
    assert (report.runs, places(report)) == (False, ["cpu"])
    assert "op 0 (Mine)" in report.problem


def test_litert_refuses_every_custom_op_that_it_lacks():
    builder = ModelBuilder()
    x = builder.input("x", "float32", [4])
    y, z = (builder.tensor(name, "float32", [4]) for name in "yz")
    builder.custom_op("First", [x], [y])
    builder.custom_op("Second", [y], [z])
    builder.output(z)
    report = check_target(builder.build(), "xnnpack")
    assert (report.runs, places(report)) == (False, ["refused", "refused"])


@pytest.mark.parametrize(
    ("package", "target", "extra"),
    [("ethosu", "ethos-u85-256", "ethos-u"), ("tflite_micro", "tflite-micro", "micro")],
)
def test_a_missing_tool_says_what_to_install(monkeypatch, package, target, extra):
    shut_down()
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(OpscopeError, match=rf"pip install 'opscope\[{extra}\]'"):
        check_target(chain("ABS"), target)


def test_sparse_float16_weights_are_placed_as_the_gpu_accelerator_logs():
    require_gpu()
    model = load_model(corpus_path("models/face_detection_full_range_sparse.tflite"))
    assert Counter(places(check_target(model, "gpu"))) == {"target": 159, "cpu": 229}
