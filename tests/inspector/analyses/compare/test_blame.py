"""The true cause is named, and values that nothing uses raise no alarm."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from opscope.engine.building.builder import ModelBuilder
from opscope.engine.format.reader import load_model
from opscope.engine.model import Quantization
from opscope.inspector.analyses.compare import compare_models, wording
from opscope.inspector.analyses.compare.columns import table_columns
from opscope.inspector.inputs import InputChoice, Preprocessing
from support.comparing import FLOAT, INT8, digits, with_constant
from support.corpus import corpus_path
from support.layers import convolution, uneven_layer

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize("code", ["CONV_2D", "DEPTHWISE_CONV_2D"])
@pytest.mark.parametrize("spread", [1, 1000])
def test_uneven_channels_are_named_and_even_ones_are_not(code, spread):
    *models, x = uneven_layer(code, spread)
    comparison = compare_models(*models, x)
    (row,) = comparison.suspects
    assert (row.cause == "uneven channels") == (spread > 1)
    shown = [column.value(row) for column in table_columns(comparison) if "share" in column.help]
    assert sum(shown) == pytest.approx(1)
    assert wording.level(row) == ("error" if spread > 1 else "good")
    assert row.channels.input_peaks == pytest.approx(x.max((0, 1, 2, 3)))
    assert sum(row.shares.values()) == pytest.approx(1)


@pytest.mark.parametrize("quantized", [False, True])
def test_an_extra_op_is_not_blamed_on_the_weights(quantized):
    x = RANDOM.normal(size=(4, 1, 6, 6, 8)).astype(np.float32)
    weights = RANDOM.normal(size=(8, 1, 1, 8))
    models = convolution(x, weights, False), convolution(x, weights, quantized, before="RELU")
    comparison = compare_models(*models, x)
    assert comparison.suspects[0].cause == "arithmetic"
    assert "computes something else" in wording.headline(comparison)[0]


def test_a_small_difference_between_float_models_stands_out():
    nudged = with_constant(FLOAT, 5, 1, lambda weights: weights * 1.0003)
    headline, level = wording.headline(compare_models(FLOAT, nudged, digits(FLOAT)))
    assert "op 5 (CONV_2D)" in headline and "only op that differs" in headline
    assert level == "error"


def scaled_then(reader, quantized):
    """x * 4, in a range that cuts off most negative results."""
    builder, type = ModelBuilder(), "int8" if quantized else "float32"
    narrow = Quantization(4.2 / 255, -116)
    ranges = [Quantization(1 / 127), Quantization(4 / 127), narrow] if quantized else [None] * 3
    x = builder.input("x", type, [1, 64], ranges[0])
    four = builder.constant("four", type, [127 if quantized else 4], ranges[1])
    product, y = (builder.tensor(name, type, [1, 64], ranges[2]) for name in "py")
    builder.op("MUL", [x, four], [product])
    zero = builder.constant("zero", type, [-116 if quantized else 0], ranges[2])
    builder.op(reader, [product, zero], [y])
    builder.output(y)
    return builder.build()


@pytest.mark.parametrize(("reader", "level"), [("MAXIMUM", "good"), ("MINIMUM", "error")])
def test_clipping_counts_only_if_the_next_op_uses_it(reader, level):
    x = np.linspace(-1, 1, 64, dtype=np.float32)[None]
    comparison = compare_models(scaled_then(reader, False), scaled_then(reader, True), x)
    assert wording.level(comparison.rows[0]) == level


def scaled_then_pooled(weight, quantized):
    """The quantized model multiplies by exactly 1. All its tensors range from -1 to 1."""
    builder, type = ModelBuilder(), "int8" if quantized else "float32"
    range = Quantization(1 / 127) if quantized else None
    x = builder.input("x", type, [1, 8, 8, 16], range)
    factor = builder.constant("factor", type, [127 if quantized else weight], range)
    builder.op("MUL", [x, factor], [product := builder.tensor("p", type, [1, 8, 8, 16], range)])
    builder.output(y := builder.tensor("y", type, [1, 2, 2, 16], range))
    window = {"filter_width": 4, "filter_height": 4, "stride_w": 4, "stride_h": 4}
    builder.op("AVERAGE_POOL_2D", [product], [y], {**window, "padding": "VALID"})
    return builder.build()


def compare_pooled(weight):
    """Even values over 8 bits have 48 dB. A mean of 16 is a quarter of their size, so it has 36."""
    x = np.random.default_rng(1).uniform(-1, 1, (8, 1, 8, 8, 16)).astype(np.float32)
    return compare_models(scaled_then_pooled(weight, False), scaled_then_pooled(weight, True), x)


@pytest.mark.parametrize("weight", [1, 0.992], ids=["exact", "42 dB"])
def test_a_pool_ranks_below_the_op_that_set_a_healthy_range(weight):
    comparison = compare_pooled(weight)
    assert [row.name for row in comparison.suspects] == ["MUL", "AVERAGE_POOL_2D"]
    setter, pool = comparison.suspects
    assert setter.harm_db == pool.local.snr_db == pytest.approx(36, abs=0.5)
    headline, level = wording.headline(comparison)
    assert level == "good"
    assert headline.endswith("from rounding in op 1 (AVERAGE_POOL_2D), which inherits its range.")
    cells = {column.title: column.cell(setter) for column in table_columns(comparison)}
    assert cells["Cause"] == "rounding in op 1"
    assert "passes the range on to op 1" in wording.diagnosis(setter)


def test_the_op_before_a_pool_keeps_a_worse_fault_of_its_own():
    setter = compare_pooled(0.9).suspects[0]
    assert (setter.name, setter.cause) == ("MUL", "weights")
    assert setter.harm_db == pytest.approx(20 * np.log10(0.9 / 0.1), abs=0.5)


def test_the_healthy_resnets_pool_ranks_below_its_add():
    models = (load_model(corpus_path(f"models/pretrainedResnet{k}.tflite")) for k in ("", "_quant"))
    comparison = compare_models(
        *models, InputChoice(data=corpus_path("data/cifar10_calibration/cat"))
    )
    assert [row.label for row in comparison.suspects[:2]] == [
        "op 11 (ADD)",
        "op 12 (AVERAGE_POOL_2D)",
    ]
    assert wording.headline(comparison)[0].startswith("No op stands out.")


def guarded_division(numerator, is_guarded):
    builder = ModelBuilder()
    x = builder.input("x", "float32", [3])
    zero, top = (builder.constant(str(v), "float32", v) for v in ([0], numerator))
    ratio, y = (builder.tensor(name, "float32", [3]) for name in "ry")
    builder.op("DIV", [top, x], [ratio])
    builder.op("NOT_EQUAL", [x, zero], [usable := builder.tensor("usable", "bool", [3])])
    builder.op("SELECT_V2", [usable, ratio, zero if is_guarded else ratio], [y])
    builder.output(y)
    return builder.build()


@pytest.mark.parametrize("is_guarded", [True, False])
def test_a_nan_that_a_select_guards_is_no_difference(is_guarded):
    models = (guarded_division([first, 1, 1], is_guarded) for first in (0, 1))
    assert bool(compare_models(*models, np.float32([0, 1, 2])).suspects) != is_guarded


def test_the_reference_gets_the_real_input_and_its_range_is_blamed():
    data = np.stack([sample.values[0] for _, sample in digits(FLOAT).stream()]) * 255
    comparison = compare_models(FLOAT, INT8, data)
    assert comparison.setup.reference.passes[()].values[FLOAT.entry().inputs[0]].max() > 200
    assert wording.headline(comparison)[0].startswith("The input's range is to blame")


@pytest.mark.parametrize("order", [1, -1])
def test_a_first_quantize_states_the_pixel_range(order, tmp_path):
    def model(range):
        builder = ModelBuilder()
        x = builder.input("x", "float32", [1, 4, 4, 3])
        if range:
            stored = builder.tensor("q", "int8", [1, 4, 4, 3], range)
            builder.op("QUANTIZE", [x], [stored])
            builder.op("DEQUANTIZE", [stored], [x := builder.tensor("d", "float32", [1, 4, 4, 3])])
        builder.op("NEG", [x], [y := builder.tensor("y", "float32", [1, 4, 4, 3])])
        builder.output(y)
        return builder.build()

    Image.fromarray(RANDOM.integers(256, size=(4, 4, 3), dtype=np.uint8)).save(tmp_path / "a.png")
    models, choice = (
        [model(None), model(Quantization(1, -128))][::order],
        InputChoice(data=tmp_path),
    )
    assert not compare_models(*models, choice).suspects
    wrong = replace(choice, preprocessing=Preprocessing("0..1"))
    (remedy,) = wording.headline(compare_models(*models, wrong))[0].remedies
    assert remedy.command == "--pixels 0..255"


def test_blockwise_weights_are_the_cause_of_their_noise():
    folder = corpus_path("../inputs/modern")
    models = (load_model(folder / f"{name}.tflite") for name in ("decoder_int4", "decoder"))
    comparison = compare_models(*models, signature="decode")
    assert comparison.setup.subject_name == "decoder_int4.tflite"
    assert {row.cause for row in comparison.suspects[:5]} == {"weights"}


def test_a_dynamic_model_pairs_with_its_static_twin():
    def model(is_dynamic, sign):
        builder = ModelBuilder()
        shapes = ([-1, 5, 4], [-1, -1], [-1, 6]) if is_dynamic else ([1, 5, 4], [5, 4], [5, 6])
        x, rows = builder.input("x", "float32", shapes[0]), builder.tensor("", "float32", shapes[1])
        builder.op("RESHAPE", [x, builder.constant("", "int32", [-1, 4])], [rows])
        weights = builder.constant("", "float32", sign * np.arange(24).reshape(6, 4))
        builder.op(
            "FULLY_CONNECTED",
            [rows, weights, None],
            [y := builder.tensor("", "float32", shapes[2])],
        )
        builder.output(y)
        return builder.build()

    comparison = compare_models(model(True, 1), model(False, -1))
    assert not comparison.setup.unpaired and not comparison.obstacles
    assert [(row.name, row.cause) for row in comparison.suspects] == [
        ("FULLY_CONNECTED", "weights")
    ]
