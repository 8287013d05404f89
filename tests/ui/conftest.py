import pytest

from opscope.ui.core.context import WindowContext
from opscope.ui.core.style import apply_font_and_style, apply_theme
from opscope.ui.core.theme import LIGHT
from support.gestures import User
from support.window import Desk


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
