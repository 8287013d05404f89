"""The main window: the menus, and the page of the model on show."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QByteArray, QSize
from PySide6.QtGui import QCloseEvent, QCursor, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow

from opscope.engine.errors import OpscopeError
from opscope.engine.native.process import shut_down
from opscope.inspector.session.settings import Settings
from opscope.ui.core.bridge import Bridge
from opscope.ui.core.context import WindowContext
from opscope.ui.core.icons import icon
from opscope.ui.core.style import apply_font_and_style
from opscope.ui.widgets.files import open_dialog
from opscope.ui.widgets.layout import fitting_the_screen
from opscope.ui.widgets.questions import ask_what_to_do

from .actions import Actions
from .choices import Choices
from .commands import COMPARE_WITH_PARENT
from .document import Document
from .family import Family
from .graph_view import GraphView
from .help import about_dialog, keys_dialog
from .menus import CLOSE_MODEL, MENUS, NEXT_MODEL, REDO, UNDO
from .page import ModelPage
from .theming import Theming
from .welcome import Welcome
from .workspace_stack import WorkspaceStack

_SIZE = QSize(1440, 900)


class MainWindow(QMainWindow):
    def __init__(self, settings: Settings, *, remembers_layout: bool = True) -> None:
        apply_font_and_style()
        super().__init__()
        self._settings, self._remembers_layout = settings, remembers_layout
        self._stored_layout = settings.window if remembers_layout else {}
        self._may_close = False
        self.theming = Theming(settings.window.get("theme", ""), self)
        self.commands: Actions = Actions(self, MENUS)
        self.family: Family = Family(self._make_page)
        self.choices: Choices = Choices(self.family, self.commands.menus)
        self.choices.fill(settings, self.theming)
        self.family.changed.connect(self._refresh)
        self.setCentralWidget(self.family)
        self.welcome = Welcome(self.document, settings.recent)
        self.page.show_until_a_model_opens(self.welcome)
        self.theming.apply()
        self.setWindowIcon(icon("opscope", "accent"))
        self.setAcceptDrops(True)
        self.resize(fitting_the_screen(self, _SIZE))
        self.restoreGeometry(QByteArray.fromHex(self._stored_layout.get("geometry", "").encode()))
        self._refresh()

    @property
    def page(self) -> ModelPage:
        return self.family.current

    @property
    def context(self) -> WindowContext:
        return self.page.context

    @property
    def bridge(self) -> Bridge:
        return self.page.bridge

    @property
    def document(self) -> Document:
        return self.page.document

    @property
    def graph(self) -> GraphView:
        return self.page.graph

    @property
    def workspaces(self) -> WorkspaceStack:
        return self.page.workspaces

    @property
    def is_settled(self) -> bool:
        return self.family.is_settled

    def close_model(self) -> None:
        self._guard_unsaved_work(partial(self.family.close_page, self.page), alone=True)

    def show_palette(self) -> None:
        # Imported late, since the first graph is drawn without it.
        from .palette import Palette

        open_dialog(Palette(self, self.page))

    def show_keys(self) -> None:
        open_dialog(keys_dialog(self))

    def show_about(self) -> None:
        open_dialog(about_dialog(self))

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        urls = event.mimeData().urls()
        event.setAccepted(len(urls) == 1 and urls[0].isLocalFile())

    def dropEvent(self, event: QDropEvent) -> None:
        self.document.take_dropped(Path(event.mimeData().urls()[0].toLocalFile()))

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._may_close and any(page.unsaved_work() for page in self.family.pages):
            event.ignore()
            self._guard_unsaved_work(self.close_without_asking)
            return
        if self._remembers_layout:
            self._remember_layout()
        self.hide()
        self.family.shut()
        shut_down()

    def close_without_asking(self) -> None:
        self._may_close = True
        self.close()

    def _make_page(self) -> ModelPage:
        page = ModelPage(
            self.commands, self._settings, self._guard_unsaved_work, self._stored_layout
        )
        backends = self.commands.menus["Backend"]
        page.context.remedies.register("plugin", lambda: self.choices.ask_for_plugin())
        page.context.remedies.register("backend", lambda: backends.popup(QCursor.pos()))
        return page

    def _refresh(self) -> None:
        page, snapshot = self.page, self.bridge.snapshot
        self.commands.refresh(snapshot)
        self.commands[COMPARE_WITH_PARENT].setEnabled(page.context.parent_model is not None)
        for command in (NEXT_MODEL, CLOSE_MODEL):
            self.commands[command].setEnabled(len(self.family.pages) > 1)
        for command, steps in ((UNDO, -1), (REDO, 1)):
            self.commands[command].setEnabled(page.can_move_in_history(steps))
        self.choices.refresh(snapshot)
        page.toolbar.show_model(page.title, page.relation)
        self.setWindowTitle(f"{page.title} – opscope" if snapshot else "opscope")

    def _remember_layout(self) -> None:
        layout = {"geometry": bytes(self.saveGeometry().toHex().data()).decode()}
        if self.bridge.model:
            layout |= self.workspaces.layout_settings()
        # A failure to save the settings must not keep the window open.
        with suppress(OpscopeError):
            self._settings.remember_window(theme=self.theming.choice, **layout)

    def _guard_unsaved_work(self, proceed: Callable[[], None], *, alone: bool = False) -> None:
        pages = [self.page] if alone else self.family.pages
        if not (edited := [page for page in pages if page.unsaved_work()]):
            proceed()
            return
        is_one = edited == [self.page]
        unsaved = (
            work if is_one else f"{work} in {page.bridge.model and page.bridge.model.name}"
            for page in edited
            for work in page.unsaved_work()
        )
        answers = {"Save": lambda: self._save_each(edited, proceed), "Discard": proceed}
        ask_what_to_do(self, "Unsaved work", f"You have not saved {' or '.join(unsaved)}.", answers)

    def _save_each(self, pages: list[ModelPage], then: Callable[[], None]) -> None:
        if pages:
            self.family.show_page(pages[0])
            pages[0].save(partial(self._save_each, pages[1:], then))
        else:
            then()
