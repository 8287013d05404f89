"""The one class in the window that knows about threads.

One worker owns the debugger and publishes snapshots. Long analyses get a thread each. Every
callback, and every signal, arrives on the window's thread.
"""

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from time import monotonic
from typing import TypeVar

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from opscope.engine.errors import OpscopeError
from opscope.engine.model import Model, Op, OpId, TensorId
from opscope.engine.native.gpu import WHILE_COMPILING
from opscope.inspector.debugger import Debugger, Snapshot
from opscope.inspector.debugger.selection import focus, target_to_follow
from opscope.inspector.running.progress import CancelledError, Progress

T = TypeVar("T")
Task = Callable[[], None]

_SLICE_SECONDS = 0.08  # between snapshots while the model runs
_PROGRESS_SECONDS = 0.05
_PAUSE_MILLISECONDS = 50  # longer than between the repeats of a held key


class Job:
    """A long analysis. Cancelling takes effect at its next report of progress."""

    def __init__(self) -> None:
        self.cancelled = False

    def cancel(self) -> None:
        self.cancelled = True


class Bridge(QObject):
    changed = Signal(object)  # Snapshot
    model_changed = Signal(object)  # Model, before `changed`; an edit keeps its `source`
    op_changed = Signal(object)  # the selected OpId, or None
    tensor_changed = Signal(object)  # the selected TensorId, or None
    selection_changed = Signal()  # either of them
    failed = Signal(object)  # a sentence for the user; Signal(str) would drop its remedies
    compiling = Signal(object)  # the Op that is being compiled for the GPU, and then None
    _posted = Signal(object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.snapshot: Snapshot | None = None
        self.op: OpId | None = None
        self.tensor: TensorId | None = None
        self._debugger: Debugger | None = None
        self._wake = threading.Condition()
        self._commands: deque[Task] = deque()
        self._questions: dict[object, Task] = {}
        self._newest: dict[object, object] = {}
        self._jobs: dict[Job, threading.Thread] = {}
        self._put_off: dict[Task, None] = {}
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MILLISECONDS)
        self._pause.timeout.connect(self._catch_up)
        self._unanswered = 0
        self._closed = False
        self._posted.connect(self._run_posted, Qt.ConnectionType.QueuedConnection)
        self._worker = threading.Thread(target=self._work, name="opscope debugger", daemon=True)
        self._worker.start()

    @property
    def model(self) -> Model | None:
        return self.snapshot.model if self.snapshot else None

    @property
    def is_idle(self) -> bool:
        moving = self.snapshot is not None and self.snapshot.moving
        return not (self._unanswered or self._newest or self._jobs or self._put_off or moving)

    def open(
        self,
        make: Callable[[], Debugger],
        then: Callable[[], None] | None = None,
        on_error: Callable[[str], None] | None = None,
    ) -> None:
        """Replace the debugger. If `make` fails, the old one stays."""

        def replace() -> None:
            debugger = make()
            debugger.blocking = False
            self._debugger = debugger

        self._command(replace, (lambda _: then()) if then else None, on_error)

    def replace(self, make: Callable[[Debugger], Debugger]) -> None:
        """Like `open`, for a debugger that is made from the present one."""
        if model := self.model:
            self.open(lambda: make(self._debugger_of(model)))

    def do(
        self,
        command: Callable[[Debugger], T],
        then: Callable[[T], None] | None = None,
        on_error: Callable[[str], None] | None = None,
    ) -> None:
        """Change the debugger. Commands run in order; `then` follows the new snapshot.

        The command is dropped if another file has been opened by its turn.
        """
        if model := self.model:
            self._command(lambda: command(self._debugger_of(model)), then, on_error)

    def ask(
        self,
        owner: object,
        question: Callable[[Debugger], T],
        show: Callable[[T], None],
        on_error: Callable[[str], None] | None = None,
    ) -> None:
        """Read from the debugger. Only the newest question of each owner is answered."""
        if (model := self.model) is None:
            return
        ticket = self._newest[owner] = object()

        def deliver(reply: Task) -> None:
            if self._newest.get(owner) is ticket:
                del self._newest[owner]
                if self.model is model:
                    reply()

        def answer() -> None:
            debugger = self._current()
            current = debugger.model is model  # The question's ids may not exist in another model.
            reply = (
                self._attempt(partial(question, debugger), show, on_error) if current else _nothing
            )
            self._posted.emit(partial(deliver, reply))

        with self._wake:
            self._questions[owner] = answer
            self._wake.notify()

    def after_pause(self, task: Task) -> None:
        """Call it once, when stepping pauses. It is for work that must not hold a step up."""
        self._put_off[task] = None
        self._pause.start()

    def start_job(
        self,
        work: Callable[[Progress], T],
        then: Callable[[T], None],
        on_progress: Callable[[int, int], None] | None = None,
        on_error: Callable[[str], None] | None = None,
        on_end: Task | None = None,
    ) -> Job:
        """Run an analysis that does not touch the debugger. Opening another model cancels it.

        A cancelled job calls only `on_end`; any other calls it before `then` or `on_error`.
        """
        job, last_report = Job(), 0.0
        if self._closed:  # A timer may still fire.
            return job

        def progress(done: int, total: int) -> None:
            nonlocal last_report
            if job.cancelled:
                raise CancelledError
            if on_progress and monotonic() - last_report > _PROGRESS_SECONDS:
                last_report = monotonic()
                self._posted.emit(partial(on_progress, done, total))

        def finish(reply: Task) -> None:
            self._jobs.pop(job).join()
            if on_end:
                on_end()
            if not job.cancelled:
                reply()

        def run() -> None:
            WHILE_COMPILING.set(self._announce_compiling)
            self._posted.emit(
                partial(finish, self._attempt(partial(work, progress), then, on_error))
            )

        self._jobs[job] = threading.Thread(target=run, name="opscope analysis", daemon=True)
        self._jobs[job].start()
        return job

    def select(self, target: OpId | TensorId | None) -> None:
        """Selecting an op also selects its first output.

        A tensor also selects its writer or a reader.
        """
        model = self.model
        op, tensor = focus(model, target, near=self.op) if model and target else (None, None)
        op_changed, tensor_changed = op != self.op, tensor != self.tensor
        self.op, self.tensor = op, tensor
        if op_changed:
            self.op_changed.emit(op)
        if tensor_changed:
            self.tensor_changed.emit(tensor)
        if op_changed or tensor_changed:
            self.selection_changed.emit()

    def close(self) -> None:
        """Stop every thread, and wait for them."""
        for job in self._jobs:
            job.cancel()
        with self._wake:
            self._closed = True
            self._wake.notify()
        for thread in (self._worker, *self._jobs.values()):
            thread.join()
        self._debugger = None

    # On the worker

    def _work(self) -> None:
        WHILE_COMPILING.set(self._announce_compiling)
        while (tasks := self._take_tasks()) is not None:
            for task in tasks:
                task()
            del tasks  # a finished task may hold a whole model
            if self._is_moving():
                self._publish(self._attempt(self._proceed, None, None))

    @contextmanager
    def _announce_compiling(self, op: Op) -> Iterator[None]:
        self._posted.emit(partial(self.compiling.emit, op))
        try:
            yield
        finally:
            self._posted.emit(partial(self.compiling.emit, None))

    def _take_tasks(self) -> list[Task] | None:
        with self._wake:
            while not (self._closed or self._commands or self._questions or self._is_moving()):
                self._wake.wait()
            tasks = [*self._commands, *self._questions.values()]
            self._commands.clear()
            self._questions.clear()
        return None if self._closed else tasks

    def _is_moving(self) -> bool:
        return self._debugger is not None and self._debugger.moving

    def _current(self) -> Debugger:
        assert self._debugger
        return self._debugger

    def _debugger_of(self, model: Model) -> Debugger:
        if self._current().model.source is not model.source:
            raise CancelledError
        return self._current()

    def _proceed(self) -> None:
        if self._debugger:
            self._debugger.proceed(_SLICE_SECONDS)

    def _command(
        self,
        command: Callable[[], T],
        then: Callable[[T], None] | None,
        on_error: Callable[[str], None] | None,
    ) -> None:
        def carry_out() -> T:
            result = command()
            self._proceed()
            return result

        def acknowledge(reply: Task) -> None:
            self._unanswered -= 1
            reply()

        self._unanswered += 1
        with self._wake:
            self._commands.append(
                lambda: self._publish(
                    partial(acknowledge, self._attempt(carry_out, then, on_error))
                )
            )
            self._wake.notify()

    def _publish(self, reply: Task) -> None:
        if self._debugger:
            self._posted.emit(partial(self._show, self._debugger.snapshot()))
        self._posted.emit(reply)

    def _attempt(
        self,
        work: Callable[[], T],
        then: Callable[[T], None] | None,
        on_error: Callable[[str], None] | None,
    ) -> Task:
        """Do the work here, and return what the window's thread should do about it."""
        try:
            result = work()
        except CancelledError:
            return _nothing
        except OpscopeError as error:
            return partial(on_error or self.failed.emit, str(error))
        except MemoryError:
            return partial(on_error or self.failed.emit, "There is not enough memory.")
        except Exception as error:
            return partial(_report_bug, error, on_error)
        return partial(then, result) if then else _nothing

    # On the window's thread

    def _run_posted(self, task: Task) -> None:
        if not self._closed:
            task()

    def _catch_up(self) -> None:
        if self._unanswered or self._newest:  # A step, or its panels, are still under way.
            self._pause.start()
            return
        tasks, self._put_off = self._put_off, {}
        for task in tasks:
            self._run_posted(task)

    def _show(self, snapshot: Snapshot) -> None:
        before, self.snapshot = self.snapshot, snapshot
        if before is None or before.model is not snapshot.model:
            if before and before.model.source is not snapshot.model.source:
                for job in self._jobs:
                    job.cancel()
            self.select(None)
            self.model_changed.emit(snapshot.model)
        if (target := target_to_follow(before, snapshot)) is not None:
            self.select(target)
        self.changed.emit(snapshot)


def _nothing() -> None:
    """The reply to work that nobody waits for."""


def _report_bug(error: Exception, on_error: Callable[[str], None] | None) -> None:
    if on_error:  # so that the panel leaves its busy state
        on_error(f"Something went wrong inside opscope: {error!r}.")
    sys.excepthook(type(error), error, error.__traceback__)
