"""Starts the window."""

import gc
import os
import signal
import sys
import traceback
from types import TracebackType

from PySide6.QtCore import QBuffer, QTimer
from PySide6.QtWidgets import QApplication

from opscope.engine.errors import InputError, OpscopeError
from opscope.engine.files import replace_atomically
from opscope.inspector.commands.console import tell
from opscope.inspector.commands.exit_codes import BAD_INPUT, DONE
from opscope.inspector.session.launch import LaunchRequest
from opscope.inspector.session.settings import Settings

from .core.garbage import collect_by_timer
from .window.main import MainWindow
from .workspaces import all_workspaces

_DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
_POLL_MILLISECONDS = 40
_SCREENSHOT_SIZE = (1280, 800)


def launch(request: LaunchRequest) -> int:
    if request.workspace not in (None, *all_workspaces()):
        names = ", ".join(all_workspaces())
        raise InputError(f"There is no workspace '{request.workspace}'; choose from {names}.")
    if sys.platform == "linux" and not any(map(os.environ.get, _DISPLAY_VARIABLES)):
        if not request.screenshot:
            raise OpscopeError(
                "There is no display for the window. The text commands need none: "
                "try `opscope info MODEL`, `opscope run MODEL` or `opscope --help`."
            )
        os.environ.update(QT_QPA_PLATFORM="offscreen", QT_LOGGING_RULES="default.warning=false")
    # Python's own handler would not run until Qt's event loop returns.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    app = prepare_application()
    window = MainWindow(Settings(), remembers_layout=not request.screenshot)
    if request.screenshot:
        window.resize(*_SCREENSHOT_SIZE)
    report_bugs_in(window)
    window.document.open(request)
    window.show()
    if request.screenshot:
        _exit_with_screenshot(window, request.screenshot)
    return app.exec()


def prepare_application() -> QApplication:
    # Each call into Qt releases the GIL, and by default a busy worker then holds it for 5 ms.
    sys.setswitchinterval(0.0005)
    # The modules last for ever, and searching them for cycles would now and then stall a step.
    gc.freeze()
    app = QApplication(["opscope"])
    collect_by_timer(app)
    return app


def report_bugs_in(window: MainWindow) -> None:
    """PySide hands an exception in a slot to this hook, and carries on."""

    def report(
        kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        details = "".join(traceback.format_exception(kind, error, trace))
        sys.stderr.write(details)
        window.page.messages.error.post(
            f"Something went wrong inside opscope: {error!r}. Your model and run are still here.",
            {"Copy the details": lambda: QApplication.clipboard().setText(details)},
        )

    sys.excepthook = report


def _exit_with_screenshot(window: MainWindow, path: os.PathLike[str]) -> None:
    errors: list[str] = []
    settled_before = False

    def poll() -> None:
        nonlocal settled_before
        # Check twice, because showing an answer may start another request.
        if window.is_settled and settled_before:
            timer.stop()
            try:
                if not errors:
                    _save_picture(window, path)
            except OpscopeError as error:
                errors.append(str(error))
            for sentence in errors:
                tell(sentence)
            window.close()
            QApplication.exit(BAD_INPUT if errors else DONE)
        settled_before = window.is_settled

    window.bridge.failed.connect(errors.append)
    timer = QTimer(window, interval=_POLL_MILLISECONDS)
    timer.timeout.connect(poll)
    timer.start()


def _save_picture(window: MainWindow, path: os.PathLike[str]) -> None:
    buffer = QBuffer()
    window.grab().save(buffer, "PNG")
    with replace_atomically(path) as file:
        file.write(buffer.data().data())
