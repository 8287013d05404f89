import numpy as np
import pytest

from opscope.engine.errors import InputError
from opscope.engine.execution.backends import Runtime
from opscope.engine.limits import Limits
from opscope.engine.model import OpId, TensorId
from opscope.inspector.debugger.breakpoints import AtOp
from support import control_flow as models
from support.control_flow import BODY_PRODUCT, BODY_X, X, debug, litert, result

LOOP_EVENT, LAST_EVENT = 11, 12


def cursors(debugger, command, count):
    visited = []
    for _ in range(count):
        getattr(debugger, command)()
        visited.append(debugger.cursor)
    return visited


def place(debugger):
    return debugger.event.op.name, [(site.role, site.iteration) for site in debugger.event.stack]


def test_step_over_and_back_pass_a_whole_loop():
    debugger = debug(models.loop())
    assert cursors(debugger, "step_over", 4) == [0, LOOP_EVENT, LAST_EVENT, LAST_EVENT]
    assert debugger.stop.kind == "end"
    assert result(debugger) == litert(models.loop(), X)
    assert cursors(debugger, "step_back", 4) == [LOOP_EVENT, 0, -1, -1]
    assert debugger.stop.kind == "start"


def test_step_into_visits_every_event_once_and_so_does_its_twin():
    debugger = debug(models.loop())
    assert cursors(debugger, "step_into", 13) == list(range(13))
    assert cursors(debugger, "step_back_into", 13) == list(range(11, -2, -1))


def test_step_into_enters_a_loop_that_was_stepped_over():
    debugger = debug(models.loop())
    cursors(debugger, "step_over", 2)
    debugger.step_into()
    assert (debugger.cursor, place(debugger)) == (1, ("LESS", [("condition", 0)]))


def test_step_out_climbs_the_call_stack_a_level_at_a_time():
    debugger = debug(models.nested())
    debugger.add_breakpoint("op:6:0")  # the ADD of the IF's else branch
    debugger.resume()
    assert place(debugger) == ("ADD", [("body", 0), ("body", 1), ("else", 0)])
    debugger.resume()
    assert place(debugger) == ("ADD", [("body", 1), ("body", 1), ("else", 0)])
    for expected in (("IF", [("body", 1), ("body", 1)]), ("WHILE", [("body", 1)]), ("WHILE", [])):
        debugger.step_out()
        assert place(debugger) == expected
    assert result(debugger) == litert(models.nested(), X)


def test_each_moment_shows_its_own_iterations_values():
    debugger = debug(models.loop())
    debugger.resume()
    events = list(debugger.run.events)
    for event, before, after in ((8, 4, 8), (2, 1, 2), (5, 2, 4)):
        debugger.go_to(event)
        assert debugger.value(BODY_X).tolist() == (-X * before).tolist()
        assert debugger.value(BODY_PRODUCT).tolist() == (-X * after).tolist()
        assert debugger.producing_event(BODY_PRODUCT).number == event
        assert debugger.value(debugger.run.graph.outputs[0]) is None
        assert debugger.value(TensorId(2, 5)) is None  # the counter: not yet, in this iteration
    debugger.resume()
    assert debugger.run.events == events  # nothing was computed again
    with pytest.raises(InputError, match="no event 13"):
        debugger.go_to(13)


def test_continuing_either_way_stops_at_each_iterations_breakpoint():
    debugger = debug(models.loop())
    debugger.toggle_breakpoint(AtOp(OpId(2, 0)))
    assert cursors(debugger, "resume", 4) == [2, 5, 8, LAST_EVENT]
    assert cursors(debugger, "resume_backwards", 4) == [8, 5, 2, -1]
    assert cursors(debugger, "step_over", 2) == [0, 2]
    debugger.toggle_breakpoint(AtOp(OpId(2, 0)))
    assert debugger.resume().kind == "end"


def test_run_to_goes_forwards_if_it_can_and_else_back():
    debugger = debug(models.loop())
    targets = (BODY_PRODUCT, OpId(2, 0), OpId(0, 1), OpId(2, 0), OpId(0, 0))
    visited = [debugger.run_to(target) and debugger.cursor for target in targets]
    assert visited == [2, 5, LOOP_EVENT, 8, 0]


def test_a_snapshot_counts_only_this_iterations_ops_as_done():
    debugger = debug(models.loop())
    debugger.resume()
    debugger.go_to(5)
    snapshot = debugger.snapshot()
    debugger.restart()
    assert snapshot.done == {OpId(0, 0), OpId(1, 0), OpId(2, 0)}
    assert snapshot.event_of(OpId(1, 0)).number == 4
    assert (len(snapshot.events), debugger.run.events) == (13, [])


def endless(**limits):
    return debug(models.loop(count=2**31 - 1, by=1), runtime=Runtime(limits=Limits(**limits)))


def test_an_endless_loop_can_be_paused_and_looked_into():
    debugger = endless()
    debugger.blocking = False
    debugger.resume()
    while len(debugger.run.events) < 50:
        debugger.proceed(0.005)
    assert debugger.moving
    debugger.pause()
    frontier = len(debugger.run.events)
    debugger.proceed()
    assert (debugger.stop.kind, len(debugger.run.events)) == ("pause", frontier)
    assert debugger.event.stack[0].iteration == (frontier - 2) // 3
    assert debugger.value(BODY_X).tolist() == (-X).tolist()


def test_the_first_run_can_be_paused_after_an_edit_has_escaped_its_loop():
    debugger = endless()
    debugger.run_to(OpId(1, 0))
    debugger.blocking = False
    debugger.edit(TensorId(1, 3), np.array(False))
    debugger.resume()
    while not debugger.run.finished:
        debugger.proceed(0.005)
    assert debugger.moving
    debugger.pause()
    assert not debugger.moving


@pytest.mark.parametrize(
    ("limits", "events", "reason"),
    [
        ({"loop_iterations": 10}, 32, "it has reached the limit of 10 iterations"),
        ({"trace_events": 20}, 20, "the run has reached the limit of 20 recorded ops"),
    ],
)
def test_an_endless_loop_stops_at_a_limit_and_stays_there(limits, events, reason):
    debugger = endless(**limits)
    for _ in range(2):
        stop = debugger.resume()
        assert (stop.kind, stop.op.name, stop.reason) == ("error", "WHILE", reason)
        assert len(debugger.run.events) == events
