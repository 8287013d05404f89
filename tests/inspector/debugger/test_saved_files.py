import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from opscope.engine.building.builder import ModelBuilder
from opscope.engine.errors import InputError
from opscope.engine.execution.backends import Runtime
from opscope.engine.format.reader import load_model
from opscope.engine.format.writer import serialize_model
from opscope.engine.kernels.kernel import Kernel, Plan
from opscope.engine.limits import Limits
from opscope.engine.model import ElementType, OpId, Quantization, TensorId
from opscope.inspector.debugger import Debugger, write_dump
from opscope.inspector.debugger.saved_run import open_run, save_run
from opscope.inspector.inputs import Decoding, InputChoice
from support import control_flow as models
from support.control_flow import BODY_PRODUCT, BODY_X, X, apply, debug, litert, result
from support.oracle import litert_outputs

FIXTURES = Path(__file__).with_name("fixtures")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved"


def dumped(debugger, path):
    write_dump(debugger, path)
    with np.load(path, allow_pickle=False) as dump:
        return {key: array.tolist() for key, array in dump.items()}


def story(run):
    return [
        (e.op.id, e.stack, e.backend, e.nanoseconds, [value.tobytes() for value in e.results])
        for e in run.events
    ]


def reopened(debugger, path):
    save_run(debugger, path)
    copy = open_run(debugger.model, path)
    assert (story(copy.run), copy.cursor) == (story(debugger.run), debugger.cursor)
    return copy


def test_a_dump_holds_the_inputs_and_all_that_was_computed(path):
    debugger, indices = debug(models.straight()), [0, 2, 4, 5]
    values = litert_outputs(serialize_model(debugger.model), [X], tensors=indices)
    expected = [(f"s0_t{at}", value.tolist()) for at, value in zip(indices, values, strict=True)]
    debugger.step_over()
    assert dumped(debugger, path) == dict(expected[:2])
    debugger.resume()
    debugger.go_to(-1)
    assert dumped(debugger, path) == dict(expected)
    with zipfile.ZipFile(path) as archive:
        assert archive.comment == b"opscope dump 1"


def test_a_dump_holds_a_loops_last_values_and_no_handles(path):
    looping, stateful = debug(models.loop()), debug(models.running_total())
    looping.resume()
    stateful.resume()
    assert dumped(looping, path)[BODY_PRODUCT.key] == [-8, 16, -24]
    assert sorted(dumped(stateful, path)) == ["s0_t0", "s0_t2", "s0_t3", "s0_t4"]


@pytest.mark.parametrize(
    ("type", "values"),
    [("string", [b"a", b"", b"\xff"]), ("bfloat16", [1, -2.5, 3]), ("float8_e5m2", [1, 2, -3])],
)
def test_unusual_types_are_saved_without_pickling(type, values, path):
    builder = ModelBuilder()
    x, shape = builder.input("x", type, [3]), builder.constant("shape", "int32", [3])
    builder.output(apply(builder, "RESHAPE", x, shape, type=type))
    debugger = debug(builder.build(), np.array(values, ElementType(type).dtype))
    debugger.resume()
    assert dumped(debugger, path) == {"s0_t0": values, "s0_t2": values}
    assert result(reopened(debugger, path)) == values


def test_a_run_saved_inside_a_loop_goes_on_from_there(path):
    debugger = debug(models.nested())
    debugger.run_to(OpId(6, 0))
    copy = reopened(debugger, path)
    copy.resume()
    assert result(copy) == litert(models.nested(), X)


@pytest.mark.parametrize(("model", "x"), [(models.running_total(), X), (models.rnn(), X[None])])
def test_a_saved_run_keeps_the_state_that_it_began_with(model, x, path):
    debugger = debug(model, x, x, keep_state=True)
    debugger.resume_across_samples()
    copy = reopened(debugger, path)
    copy.restart()
    copy.resume()
    assert result(copy) == result(debugger) != litert(model, x)


def test_saved_values_are_shown_as_they_were_and_not_computed_again(path):
    wrong = Kernel("ADD", lambda op: Plan(((3,),), lambda a, b: a - b), backend="plugin")
    debugger = debug(models.straight(), runtime=Runtime(plugins=(wrong,)))
    debugger.resume()
    assert result(reopened(debugger, path)) == [9, 81, 1]


def test_clipping_is_known_after_reopening(path):
    builder = ModelBuilder()
    x = builder.input("x", "int8", [3], Quantization(1.0))
    builder.op("ADD", [x, x], [y := builder.tensor("y", "int8", [3], Quantization(1.0))])
    builder.output(y)
    debugger = debug(builder.build(), np.int8([100, 1, 2]))
    debugger.resume()
    assert reopened(debugger, path).clipping(y).above == 1


def test_a_version_1_file_still_opens():
    """Never make these files again: they stand for the ones that users have kept."""
    debugger = open_run(load_model(FIXTURES / "loop.tflite"), FIXTURES / "loop_version_1.opsrun")
    assert (debugger.sample.name, debugger.cursor) == ("sample 0", 5)
    assert debugger.snapshot().edited == (BODY_X,)
    assert debugger.value(BODY_PRODUCT).tolist() == [20, 40, 60]
    assert (result(debugger), result(debugger, debugger.original)) == (
        [-40, -80, -120],
        [8, -16, 24],
    )
    debugger = open_run(load_model(FIXTURES / "total.tflite"), FIXTURES / "total_version_1.opsrun")
    assert debugger.value(TensorId(0, 2)).tolist() == [1001, 998, 1003]
    debugger.resume()
    assert result(debugger) == [-1002, -996, -1006]


def rewritten(path, manifest=(), save=np.savez, **arrays):
    with np.load(path) as saved:
        text = json.dumps(json.loads(saved["manifest"].item()) | dict(manifest))
        members = {**saved, "manifest": np.array(text.encode()), **arrays}
    with path.open("wb") as file:
        save(file, **members)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: rewritten(path, {"version": 2}), "saved by a newer opscope"),
        (lambda path: rewritten(path, {"model": {"name": "b", "sha256": ""}}), "another model"),
        (lambda path: rewritten(path, {"runs": []}), "damaged"),
        (lambda path: rewritten(path, r0_e0_0=np.int8([1, 2, 3])), "damaged"),
        (lambda path: rewritten(path, r0_e0_0=np.array([print], object)), "damaged"),
        (lambda path: rewritten(path, save=np.savez_compressed), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-30]), "damaged"),
        (lambda path: path.unlink(), "No such file"),
    ],
)
def test_a_file_that_does_not_fit_is_refused_in_a_sentence(damage, message, path):
    debugger = debug(models.loop())
    debugger.resume()
    save_run(debugger, path)
    damage(path)
    with pytest.raises(InputError, match=message):
        open_run(debugger.model, path)


def test_a_run_that_passes_a_limit_names_it(path):
    debugger = debug(models.loop())
    debugger.resume()
    save_run(debugger, path)
    with pytest.raises(InputError, match="limit of 2 iterations"):
        open_run(debugger.model, path, Runtime(limits=Limits(loop_iterations=2)))


def test_a_saved_run_remembers_how_its_outputs_are_read(path):
    chosen = Decoding("numbers", min_score=0.6, max_overlap=0.1)
    debugger = Debugger(models.straight(), InputChoice(decoding=chosen))
    assert reopened(debugger, path).dataset.decoding == chosen


def test_a_saved_run_leaves_out_the_users_own_decoder(path):
    debugger = Debugger(models.straight(), InputChoice(decoding=Decoding("mine.py", 0.6)))
    assert reopened(debugger, path).dataset.decoding == Decoding("auto", 0.6)
