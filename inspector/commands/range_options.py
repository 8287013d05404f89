"""The flags from which `calibrate` and `quantize` get their ranges."""

from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path

import click

from opscope.engine.errors import InputError
from opscope.engine.execution.backends import Runtime
from opscope.engine.model import ElementType, Model
from opscope.inspector.analyses.calibration import Calibration, load_calibration
from opscope.inspector.analyses.calibration.collect import collect_ranges
from opscope.inspector.analyses.calibration.encoding import TYPES
from opscope.inspector.analyses.calibration.methods import METHODS, PERCENTILE
from opscope.inspector.inputs import InputChoice
from opscope.inspector.modules.matching import find_ops
from opscope.inspector.running.experiment import Experiment

from .console import progress_bar, tell_notes
from .options import choice, flag_group


@dataclass(frozen=True)
class RangeFlags:
    """A flag that is not given keeps the loaded calibration's setting."""

    method: str | None
    percentile: float | None
    type: str | None
    symmetric: bool
    keep_float: tuple[str, ...]
    keep_state: bool

    def calibration(
        self,
        model: Model,
        subgraph: int,
        saved: tuple[Path, ...],
        inputs: InputChoice,
        runtime: Runtime,
    ) -> Calibration:
        """Merges the saved calibrations with a run on the inputs, and prints what was skipped."""
        if self.percentile is not None and self.method not in (None, "percentile"):
            raise InputError(f"--percentile does not go with --method {self.method}.")
        places = split_places(self.keep_float)
        float_ops = {op for place in places for op in find_ops(model, place, subgraph)}
        parts = [load_calibration(model, path) for path in saved]
        if inputs.has_samples:
            experiment = Experiment.of(model, inputs, subgraph, runtime, self.keep_state)
            with progress_bar("Calibrating") as progress:
                parts.append(collect_ranges(experiment, progress))
        calibration = self._chosen(reduce(Calibration.merged, parts))
        tell_notes((*calibration.skipped, *calibration.notes, *calibration.warnings()))
        return calibration.with_float_ops(calibration.float_ops | float_ops)

    def _chosen(self, calibration: Calibration) -> Calibration:
        if self.type or self.symmetric:
            type = ElementType(self.type or calibration.settings.type)
            calibration = calibration.encoded_as(type, self.symmetric)
        if self.method or self.percentile is not None:
            percentile = PERCENTILE if self.percentile is None else self.percentile
            method = self.method or "percentile"
            settings = replace(calibration.settings, method=method, percentile=percentile)
            calibration = calibration.by_method(settings)
        return calibration


# The command gets `flags: RangeFlags`.
range_options = flag_group(
    "flags", RangeFlags,
    ("--method", "How ranges are chosen. [minmax]", {"type": choice(METHODS)}),
    ("--percentile", f"For the percentile method. [{PERCENTILE}]",
     {"type": click.FloatRange(50, 100, min_open=True), "metavar": "P"}),
    ("--type", "Of the activations. [int8]", {"type": choice(TYPES)}),
    ("--symmetric", "Centre each range on zero.", {"is_flag": True}),
    ("--keep-float", "Ops, or modules such as layers.0.mlp, to leave in float.",
     {"multiple": True, "metavar": "[SUBGRAPH:]OP[,OP]"}),
    ("--keep-state", "Carry state from one sample to the next.", {"is_flag": True}),
)  # fmt: skip


def split_places(flags: tuple[str, ...]) -> list[str]:
    return [place for listed in flags for place in listed.split(",")]
