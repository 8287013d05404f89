import sys
from dataclasses import replace

import numpy as np
import pytest

from opscope import (
    InputChoice,
    ModelBuilder,
    OpscopeError,
    Preprocessing,
    Runtime,
    calibrate,
    evaluate,
    load_model,
    quantize,
)
from opscope.engine.format.attachments import attach_files, attached_files
from opscope.engine.format.reader import parse_model
from opscope.engine.format.writer import serialize_model
from opscope.engine.native.process import QUANTIZER, shut_down
from opscope.inspector.analyses.calibration.evaluation import try_methods
from opscope.inspector.analyses.calibration.ranges_file import write_ranges
from opscope.inspector.analyses.calibration.report import report
from opscope.inspector.analyses.calibration.sensitivity import rank_tensors
from opscope.inspector.analyses.calibration.weights import weight_errors
from opscope.inspector.running.experiment import Experiment
from opscope.inspector.running.progress import CancelledError
from opscope.inspector.session.demos import DEMOS
from support.calibration import decibels, dense, digits, doubling_loop, litert_results, noise, rows
from support.corpus import corpus_path
from support.graphs import decoded_weights
from support.processes import child_pid

DATA = rows(noise(100, 1, 8))


@pytest.fixture
def ship(tmp_path):
    def ship(calibration):
        outcome = quantize(calibration, tmp_path / "made.tflite")
        return load_model(tmp_path / "made.tflite"), outcome

    return ship


def measured(calibration, made, data):
    model = calibration.model
    return decibels(litert_results(model, data, model), litert_results(made, data, model))


@pytest.mark.parametrize(
    "change",
    [
        lambda c: c,
        lambda c: c.choose("percentile", percentile=95),
        lambda c: c.choose(symmetric=True),
        lambda c: c.choose(type="uint8"),
        lambda c: c.choose(type="int16"),
        lambda c: c.choose(type="int16", tensor="y").with_range("x", -2, 5),
        lambda c: c.with_float_ops([0, 1]),
    ],
)
def test_litert_gets_the_scales_on_show_and_the_quality_that_was_simulated(ship, change):
    calibration = change(calibrate(dense(), DATA))
    made, _ = ship(calibration)
    assert evaluate(calibration, DATA).snr_db == pytest.approx(
        measured(calibration, made, DATA), abs=0.1
    )
    shown = report(calibration)
    for row, id in ((shown[0], made.entry().inputs[0]), (shown[-1], made.entry().outputs[0])):
        tensor, encoding = made.tensor(id), row.encoding
        assert (tensor.type, tensor.quantization.zero_point) == (encoding.type, encoding.zero_point)
        assert tensor.quantization.scale == pytest.approx(encoding.scale)


def test_chosen_ops_stay_in_float(ship):
    made, outcome = ship(calibrate(dense(), DATA).with_float_ops([0]))
    layers = [op for op in made.all_ops() if op.code == "FULLY_CONNECTED"]
    assert [made.tensor(op.inputs[1]).type for op in layers] == ["float32", "int8"]
    assert [op.id.index for op in outcome.float_ops] == [0]


def test_the_demo_keeps_its_signature_and_its_overrides_are_told(ship):
    model, data = digits()
    calibration = calibrate(model, data)
    made, outcome = ship(calibration)
    assert [o.tensor.name for o in outcome.overrides] == ["average", "flatten"]
    assert "share a scale" in str(outcome.overrides[0])
    assert made.signatures[0].outputs == {"scores": made.entry().outputs[0]}
    labels = np.array(data.labels)
    floats, integers = (litert_results(m, data, model).argmax(-1).ravel() for m in (model, made))
    found = evaluate(calibration, data)
    assert (found.agreeing, found.correct, found.float_correct) == (
        (floats == integers).sum(),
        (integers == labels).sum(),
        (floats == labels).sum(),
    )


def test_repeated_and_missing_names_and_attached_files_survive(ship):
    content = serialize_model(dense(names=("", "same", "same", "")))
    model = parse_model(attach_files(content, {"labels.txt": b"a\nb\nc"}))
    calibration = calibrate(model, DATA)
    made, _ = ship(calibration)
    assert [t.name for t in made.entry().tensors.values()][:4] == ["", "same", "same", ""]
    assert attached_files(made) == {"labels.txt": b"a\nb\nc"}
    assert measured(calibration, made, DATA) > 30


