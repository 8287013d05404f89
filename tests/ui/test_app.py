import os
import subprocess
import sys

import pytest
from PIL import Image


@pytest.fixture
def opscope(tmp_path):
    """The real command, with no display, from a folder that has an engine.py of its own."""
    (tmp_path / "engine.py").write_text("raise SystemExit('shadowed')")
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    environment = {k: v for k, v in os.environ.items() if k not in hidden}
    environment["XDG_CONFIG_HOME"] = str(tmp_path)

    def run(*arguments):
        command = [sys.executable, "-m", "opscope", *arguments]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120
        )

    return run


pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux lacks a display")


def test_a_screenshot_is_saved_and_no_settings_are(opscope, tmp_path):
    done = opscope("--demo", "--run", "--screenshot", "window.png")
    assert (done.returncode, done.stderr) == (0, "")
    with Image.open(tmp_path / "window.png") as picture:
        assert picture.size == (1280, 800)
        assert len(picture.getcolors(10**6)) > 500
    assert not (tmp_path / "opscope").exists()


def test_a_missing_model_gives_a_sentence_and_no_screenshot(opscope, tmp_path):
    done = opscope("absent.tflite", "--screenshot", "window.png")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "absent.tflite" in done.stderr
    assert not (tmp_path / "window.png").exists()


def test_with_no_display_it_points_to_the_text_commands(opscope):
    done = opscope("--demo")
    assert done.returncode == 2
    assert "no display" in done.stderr
    assert "opscope run" in done.stderr


FIRST_WINDOW_FONTS = """
from PySide6.QtWidgets import QPushButton
from opscope.inspector.session.settings import Settings
from opscope.ui.app import prepare_application
from opscope.ui.window.main import MainWindow
app = prepare_application()
window = MainWindow(Settings())
window.show()
widgets = [window, window.menuBar(), *window.findChildren(QPushButton)]
print({widget.font().pixelSize() == app.font().pixelSize() for widget in widgets})
window.close()
"""


GARBAGE_DURING_A_JOB = """
import threading, weakref
from PySide6.QtCore import QObject, QTimer
from opscope.ui.app import prepare_application
app = prepare_application()
garbage = QObject()
garbage.cycle = garbage
weakref.finalize(garbage, lambda: print(threading.current_thread().name) or app.quit())
del garbage
kept = []
job = threading.Thread(target=lambda: kept.extend([] for _ in range(300_000)), name="job")
job.start()
job.join()
QTimer.singleShot(20_000, lambda: print("never") or app.quit())
app.exec()
"""


def printed_by(script, folder):
    """A new process, since only a process's first application and window are in question."""
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen", "XDG_CONFIG_HOME": str(folder)}
    command = [sys.executable, "-c", script]
    return subprocess.check_output(command, env=environment, text=True, timeout=120)


def test_the_first_window_has_the_applications_font(tmp_path):
    assert printed_by(FIRST_WINDOW_FONTS, tmp_path) == "{True}\n"


def test_only_the_windows_thread_frees_qt_objects_in_cycles(tmp_path):
    assert printed_by(GARBAGE_DURING_A_JOB, tmp_path) == "MainThread\n"
