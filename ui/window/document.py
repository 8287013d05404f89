"""The open model: opening, remembering and reloading it, and its inputs and saved runs."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from opscope.engine.errors import OpscopeError
from opscope.engine.execution.backends import Runtime
from opscope.engine.files.model_files import split_choice
from opscope.engine.format.reader import load_model
from opscope.engine.format.writer import save_model
from opscope.engine.model import Model
from opscope.inspector.debugger import Debugger
from opscope.inspector.debugger.saved_run import RUN_SUFFIX, open_run, save_run
from opscope.inspector.inputs import InputChoice
from opscope.inspector.session.demos import DEMOS
from opscope.inspector.session.export_changes import describe_changes
from opscope.inspector.session.launch import LaunchRequest
from opscope.inspector.session.opening import (
    feed_file,
    is_input_file,
    open_child,
    open_debugger,
    settings_of,
    switch_signature,
)
from opscope.inspector.session.settings import ModelSettings, Settings
from opscope.ui.core.context import DEBUG, WindowContext
from opscope.ui.widgets.files import ask_file, ask_save_path

_WATCH_MILLISECONDS = 1000
_REMEMBER_MILLISECONDS = 1500
_RUNS = "Saved runs"


class Guard(Protocol):
    def __call__(self, proceed: Callable[[], None], *, alone: bool = False) -> None:
        """Proceeds once the unsaved work of every open model, or of this one alone, is settled."""


class Document(QObject):
    opening = Signal(str)  # a name
    opened = Signal(list)  # notes for the user
    replaced = Signal()  # An unrelated model has opened in its place.
    changed_on_disk = Signal()
    exported_again = Signal()  # The user wants the new file, as a child of this model.
    adopted = Signal()  # It has opened as a child.
    not_adopted = Signal(object)  # the reason

    def __init__(self, window: QWidget, context: WindowContext, settings: Settings, guard: Guard):
        super().__init__(window)
        self._window, self._context, self._bridge = window, context, context.bridge
        self._settings, self._guard = settings, guard
        self._request = LaunchRequest()
        self.lacks_file = False  # The model was made in the window, and has not been saved.
        self.saved_name = ""  # of such a model, once it has been
        self.is_earlier = False  # A later model has taken over its file.
        self._opened_stamp: tuple[int, int] | None = None
        self._stamp: tuple[int, int] | None = None
        self._remembered: ModelSettings | None = None
        self._inputs_by_subgraph: dict[int, InputChoice] = {}
        # Polled, because watchers lose a file that is replaced, and miss changes on a share.
        self._watch = QTimer(self, interval=_WATCH_MILLISECONDS)
        self._watch.timeout.connect(self._check_disk)
        self._watch.start()
        self._remember_soon = QTimer(self, singleShot=True, interval=_REMEMBER_MILLISECONDS)
        self._remember_soon.timeout.connect(self.remember)
        self._bridge.changed.connect(lambda: self._remember_soon.start())
        context.calibration_data.changed.connect(self._remember_soon.start)

    @property
    def runtime(self) -> Runtime:
        return self._bridge.snapshot.runtime if self._bridge.snapshot else self._request.runtime

    def open(self, request: LaunchRequest) -> None:
        if request.model or request.demo:
            self._guard(partial(self._open, request))
        else:
            self._request = request

    def open_path(self, path: Path) -> None:
        self.open(LaunchRequest(path.absolute(), runtime=self.runtime))

    def open_demo(self, key: str) -> None:
        self.open(LaunchRequest(demo=key, runtime=self.runtime))

    def reload(self) -> None:
        """A file that has changed opens as a child, so that the results of this one stay."""
        path, request = self._request.model, self._reload_request()
        if not (path or request.demo):
            self._context.notice.emit("This model has no file to reload.")
        elif _stamp(path) != self._opened_stamp:
            self.exported_again.emit()
        else:
            self._guard(partial(self._open, request, is_reload=True), alone=True)

    def open_export(self, parent: "Document") -> None:
        parent.remember()
        request, before = parent._reload_request(), parent._context.edits.history
        assert before

        def make(notes: list[str]) -> Debugger:
            debugger = open_debugger(request, self._settings, notes)
            notes.insert(0, describe_changes(before.steps[0].model, debugger.model))
            return debugger

        self._open_as_child(parent, request, make)

    def open_child(self, made: Path | Model, parent: "Document", how: str, note: str) -> None:
        now = parent._bridge.snapshot
        assert now
        path = made.absolute() if isinstance(made, Path) else None

        def make(notes: list[str]) -> Debugger:
            model = made if isinstance(made, Model) else load_model(made, limits=now.runtime.limits)
            origin = f"This model was {how} from {now.model.name}, which stays open."
            notes += filter(None, (origin, note))
            return open_child(model, now, notes)

        def mark_as_new() -> None:
            self.lacks_file = True
            self._context.edits.mark_as_new(f"{how} model")
            self._context.work_changed.emit()

        if path is None:
            self.adopted.connect(mark_as_new)
        self._open_as_child(parent, LaunchRequest(path, runtime=now.runtime), make)

    def hand_file_to(self, later: "Document") -> None:
        """If both are of one file, this one stops watching it and remembering its settings."""
        if self._request.model and self._request.model == later._request.model:
            self._request, self.is_earlier = LaunchRequest(), True

    def ask_for_model(self) -> None:
        kinds = "Models (*.tflite *.lite *.litertlm *.cc *.cpp *.c *.h)"
        ask_file(self._window, "Open a model", self.open_path, kinds)

    def take_dropped(self, path: Path) -> None:
        if self._bridge.snapshot and path.suffix.lower() == RUN_SUFFIX:
            self._open_run(path)
        elif self._bridge.snapshot and is_input_file(path):
            self._bridge.do(partial(feed_file, path=path))
        else:
            self.open_path(path)

    def use_signature(self, key: str) -> None:
        if snapshot := self._bridge.snapshot:
            known = self._inputs_by_subgraph
            known[snapshot.graph.index] = snapshot.choice
            self._bridge.replace(partial(switch_signature, key=key, known=dict(known)))

    def ask_to_save_run(self) -> None:
        def save(path: Path) -> None:
            done = partial(self._context.notice.emit, f"Saved {path}.")
            self._bridge.do(partial(save_run, path=path), lambda _: done())

        if model := self._bridge.model:
            name = Path(model.name).stem + RUN_SUFFIX
            ask_save_path(self._window, "Save the run", save, _RUNS, name)

    def ask_to_save_model(self, then: Callable[[], object]) -> None:
        history = self._context.edits.history
        assert history
        version = history.current

        def done(path: Path) -> None:
            history.mark_kept(version)
            if self.lacks_file:
                self.lacks_file, self.saved_name = False, path.name
            self._context.notice.emit(f"Saved {path}.")
            self._context.work_changed.emit()
            then()

        def save(path: Path) -> None:
            self._bridge.start_job(lambda _: save_model(version.model, path), lambda _: done(path))

        name = f"{Path(version.model.name).stem}_edited.tflite"
        ask_save_path(self._window, "Save the model", save, "Models", name)

    def close(self) -> None:
        self.remember()
        self._watch.stop()

    def ask_for_run(self) -> None:
        ask_file(self._window, "Open a saved run", self._open_run, f"{_RUNS} (*{RUN_SUFFIX})")

    def remember(self) -> None:
        self._remember_soon.stop()
        snapshot, path = self._bridge.snapshot, self._request.model
        if not (snapshot and path) or self._request.screenshot:
            return
        now = settings_of(snapshot, self._inputs_by_subgraph)
        if (calibration_data := self._context.calibration_data.choice) != snapshot.choice:
            now = replace(now, calibration_data=calibration_data)
        # The samples of a saved run or a generation must not replace the remembered inputs.
        if now != self._remembered and snapshot.dataset.preprocessing is not None:
            self._remembered = now
            try:
                self._settings.remember_model(path, now)
            except OpscopeError as error:
                self._context.notice.emit(str(error))

    def _reload_request(self) -> LaunchRequest:
        return LaunchRequest(self._request.model, self._request.demo, runtime=self.runtime)

    def _open(self, request: LaunchRequest, *, is_reload: bool = False) -> None:
        self.remember()
        calibration_data = self._context.calibration_data
        kept = self._settings.of_model(request.model) if request.model else None
        notes: list[str] = []
        stamp = _stamp(request.model)

        def finish() -> None:
            calibration_data.choose(kept.calibration_data if kept and not request.inputs else None)
            if not is_reload:
                self._context.parent_model = None
            usual = "generate" if request.demo and DEMOS[request.demo].prompt else DEBUG
            self._context.workspace_requested.emit(request.workspace or usual)
            self._finish_opening(request, stamp, notes)
            if not is_reload:
                self.replaced.emit()

        self.opening.emit(request.model.name if request.model else "the demo")
        self._bridge.open(partial(open_debugger, request, self._settings, notes), finish)

    def _open_as_child(
        self, parent: "Document", request: LaunchRequest, make: Callable[[list[str]], Debugger]
    ) -> None:
        notes: list[str] = []
        stamp, calibration_data = _stamp(request.model), parent._context.calibration_data.choice

        def finish() -> None:
            self._context.calibration_data.choose(calibration_data)
            self._finish_opening(request, stamp, notes)
            self.adopted.emit()

        self._bridge.open(partial(make, notes), finish, self.not_adopted.emit)

    def _finish_opening(
        self, request: LaunchRequest, stamp: tuple[int, int] | None, notes: list[str]
    ) -> None:
        self._request, self._remembered, self.is_earlier = request, None, False
        self._stamp = self._opened_stamp = stamp
        self.lacks_file, self.saved_name = False, ""
        kept = self._settings.of_model(request.model) if request.model else None
        self._inputs_by_subgraph = dict(kept.other_inputs) if kept else {}
        if kept and (model := self._bridge.model):  # it may have opened on another signature
            with suppress(OpscopeError):
                self._inputs_by_subgraph[model.entry(kept.signature).index] = kept.inputs
        self.remember()
        if request.run:
            self._bridge.do(Debugger.resume)
        self.opened.emit(notes)

    def _open_run(self, path: Path) -> None:
        def reopen(debugger: Debugger) -> Debugger:
            reopened = open_run(debugger.model, path, debugger.runtime)
            reopened.breakpoints, reopened.labels = debugger.breakpoints, debugger.labels
            return reopened

        self.remember()
        self._bridge.replace(reopen)

    def _check_disk(self) -> None:
        stamp = _stamp(self._request.model)
        if stamp and stamp != self._stamp:
            self._stamp = stamp
            self.changed_on_disk.emit()


def _stamp(path: Path | None) -> tuple[int, int] | None:
    try:
        status = split_choice(path)[0].stat() if path else None
    except OSError:
        return None
    return (status.st_mtime_ns, status.st_size) if status else None
