"""Tries each preprocessing on the chosen samples, and offers the best."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QPushButton, QWidget

from opscope.inspector.analyses.preprocessing.ranking import (
    COLUMNS,
    PreprocessingRanking,
    rank_preprocessing,
)
from opscope.inspector.debugger import Snapshot
from opscope.inspector.inputs import InputChoice
from opscope.ui.core.bridge import Bridge
from opscope.ui.widgets.job_bar import JobBar
from opscope.ui.widgets.layout import Grow, column, row
from opscope.ui.widgets.rows import RowsView
from opscope.ui.widgets.text import PlainLabel

_TABLE_HEIGHT = 150


class RankingPane(QWidget):
    adopted = Signal(object)  # a Preprocessing

    def __init__(
        self, bridge: Bridge, snapshot: Snapshot, choice: Callable[[], InputChoice]
    ) -> None:
        super().__init__()
        self._snapshot, self._choice = snapshot, choice
        self._ranking: PreprocessingRanking | None = None
        self.try_button = QPushButton("Try preprocessing", autoDefault=False)
        self.try_button.setToolTip("Rank pixel ranges, channel orders and fits by accuracy")
        self.try_button.clicked.connect(self._start)
        self.adopt_button = QPushButton("Use the best", autoDefault=False)
        self.adopt_button.clicked.connect(self._adopt_best)
        self.job = JobBar(bridge)
        self.job.cancel_button.setAutoDefault(False)
        self.job.busy_changed.connect(self.try_button.setHidden)
        self.summary = PlainLabel(wrap=True)
        self.table = RowsView(COLUMNS, sortable=False)
        self.table.setFixedHeight(_TABLE_HEIGHT)
        self.table.chosen.connect(lambda trial: self.adopted.emit(trial.preprocessing))
        buttons = row(self.try_button, self.adopt_button, Grow(self.job))
        column(buttons, self.summary, self.table, on=self, margins=(16, 0, 16, 12))
        self._show(None)

    def clear(self) -> None:
        """For when the samples change, since the ranking was of the old ones."""
        self.job.cancel()
        self.job.say("")
        self._show(None)

    def _start(self) -> None:
        snapshot, choice = self._snapshot, self._choice()
        self._show(None)
        self.job.start(
            "Trying",
            lambda progress: rank_preprocessing(
                snapshot.model,
                choice,
                signature=snapshot.graph.index,
                runtime=snapshot.runtime,
                progress=progress,
            ),
            self._show,
        )

    def _show(self, ranking: PreprocessingRanking | None) -> None:
        self._ranking = ranking
        self.table.set_rows(ranking.trials if ranking else ())
        self.summary.show_text(ranking.summary if ranking else "")
        self.table.setVisible(bool(ranking))
        self.adopt_button.setVisible(bool(ranking and not ranking.best.is_present))

    def _adopt_best(self) -> None:
        if self._ranking:
            self.table.select_key(id(self._ranking.best))
            self.adopted.emit(self._ranking.best.preprocessing)
