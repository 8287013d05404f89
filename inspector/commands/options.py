"""Flags that several commands share. Each group reaches the command as one value."""

from collections.abc import Callable, Iterable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Any, TypeAlias

import click

from opscope.engine.arithmetic import Arithmetic
from opscope.engine.errors import InputError
from opscope.engine.execution.backends import Backend, Runtime
from opscope.engine.execution.plugins import load_plugin
from opscope.engine.files import note_read, refuse_if_read
from opscope.engine.files.model_files import split_choice
from opscope.engine.limits import Limits
from opscope.inspector.inputs import Decoding, InputChoice, Preprocessing
from opscope.inspector.inputs.output_reading import GUESSED, KINDS
from opscope.inspector.inputs.preprocessing import FITS, PIXEL_RANGES, parse_numbers
from opscope.inspector.text.units import parse_bytes

Callback: TypeAlias = Callable[..., Any]
Decorator: TypeAlias = Callable[[Callback], Callback]

PATH = click.Path(path_type=Path, readable=False)  # whoever opens it says what is wrong
model_argument: Decorator = click.argument("model_path", metavar="MODEL", type=PATH)
json_option: Decorator = click.option("--json", "as_json", is_flag=True, help="Print only JSON.")

_LIMIT_HELP = {
    "tensor_bytes": "The largest tensor.",
    "call_depth": "The deepest nesting of subgraphs.",
    "loop_iterations": "The most iterations of one loop.",
    "native_seconds": "The longest that one op may take in LiteRT.",
    "trace_bytes": "Memory for captured values; the rest goes to a temporary file.",
    "trace_events": "The most ops that one run records.",
}


class ByteCount(click.types.StringParamType):
    name = "size"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return parse_bytes(str(value))
        except InputError as error:
            self.fail(str(error), param, ctx)


def choice(names: Iterable[str]) -> "click.Choice[str]":
    return click.Choice([str(name) for name in names], case_sensitive=False)


def flag_group(keyword: str, build: Callback, *flags: tuple[str, str, dict[str, Any]]) -> Decorator:
    """Adds the flags, and passes `build(**their values)` as `keyword` in their place.

    Each flag is its spelling, its help, and click's settings for it.
    """
    names = [flag.removeprefix("--").replace("-", "_") for flag, _, _ in flags]

    def decorate(callback: Callback) -> Callback:
        @wraps(callback)
        def gather(*args: Any, **values: Any) -> Any:
            built = build(**{name: values.pop(name) for name in names})
            return callback(*args, **values, **{keyword: built})

        decorated: Callback = gather
        for flag, help, settings in reversed(flags):
            decorated = click.option(flag, help=help, **settings)(decorated)
        return decorated

    return decorate


def _named_file(text: str) -> tuple[str | None, Path]:
    """`NAME=FILE`, where either may itself hold an equals sign."""
    splits = [(text[:at], text[at + 1 :]) for at, letter in enumerate(text) if letter == "="]
    readings = [(name, Path(file).expanduser()) for name, file in [(None, text), *splits]]
    return next((r for r in readings if r[1].exists()), readings[min(1, len(splits))])


def _input_choice(
    input: tuple[str, ...], mean: str | None, std: str | None, **flags: Any
) -> InputChoice:
    preprocessing = Preprocessing(
        flags.pop("pixels"),
        parse_numbers(mean or "", "mean"),
        parse_numbers(std or "", "std"),
        *map(flags.pop, ("bgr", "fit", "front_end", "rate", "hop", "stride", "tokenizer")),
    )
    feedback = tuple(map(_feedback_pair, flags.pop("feed_back")))
    files = tuple(map(_named_file, input))
    flags["sentences"] = flags.pop("sentence")
    flags["decoding"] = Decoding(*map(flags.pop, ("decode", "min_score", "max_overlap")))
    return InputChoice(files, preprocessing=preprocessing, feedback=feedback, **flags)


def _feedback_pair(text: str) -> tuple[str, str]:
    name, _, output = text.partition("=")
    if not (name and output):
        raise InputError(f"--feed-back takes INPUT=OUTPUT, not '{text}'.")
    return name, output


def _runtime(backend: str, arithmetic: str, plugin: tuple[Path, ...], **limits: Any) -> Runtime:
    plugins = tuple(kernel for path in plugin for kernel in load_plugin(path))
    given = {k.removeprefix("max_"): value for k, value in limits.items() if value is not None}
    return Runtime(
        backend=Backend(backend),
        arithmetic=Arithmetic(arithmetic),
        plugins=plugins,
        limits=Limits(**given),
    )


