import io
from contextlib import redirect_stdout
from dataclasses import replace

import numpy as np
import pytest

from opscope.engine.building.builder import ModelBuilder
from opscope.engine.errors import InputError
from opscope.engine.format.reader import load_model
from opscope.engine.model import Quantization
from opscope.inspector.analyses.compare import compare_models
from opscope.inspector.analyses.findings import find_faults
from support.comparing import FLOAT, FLOAT_PATH, INT8, digits, renamed, rescaled
from support.control_flow import apply
from support.corpus import corpus_path

WEIGHTS = np.random.default_rng(0).normal(size=(4, 8, 8)) / 3
BIAS = np.linspace(-1, 1, 8)


class Net(ModelBuilder):
    """Nameless layers on vectors of eight."""

    def __init__(self):
        super().__init__()
        self.x = self.input("", "float32", [4, 8])

    def apply(self, code, *inputs, type="float32", scale=None, zero=0, **options):
        output = self.tensor("", type, [4, 8], scale and Quantization(scale, zero))
        self.op(code, inputs, [output], options)
        return output

    def floats(self, values):
        return self.constant("", "float32", values)

    def dense(self, x, weights, bias=None, activation="NONE"):
        bias = None if bias is None else self.floats(bias)
        return self.apply(
            "FULLY_CONNECTED", x, self.floats(weights), bias, fused_activation_function=activation
        )

    def ending(self, *outputs):
        self.output(*outputs)
        return self.build()


def pairs(comparison):
    return {row.op.id.index: row.other_op and row.other_op.id.index for row in comparison.rows}


def is_faithful(comparison, least=100):
    return all(min(row.local.snr_db, row.cumulative.snr_db) > least for row in comparison.rows)


@pytest.mark.parametrize(
    "name",
    [lambda t: "", lambda t: "same", lambda t: f"t{t.id.index + (t.type != 'float32')}"],
    ids=["missing", "repeated", "shifted"],
)
def test_names_do_not_mislead(name):
    subject = renamed(rescaled(INT8, 4, 1 / 6), name)
    comparison = compare_models(renamed(FLOAT, name), subject, digits(INT8, 1))
    assert pairs(comparison) == {op: op for op in range(16)}
    assert comparison.suspects[0].op.id.index == 4


def branches(order, damaged=None):
    net = Net()
    made = {at: net.dense(net.x, -WEIGHTS[3] if at == damaged else WEIGHTS[at]) for at in order}
    return net.ending(net.apply("SUB", net.apply("MUL", made[order[0]], made[order[1]]), made[2]))


def test_weights_tell_reordered_branches_apart_even_if_one_is_damaged():
    assert is_faithful(compare_models(branches([0, 1, 2]), branches([1, 0, 2])))
    comparison = compare_models(branches([0, 1, 2]), branches([1, 0, 2], damaged=1))
    assert pairs(comparison) == {0: 1, 1: 0, 2: 2, 3: 3, 4: 4}
    assert [row.op.id.index for row in comparison.suspects] == [0]


def stack(*, fused, weights=WEIGHTS):
    net = Net()
    x = net.x
    for layer in weights[:3]:
        if fused:
            x = net.dense(x, layer, BIAS, "RELU")
        else:
            x = net.apply("RELU", net.apply("ADD", net.dense(x, layer), net.floats(BIAS)))
    return net.ending(x)


@pytest.mark.parametrize("fused", [True, False])
def test_fused_ops_are_measured_with_their_parts(fused):
    comparison = compare_models(stack(fused=not fused), stack(fused=fused))
    assert pairs(comparison) == ({0: 0, 1: 3, 2: 6} if fused else {0: 0, 3: 1, 6: 2})
    assert is_faithful(comparison)
    assert [entry.op.name for entry in comparison.setup.unpaired] == ["ADD", "RELU"] * 3
    damaged = stack(fused=fused, weights=WEIGHTS[[0, 3, 2]])
    row = compare_models(stack(fused=not fused), damaged).suspects[0]
    assert (row.op.id.index, row.cause) == (1 if fused else 3, "weights")


