"""The kinds of file that are fuzzed: sound examples, and all that a user would do with one."""

import io
import re
import zlib
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

import fuzz_language as language
import fuzz_user_files as user
import numpy as np
from fuzz_mutations import (
    damage_archive,
    damage_bytes,
    damage_gzip,
    damage_model,
    damage_options,
    damage_text,
)

from opscope.__main__ import main
from opscope.engine.building.builder import ModelBuilder
from opscope.engine.building.recipe import load_recipe
from opscope.engine.errors import OpscopeError
from opscope.engine.execution.backends import Runtime
from opscope.engine.format.reader import load_model
from opscope.engine.format.writer import serialize_model
from opscope.engine.limits import Limits
from opscope.engine.model import Model
from opscope.inspector.analyses.calibration import calibrate, load_calibration, save_calibration
from opscope.inspector.analyses.calibration.ranges_file import write_ranges
from opscope.inspector.analyses.calibration.report import report
from opscope.inspector.analyses.findings import find_faults
from opscope.inspector.commands.exit_codes import BAD_INPUT
from opscope.inspector.commands.results import describe_result, result_lines
from opscope.inspector.debugger import Debugger
from opscope.inspector.debugger.op_measures import declared_measures, measure_events
from opscope.inspector.debugger.outputs import describe_outputs
from opscope.inspector.debugger.reading import read
from opscope.inspector.debugger.saved_run import open_run, save_run
from opscope.inspector.graph import op_details as details
from opscope.inspector.graph.captions import describe_op
from opscope.inspector.graph.layouter import lay_out
from opscope.inspector.graph.live_memory import live_memory
from opscope.inspector.session.demos import DEMOS
from opscope.inspector.tensors.statistics import statistics

# Low, so that a model that is merely large, or loops for long, does not count as a hang.
LIMITS = Limits(tensor_bytes=2**22, loop_iterations=100, trace_events=2000, native_seconds=5)
RUNTIME = Runtime(limits=LIMITS)
_LIMIT_FLAGS = [f"--max-{name.replace('_', '-')}={most}" for name, most in asdict(LIMITS).items()]
_COMMANDS = (
    "info --ops", "run --dump OUT --break-on nan", "fold --fix-shapes -o OUT", "explain --op 0",
    "extract --op 0 --format c -o OUT", "calibrate --data DATA", "compare --against tflm",
)  # fmt: skip
_ROOT = Path(__file__).parents[1]
_FIXTURES = _ROOT / "tests/inspector/debugger/fixtures"
_TOUR = DEMOS["tour"].model


class Seed(NamedTuple):
    name: str
    content: bytes
    damage: Callable[[bytes, Random], bytes]
    use: Callable[[Path], object]  # raises OpscopeError if it refuses the file


def seeds(more_models: Sequence[Path], scratch: Path) -> dict[str, list[Seed]]:
    def seed(path: Path, damage: Callable[[bytes, Random], bytes], use: Callable) -> Seed:
        return Seed(path.name, path.read_bytes(), damage, use)

    guide = (_ROOT / "docs/guides/building-models.md").read_bytes()
    examples = re.findall(rb"```toml[^\n]*\n(.*?)```", guide, re.S)
    looping = sorted(_FIXTURES.glob("*.tflite"))
    demos = [demo.model for demo in DEMOS.values() if demo.model.suffix == ".tflite"]
    models = [*demos, *looping, *more_models]
    runs = {_FIXTURES / f"{path.stem}_version_1.opsrun": load_model(path) for path in looping}
    debugger = Debugger(load_model(DEMOS["digits-int8"].model))
    debugger.resume()
    save_run(debugger, scratch / "digits.opsrun")
    runs[scratch / "digits.opsrun"] = debugger.model
    tour = load_model(_TOUR)
    calibration = calibrate(tour, np.linspace(-1, 1, 768, dtype=np.float32).reshape(1, 16, 16, 3))
    save_calibration(calibration, scratch / "tour.opscal")
    write_ranges(calibration, scratch / "ranges.json")
    external = language.externalized(_TOUR, scratch / "tour.weights")
    return {
        "models": [seed(path, damage_model, _use_model) for path in models],
        "models, by command": [seed(path, damage_model, _use_command) for path in models],
        "custom options": [
            seed(_TOUR, damage_options, _use_model),
            Seed("detection.tflite", _detection(), damage_options, _use_model),
        ],
        "bundles": [
            seed(language.BUNDLE, language.damage_bundle, partial(language.use_bundle, RUNTIME))
        ],
        "external weights": [Seed("external.tflite", external, damage_model, _use_model)],
        "tokenizers": [
            Seed("tokenizer.json", language.tokenizer_json(), damage_text, language.use_tokenizer),
            Seed(
                "pieces.model", language.sentencepiece_model(), damage_bytes, language.use_tokenizer
            ),
        ],
        "recipes": [
            seed(_TOUR.with_suffix(".toml"), damage_text, _use_recipe),
            *(Seed("manual.toml", text, damage_text, _use_recipe) for text in examples),
        ],
        "saved runs": [seed(p, damage_archive, partial(_use_run, m)) for p, m in runs.items()],
        "saved calibrations": [
            seed(scratch / "tour.opscal", damage_gzip, partial(_use_calibration, tour)),
            seed(scratch / "ranges.json", damage_text, partial(_use_calibration, tour)),
        ],
        **_user_files(scratch),
    }


