"""A fault is named exactly where the installed TFLite Micro departs from the true values."""

from dataclasses import replace
from importlib.metadata import version

import numpy as np
import pytest

from opscope.engine.arithmetic import Arithmetic
from opscope.engine.format.reader import parse_model
from opscope.engine.micro_faults import micro_fault
from opscope.engine.native.version import FOLLOWED_MICRO
from support.cases import Case, Spec, by_name, const, given, numpy_outputs
from support.recurrent import micro_sequence

pytest.importorskip("tflite_micro")


def on_device(case):
    content, inputs = case.build()
    return micro_sequence(content, [inputs])[0]


def fault_of(case):
    model = parse_model(case.build()[0])
    return micro_fault(model, model.entry().ops[0])


def device_is_right(case, twin=None):
    """`twin` is the same computation in a form that opscope runs."""
    true = numpy_outputs(*(twin or case).build(), Arithmetic.TFLM)
    device = on_device(case)
    return all(np.allclose(a, b, atol=1e-5) for a, b in zip(true, device, strict=True))


def space_to_batch(type, zero_point, padding, width=(2,)):
    quantization = (0.1, zero_point) if type == "int8" else ()
    block, paddings = [2, *[1] * len(width)], [[0, padding], *[[0, 0]] * len(width)]
    inputs = [Spec(type, (1, 4, *width, 3), *quantization), const(block), const(paddings)]
    output = Spec(type, (2, 2 + padding // 2, *width, 3), *quantization)
    name = f"pad {type} {zero_point} {padding} {width}"
    return Case(name, "SPACE_TO_BATCH_ND", inputs, [output])


def greater(type, scale=None):
    inputs = [Spec(type, (40,), scale, span=(-50, 50))] * 2
    return Case(f"greater {type} {scale}", "GREATER", inputs, [Spec("bool", (40,))])


def layer(op, type, bias_type, bias=(700, -900, 300, 500)):
    x, y = Spec(type, (1, 3, 3, 4), 0.1, span=(-100, 100)), Spec(type, (1, 3, 3, 4), 2.0)
    shape = {"FULLY_CONNECTED": (4, 4), "DEPTHWISE_CONV_2D": (1, 1, 1, 4)}.get(op, (4, 1, 1, 4))
    weights = const(Spec("int8", shape, 0.5, span=(-9, 9)))
    inputs = [const(x.shape), weights, x] if op == "TRANSPOSE_CONV" else [x, weights]
    inputs += [const(given(bias, bias_type, 0.05))] if bias_type else []
    options = {"DEPTHWISE_CONV_2D": {"depth_multiplier": 1}}.get(op, {})
    y = replace(y, shape=(9, 4)) if op == "FULLY_CONNECTED" else y
    return Case(f"{op} {type}", op, inputs, [y], options)


def depthwise(multiplier):
    inputs = [Spec("float32", (1, 3, 3, 2)), const(Spec("float32", (1, 1, 1, 4)))]
    outputs, options = [Spec("float32", (1, 3, 3, 4))], {"depth_multiplier": multiplier}
    return Case(f"multiplier {multiplier}", "DEPTHWISE_CONV_2D", inputs, outputs, options)


def product(scales):
    inputs = [Spec("int8", (3, 4), 0.1), const(Spec("int8", (4, 2), scales, axis=1))]
    return Case(f"product {scales}", "BATCH_MATMUL", inputs, [Spec("int8", (3, 2), 0.4)])


def detection(per_box, classes=3, most=3, regular=False):
    options = {
        "max_detections": most, "max_classes_per_detection": per_box, "num_classes": classes,
        "nms_score_threshold": 0.1, "nms_iou_threshold": 0.5, "use_regular_nms": regular,
        "detections_per_class": 3, "y_scale": 10.0, "x_scale": 10.0, "h_scale": 5.0, "w_scale": 5.0,
    }  # fmt: skip
    shapes = (1, 40, 4), (1, 40, classes + 1), (40, 4)
    boxes, scores, anchors = (Spec("float32", shape, span=(0, 1)) for shape in shapes)
    rows = most * per_box
    outputs = [Spec("float32", shape) for shape in ((1, rows, 4), (1, rows), (1, rows), (1,))]
    name, op = f"detect {per_box} {classes} {most} {regular}", "TFLite_Detection_PostProcess"
    return Case(name, op, [boxes, scores, const(anchors)], outputs, custom_options=options)


FAULTY = [
    (space_to_batch("int8", -128, 2), "unset-padding"),
    (space_to_batch("int8", 5, 2, width=()), "unset-padding"),
    (greater("int16", 0.1), "unset-comparison"),
    (greater("int16"), "unset-comparison"),
    (depthwise(0), "depth-multiplier"),
    (depthwise(1), "depth-multiplier"),
    (product([0.01, 0.02]), "one-scale"),
    (detection(2), "misplaced-detections"),
    (detection(2, most=1), "misplaced-detections"),
    (detection(2, classes=1), "misplaced-detections"),
]
HEALTHY = [
    space_to_batch("int8", -128, 0),
    space_to_batch("int8", 0, 2),
    space_to_batch("float32", 0, 2),
    greater("int8", 0.1),
    greater("int32"),
    greater("float32"),
    depthwise(2),
    product(0.01),
    product([0.01, 0.01]),
    detection(1),
]
LAYERS = ["CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "TRANSPOSE_CONV"]


def test_the_installed_version_is_the_one_that_we_follow():
    assert version("tflite-micro") == FOLLOWED_MICRO


@pytest.mark.parametrize(("case", "kind"), FAULTY, ids=[case.name for case, _ in FAULTY])
def test_a_fault_is_named_and_real(case, kind):
    assert fault_of(case).kind == kind
    assert not device_is_right(case)


@pytest.mark.parametrize("case", HEALTHY, ids=by_name)
def test_a_healthy_twin_is_quiet_and_right(case):
    assert fault_of(case) is None
    assert device_is_right(case)


@pytest.mark.parametrize(
    ("case", "rows"), [(detection(2, regular=True), 3), (detection(2, classes=1, most=1), 1)]
)
def test_several_classes_a_box_can_be_right(case, rows):
    """Neither runtime writes the later rows."""
    true, device = numpy_outputs(*case.build()), on_device(case)
    assert fault_of(case) is None
    assert true[3] == device[3] == rows
    for ours, theirs in zip(true[:3], device[:3], strict=True):
        np.testing.assert_allclose(ours[:, :rows], theirs[:, :rows], atol=1e-5)


@pytest.mark.parametrize("op", LAYERS)
@pytest.mark.parametrize("type", ["int8", "int16"])
@pytest.mark.parametrize("bias_type", [None, "int16", "int32", "int64"])
def test_a_bias_is_named_exactly_where_it_is_misread(op, type, bias_type):
    case = layer(op, type, bias_type)
    if (op, type, bias_type) == ("CONV_2D", "int16", "int16"):  # TFLite Micro refuses it
        assert fault_of(case) is None
        return
    twin = (
        layer(op, type, "int32") if bias_type == "int16" or (type == "int8" and bias_type) else None
    )
    assert device_is_right(case, twin) is (fault_of(case) is None)


def test_a_wide_bias_of_zeros_reads_the_same():
    case, twin = (layer("CONV_2D", "int8", type, [0] * 4) for type in ("int64", "int32"))
    assert fault_of(case) is None
    assert device_is_right(case, twin)


def test_a_transposed_convolution_takes_an_int16_bias_as_in_micro():
    assert device_is_right(layer("TRANSPOSE_CONV", "int16", "int16"))


def test_a_malformed_op_has_no_fault_of_micros():
    assert fault_of(replace(depthwise(1), inputs=[Spec("float32", (2,))])) is None