def swishes(*, whole):
    net = Net()
    x = net.x
    for layer in WEIGHTS[:3]:
        x = net.dense(x, layer)
        if whole:
            x = net.apply("HARD_SWISH", x)
        else:
            gate = net.apply("RELU6", net.apply("ADD", x, net.floats(3)))
            x = net.apply("MUL", net.apply("MUL", x, gate), net.floats(1 / 6))
    return net.ending(x)


def test_an_op_pairs_with_its_decomposition():
    comparison = compare_models(swishes(whole=False), swishes(whole=True))
    assert pairs(comparison) == {0: 0, 1: 4, 2: 5, 3: 9, 4: 10, 5: 14}
    assert is_faithful(comparison)


def two_functions(middle_scale=None):
    net = Net()
    if not middle_scale:
        return net.ending(net.apply("SIN", net.apply("TANH", net.x)))
    x = net.apply("QUANTIZE", net.x, type="uint8", scale=1 / 32, zero=128)
    x = net.apply("QUANTIZE", x, type="int8", scale=middle_scale)
    x = net.apply("TANH", x, type="int8", scale=1 / 128)
    return net.ending(net.apply("SIN", net.apply("DEQUANTIZE", x)))


def test_an_inserted_conversion_is_looked_through_and_can_be_blamed():
    assert is_faithful(compare_models(two_functions(), two_functions(1 / 32)), least=25)
    comparison = compare_models(two_functions(), two_functions(1 / 512))
    assert pairs(comparison) == {0: None, 1: None, 2: 0, 3: None, 4: 1}
    assert (comparison.suspects[0].op.id.index, comparison.suspects[0].cause) == (1, "clipping")
    assert not comparison.setup.unpaired
    row = compare_models(two_functions(1 / 512), two_functions()).suspects[0]
    assert row.label == "op 0 (QUANTIZE before TANH)"


def test_outputs_in_another_order_pair_by_structure():
    def model(order):
        net = Net()
        return net.ending(*[net.apply("SIN", net.x), net.apply("COS", net.x)][::order])

    comparison = compare_models(model(1), model(-1))
    assert [sums.noise for sums in comparison.outputs.values()] == [0, 0]
    assert "outputs in different orders" in comparison.notes[-1]


def test_a_fault_inside_a_loop_is_found_in_its_subgraph():
    reference = load_model(corpus_path("cases/keras_gru_while.tflite"))
    body = reference.subgraphs[2]
    op = next(op for op in body.ops if op.code == "FULLY_CONNECTED")
    weights = body.tensors[op.inputs[1]]
    body = replace(body, tensors={**body.tensors, weights.id: weights.holding(weights.value * 2)})
    subject = replace(reference, subgraphs={**reference.subgraphs, 2: body})
    assert [row.op for row in compare_models(reference, subject).suspects] == [op]


def test_nothing_paired_is_an_error():
    a, b = Net(), Net()
    with pytest.raises(InputError, match="Nothing pairs"):
        compare_models(a.ending(a.apply("SIN", a.x)), b.ending(b.apply("COS", b.x)))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("models/vww_96_float", "models/vww_96_int8"),
        ("models/kws_ref_model_float32", "models/kws_ref_model"),
        ("cases/keras_encoder_float", "cases/keras_encoder_int8"),
        ("cases/keras_encoder_float", "cases/keras_encoder_dynamic"),
    ],
)
def test_real_pairs_pair_fully(first, second):
    models = [load_model(corpus_path(f"{name}.tflite")) for name in (first, second)]
    comparison = compare_models(*models)
    assert not comparison.setup.unpaired
    assert [row.op for row in comparison.rows if row.is_checked] == list(models[1].entry().ops)


def test_float16_weights_behind_a_conversion():
    net = Net()
    halves = net.constant("", "float16", WEIGHTS[0])
    net.op("DEQUANTIZE", [halves], [weights := net.tensor("", "float32", [8, 8])])
    subject = net.ending(net.apply("FULLY_CONNECTED", net.x, weights, None))
    plain = Net()
    (row,) = compare_models(plain.ending(plain.dense(plain.x, WEIGHTS[0])), subject).rows
    assert (row.op.id.index, row.cause) == (1, "weights")
    assert 65 < row.local.snr_db < 85  # eleven bits


