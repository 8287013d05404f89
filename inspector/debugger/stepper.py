"""Moves a cursor over a run, and stops at breakpoints."""

from abc import ABC, abstractmethod
from itertools import count
from math import inf
from time import perf_counter

from opscope.engine.collector import seldom_collecting
from opscope.engine.errors import InputError
from opscope.engine.execution.trace import Event
from opscope.engine.model import Model, OpId, TensorId
from opscope.inspector.running.places import find_op

from .breakpoints import Breakpoint, parse_breakpoint
from .module_stops import end_of_module
from .motion import Motion, first_event_inside, one_event, to_depth
from .run import Run
from .snapshot import Stop

_run_numbers = count()


class Stepper(ABC):
    """The cursor is the event shown; the frontier, `len(run.events)`, is how far execution got.

    A moving command returns its `Stop`. With `blocking` off it only begins, and the caller
    carries it out through `proceed`, which is how the window stays responsive.
    """

    def __init__(self, subgraph: int) -> None:
        self.subgraph = subgraph
        self.breakpoints: list[Breakpoint] = []
        self.blocking = True
        self.original: Run | None = None  # the unedited run, while an edited one is shown
        self._motion: Motion | None = None
        self._came_from_inside = False  # the last move left a subgraph, and reached its caller

    @property
    @abstractmethod
    def model(self) -> Model: ...

    @abstractmethod
    def _begin_next_sample(self) -> bool:
        """Shows a new run on the next readable sample. False if there is none."""

    @property
    def event(self) -> Event | None:
        return self.run.events[self.cursor] if self.cursor >= 0 else None

    def show(self, run: Run, cursor: int) -> None:
        self.run, self.run_number, self._paused = run, next(_run_numbers), False
        self.go_to(cursor)

    # Moving

    def step_over(self) -> Stop:
        return self._move(to_depth(self._depth))

    def step_over_module(self, path: str | None = None) -> Stop:
        """Runs to the last op of a module: by default the one that the run is in or enters next."""
        op = self.event.op.id if self.event else None
        graph = self.model.subgraphs[op.subgraph if op else self.subgraph]
        end = end_of_module(self.model, graph, graph.positions[op] + 1 if op else 0, path)
        return self.run_to(end) if end else self.step_over()

    def step_into(self) -> Stop:
        """On a control-flow op that was stepped over, this goes back to the first op inside it."""
        if self.event and not self._came_from_inside:
            first = first_event_inside(self.run.events, self.event)
            if first < self.cursor:
                return self.go_to(first)
        return self._move(one_event())

    def step_out(self) -> Stop:
        return self._move(to_depth(self._depth - 1))

    def step_back(self) -> Stop:
        return self._move(to_depth(self._depth, backwards=True))

    def step_back_into(self) -> Stop:
        return self._move(one_event(backwards=True))

    def resume(self) -> Stop:
        return self._move(Motion())

    def resume_backwards(self) -> Stop:
        return self._move(Motion(backwards=True))

    def resume_across_samples(self) -> Stop:
        """Go on through the dataset until a breakpoint trips or an op fails."""
        return self._move(Motion(across_samples=True))

    def run_to(self, target: OpId | TensorId | int) -> Stop:
        """To the op's next event; if it has none ahead, back to its last.

        For a tensor that is the op that writes it; a constant or an input needs no running.
        """
        if isinstance(target, TensorId):
            producer = self.model.subgraphs[target.subgraph].producers.get(target)
            return self.run_to(producer.id) if producer else self.stop
        op = find_op(self.model, target, self.subgraph).id
        numbers = [event.number for event in self.run.events if event.op.id == op]
        ahead = self.run.graph.ops[self.run.state.frames[0].position :]
        may_run_again = op.subgraph != self.subgraph and any(o.called_subgraphs for o in ahead)
        if numbers and numbers[-1] <= self.cursor and not may_run_again:
            return self.go_to(numbers[-1])
        return self._move(Motion(lambda event: event.op.id == op))

    def go_to(self, event: int) -> Stop:
        """Show a past event, or with -1 the start."""
        if not -1 <= event < len(self.run.events):
            raise InputError(f"There is no event {event}; the run has {len(self.run.events)}.")
        self.cursor, self._came_from_inside = event, False
        self._halt(Stop("step", self.event.op) if self.event else Stop("start"))
        return self.stop

    def pause(self) -> None:
        self._paused = True
        if self._motion:
            self._halt(Stop("pause", self.event.op if self.event else None))

    @property
    def moving(self) -> bool:
        return self._motion is not None or (self._original_lags and not self._paused)

    def proceed(self, seconds: float = inf) -> None:
        """Carry on with the current command, for about this long at most."""
        deadline = perf_counter() + seconds
        try:
            with seldom_collecting():
                while self.moving and perf_counter() < deadline:
                    if self._motion:
                        self._advance(self._motion)
                    elif self.original:
                        self.original.step()
        except BaseException:
            self.pause()
            raise

    @property
    def _depth(self) -> int:
        return self.event.depth if self.event else 0

    @property
    def _original_lags(self) -> bool:
        """An edited run is compared with the first one, so that must get to the end too."""
        first = self.original
        return bool(first and self.run.finished and not first.finished and not first.error)

    def _move(self, motion: Motion) -> Stop:
        self._motion, self._depth_at_start, self._paused = motion, self._depth, False
        if self.blocking:
            self.proceed()
        return self.stop

    def _halt(self, stop: Stop) -> None:
        self._motion = None
        self.stop = stop

    def _advance(self, motion: Motion) -> None:
        run, target = self.run, self.cursor + (-1 if motion.backwards else 1)
        if target < 0:
            self.go_to(-1)
        elif target < len(run.events) or run.step():
            self.cursor, event = target, run.events[target]
            self._came_from_inside = not motion.backwards and event.depth < self._depth_at_start
            if reason := next(filter(None, (b.trips(run, event) for b in self.breakpoints)), None):
                self._halt(Stop("breakpoint", event.op, reason))
            elif motion.arrives and motion.arrives(event):
                self._halt(Stop("step", event.op))
        elif run.error:
            self._halt(Stop("error", run.error.op, run.error.reason))
        elif motion.across_samples and self._begin_next_sample():
            self._motion = motion
        else:
            self._halt(Stop("end"))

    # Breakpoints

    def add_breakpoint(self, condition: str | Breakpoint) -> None:
        if (point := self._breakpoint(condition)) not in self.breakpoints:
            self.breakpoints.append(point)

    def remove_breakpoint(self, condition: str | Breakpoint) -> None:
        point = self._breakpoint(condition)
        self.breakpoints = [other for other in self.breakpoints if other != point]

    def toggle_breakpoint(self, point: Breakpoint) -> None:
        (self.remove_breakpoint if point in self.breakpoints else self.add_breakpoint)(point)

    def _breakpoint(self, condition: str | Breakpoint) -> Breakpoint:
        if isinstance(condition, str):
            return parse_breakpoint(condition, self.model, self.subgraph)
        return condition