def _limit_option(name: str, default: Any) -> tuple[str, str, dict[str, Any]]:
    settings: dict[str, Any] = {"type": click.IntRange(1), "metavar": "N"}
    if name.endswith("bytes"):
        settings, default = {"type": ByteCount()}, f"{default // 2**20}M"
    elif name.endswith("seconds"):
        settings["type"] = click.FloatRange(0, min_open=True)
    return f"--max-{name.replace('_', '-')}", f"{_LIMIT_HELP.get(name, '')} [{default}]", settings


# The command gets `inputs: InputChoice`.
input_options = flag_group(
    "inputs", _input_choice,
    ("--input", "A picture, sound, .npy, .npz, .bin or .csv for one input. Repeat it for more.",
     {"multiple": True, "metavar": "[NAME=]FILE"}),
    ("--data", "A folder of samples, or an .npy, .npz, .bin or .csv of them.", {"type": PATH}),
    ("--labels", "Class names: one a line, or as CSV or JSON.", {"type": PATH, "metavar": "FILE"}),
    ("--truth", "Each sample's class: a CSV, JSON or .npy.", {"type": PATH, "metavar": "FILE"}),
    ("--seed", "For inputs that are left out.", {"type": int, "default": 0}),
    ("--pixels", "The real values that an image becomes.", {"type": choice(PIXEL_RANGES)}),
    ("--mean", "Subtracted from pixels: one number, or one a channel.", {"metavar": "M[,M,M]"}),
    ("--std", "Pixels are then divided by this.", {"metavar": "S[,S,S]"}),
    ("--bgr", "Put blue first.", {"is_flag": True}),
    ("--fit", "How an image is resized.", {"type": choice(FITS), "default": FITS[0]}),
    ("--front-end", "What makes the features: a .tflite for sound, or a .py, which is run.",
     {"type": PATH, "metavar": "FILE"}),
    ("--rate", "The sample rate that sound is converted to.", {"type": int, "metavar": "HZ"}),
    ("--hop", "From one window of sound to the next.", {"type": int, "metavar": "SAMPLES"}),
    ("--stride", "With a front end, from one window of the model to the next.",
     {"type": int, "metavar": "FRAMES"}),
    ("--sentence", "A sample for a text encoder. Repeat it for more.",
     {"multiple": True, "metavar": "TEXT"}),
    ("--tokenizer", "For sentences and .txt files: a tokenizer.json or a SentencePiece model.",
     {"type": PATH, "metavar": "FILE"}),
    ("--zeros", "An input that is all zeros.", {"multiple": True, "metavar": "NAME"}),
    ("--feed-back", "An input that takes an output of the previous sample.",
     {"multiple": True, "metavar": "INPUT=OUTPUT"}),
    ("--decode", f"What the outputs mean: {', '.join(KINDS)}, or a .py, which is run.",
     {"default": GUESSED.kind, "metavar": "KIND"}),
    ("--min-score", f"The least score of a box or a point. [{GUESSED.min_score}]",
     {"type": float, "default": GUESSED.min_score, "metavar": "SHARE"}),
    ("--max-overlap", f"Raw boxes that overlap more are suppressed. [{GUESSED.max_overlap}]",
     {"type": float, "default": GUESSED.max_overlap, "metavar": "SHARE"}),
)  # fmt: skip

_runtime_flags = flag_group(
    "runtime", _runtime,
    ("--backend", "Whose kernels compute.", {"type": choice(Backend), "default": "auto"}),
    ("--arithmetic", "Whose rounding to follow.",
     {"type": choice(Arithmetic), "default": "litert"}),
    ("--plugin", "A file of your own kernels. It is run as Python.",
     {"type": PATH, "multiple": True, "metavar": "FILE.py"}),
    *(_limit_option(limit.name, limit.default) for limit in fields(Limits)),
)  # fmt: skip


def refuse_to_overwrite(outputs: Iterable[Path | None], *sources: Path | None) -> None:
    """Refuses before the work begins what `replace_atomically` would refuse after it."""
    for source in filter(None, sources):
        note_read(split_choice(source)[0])
    written: set[Path] = set()
    for output in filter(None, outputs):
        refuse_if_read(output)
        if output.resolve() in written:
            raise InputError(f"{output} is named for two results; choose another name for one.")
        written.add(output.resolve())


def runtime_options(callback: Callback) -> Callback:
    """The command gets `runtime: Runtime` and `signature: str | None`."""
    signature = click.option("--signature", metavar="KEY", help="The entry point. [subgraph 0]")
    return signature(_runtime_flags(callback))


def run_options(callback: Callback) -> Callback:
    """For a command that runs samples. It gets `as_json`, `inputs`, `signature` and `runtime`."""
    return json_option(input_options(runtime_options(callback)))
