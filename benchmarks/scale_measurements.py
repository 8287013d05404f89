"""What scale.py measures, and the files that it measures on."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from time import process_time
from typing import NamedTuple

import numpy as np
from synthetic import synthetic_model

from opscope import Debugger, InputChoice, ModelBuilder, Runtime, compare_models, load_model
from opscope.engine.format.writer import serialize_model
from opscope.engine.limits import Limits
from opscope.engine.model import Model
from opscope.inspector.analyses.calibration import calibrate, quantize
from opscope.inspector.graph.layouter import lay_out
from opscope.inspector.session.demos import DEMOS
from opscope.inspector.session.launch import LaunchRequest
from opscope.inspector.session.settings import Settings

MB = 10**6


class Cost(NamedTuple):
    seconds: float
    mb: float  # the peak, over what was held before


def resident_mb(field: str = "VmRSS") -> float:
    """Or with VmHWM, its peak."""
    (kibibytes,) = re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024 / MB


def cost_of(work: Callable[[], object]) -> Cost:
    before, started = resident_mb(), process_time()
    work()
    return Cost(process_time() - started, resident_mb("VmHWM") - before)


def dense_model(layers: int, width: int, seed: int = 0) -> Model:
    builder = ModelBuilder()
    weights = (np.random.default_rng(seed).random((width, width), np.float32) - 0.5) / width**0.5
    x = builder.input("x", "float32", [1, width])
    for layer in range(layers):
        inputs = [x, builder.constant(f"weights {layer}", "float32", weights), None]
        x = builder.tensor(f"layer {layer}", "float32", [1, width])
        builder.op("FULLY_CONNECTED", inputs, [x])
    builder.output(x)
    return builder.build()


def write_huge_model(path: Path) -> None:
    path.write_bytes(serialize_model(dense_model(layers=60, width=2048)))


def write_synthetic_model(folder: Path, op_count: int) -> Path:
    (path := folder / f"{op_count}.tflite").write_bytes(serialize_model(synthetic_model(op_count)))
    return path


def write_samples(folder: Path, count: int) -> Path:
    model = load_model(DEMOS["digits"].model)
    shape = (count, *model.tensor(model.entry().inputs[0]).shape[1:])
    np.save(path := folder / f"{count}.npy", np.random.default_rng(0).random(shape, np.float32))
    return path


def write_models(folder: Path, count: int) -> list[Path]:
    """Of 4 MB each, so that keeping any of them shows."""
    paths = [folder / f"{seed}.tflite" for seed in range(count)]
    for seed, path in enumerate(paths):
        path.write_bytes(serialize_model(dense_model(layers=16, width=256, seed=seed)))
    return paths


def _outcome(model: Model, started: float) -> tuple[float, float, int]:
    decoded = sum("value" in vars(tensor) for tensor in model.entry().tensors.values())
    return resident_mb("VmHWM"), process_time() - started, decoded


def open_and_lay_out(path: Path) -> tuple[float, float, int]:
    started, debugger = process_time(), Debugger(load_model(path))
    lay_out(debugger.model)
    return _outcome(debugger.model, started)


@contextmanager
def _window(folder: Path) -> Iterator[Callable[[LaunchRequest], Model]]:
    """The real window. Opening a model in it returns once all is computed and drawn."""
    from PySide6.QtCore import QEventLoop, QTimer

    from opscope.ui.app import prepare_application
    from opscope.ui.window.main import MainWindow

    _application = prepare_application()
    window = MainWindow(Settings(folder / "settings.json"), remembers_layout=False)
    window.show()

    def open_model(request: LaunchRequest) -> Model:
        window.document.open(request)
        quiet = 0
        while quiet < 2:  # twice, since showing an answer may ask for more
            loop = QEventLoop()
            QTimer.singleShot(40, loop.quit)
            loop.exec()
            quiet = quiet + 1 if window.is_settled else 0
        window.repaint()
        snapshot = window.bridge.snapshot
        assert snapshot and snapshot.model.name == request.model.name
        assert snapshot.finished == request.run
        return snapshot.model

    yield open_model
    window.close()


def show(path: Path) -> tuple[float, float, int]:
    started = process_time()
    with _window(path.parent) as open_model:
        return _outcome(open_model(LaunchRequest(path)), started)


def open_and_run(path: Path) -> dict[str, Cost]:
    Debugger(synthetic_model(30)).resume()  # so that imports are not counted
    lay_out(synthetic_model(30))
    held = []
    opening = cost_of(lambda: held.append(load_model(path)) or lay_out(held[0]))
    return {"open": opening, "run": cost_of(lambda: _run(held[0]))}


def _run(model: Model, inputs: InputChoice | None = None) -> None:
    stop = Debugger(model, inputs).resume_across_samples()
    assert stop.kind == "end", stop.message


def run_samples(path: Path) -> Cost:
    model = load_model(DEMOS["digits"].model)
    return cost_of(lambda: _run(model, InputChoice(data=path)))


def calibrate_samples(path: Path) -> Cost:
    model = load_model(DEMOS["digits"].model)
    return cost_of(lambda: calibrate(model, InputChoice(data=path)))


def calibrate_many_ops(path: Path) -> Cost:
    model = load_model(path)
    shape = (4, *model.tensor(model.entry().inputs[0]).shape)
    samples = np.random.default_rng(0).random(shape, np.float32)
    return cost_of(lambda: calibrate(model, samples))


def convolutions() -> Model:
    """Four convolutions of 16 channels on a 1080p picture."""
    builder, rng = ModelBuilder(), np.random.default_rng(0)
    x, channels = builder.input("picture", "float32", [1, 1080, 1920, 3]), 3
    for layer in range(4):
        weights = rng.normal(0, 0.1, (16, 3, 3, channels))
        constants = (f"weights {layer}", weights), (f"bias {layer}", np.zeros(16))
        inputs = [x, *(builder.constant(name, "float32", value) for name, value in constants)]
        x, channels = builder.tensor(f"layer {layer}", "float32", [1, 1080, 1920, 16]), 16
        builder.op("CONV_2D", inputs, [x], {"padding": "SAME", "stride_h": 1, "stride_w": 1})
    builder.output(x)
    return builder.build()


def _picture() -> np.ndarray:
    return np.random.default_rng(0).random((1, 1080, 1920, 3), np.float32)


def write_int8_convolutions(path: Path) -> None:
    quantize(calibrate(convolutions(), _picture()), path)


def large_picture(int8: Path | None) -> Cost:
    """A run, or a comparison with the int8 model."""
    model, picture = convolutions(), _picture()
    if int8:
        return cost_of(lambda: compare_models(model, load_model(int8), picture))
    return cost_of(lambda: Debugger(model, picture).resume())


def run_each(paths: list[Path]) -> list[float]:
    return [_run(load_model(path)) or resident_mb() for path in paths]


def show_each(paths: list[Path]) -> list[float]:
    with _window(paths[0].parent) as open_model:
        return [open_model(LaunchRequest(path, run=True)) and resident_mb() for path in paths]


def run_past_budget(budget_mb: int) -> tuple[Cost, float]:
    """Ten times the budget, 2 MB an op; then every value is read back."""
    builder, shape = ModelBuilder(), [MB // 2]
    x, one = builder.input("x", "float32", shape), builder.constant("one", "float32", 1)
    for count in range(5 * budget_mb):
        inputs, x = [x, one], builder.tensor(f"plus {count + 1}", "float32", shape)
        builder.op("ADD", inputs, [x])
    builder.output(x)
    runtime = Runtime(limits=Limits(trace_bytes=budget_mb * MB))
    debugger = Debugger(builder.build(), np.zeros(shape, np.float32), runtime=runtime)

    def run_and_read() -> None:
        debugger.resume()
        assert all(np.all(e.outputs[0] == e.number + 1) for e in debugger.run.events)

    return cost_of(run_and_read), debugger.run.trace.store.bytes_on_disk / MB
