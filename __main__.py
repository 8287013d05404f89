"""The `opscope` command: a text command if the first word names one, else the window."""

import gc
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from .engine.collector import seldom_collecting

if TYPE_CHECKING:
    from .inspector.session.launch import LaunchRequest


def _launch(request: "LaunchRequest") -> int:
    with seldom_collecting():
        from .ui.app import launch  # text commands never load Qt

    return launch(request)


def main(arguments: Sequence[str] | None = None) -> int:
    with seldom_collecting():
        from .inspector.commands import dispatch

        if arguments is None:  # The process is ours, and its modules last as long as it does.
            gc.freeze()
    return dispatch(sys.argv[1:] if arguments is None else arguments, _launch)


if __name__ == "__main__":
    sys.exit(main())