@pytest.mark.parametrize(
    "recipe", ["static_wi8_ai16", "dynamic_wi8_afp32", "weight_only_wi8_afp32"]
)
@pytest.mark.filterwarnings("ignore:.*preserve_all_tensors")
def test_the_output_of_litert_quantizer(recipe, tmp_path):
    library = pytest.importorskip("litert_quantizer")
    ranges = {
        t.name: dict(
            zip(("min", "max"), np.float32(t.quantization.real_range(t.type)), strict=True)
        )
        for t in INT8.entry().tensors.values()
        if t.is_quantized and not t.is_constant
    }
    with redirect_stdout(io.StringIO()):
        quantizer = library.Quantizer(str(FLOAT_PATH))
        quantizer.load_quantization_recipe(getattr(library.recipe, recipe)())
        quantizer.quantize(ranges).export_model(str(tmp_path / "q.tflite"))
    subject = load_model(tmp_path / "q.tflite")
    comparison = compare_models(subject, FLOAT, digits(FLOAT, 2))
    assert not comparison.setup.unpaired
    assert {row.op.id.index for row in comparison.rows if row.is_checked} == set(range(16))
    assert is_faithful(comparison, least=25)
    assert comparison.suspects[0].shares["weights"] > 0.1


def biased_loop(is_passed_round, code):
    """The converter passes the bias round the loop in an fp16 model, and not in a float one."""
    net = Net()
    condition, body = net.subgraph("condition"), net.subgraph("body")
    carried = [("int32", []), *[("float32", [8])] * is_passed_round, ("float32", [4, 8])]
    i, *_ = (condition.input("", *entry) for entry in carried)
    limit = condition.constant("", "int32", 3)
    condition.output(apply(condition, "LESS", i, limit, type="bool", shape=[]))
    i, *passed, x = (body.input("", *entry) for entry in carried)
    total = apply(body, "ADD", x, *(passed or [body.constant("", "float32", BIAS)]), shape=[4, 8])
    count = apply(body, "ADD", i, body.constant("", "int32", 1), type="int32", shape=[])
    body.output(count, *passed, apply(body, "TANH", total, shape=[4, 8]))
    inputs = [net.constant("", "int32", 0), *(net.floats(BIAS) for _ in passed), net.x]
    outputs = [net.tensor("", *entry) for entry in carried]
    options = {"cond_subgraph_index": condition.index, "body_subgraph_index": body.index}
    net.op(code, inputs, outputs, options)
    return net.ending(outputs[-1])


@pytest.mark.parametrize("code", ["WHILE", "STABLEHLO_WHILE"])
@pytest.mark.parametrize("is_passed_round", [False, True])
def test_loops_pair_wherever_their_constants_are_kept(is_passed_round, code):
    models = biased_loop(is_passed_round, code), biased_loop(not is_passed_round, code)
    comparison = compare_models(*models)
    assert not comparison.setup.unpaired and not comparison.suspects
    assert [row.name for row in comparison.rows if row.is_checked] == ["LESS", "ADD", "ADD", "TANH"]


def test_a_mask_does_not_hide_the_logits_that_its_range_crushes():
    def attention(is_quantized):
        net = Net()
        logits = net.apply("ADD", net.x, net.floats([0] * 6 + [-1e9] * 2))
        if is_quantized:
            logits = net.apply("QUANTIZE", logits, type="int8", scale=1e9 / 255, zero=127)
            logits = net.apply("DEQUANTIZE", logits)
        return net.ending(net.apply("SOFTMAX", logits, beta=1.0))

    worst = compare_models(attention(False), attention(True)).suspects[0]
    assert (worst.name, worst.local.snr_db) == ("QUANTIZE", pytest.approx(0))
    assert "Masked values" in worst.remark


def test_a_copy_between_scales_is_named():
    def reversing(scale):
        net = Net()
        x = net.apply("QUANTIZE", net.x, type="int8", scale=0.01)
        axis = net.constant("", "int32", [1])
        return net.ending(net.apply("REVERSE_V2", x, axis, type="int8", scale=scale))

    assert not find_faults(reversing(0.01))
    (finding,) = find_faults(reversing(0.02))
    assert "-1.28 to 1.27 is read as -2.56 to 2.54" in finding.problem
    assert compare_models(reversing(0.01), reversing(0.02)).suspects[0].remark == finding.problem
