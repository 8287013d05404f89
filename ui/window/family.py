"""The open models: one that the user opened, and those that were made from it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget

from opscope.engine.model import Model

from .page import ModelPage

_MOST_EARLIER_EXPORTS = 3  # Each holds a whole model and its run.


class Family(QStackedWidget):
    changed = Signal()  # the page on show, its snapshot or its unsaved work

    def __init__(self, make_page: Callable[[], ModelPage]) -> None:
        super().__init__()
        self._make_page = make_page
        self.pages: list[ModelPage] = []  # each after its parent
        self._opening: list[ModelPage] = []
        self._parents: dict[ModelPage, ModelPage] = {}
        self.current = self._new_page()
        self.pages.append(self.current)

    @property
    def is_settled(self) -> bool:
        return not self._opening and all(page.is_settled for page in self.pages)

    def show_page(self, page: ModelPage, workspace: str | None = None) -> None:
        """The same workspace stays on show, so that two models can be flipped between."""
        workspace = workspace or self.current.workspaces.current
        self.current = page
        self.setCurrentWidget(page)
        page.workspaces.open(workspace)
        page.workspaces.focus()
        self.changed.emit()

    def show_next(self) -> None:
        self.show_page(self.pages[(self.pages.index(self.current) + 1) % len(self.pages)])

    def close_page(self, page: ModelPage) -> None:
        """The last one stays. Its children keep its model, to be compared with."""
        if len(self.pages) > 1:
            at = self.pages.index(page)
            self.pages.remove(page)
            if page is self.current:
                self.show_page(self.pages[max(at - 1, 0)])
            self._discard(page)
            self.changed.emit()

    def shut(self) -> None:
        for page in (*self.pages, *self._opening):
            page.shut()

    def _new_page(self) -> ModelPage:
        page = self._make_page()
        self.addWidget(page)
        page.context.child_requested.connect(partial(self._open_child, page))
        page.document.exported_again.connect(partial(self._open_export, page))
        page.document.replaced.connect(partial(self._keep_only, page))
        page.changed.connect(self.changed)
        page.context.child_models = partial(self._child_models, page)
        return page

    def _child_models(self, parent: ModelPage) -> list[Model]:
        models = (page.bridge.model for page in self.pages if self._parents.get(page) is parent)
        return list(filter(None, models))

    def _open_child(
        self,
        parent: ModelPage,
        made: Path | Model,
        how: str,
        compare: bool,
        workspace: str,
        note: str,
    ) -> None:
        child = self._begin_child(parent, how, workspace)
        if compare:
            child.document.adopted.connect(child.context.compare_with_parent)
        child.document.open_child(made, parent.document, how, note)

    def _open_export(self, parent: ModelPage) -> None:
        child = self._begin_child(parent, "exported again", parent.workspaces.current)
        child.document.open_export(parent.document)

    def _begin_child(self, parent: ModelPage, how: str, workspace: str) -> ModelPage:
        """The child stays out of sight until its model has opened."""
        child = self._new_page()
        child.context.parent_model, child.relation = parent.bridge.model, how
        child.resize(parent.size())
        child.stored_layout = {**parent.stored_layout, **parent.workspaces.layout_settings()}
        self._opening.append(child)
        self._parents[child] = parent

        def adopt() -> None:
            self._opening.remove(child)
            for page in self.pages:
                page.document.hand_file_to(child.document)
            self.pages.append(child)
            self.show_page(child, workspace)
            earlier = [p for p in self.pages if p.document.is_earlier and not p.unsaved_work()]
            for page in earlier[:-_MOST_EARLIER_EXPORTS]:
                self.close_page(page)

        def give_up(reason: str) -> None:
            self._opening.remove(child)
            self._discard(child)
            self.current.bridge.failed.emit(reason)

        child.document.adopted.connect(adopt)
        child.document.not_adopted.connect(give_up)
        return child

    def _keep_only(self, kept: ModelPage) -> None:
        kept.relation = ""
        for page in [page for page in self.pages if page is not kept]:
            self.close_page(page)
        self.changed.emit()

    def _discard(self, page: ModelPage) -> None:
        self._parents.pop(page, None)
        page.shut()
        self.removeWidget(page)
        page.deleteLater()
