"""The real main window, and someone who sits in front of it."""

import numpy as np
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtWidgets import QApplication

from opscope.engine.building.builder import ModelBuilder
from opscope.engine.format.writer import save_model
from opscope.engine.model import Model
from opscope.inspector.inputs import InputChoice
from opscope.inspector.session.launch import LaunchRequest
from opscope.inspector.session.settings import Settings
from opscope.ui.window.main import MainWindow

from .gestures import User


class Desk(User):
    def __init__(self, qtbot, folder):
        self.qtbot, self.folder = qtbot, folder
        self.settings = Settings(folder / "config" / "settings.json")
        self.start()

    def start(self):
        self.window = MainWindow(self.settings)
        self.window.resize(1280, 800)
        self.window.show()
        self.activate()

    @property
    def page(self):
        """That of the model on show."""
        return self.window.page

    @property
    def bridge(self):
        return self.page.bridge

    @property
    def debug(self):
        return self.page.workspaces.panel("debug")

    def workspace(self, name):
        """Clicks it on the rail, and returns its panel."""
        self.click(self.page.rail.buttons[name])
        return self.page.workspaces.panel(name)

    def activate(self):
        self.window.activateWindow()
        self.qtbot.waitUntil(self.window.isActiveWindow)

    def quit(self):
        while dialog := QApplication.activeModalWidget():
            dialog.reject()
        self.window.close_without_asking()
        self.window.deleteLater()

    def save(self, model, name="model.tflite"):
        save_model(model, self.folder / name)
        return self.folder / name

    def array(self, name, values, type=np.float32):
        np.save(self.folder / name, np.asarray(values, type))
        return self.folder / name

    def open(self, model=None, inputs=None, **request):
        """A path or a model; `inputs` is a path or a choice."""
        path = self.save(model) if isinstance(model, Model) else model
        if inputs and not isinstance(inputs, InputChoice):
            inputs = InputChoice(((None, inputs),))
        self.window.document.open(LaunchRequest(path, inputs=inputs, **request))
        self.settle()

    def settle(self):
        for _ in range(2):
            self.qtbot.wait(1)
            self.qtbot.waitUntil(lambda: self.window.is_settled, timeout=120_000)

    def keys(self, *shortcuts, wait=True):
        self.activate()
        for shortcut in shortcuts:
            keys = QKeySequence(shortcut)[0]
            target = QApplication.focusWidget() or self.window
            self.qtbot.keyClick(target, keys.key(), keys.keyboardModifiers())
            if wait:
                self.settle()

    def menu(self, title, words):
        self.choose(self.window.commands.menus[title], words)

    def drop(self, path):
        data, where = QMimeData(), QPointF(300, 300)
        data.setUrls([QUrl.fromLocalFile(str(path))])
        how = Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier(0)
        for event in (QDragEnterEvent(where, *how), QDropEvent(where, *how)):
            QApplication.sendEvent(self.window, event)
        self.settle()

    @property
    def status(self):
        return self.page.status.message.text()

    @property
    def current(self):
        event = self.bridge.snapshot.event
        return event and (event.op.id.subgraph, event.op.id.index)

    @property
    def figures(self):
        return {name.text(): number.text() for name, number in self.debug.tensor.histogram.cells}

    @property
    def outputs(self):
        return [(line.left, line.right) for line in self.debug.result.outputs.rows]

    def banner(self, name):
        banner = getattr(self.page.messages, name)
        return banner.label.text() if banner.isVisible() else None


def cells(view, heading):
    model = view.model()
    headings = [
        model.headerData(at, Qt.Orientation.Horizontal) for at in range(model.columnCount())
    ]
    return [model.index(row, headings.index(heading)).data() for row in range(model.rowCount())]


def root_of_double_plus_one():
    """Op 0 doubles x, op 1 takes the root, which is NaN below zero, and op 2 adds one."""
    builder = ModelBuilder()
    x = builder.input("x", "float32", [1, 4])
    doubled, root, y = (builder.tensor(name, "float32", [1, 4]) for name in ("2x", "root", "y"))
    builder.op("ADD", [x, x], [doubled])
    builder.op("SQRT", [doubled], [root])
    builder.op("ADD", [root, builder.constant("one", "float32", 1)], [y])
    builder.output(y)
    return builder.build()
