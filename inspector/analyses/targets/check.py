"""The targets by name, and the questions that can be put to any of them."""

from collections.abc import Callable
from functools import partial

from opscope.engine.errors import InputError, OpscopeError
from opscope.engine.limits import DEFAULT_LIMITS, Limits
from opscope.engine.model import Model
from opscope.inspector.running.progress import Progress, no_progress

from . import ethos, gpu, micro, xnnpack
from .report import TargetReport

TARGETS: dict[str, Callable[[Model, Progress, Limits], TargetReport]] = {
    micro.NAME: micro.check_micro,
    **{name: partial(ethos.check_ethos, name) for name in ethos.NAMES},
    xnnpack.NAME: xnnpack.check_xnnpack,
    gpu.NAME: gpu.check_gpu,
}
# The sizes within an Ethos-U family differ in speed, and hardly in the ops that they take.
SIDE_BY_SIDE = (
    micro.NAME, "ethos-u55-128", "ethos-u65-256", "ethos-u85-256", xnnpack.NAME, gpu.NAME,
)  # fmt: skip


def check_target(
    model: Model, target: str, *, limits: Limits = DEFAULT_LIMITS, progress: Progress = no_progress
) -> TargetReport:
    """Ask the target's own runtime or compiler. If it is missing, the error says how to get it."""
    if not (check := TARGETS.get(target.lower())):
        raise InputError(f"There is no target '{target}'; use {', '.join(TARGETS)}.")
    return check(model, progress, limits)


def check_targets(model: Model, *, progress: Progress) -> dict[str, TargetReport | OpscopeError]:
    """A report for each kind of target, or the reason why it could not be asked."""
    results: dict[str, TargetReport | OpscopeError] = {}

    def count_targets(*_: int) -> None:
        progress(len(results), len(SIDE_BY_SIDE))

    for name in SIDE_BY_SIDE:
        try:
            results[name] = check_target(model, name, progress=count_targets)
        except OpscopeError as error:
            results[name] = error
    return results
