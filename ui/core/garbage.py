"""Keeps Python's cycle collector on the window's thread.

Python collects on whichever thread allocates next. A worker that frees a Qt object then holds a Qt
lock while it waits for the GIL, and the window freezes for good if it needs that lock.
"""

import gc

from PySide6.QtCore import QObject, QTimer

_INTERVAL_MILLISECONDS = 500


def collect_by_timer(owner: QObject) -> None:
    """Turns automatic collection off. The timer lives as long as `owner`."""
    gc.disable()
    timer = QTimer(owner, interval=_INTERVAL_MILLISECONDS)
    timer.timeout.connect(_collect_if_due)
    timer.start()


def _collect_if_due() -> None:
    is_due = [count > most for count, most in zip(gc.get_count(), gc.get_threshold(), strict=True)]
    if is_due[0]:
        gc.collect(max(generation for generation, due in enumerate(is_due) if due))
