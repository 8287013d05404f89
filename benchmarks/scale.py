"""Time and memory as models, datasets and runs grow. Memory is read from Linux's /proc.

python benchmarks/scale.py [huge] [ops] [samples] [analyses] [models] [budget]

Each figure is taken in a process of its own, whose peak is then that of the figure alone.
"""

import multiprocessing
import os
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import scale_measurements as measurements

MOST_OF_ITS_SIZE = 1.3
MOST_FOR_TEN_TIMES = 13  # linear, with room for caches and the collector
MOST_GROWTH_MB = 10  # from the 10th model to the 50th
TRIES = 3  # of which the fastest counts
BUDGET_MB = 100
MOST_CALIBRATING = measurements.Cost(seconds=8.5, mb=380)
MOST_COMPARING_RUNS = 1.65
MOST_OF_THE_BUDGET = 1.3


def alone(measure: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, *arguments).result()


def verdict(name: str, figures: str, is_met: bool) -> bool:
    print(f"{name:<34}{figures}{'' if is_met else '  MISS'}", flush=True)
    return is_met


def huge(folder: Path) -> list[bool]:
    alone(measurements.write_huge_model, path := folder / "huge.tflite")
    size, met = path.stat().st_size / measurements.MB, []
    for name, measure in (
        ("laid out", measurements.open_and_lay_out),
        ("in the window", measurements.show),
    ):
        peak, seconds, decoded = alone(measure, path)
        figures = (
            f"{seconds:.1f} s; the whole process peaks at {peak:,.0f} MB, {peak / size:.2f} of "
            f"its size (target {MOST_OF_ITS_SIZE}); {decoded} weights decoded"
        )
        is_met = peak <= MOST_OF_ITS_SIZE * size and not decoded
        met.append(verdict(f"{size:,.0f} MB model, {name}", figures, is_met))
    return met


def tenfold(name: str, few: measurements.Cost, many: measurements.Cost) -> bool:
    """Under a megabyte is noise, so it counts as one."""
    time, memory = many.seconds / few.seconds, max(many.mb, 1) / max(few.mb, 1)
    figures = (
        f"{few.seconds:.2f} to {many.seconds:.2f} s (×{time:.1f}); "
        f"{few.mb:.1f} to {many.mb:.1f} MB (×{memory:.1f})"
    )
    return verdict(name, figures, max(time, memory) <= MOST_FOR_TEN_TIMES)


def ops(folder: Path) -> list[bool]:
    paths = [measurements.write_synthetic_model(folder, count) for count in (1000, 10_000)]
    sizes = [[alone(measurements.open_and_run, path) for _ in range(TRIES)] for path in paths]
    return [
        tenfold(f"1,000 to 10,000 ops, {step}", *(min(t[step] for t in tries) for tries in sizes))
        for step in ("open", "run")
    ]


def samples(folder: Path) -> list[bool]:
    paths = [measurements.write_samples(folder, count) for count in (500, 5000)]
    return [
        tenfold(f"500 to 5,000 samples, {name}", *(alone(measure, path) for path in paths))
        for name, measure in (
            ("run", measurements.run_samples),
            ("calibrate", measurements.calibrate_samples),
        )
    ]


def analyses(folder: Path) -> list[bool]:
    cost = alone(
        measurements.calibrate_many_ops, measurements.write_synthetic_model(folder, 10_000)
    )
    most = MOST_CALIBRATING
    figures = f"{cost.seconds:.1f} s, {cost.mb:.0f} MB (targets {most.seconds} s, {most.mb} MB)"
    is_met = cost.seconds <= most.seconds and cost.mb <= most.mb
    met = [verdict("calibrating 10,000 ops, 4 samples", figures, is_met)]
    alone(measurements.write_int8_convolutions, int8 := folder / "int8.tflite")
    run, compared = (alone(measurements.large_picture, other).mb for other in (None, int8))
    figures = f"{compared:,.0f} MB, a run {run:,.0f} MB (target {MOST_COMPARING_RUNS} runs)"
    return [*met, verdict("comparing on 1080p", figures, compared <= MOST_COMPARING_RUNS * run)]


def models(folder: Path) -> list[bool]:
    paths, met = measurements.write_models(folder, 50), []
    for name, measure in (
        ("from Python", measurements.run_each),
        ("in the window", measurements.show_each),
    ):
        held = alone(measure, paths)
        # The lowest of ten, because the allocator gives memory back in fits.
        early, late = min(held[5:15]), min(held[-10:])
        figures = (
            f"{early:.0f} MB around the 10th, {late:.0f} MB at the end, at most {max(held):.0f}"
        )
        met.append(verdict(f"50 models, {name}", figures, late - early <= MOST_GROWTH_MB))
    return met


def budget(folder: Path) -> list[bool]:
    cost, spilled = alone(measurements.run_past_budget, BUDGET_MB)
    figures = f"memory grew by {cost.mb:.0f} MB; {spilled:,.0f} MB went to disk"
    name = f"{10 * BUDGET_MB:,} MB run, {BUDGET_MB} MB budget"
    return [verdict(name, figures, cost.mb <= MOST_OF_THE_BUDGET * BUDGET_MB)]


def main(names: list[str]) -> int:
    os.environ.update(OPENBLAS_NUM_THREADS="1")
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    met = []
    for part in (huge, ops, samples, analyses, models, budget):
        if not names or part.__name__ in names:
            with TemporaryDirectory() as folder:
                met += part(Path(folder))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
