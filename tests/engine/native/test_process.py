import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from opscope.engine.execution.backends import Backend, Runtime
from opscope.engine.execution.errors import OpError
from opscope.engine.format.reader import parse_model
from opscope.engine.limits import DEFAULT_LIMITS, Limits
from opscope.engine.native.process import Tool, shut_down
from support.cases import Case, Spec, const, given
from support.processes import child_pid

NEGATE = Case("negate", "NEG", [Spec("float32", (3,))], [Spec("float32")])
# The reference aborts on a flat row of 512.
ABORTS = Case(
    "aborts",
    "SOFTMAX",
    [given(np.zeros((1, 512)), "int8", 0.1)],
    [Spec("int8", (), 1 / 256, -128)],
    {"beta": 1.0},
)
# Some 10**12 comparisons.
ENDLESS = Case(
    "endless",
    "MAX_POOL_2D",
    [const(Spec("float32", (1, 1000, 1000, 1)))],
    [Spec("float32")],
    {"filter_width": 2000, "filter_height": 2000},
)
SCRIPT = """
import sys
from pathlib import Path
from opscope.engine.execution.backends import Backend, Runtime
from opscope.engine.format.reader import parse_model
from opscope.engine.native.process import LITERT
for path in sys.argv[2:]:
    model = parse_model(Path(path).read_bytes())
    Runtime(backend=Backend(sys.argv[1])).interpreter(model).run([])
    print(LITERT.child and LITERT.child.process.pid, flush=True)
"""


def runner(case, limits=DEFAULT_LIMITS):
    content, inputs = case.build()
    runtime = Runtime(backend=Backend.LITERT_REF, limits=limits)
    interpreter = runtime.interpreter(parse_model(content))
    return lambda *values: interpreter.run(values or inputs)[0]


def assert_negates(negate, value=1):
    assert negate(np.float32([value, 2, 3])).tolist() == [-value, -2, -3]


def test_a_crash_is_an_error_of_that_op_and_loaded_ops_go_on():
    negate = runner(NEGATE)
    assert_negates(negate)
    with pytest.raises(OpError, match=r"op 0 \(SOFTMAX\): LiteRT crashed \("):
        runner(ABORTS)()
    assert_negates(negate)


def test_a_hang_is_an_error_of_that_op():
    with pytest.raises(OpError, match=r"MAX_POOL_2D.*no answer within the limit of 0.3 seconds"):
        runner(ENDLESS, Limits(native_seconds=0.3))()
    assert_negates(runner(NEGATE))


def test_threads_share_one_child():
    def work(first):
        negate = runner(NEGATE)
        for value in range(first, first + 30):
            assert_negates(negate, value)
        return child_pid()

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(work, range(0, 400, 100)))) == 1


def test_starts_again_after_a_shut_down():
    negate = runner(NEGATE)
    assert_negates(negate)
    assert child_pid()
    shut_down()
    assert child_pid() is None
    assert_negates(negate)


def start_parent(folder, backend, *cases):
    paths = [folder / f"{case.name}.tflite" for case in cases]
    for path, case in zip(paths, cases, strict=True):
        path.write_bytes(case.build()[0])
    command = [sys.executable, "-P", "-c", SCRIPT, backend, *paths]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, cwd=folder, stdout=pipe, stderr=pipe, text=True)


def state_of(pid):
    """Linux's letter: R is running, Z is dead but not yet collected."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


def reaches(pid, state):
    deadline = time.monotonic() + 20
    while time.monotonic() < deadline:
        if state_of(pid) == state:
            return True
        time.sleep(0.02)
    os.kill(pid, signal.SIGKILL)
    return False


QUICK = Case("quick", "ABS", [const(Spec("float32", (3,)))], [Spec("float32", (3,))])
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@on_linux
def test_is_quiet_ignores_the_working_folder_and_ends_with_its_parent(tmp_path):
    for name in ("numpy", "engine", "opscope", "json"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    printed, log = start_parent(tmp_path, "xnnpack", QUICK).communicate()
    assert log == ""
    assert reaches(int(printed), "Z")


@on_linux
def test_ends_in_the_midst_of_an_op_when_its_parent_is_killed(tmp_path):
    with start_parent(tmp_path, "litert-ref", QUICK, ENDLESS) as parent:
        child = int(parent.stdout.readline())
        time.sleep(0.5)
        busy = reaches(child, "R")
        parent.kill()
    assert busy
    assert reaches(child, "Z")


def test_each_call_gets_only_its_own_log():
    printer = Tool("Python", "builtins", "json", "")
    assert [printer.call("print", word).log for word in ("first", "second")] == [
        "first\n",
        "second\n",
    ]