def test_the_body_of_a_loop_is_quantized_between_float_ends(ship):
    data = rows(noise(20, 4))
    calibration = calibrate(doubling_loop(), data)
    made, _ = ship(calibration)
    assert "QUANTIZE" in [op.code for op in made.subgraphs[2].ops]
    assert measured(calibration, made, data) > 25


def test_float16_weights_are_decoded_first(ship):
    data = rows(noise(20, 1, 4))
    calibration = calibrate(decoded_weights(), data)
    made, _ = ship(calibration)
    assert [op.code for op in made.all_ops()] == ["FULLY_CONNECTED"]
    assert measured(calibration, made, data) > 30


def test_a_dead_channel_keeps_its_bias(ship):
    calibration = calibrate(dense(scales=[1e-12, 1, 1, 1, 1, 1], bias=3), DATA)
    assert measured(calibration, ship(calibration)[0], DATA) > 30


def test_batch_matmul_gets_the_one_scale_that_litert_reads(ship):
    builder = ModelBuilder()
    x, y = builder.input("x", "float32", [1, 8]), builder.tensor("y", "float32", [1, 3])
    builder.op("BATCH_MATMUL", [x, builder.constant("w", "float32", noise(8, 3) * [1, 2, 4])], [y])
    builder.output(y)
    calibration = calibrate(builder.build(), DATA)
    assert measured(calibration, ship(calibration)[0], DATA) > 30


def test_a_custom_op_stays_in_float(ship):
    model = load_model(DEMOS["tour"].model)
    data = rows(*(noise(3, *model.tensor(id).shape) for id in model.entry().inputs))
    _, outcome = ship(calibrate(model, data))
    assert "MaxPoolWithArgMax" in outcome.notes[-1]


@pytest.mark.filterwarnings("ignore:.*preserve_all_tensors")
def test_googles_quantizer_reads_the_exported_ranges(tmp_path):
    from litert_quantizer import Quantizer, recipe
    from litert_quantizer.utils.calibration_utils import load_calibration_results

    calibration = calibrate(*digits()).choose("mse", symmetric=True)
    write_ranges(calibration, tmp_path / "r.json")
    ranges, _ = load_calibration_results(tmp_path / "r.json")
    result = Quantizer(str(DEMOS["digits"].model), recipe.static_wi8_ai8()).quantize(ranges)
    tensors = parse_model(bytes(result.quantized_model)).entry().tensors
    for row in report(calibration):
        found = tensors[row.tensor.id].quantization
        assert (found.scale, found.zero_point) == pytest.approx(
            (row.encoding.scale, row.encoding.zero_point)
        )


def test_refusals_leave_the_old_file_alone(tmp_path, monkeypatch):
    path = tmp_path / "old.tflite"
    path.write_bytes(b"old")
    healthy = calibrate(dense(), DATA)
    for calibration, words in (
        (calibrate(dense(), rows(np.full((2, 1, 8), np.nan))), "NaN or infinite, first on row 0"),
        (calibrate(*digits("digits-int8", 2)), "quantized already"),
        (replace(healthy, choices=dict(list(healthy.choices.items())[:3])), "range for tensor 3"),
        (healthy.with_float_ops(range(3)), "no op left"),
    ):
        with pytest.raises(OpscopeError, match=words):
            quantize(calibration, path)
    monkeypatch.setitem(sys.modules, "litert_quantizer", None)
    advice = r"pip install 'opscope\[quantize\]', then pip install 'ai-edge-litert==2.4.1'"
    with pytest.raises(OpscopeError, match=advice):
        quantize(healthy, path)
    assert path.read_bytes() == b"old"


def test_cancelling_ends_the_quantizer_and_leaves_the_file_and_stderr_alone(tmp_path, capfd):
    calibration, path, stderr = calibrate(dense(), DATA), tmp_path / "made.tflite", sys.stderr
    path.write_bytes(b"old")

    def cancel(done, total):
        assert sys.stderr is stderr
        raise CancelledError

    shut_down()
    with pytest.raises(CancelledError):
        quantize(calibration, path, progress=cancel)
    assert (path.read_bytes(), child_pid(QUANTIZER)) == (b"old", None)
    quantize(calibration, path)
    assert load_model(path).tensor(load_model(path).entry().inputs[0]).type == "int8"
    assert capfd.readouterr() == ("", "")


