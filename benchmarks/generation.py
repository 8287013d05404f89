"""Generating with a decoder of SmolLM2-135M's size: time for a token, and memory.

Linux only. Each measurement has a process of its own, and times are processor time.
"""

import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any, NamedTuple

import click
import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from scale_measurements import MB, resident_mb

from opscope import Runtime, generate, load_model, quantize_weights
from opscope.assets.story.decoder import Design, build_decoder
from opscope.engine.format.writer import serialize_model
from opscope.inspector.analyses.generation.conventions import Call, DecoderSignatures

SMOL_LM = {
    "layers": 30, "heads": 9, "key_heads": 3, "head": 64, "hidden": 1536, "vocabulary": 49152,
    "cache": 1280, "prefills": (32,),
}  # fmt: skip
PROMPT = list(range(1, 21))
MOST_SECONDS, MOST_FILE_SIZES, MOST_GROWTH_MB = 0.2, 3, 0.1  # the last for each token
_WARM = 8  # steps after which the allocator has settled


class Measured(NamedTuple):
    first_seconds: float  # from opening the file to the first token
    seconds: float  # for each later token: the median
    best_seconds: float
    peak_mb: float  # beyond the base
    growth_mb: float  # of the peak, for each token


def write_model(path: Path, type: str) -> int:
    """The number of its ops."""
    model = build_decoder(Design(**SMOL_LM, is_int8=type == "int8"))
    if type == "int8":
        path.write_bytes(serialize_model(model))
    else:
        quantize_weights(model, path, type)
    return sum(1 for _ in model.all_ops())


def measure(path: Path, steps: int, break_on: tuple[str, ...]) -> Measured:
    base, started, marks = resident_mb(), process_time(), []

    def mark(done: int, total: int) -> None:
        marks.append((process_time(), resident_mb("VmHWM")))

    generate(load_model(path), PROMPT, steps, break_on=break_on, progress=mark)
    times, peaks = zip(*marks[-steps:], strict=True)
    each = [later - earlier for earlier, later in pairwise(times)]
    growth = (peaks[-1] - peaks[_WARM]) / (steps - 1 - _WARM)
    return Measured(times[0] - started, median(each), min(each), peaks[-1] - base, growth)


def litert_seconds(path: Path, resolver: str) -> float:
    """One decode step on one thread, with the cache passed in and out as ours is."""
    decoder = DecoderSignatures(load_model(path), Runtime())
    inputs = decoder.made_inputs(Call(0, decoder.decode, 0, (1,))) | decoder.empty_caches()
    litert = Interpreter(
        str(path), experimental_op_resolver_type=OpResolverType[resolver], num_threads=1
    )
    decode, times = litert.get_signature_runner("decode"), []
    for _ in range(5):
        started = process_time()
        decode(**inputs)
        times.append(process_time() - started)
    return float(np.median(times))


def alone(work: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


@click.command(help=__doc__)
@click.option("--steps", type=click.IntRange(_WARM + 2), default=40)
@click.option("--type", type=click.Choice(["int8", "int4"]), default="int8")
def main(steps: int, type: str) -> None:
    with TemporaryDirectory() as folder:
        path = Path(folder, "decoder.tflite")
        ops, file_mb = alone(write_model, path, type), path.stat().st_size / MB
        print(f"{ops:,} ops, {file_mb:.0f} MB in {type}, a cache of {SMOL_LM['cache']:,} tokens")
        plain = alone(measure, path, steps, ())
        watched = alone(measure, path, _WARM + 4, ("nan",))
        for name, found in (("generate", plain), ("generate --break-on nan", watched)):
            print(
                f"{name}: {found.seconds:.3f} s a token (at best {found.best_seconds:.3f}), "
                f"{found.first_seconds:.1f} s to the first; "
                f"{found.peak_mb:.0f} MB ({found.peak_mb / file_mb:.1f} × the file), "
                f"growing by {found.growth_mb * 1000:.0f} kB a token"
            )
        peers = {"optimized kernels": "BUILTIN_WITHOUT_DEFAULT_DELEGATES", "XNNPACK": "BUILTIN"}
        for name, resolver in peers.items():
            print(f"LiteRT, {name}: {alone(litert_seconds, path, resolver):.3f} s a token")
    targets = {
        f"{MOST_SECONDS} s a token": plain.seconds <= MOST_SECONDS,
        f"{MOST_FILE_SIZES} × the file": plain.peak_mb <= MOST_FILE_SIZES * file_mb,
        "no growth": plain.growth_mb <= MOST_GROWTH_MB,
    }
    for target, is_met in targets.items():
        print(f"{target}: {'met' if is_met else 'MISSED'}")
    sys.exit(0 if all(targets.values()) or type != "int8" else 1)


if __name__ == "__main__":
    main()
