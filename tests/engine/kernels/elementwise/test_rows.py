"""The ops that normalize each row: softmaxes and norms."""

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st

from support.cases import Spec, assert_matches_litert, by_name, given, numpy_outputs
from support.elementwise import ROUNDING, assert_matches_micro, assert_refused, case, quantized

ROWS = (
    Spec("float32", (7,)),
    Spec("float32", (2, 3, 2, 9)),
    Spec("float32", (0, 3)),
    given([[np.nan, 1], [np.inf, 1], [-np.inf, 1], [0, 0], [1e-9, 0], [900, 901]]),
)

CASES = [
    *(case("SOFTMAX", [x], tolerance=ROUNDING, beta=beta) for x in ROWS for beta in (1, 0.3)),
    *(
        case(op, [x], tolerance=ROUNDING)
        for op in ("LOG_SOFTMAX", "L2_NORMALIZATION")
        for x in ROWS
    ),
    *(
        case(
            "LOCAL_RESPONSE_NORMALIZATION",
            [ROWS[1]],
            tolerance=ROUNDING,
            radius=radius,
            bias=2,
            alpha=0.3,
            beta=0.75,
        )
        for radius in (0, 2, 20)
    ),
    case(
        "L2_NORMALIZATION", [given([[0, 0], [1, 0], [1, -1]], "int8", 1)], Spec("int8", (), 2**-7)
    ),
]


@pytest.mark.parametrize("case", CASES, ids=by_name)
def test_matches_litert(case):
    assert_matches_litert(case)


# The op, its input's type, and its output's type, scale and zero point.
FORMS = [
    ("SOFTMAX", "uint8", "uint8", 2**-8, 0),
    ("SOFTMAX", "uint8", "int16", 2**-16, -32768),
    ("SOFTMAX", "int8", "int8", 2**-8, -128),
    ("SOFTMAX", "int8", "int16", 2**-16, -32768),
    ("SOFTMAX", "int16", "int16", 2**-15, 0),
    ("LOG_SOFTMAX", "uint8", "uint8", 2**-4, 255),
    ("LOG_SOFTMAX", "int8", "int8", 2**-4, 127),
    ("L2_NORMALIZATION", "uint8", "uint8", 2**-7, 128),
    ("L2_NORMALIZATION", "int8", "int8", 2**-7, 0),
]


@pytest.mark.parametrize("form", FORMS, ids=lambda form: "-".join(form[:3]))
@hypothesis.given(data=st.data(), depth=st.integers(1, 60), beta=st.sampled_from([1, 0.3, 2.7]))
def test_quantized_matches_litert_and_micro(form, data, depth, beta):
    op, type, output_type, *quantization = form
    x = data.draw(quantized(type, (2, 40, depth), (0.5, 99)))
    options = {"beta": beta} if op == "SOFTMAX" else {}
    rows = case(op, [x], Spec(output_type, x.shape, *quantization), **options)
    assert_matches_litert(rows)
    if type != "uint8":
        assert_matches_micro(rows)


@pytest.mark.parametrize(("depth", "beta", "steps"), [(1024, 1, 64), (8192, 1, 8), (4, 0, 16384)])
def test_flat_rows_on_which_litert_aborts_are_shared_equally(depth, beta, steps):
    x, output = given(np.zeros(depth), "int8", 0.1), Spec("int16", (), 2**-16, -32768)
    (result,) = numpy_outputs(*case("SOFTMAX", [x], output, beta=beta).build())
    assert (result == steps - 32768).all()


ROW = Spec("int8", (3,), 0.1)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (case("SOFTMAX", [Spec("float32")]), "at least 1 dimension"),
        (case("SOFTMAX", [ROW], Spec("int8", (), 2**-8), beta=1), "the zero point -128"),
        (case("SOFTMAX", [ROW], ROW, beta=-1), "its beta is -1"),
        (case("LOG_SOFTMAX", [ROW], ROW), "the scale 1/16"),
        (case("L2_NORMALIZATION", [ROWS[0]], fused_activation_function="RELU"), "activation"),
        (case("LOCAL_RESPONSE_NORMALIZATION", [ROWS[1]], radius=-1), "its radius is -1"),
    ],
)
def test_refuses(case, message):
    assert_refused(case, message)