def test_a_cancel_that_comes_after_the_quantizer_has_answered_writes_nothing(tmp_path, monkeypatch):
    call = QUANTIZER.call
    monkeypatch.setattr(QUANTIZER, "call", lambda *arguments, progress: call(*arguments))

    def cancel(done, total):
        raise CancelledError

    with pytest.raises(CancelledError):
        quantize(calibrate(dense(), DATA), tmp_path / "made.tflite", progress=cancel)
    assert not list(tmp_path.iterdir())


def test_methods_are_ranked_by_measurement():
    samples = noise(300, 1, 8)
    samples[5, 0, 0] = 500
    calibration = calibrate(dense(), rows(samples))
    trials = try_methods(
        calibration, Experiment.of(calibration.model, rows(noise(20, 1, 8, seed=9)))
    )
    titles = [trial.calibration.settings.title for trial in trials]
    assert len(titles) == 6
    assert titles.index("Percentile 99.9") < titles.index("Min/max")


def test_sensitivity_puts_the_spoilt_tensor_first():
    calibration = calibrate(dense(), DATA).with_range("x", -100, 100)
    samples = noise(10, 1, 8)
    worst, *others = rank_tensors(calibration, Experiment.of(calibration.model, rows(samples)))
    step = 200 / 255
    model, rounded = calibration.model, np.rint(samples / step) * step
    expected = decibels(*(litert_results(model, rows(x), model) for x in (samples, rounded)))
    assert (worst.tensor.name, worst.evaluation.snr_db) == ("x", pytest.approx(expected, abs=0.01))
    assert {one.tensor.name for one in others if one.is_weights} == {"w1", "w2"}


def test_weight_errors_against_a_worked_example():
    model = dense(scales=[1, 1, 1, 1, 1, 30])
    found = weight_errors(model, Runtime())[0]
    weights = found.tensor.value
    steps = [np.abs(weights).max(axis, keepdims=True) / 127 for axis in (None, 1)]
    expected = [decibels(weights, np.rint(weights / step) * step) for step in steps]
    assert [found.per_tensor_db, found.per_channel_db] == pytest.approx(expected, abs=0.01)


def test_the_resnet_agrees_with_float_as_predicted(ship):
    model = load_model(corpus_path("models/pretrainedResnet.tflite"))
    seen, unseen = (
        InputChoice(data=corpus_path(f"data/cifar10_{part}"), preprocessing=Preprocessing("0..255"))
        for part in ("calibration", "test")
    )
    calibration, test = calibrate(model, seen), unseen.open(model)
    floats, integers = (litert_results(m, test, model) for m in (model, ship(calibration)[0]))
    agreeing = (floats.argmax(-1) == integers.argmax(-1)).sum()
    assert agreeing >= 475
    assert abs(evaluate(calibration, test).agreeing - agreeing) <= 10


@pytest.mark.parametrize("code", ["SPLIT", "UNPACK"])
def test_an_unused_part_is_quantized_with_the_others(ship, code):
    builder, is_split = ModelBuilder(), code == "SPLIT"
    x = builder.input("x", "float32", [2, 4])
    parts = [builder.tensor(name, "float32", [1, 4] if is_split else [4]) for name in "ab"]
    inputs = [builder.constant("axis", "int32", 0), x] if is_split else [x]
    builder.op(code, inputs, parts, {"num_splits" if is_split else "num": 2})
    builder.output(parts[0])
    data = rows(noise(20, 2, 4))
    calibration = calibrate(builder.build(), data)
    made, _ = ship(calibration)
    assert [made.tensor(id).type for id in made.entry().ops[0].outputs] == ["int8", "int8"]
    assert measured(calibration, made, data) > 30


def test_a_bias_with_leading_axes_of_one_is_quantized(tmp_path):
    builder, weights, bias = ModelBuilder(), noise(3, 8, seed=1), np.float32([[[5, -5, 2]]])
    x, y = builder.input("x", "float32", [1, 8]), builder.tensor("y", "float32", [1, 3])
    constants = builder.constant("w", "float32", weights), builder.constant("b", "float32", bias)
    builder.op("FULLY_CONNECTED", [x, *constants], [y])
    builder.output(y)
    model, samples = builder.build(), noise(20, 1, 8)
    quantize(calibrate(model, rows(samples)), tmp_path / "int8.tflite")
    results = litert_results(load_model(tmp_path / "int8.tflite"), rows(samples), model)
    assert results.ravel() == pytest.approx((samples @ weights.T + bias).ravel(), abs=0.2)
