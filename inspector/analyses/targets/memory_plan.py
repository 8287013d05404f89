"""An offline memory plan for TFLite Micro, which its own greedy planner often cannot match."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from opscope.engine.errors import ModelError
from opscope.engine.limits import DEFAULT_LIMITS, Limits
from opscope.engine.model import Model
from opscope.engine.native.micro_verdict import ArenaUse, arena_use, run_in_micro
from opscope.engine.native.process import ToolError
from opscope.engine.rewrite import Patch, patched
from opscope.inspector.graph.live_memory import Lifetime
from opscope.inspector.inputs.random_values import random_value
from opscope.inspector.running.progress import Progress, no_progress

from .arena import Block, aligned, first_fit, planned_lifetimes, top
from .micro import check_micro

_MOST_ORDERS = 400
_MOST_PLACEMENTS = 4 * 10**7  # pairs of tensors compared over all orders: a few seconds
_PLANS_TO_MEASURE = 8
_SAMPLES = 3


@dataclass(frozen=True, eq=False)
class MemoryPlan:
    model: Model  # with the plan
    before: ArenaUse
    after: ArenaUse
    floor: int  # of the head

    def __str__(self) -> str:
        old, new = sum(self.before), sum(self.after)
        change = f"falls from {old:,} to {new:,}" if new < old else f"stays at {new:,}"
        above = self.after.head - self.floor
        reach = f"is {above:,} bytes above" if above > 0 else "is at" if not above else "is below"
        scratch = " That floor leaves out the kernels' scratch and called subgraphs." * (above > 0)
        return (
            f"The arena {change} bytes. Its head {reach} the floor of {self.floor:,}.{scratch} "
            f"TFLite Micro gives the same outputs with the plan, on {_SAMPLES} random inputs."
        )


def plan_memory(
    model: Model, limits: Limits = DEFAULT_LIMITS, progress: Progress = no_progress
) -> MemoryPlan:
    """Find the plan with the smallest arena in the real runtime, and check its outputs there."""
    report = check_micro(model, progress, limits)
    if not (report.runs and (arena := report.arena)):
        raise ModelError(f"TFLite Micro does not run {model.name}, so there is no arena to plan.")
    lifetimes = planned_lifetimes(model)
    floor, before = arena.floor, ArenaUse(arena.head, arena.tail)
    # The first candidate changes nothing, so the result is never worse than the model as it is.
    best = MemoryPlan(model, before, before, floor)
    try:
        # The runtime fits scratch buffers into a plan's gaps, so only it can rank the plans.
        for blocks in islice(_plans(lifetimes, floor, progress), _PLANS_TO_MEASURE):
            offsets = {block.tensor.id: block.offset for block in blocks}
            planned = patched(model, Patch(memory_plan=offsets, preserves_values=True))
            use = arena_use(run_in_micro(planned, [], progress, limits).log)
            # On a tie, a model that has a plan wins over one that has none.
            if use and (sum(use), False) < (sum(best.after), not best.model.has_memory_plan):
                best = MemoryPlan(planned, before, use, floor)
            if best.after.head <= floor:
                break
        _check_outputs(model, best.model, progress, limits)
    except ToolError as error:
        raise ModelError(f"Cannot check a memory plan for {model.name}: {error}.") from error
    return best


def _plans(lifetimes: Sequence[Lifetime], floor: int, progress: Progress) -> Iterator[list[Block]]:
    """Distinct plans: those at the floor as they are found, and then the others, lowest first."""
    count = min(_MOST_ORDERS, 3 + _MOST_PLACEMENTS // (len(lifetimes) ** 2 + 1))
    seen, others = set(), []
    for done, order in enumerate(islice(_orders(lifetimes), count)):
        progress(done, count)
        blocks = first_fit(order)
        if (key := frozenset((block.tensor.id, block.offset) for block in blocks)) in seen:
            continue
        seen.add(key)
        if top(blocks) <= floor:
            yield blocks
        else:
            others.append(blocks)
    yield from sorted(others, key=top)


def _orders(lifetimes: Sequence[Lifetime]) -> Iterator[list[Lifetime]]:
    """Largest first, earliest first, and then largest first with more or less noise."""
    yield sorted(lifetimes, key=lambda life: -aligned(life.tensor.nbytes))
    yield sorted(lifetimes, key=lambda life: life.first)
    rng = random.Random(0)
    while True:
        noise = rng.uniform(0.1, 1.2)
        yield sorted(lifetimes, key=lambda life: -life.tensor.nbytes * rng.lognormvariate(0, noise))


def _check_outputs(model: Model, planned: Model, progress: Progress, limits: Limits) -> None:
    graph = model.entry()
    calls = [
        [random_value(model, graph.tensors[id], seed) for id in graph.inputs]
        for seed in range(_SAMPLES)
    ]
    before, after = (
        run_in_micro(side, calls, progress, limits, len(graph.outputs)).value
        for side in (model, planned)
    )
    for old, new in zip(before, after, strict=True):
        if any(a.tobytes() != b.tobytes() for a, b in zip(old, new, strict=True)):
            raise ModelError(
                f"TFLite Micro gives other outputs for {model.name} with a memory plan, so none is "
                "made. A kernel may read memory that it has not written."
            )
