"""Layout time, and frames a second while panning and zooming, on a large model; and the time
to fold a module.

python benchmarks/graph.py [OPS]

The peer is LiteRT's object API, which only parses the same file.
"""

import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from ai_edge_litert.schema_py_generated import ModelT
from PySide6.QtCore import QEventLoop, QPointF, QTimer
from PySide6.QtWidgets import QApplication
from synthetic import synthetic_model
from timing import cpu_seconds

from opscope.engine.format.writer import serialize_model
from opscope.engine.model import Model
from opscope.inspector.graph.layouter import lay_out
from opscope.inspector.modules import Group, module_tree
from opscope.ui.app import prepare_application
from opscope.ui.core.bridge import Bridge
from opscope.ui.views.graph.panel import GraphPanel

TARGET_FPS = 30
TARGET_FOLD_SECONDS, FOLDED_OPS = 0.1, 3000
FRAMES = 60
WINDOW = (1280, 900)


def watch(name: str, start: Callable[[], object], is_done: Callable[[], bool]) -> None:
    """Prints how long work in the background takes, and the longest that the window waits."""
    ticks = [perf_counter()]
    loop, heartbeat = QEventLoop(), QTimer(interval=1)
    heartbeat.timeout.connect(lambda: ticks.append(perf_counter()))
    heartbeat.timeout.connect(lambda: loop.quit() if is_done() else None)
    heartbeat.start()
    start()
    loop.exec()
    stall = max(after - before for before, after in pairwise(ticks))
    print(f"{name:<28}{ticks[-1] - ticks[0]:7.2f} s, longest stall {stall:.2f} s")


def open_model(panel: GraphPanel, model: Model) -> None:
    watch("model to drawn graph", lambda: panel.set_model(model), lambda: panel.is_ready)


def fold_time(name: str, panel: GraphPanel, groups: Sequence[Group], unfold_first: bool) -> bool:
    """The 95th percentile of folding and unfolding each, up to the painted frame."""

    def toggle(group: Group, unfolded: bool) -> None:
        panel.set_unfolded(group, unfolded)
        while not panel.is_ready:
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        panel.repaint()

    times = [
        cpu_seconds(partial(toggle, group, unfolded), repeats=1)
        for group in groups
        for unfolded in (unfold_first, not unfold_first)
    ]
    median, high, slowest = np.percentile(times, (50, 95, 100)) * 1000
    is_met = bool(high <= TARGET_FOLD_SECONDS * 1000)
    figures = f"{high:7.0f} ms (median {median:.0f}, slowest {slowest:.0f})"
    print(f"{name:<28}{figures}{'' if is_met else '  MISS'}")
    return is_met


def folding(panel: GraphPanel, bridge: Bridge) -> bool:
    model = synthetic_model(FOLDED_OPS, modules=True)
    print(f"{FOLDED_OPS:,} ops in modules; target {TARGET_FOLD_SECONDS * 1000:.0f} ms a fold")
    open_model(panel, model)
    run, *inside = module_tree(model).root.walk()
    stages = [group for group in inside if group.parent is run]
    met = [fold_time(f"the run of {run.repeats} stages", panel, [run], True)]
    panel.set_unfolded(run, True)
    met.append(fold_time("a stage, among folded ones", panel, stages[::10], True))
    watch("unfold all", panel.unfold_all, lambda: panel.is_ready)
    met.append(fold_time("a module, with all unfolded", panel, inside[::40], False))
    with TemporaryDirectory() as folder:
        for suffix in ("svg", "png"):
            save, saved = panel.export_job(Path(folder, f"graph.{suffix}")), list[bool]()
            start = partial(bridge.start_job, lambda _, save=save: save(), saved.append)
            watch(f"export as {suffix}", start, lambda saved=saved: bool(saved))
    return all(met)


def frame_rate(name: str, panel: GraphPanel, move: Callable[[int], object]) -> bool:
    def play() -> None:
        for frame in range(FRAMES):
            move(frame)
            panel.repaint()

    rate = FRAMES / cpu_seconds(play, repeats=1)
    print(f"{name:<28}{rate:7.0f} frames/s{'' if rate >= TARGET_FPS else '  MISS'}")
    return rate >= TARGET_FPS


def main(op_count: int) -> int:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    app = prepare_application()
    model = synthetic_model(op_count)
    content, graph = serialize_model(model), model.entry()
    print(f"{op_count:,} ops; target {TARGET_FPS} frames/s at {WINDOW[0]}×{WINDOW[1]}")
    bridge = Bridge(app)
    panel = GraphPanel(bridge)
    panel.resize(*WINDOW)
    panel.show()
    app.processEvents()
    open_model(panel, model)
    parse = cpu_seconds(lambda: ModelT.InitFromPackedBuf(content, 0), repeats=1)
    print(f"{'layout':<28}{cpu_seconds(lambda: lay_out(model)):7.2f} s; object API {parse:.2f} s")

    camera, met = panel.camera, []
    for zoom in (1, 0.5, 0.25, 0.1, 0.01, camera.fitting_zoom):
        panel.reveal(graph.ops[op_count // 2].id)
        camera.look_at(camera.center, zoom)
        met.append(frame_rate(f"pan at {zoom:.2%}", panel, lambda _: camera.pan(QPointF(0, -12))))
    step = (2 / camera.fitting_zoom) ** (1 / FRAMES)
    met.append(frame_rate("zoom from whole to 200%", panel, lambda _: camera.zoom_by(step)))

    panel.reset_zoom()
    done = {op.id for op in graph.ops[: op_count // 2]}

    def advance(frame: int) -> None:
        current = graph.ops[(op_count // 2 + frame) % op_count].id
        done.add(current)
        panel.set_progress(done, current, None)
        panel.reveal(current)

    met.append(frame_rate("step", panel, advance))
    met.append(folding(panel, bridge))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 10_000))
