import gc
import os
import subprocess
import sys
import tracemalloc
import weakref

import numpy as np
import pytest

from opscope import Debugger
from opscope.engine.building.builder import ModelBuilder
from opscope.engine.execution.backends import Runtime
from opscope.engine.format.writer import save_model
from opscope.engine.limits import Limits
from opscope.inspector.debugger import write_dump
from opscope.inspector.debugger.saved_run import open_run, save_run
from support import control_flow as models
from support.control_flow import apply, debug, result
from support.graphs import chain

SIZE, OPS = 2**15, 100  # 128 KiB an op
BUDGET = 4 * SIZE * OPS // 10
RUNTIME = Runtime(limits=Limits(trace_bytes=BUDGET))
ZEROS = np.zeros(SIZE, np.float32)


def counting(through_calls):
    """Op i gives i + 1 everywhere."""
    builder = ModelBuilder()
    inside = builder.subgraph("inside")

    def add_one(graph, x):
        return apply(graph, "ADD", x, graph.constant("one", "float32", 1), shape=[SIZE])

    def call(graph, x):
        options = {"decomposition_subgraph_index": inside.index}
        return apply(graph, "STABLEHLO_COMPOSITE", x, shape=[SIZE], options=options)

    inside.output(add_one(inside, inside.input("x", "float32", [SIZE])))
    x = builder.input("x", "float32", [SIZE])
    for _ in range(OPS):
        x = (call if through_calls else add_one)(builder, x)
    builder.output(x)
    return builder.build()


@pytest.mark.parametrize("through_calls", [False, True])
def test_the_budget_holds_on_a_run_ten_times_its_size(through_calls, tmp_path):
    model = counting(through_calls)
    debugger = debug(model, ZEROS, runtime=RUNTIME)
    tracemalloc.start()
    try:
        debugger.resume()
        _, peak_of_running = tracemalloc.get_traced_memory()
        for op in model.entry().ops:
            assert np.all(debugger.value(op.outputs[0]) == op.id.index + 1)
        write_dump(debugger, tmp_path / "dump.npz")
        debugger.edit(model.entry().ops[60].outputs[0], ZEROS)
        debugger.resume()
        save_run(debugger, tmp_path / "run.opsrun")
        del debugger
        gc.collect()
        reopened = open_run(model, tmp_path / "run.opsrun", RUNTIME)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    # Beside the budget: the values in use, a tenth of it each, the events, and a file's index.
    assert peak_of_running < 1.6 * BUDGET
    assert peak < 3 * BUDGET
    assert (result(reopened)[0], result(reopened, reopened.original)[0]) == (39, OPS)


def test_a_run_is_freed_as_soon_as_the_next_begins():
    debugger = debug(models.loop(), runtime=Runtime(limits=Limits(trace_bytes=0)))
    debugger.resume()
    store = weakref.ref(debugger.run.trace.store)
    assert store().bytes_on_disk
    gc.disable()
    try:
        debugger.restart()
        assert store() is None
    finally:
        gc.enable()


@pytest.mark.skipif(sys.platform == "win32", reason="it looks for the process by a signal")
def test_a_program_that_just_ends_leaves_no_spill_file_and_no_child(tmp_path, monkeypatch):
    script = """
import sys, opscope
from opscope.engine.limits import Limits
from opscope.engine.native.process import LITERT
runtime = opscope.Runtime(backend="litert-ref", limits=Limits(trace_bytes=0))
debugger = opscope.Debugger(opscope.load_model(sys.argv[1]), runtime=runtime)
debugger.resume()
print(debugger.run.trace.store.bytes_on_disk, LITERT.child.process.pid)
"""
    save_model(models.loop(), path := tmp_path / "loop.tflite")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    spilled, child = map(int, subprocess.check_output([sys.executable, "-c", script, path]).split())
    assert spilled
    assert list(tmp_path.iterdir()) == [path]
    with pytest.raises(ProcessLookupError):
        os.kill(child, 0)


def test_a_model_is_freed_without_waiting_for_the_cycle_collector():
    gc.disable()
    try:
        debugger = Debugger(chain(3))
        debugger.resume()
        model = weakref.ref(debugger.model)
        del debugger
        assert model() is None
    finally:
        gc.enable()
