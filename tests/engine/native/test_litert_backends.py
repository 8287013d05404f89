import subprocess
import sys

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from opscope.engine.building.builder import ModelBuilder
from opscope.engine.execution.backends import Backend, Runtime
from opscope.engine.execution.errors import NoKernelError, OpError
from opscope.engine.format.reader import parse_model
from opscope.engine.format.schema import OPCODE_NUMBERS
from opscope.engine.format.writer import serialize_model
from opscope.engine.kernels.kernel import Kernel, Plan
from opscope.engine.kernels.view import OpView
from opscope.engine.limits import Limits
from opscope.engine.native.kernels import BUILTIN_OPS
from opscope.engine.native.process import shut_down
from opscope.engine.native.version import LITERT_VERSION, version_warning
from support.cases import Case, Spec, assert_same, by_name, const, given
from support.corpus import corpus_path
from support.oracle import litert_outputs, litert_sequence
from support.processes import child_pid
from support.recurrent import our_sequence, samples_for

ORACLES = {Backend.LITERT_REF: "reference", Backend.LITERT: "optimized", Backend.XNNPACK: "xnnpack"}
REFERENCE = f"litert-ref {LITERT_VERSION}"
FLOAT = Spec("float32")

CONVOLUTION = Case(
    "conv",
    "CONV_2D",
    [
        Spec("int8", (1, 9, 9, 8), 0.05, 3),
        const(Spec("int8", (6, 3, 3, 8), 0.01, span=(-127, 127))),
        const(Spec("int32", (6,), 0.0005)),
    ],
    [Spec("int8", (1, 9, 9, 6), 0.2, -5)],
)
BUCKETIZE = Case(
    "bucketize", "BUCKETIZE", [given([-1, 0.5, 7])], [Spec("int32")], {"boundaries": [0.0, 1.0]}
)
CASES = [
    CONVOLUTION,
    BUCKETIZE,
    Case("scalar", "NEG", [FLOAT], [FLOAT]),
    Case("bool", "LOGICAL_NOT", [Spec("bool", (3,))], [Spec("bool")]),
    Case("float16", "CAST", [Spec("float16", (3,))], [FLOAT]),
    Case("two-outputs", "TOPK_V2", [Spec("float32", (9,)), const(3)], [FLOAT, Spec("int32")]),
    Case("values-decide", "WHERE", [given([True, False, True], "bool")], [Spec("int64")]),
]


def run(content, inputs, backend, **settings):
    """The outputs, and who computed each op."""
    calls = []
    interpreter = Runtime(backend=backend, **settings).interpreter(
        parse_model(content), calls.append
    )
    return interpreter.run(inputs), [call.backend for call in calls]


@pytest.mark.parametrize("backend", ORACLES)
@pytest.mark.parametrize("case", CASES, ids=by_name)
def test_gives_what_that_set_of_kernels_gives(case, backend):
    content, inputs = case.build()
    outputs, backends = run(content, inputs, backend)
    assert_same(outputs, litert_outputs(content, inputs, ORACLES[backend]))
    assert LITERT_VERSION in backends[0]


def test_strings_keep_their_lengths():
    strings = [given([b"a", b"long one", b""], "string"), const([b"a", b"long", b""], "string")]
    case = Case("strings", "EQUAL", strings, [Spec("bool")])
    assert run(*case.build(), Backend.LITERT_REF)[0][0].tolist() == [True, False, True]
    case = Case("strings", "GATHER", [strings[0], const([1, 0])], [Spec("string")])
    assert run(*case.build(), Backend.LITERT_REF)[0][0].tolist() == [b"long one", b"a"]


def test_empty_tensors_pass():
    case = Case("empty", "NEG", [Spec("float32", (0, 3))], [FLOAT])
    assert_same(run(*case.build(), Backend.LITERT_REF)[0], [np.empty((0, 3), np.float32)])


def test_follows_a_resized_input():
    builder = ModelBuilder()
    x, y = builder.input("x", "float32", (-1, 2)), builder.tensor("y", "float32", (-1, 2))
    builder.op("ADD", [x, x], [y])
    builder.output(y)
    interpreter = Runtime(backend=Backend.XNNPACK).interpreter(builder.build())
    for rows in (1, 5, 2):
        value = np.arange(rows * 2, dtype=np.float32).reshape(rows, 2)
        assert_same(interpreter.run([value]), [value * 2])


def test_auto_falls_back_for_a_subgraph_calling_op_and_numpy_does_not():
    builder = ModelBuilder()
    builder.subgraph("unused")
    body = builder.subgraph("sum")
    total = body.tensor("total", "float32")
    body.op("STABLEHLO_ADD", [body.input(name, "float32", ()) for name in "ab"], [total])
    body.output(total)
    x, y = builder.input("x", "float32", (4,)), builder.tensor("y", "float32", (2,))
    window = {"window_dimensions": [2], "window_strides": [2], "body_subgraph_index": body.index}
    builder.op("STABLEHLO_REDUCE_WINDOW", [x, builder.constant("0", "float32", 0)], [y], window)
    builder.output(y)
    content, inputs = serialize_model(builder.build()), [np.float32([1, 2, 3, 4])]
    outputs, backends = run(content, inputs, Backend.AUTO)
    assert (outputs[0].tolist(), backends) == ([3, 7], [REFERENCE])
    with pytest.raises(NoKernelError):
        run(content, inputs, Backend.NUMPY)


