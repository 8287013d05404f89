import gc

import pytest
from PySide6.QtCore import QObject

from opscope.ui.core.context import WindowContext
from opscope.ui.core.garbage import collect_by_timer
from opscope.ui.core.style import apply_font_and_style, apply_theme
from opscope.ui.core.theme import LIGHT
from support.gestures import User
from support.window import Desk


@pytest.fixture(autouse=True)
def collecting_as_the_application_does(qapp):
    owner = QObject()
    collect_by_timer(owner)
    yield
    gc.enable()


@pytest.fixture
def context(qtbot):
    apply_font_and_style()
    apply_theme(LIGHT)
    context = WindowContext()
    yield context
    context.bridge.close()


@pytest.fixture
def user(qtbot, context):
    return User(qtbot, context.bridge)


@pytest.fixture
def desk(qtbot, tmp_path):
    """The main window, with settings of its own, and the gestures to use it."""
    desk = Desk(qtbot, tmp_path)
    yield desk
    desk.quit()


@pytest.fixture
def window(desk):
    return desk.window