def _user_files(scratch: Path) -> dict[str, list[Seed]]:
    sounds = ("wav", "PCM_16"), ("wav", "FLOAT"), ("flac", "PCM_16")
    return {
        "device logs": [
            Seed(name, log, user.damage_words, user.use_device_log)
            for name, log in user.device_logs().items()
        ],
        "labels": [
            Seed(name, text, damage, user.use_labels)
            for name, text in user.label_files().items()
            for damage in (damage_text, user.damage_words)
        ],
        "truth": [Seed(name, *file, user.use_truth) for name, file in user.truth_files().items()],
        "test sets": [
            Seed("test.npz", user.archived_test_set(), user.damage_arrays, user.use_test_set)
        ],
        "sound": [
            Seed(f"tone.{kind}", user.sound(kind, subtype), user.damage_sound, user.use_sound)
            for kind, subtype in sounds
        ],
        "source recordings": [
            Seed("modules.npz", user.recording(), user.damage_arrays, user.use_recording)
        ],
        "memory plans": [
            Seed("planned.tflite", user.planned_model(), user.damage_plan, user.use_plan)
        ],
        "settings": [
            Seed("settings.json", user.settings_file(scratch), damage_text, user.use_settings)
        ],
    }


def _detection() -> bytes:
    builder = ModelBuilder()
    inputs = [
        builder.input(name, "float32", shape)
        for name, shape in (("boxes", [1, 6, 4]), ("scores", [1, 6, 3]), ("anchors", [6, 4]))
    ]
    outputs = [builder.tensor(name, "float32") for name in ("where", "what", "how sure", "count")]
    options = {
        "max_detections": 3, "max_classes_per_detection": 1, "detections_per_class": 2,
        "use_regular_nms": True, "nms_score_threshold": 0.1, "nms_iou_threshold": 0.5,
        "num_classes": 2, "y_scale": 10.0, "x_scale": 10.0, "h_scale": 5.0, "w_scale": 5.0,
    }  # fmt: skip
    builder.custom_op("TFLite_Detection_PostProcess", inputs, outputs, options)
    builder.output(*outputs)
    return serialize_model(builder.build())


def _use_model(path: Path) -> None:
    model = load_model(path, limits=LIMITS)
    _show(model)
    with suppress(OpscopeError):
        serialize_model(model)
    with suppress(OpscopeError):
        _run(Debugger(model, runtime=RUNTIME))


def _use_command(path: Path) -> None:
    name, *words = _COMMANDS[zlib.crc32(path.read_bytes()) % len(_COMMANDS)].split()
    with TemporaryDirectory(dir=path.parent) as folder:
        places = {"OUT": f"{folder}/out", "DATA": f"{folder}/data.npz"}
        if "DATA" in words:
            values = Debugger(load_model(path, limits=LIMITS), runtime=RUNTIME).sample.values
            np.savez(places["DATA"], *(value[None] for value in values))
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as told:
            code = main([name, str(path), *map(places.get, words, words), *_LIMIT_FLAGS])
    if code == BAD_INPUT:
        assert told.getvalue(), "it gave no reason"
        raise OpscopeError(told.getvalue())


def _use_recipe(path: Path) -> None:
    model = load_recipe(path, limits=LIMITS)
    serialize_model(model)
    with suppress(OpscopeError):
        Debugger(model, runtime=RUNTIME).resume()


def _use_run(model: Model, path: Path) -> None:
    debugger = open_run(model, path, RUNTIME)
    with suppress(OpscopeError):
        _run(debugger)


def _use_calibration(model: Model, path: Path) -> None:
    calibration = load_calibration(model, path)
    with suppress(OpscopeError):
        report(calibration)
        write_ranges(calibration, path.with_name("written.json"))
        report(calibration.choose("percentile"))


def _show(model: Model) -> None:
    declared_measures(model)
    find_faults(model)
    for graph in model.subgraphs.values():
        layout = lay_out(model, graph.index)
        _ = layout.bounds, layout.segments, list(map(layout.route, range(len(layout.edge_boxes))))
        with suppress(OpscopeError):
            live_memory(model, signature=graph.index)
        for op in graph.ops:
            _ = describe_op(op, graph, {}), details.options(op), [*details.operands(model, op, {})]


def _run(debugger: Debugger) -> None:
    for condition in ("nan", "clipping:50%", "outside:-1e6..1e6"):
        debugger.add_breakpoint(condition)
    while debugger.resume().kind == "breakpoint":
        pass
    measure_events(debugger.run, 0, seconds=60)
    find_faults(debugger)
    for graph in debugger.model.subgraphs.values():
        for tensor in graph.tensors:
            with suppress(OpscopeError):
                statistics(read(debugger, tensor))
    with suppress(OpscopeError):
        describe_outputs(debugger)
    list(result_lines(describe_result(debugger, debugger.labels), brief=False))