def test_auto_prefers_numpy_and_every_backend_prefers_a_plugin():
    content, inputs = Case("max", "MAXIMUM", [FLOAT, FLOAT], [FLOAT]).build()
    assert run(content, inputs, Backend.AUTO)[1] == ["numpy"]
    plugin = Kernel("MAXIMUM", lambda op: Plan(((),), np.fmax), backend="mine")
    for backend in Backend:
        assert run(content, inputs, backend, plugins=(plugin,))[1] == ["mine"]


def test_says_when_xnnpack_declines():
    assert run(*CONVOLUTION.build(), Backend.XNNPACK)[1] == [f"xnnpack in litert {LITERT_VERSION}"]
    declined = f"litert {LITERT_VERSION} (xnnpack declined)"
    assert run(*BUCKETIZE.build(), Backend.XNNPACK)[1] == [declined]


def test_xnnpack_takes_weights_that_derive_from_constants():
    builder = ModelBuilder()
    x, y = builder.input("x", "float32", (1, 2, 2, 1)), builder.tensor("y", "float32", (1, 2, 2, 1))
    weights = builder.tensor("weights", "float32", (1, 1, 1, 1))
    builder.op("DEQUANTIZE", [builder.constant("half", "float16", [[[[3]]]])], [weights])
    builder.op("CONV_2D", [x, weights, builder.constant("bias", "float32", [1])], [y])
    builder.output(y)
    ones = np.ones((1, 2, 2, 1), np.float32)
    outputs, backends = run(serialize_model(builder.build()), [ones], Backend.XNNPACK)
    assert_same(outputs, [ones * 4])
    assert backends[1].startswith("xnnpack")


def test_random_ops_draw_the_sequence_of_their_seeds():
    case = Case("random", "RANDOM_UNIFORM", [const([4])], [FLOAT], {"seed": 1, "seed2": 2})
    content, _ = case.build()
    drawn = our_sequence(content, [[], []], backend=Backend.AUTO)
    np.testing.assert_array_equal(drawn, litert_sequence(content, [[], []]))
    assert not np.array_equal(*drawn)


def test_an_oversized_result_is_refused():
    case = Case("fill", "FILL", [const([1000]), FLOAT], [FLOAT])
    with pytest.raises(OpError, match="float32 1000, over the limit of 100 bytes"):
        run(*case.build(), Backend.LITERT_REF, limits=Limits(tensor_bytes=100))


def test_litert_s_refusal_is_passed_on():
    case = Case("bad", "ADD", [Spec("float32", (2,)), Spec("float32", (3,))], [FLOAT])
    with pytest.raises(OpError, match=r"op 0 \(ADD\): LiteRT refuses it: .*not broadcastable"):
        run(*case.build(), Backend.LITERT_REF)


@pytest.mark.parametrize(
    "name", ["models/dtln_noise_suppression", "models/keyword_scrambled", "ops/call_once_mul"]
)
def test_steps_real_models_with_their_state(name):
    content = corpus_path(f"{name}.tflite").read_bytes()
    samples = samples_for(content)
    ours = our_sequence(content, samples, backend=Backend.LITERT_REF)
    for got, want in zip(ours, litert_sequence(content, samples), strict=True):
        assert_same(got, want)


def test_the_list_of_ops_is_the_wheel_s():
    def is_registered(name):
        content, _ = Case(name, name, [FLOAT], [FLOAT]).build()
        try:
            Interpreter(
                model_content=content, experimental_op_resolver_type=OpResolverType.BUILTIN_REF
            )
        except ValueError as error:
            return "find op" not in str(error)
        return True

    builtin = OPCODE_NUMBERS.keys() - {"CUSTOM", "STABLEHLO_CASE", "STABLEHLO_COMPOSITE"}
    assert set(filter(is_registered, builtin)) == BUILTIN_OPS


def test_resolving_and_preparing_do_not_start_the_child():
    shut_down()
    model = parse_model(BUCKETIZE.build()[0])
    view = OpView.as_declared(model, model.subgraphs[0].ops[0])
    kernels = {backend: Runtime(backend=backend).resolver().resolve(view) for backend in ORACLES}
    kernels[Backend.LITERT_REF].prepare(view)
    assert child_pid() is None


def test_numpy_never_starts_or_imports_litert_s_interpreter(tmp_path):
    path = tmp_path / "model.tflite"
    path.write_bytes(Case("max", "MAXIMUM", [const(FLOAT)] * 2, [FLOAT]).build()[0])
    script = """
import sys
from pathlib import Path
started = []
sys.addaudithook(lambda event, _: event == "subprocess.Popen" and started.append(event))
from opscope.engine.execution.backends import Backend, Runtime
from opscope.engine.format.reader import parse_model
model = parse_model(Path(sys.argv[1]).read_bytes())
for backend in (Backend.NUMPY, Backend.LITERT_REF):
    Runtime(backend=backend).interpreter(model).run([])
    print(len(started), any("litert" in name and "interpreter" in name for name in sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert done.stdout.splitlines() == ["0 False", "1 False"], done.stderr


@pytest.mark.parametrize(
    ("version", "warns"),
    [("2.3.0", True), ("2.4.0", True), ("2.4.1", False), ("2.10.0.dev20270101", False)],
)
def test_warns_of_an_old_release(version, warns):
    assert (version in (version_warning(version) or "")) is warns
