from dataclasses import replace

import numpy as np
import pytest

from opscope.engine.building.builder import ModelBuilder
from opscope.engine.errors import InputError
from opscope.engine.execution.backends import Backend, Runtime
from opscope.engine.format.writer import serialize_model
from opscope.inspector.debugger import Debugger
from opscope.inspector.debugger.decoded import set_decoding
from opscope.inspector.inputs import Decoding, InputChoice
from support import control_flow as models
from support.control_flow import X, debug, litert, result
from support.oracle import litert_sequence


@pytest.fixture
def debugger(tmp_path):
    """Samples a, c and f cannot be read; d is far larger than b and e."""
    for name, value in zip("bde", (X, X * 100, X), strict=True):
        np.save(tmp_path / f"{name}.npy", value)
    for name in "acf":
        (tmp_path / f"{name}.npy").write_bytes(b"not an array")
    return Debugger(models.straight(), InputChoice(data=tmp_path))


def test_continuing_across_samples_finds_the_one_that_trips(debugger):
    debugger.add_breakpoint("outside:-100..200")
    stop = debugger.resume_across_samples()
    assert (stop.kind, stop.op.id.index, debugger.sample.name) == ("breakpoint", 0, "d.npy")
    debugger.remove_breakpoint("outside:-100..200")
    for _ in range(2):
        assert debugger.resume_across_samples().kind == "end"
        assert (debugger.sample.name, result(debugger)) == ("e.npy", [49, 1, 121])
        assert [line[:14] for line in debugger.skipped] == [f"Skipped {n}.npy:" for n in "acf"]


def test_an_unreadable_sample_changes_nothing(debugger):
    debugger.step_over()
    with pytest.raises(InputError, match=r"c\.npy"):
        debugger.select_sample(2)
    assert (debugger.sample_index, debugger.cursor) == (1, 0)


def test_a_sample_or_a_model_that_does_not_fit_changes_nothing():
    model = models.straight()
    debugger = debug(model, X, X[:2])
    debugger.step_over()
    with pytest.raises(InputError, match="takes float32 3, not float32 2"):
        debugger.select_sample(1)
    with pytest.raises(InputError, match="takes float32 1×3"):
        debugger.set_model(models.rnn())
    debugger.resume()
    assert (debugger.model, debugger.sample.name) == (model, "sample 0")
    assert result(debugger) == [49, 1, 121]


@pytest.mark.parametrize(("model", "x"), [(models.running_total(), X), (models.rnn(), X[None])])
def test_state_crosses_samples_only_when_it_is_kept(model, x):
    samples = [x, x * 3, -x]
    streamed = litert_sequence(serialize_model(model), [[s] for s in samples])[-1][0].tolist()
    forgetful = debug(model, *samples)
    forgetful.resume_across_samples()
    assert result(forgetful) == litert(model, -x)
    debugger = debug(model, *samples, keep_state=True)
    debugger.resume_across_samples()
    assert result(debugger) == streamed
    for again in (debugger.restart, lambda: debugger.set_runtime(Runtime(backend=Backend.NUMPY))):
        again()
        debugger.resume()
        assert result(debugger) == streamed
    debugger.reset_state()
    debugger.resume()
    assert result(debugger) == litert(model, -x)


def streamed(model, samples):
    results = litert_sequence(serialize_model(model), [[sample] for sample in samples])
    return [outputs[0].tolist() for outputs in results]


@pytest.mark.parametrize("ops_run", [0, 3, 5])
def test_a_sample_that_is_left_halfway_still_updates_the_state(ops_run):
    model, samples = models.running_total(), [X * 50, X]
    debugger = debug(model, *samples, keep_state=True)
    for _ in range(ops_run):
        debugger.step_over()
    debugger.select_sample(1)
    debugger.resume()
    assert result(debugger) == streamed(model, samples)[1]


@pytest.mark.parametrize(("model", "x"), [(models.running_total(), X), (models.rnn(), X[None])])
def test_a_sample_has_the_same_state_whatever_was_viewed_before(model, x):
    samples = [x * ((number * 7 % 11) - 5) for number in range(150)]
    expected, debugger = streamed(model, samples), debug(model, *samples, keep_state=True)
    for index in (11, 0, 149, 148, 74, 75, 75, 3):
        debugger.select_sample(index)
        debugger.resume()
        assert result(debugger) == pytest.approx(np.array(expected[index]), abs=1e-5)


def test_new_inputs_go_on_from_the_state_that_is_kept():
    model = models.running_total()
    debugger, seen = Debugger(model, X * 9, keep_state=True), []
    for _ in range(3):
        debugger.set_inputs(X)
        debugger.resume()
        seen.append(result(debugger))
    assert seen == streamed(model, [X] * 3)


def test_the_chosen_decoding_outlasts_the_fixing_of_input_shapes():
    builder = ModelBuilder()
    builder.output(builder.input("x", "float32", [-1]))
    model = builder.build()
    debugger, chosen = Debugger(model, X), Decoding("numbers", min_score=0.6)
    set_decoding(debugger, chosen)
    graph = model.entry()
    fixed = replace(graph.tensors[graph.inputs[0]], shape=(3,), shape_signature=None)
    debugger.set_model(replace(model, subgraphs={0: replace(graph, tensors={fixed.id: fixed})}))
    assert debugger.dataset.decoding == debugger.choice.decoding == chosen
