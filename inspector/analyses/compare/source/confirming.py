"""Tells a faulty module from one that the converter folded into the next. Both miss their source.

What follows decides. If the model goes on from the source's value, the next tensors come closer to
the source after a fault. After a folded module they move away, since its effect then comes twice.
"""

from collections.abc import Mapping, Sequence
from math import log

import numpy as np

from opscope.engine.execution.errors import OpError
from opscope.engine.model import Array, Subgraph, TensorId
from opscope.inspector.analyses.compare.recorded_runner import RecordedRunner
from opscope.inspector.analyses.compare.structure import ops_behind

from .files import SourceTensor
from .guided_run import GuidedRun
from .links import ROUNDING, Link, axis_orders

_MOST_FOLLOWERS = 4
_MOST_SKIPPED = 4  # source tensors that are tried as the module which the model lacks
_FLOOR, _CEILING = 1e-6, 10.0  # Relative errors beyond these say no more than they do.
_CLEAR_CHANGE = log(2)


def confirm_links(
    runner: RecordedRunner,
    proposed: Mapping[TensorId, Link],
    tensors: Sequence[SourceTensor],
    unclaimed: Sequence[SourceTensor],
    expected: Mapping[str, Array],
) -> dict[TensorId, Link]:
    """The links that hold, in execution order. `unclaimed` are the tensors with no proposal."""
    links, run = dict(proposed), GuidedRun(runner, expected)
    order = {tensor: position for position, tensor in enumerate(tensors)}
    for op in run.graph.ops:
        run.run(op)
        for link in [links[id] for id in op.outputs if id in links]:
            if run.error(link, run.values[link.tensor]) > ROUNDING:
                if missing := _missing_module(run, link, links, order, unclaimed):
                    links[missing.tensor] = missing
                elif _is_folded(run, link, links):
                    del links[link.tensor]
                    unclaimed = sorted([*unclaimed, link.source], key=order.__getitem__)
                    continue
            run.adopt(link)
    return links


def _is_folded(run: GuidedRun, link: Link, links: Mapping[TensorId, Link]) -> bool:
    if link.tensor in run.graph.outputs or (link.source.is_output and link.is_named):
        return False
    change, is_healed = 0.0, False
    for follower in _followers(run.graph, link.tensor, links):
        try:
            own, guided = (
                run.error(follower, run.preview(follower.tensor, changed))
                for changed in ({}, run.stored_from_source(link))
            )
        except OpError:  # The model cannot go on from the source's value.
            return True
        change += log(np.clip(guided, _FLOOR, _CEILING) / np.clip(own, _FLOOR, _CEILING))
        is_healed |= own <= ROUNDING
    if is_healed and not link.is_named:
        return change > -2 * _CLEAR_CHANGE
    return change > (-_CLEAR_CHANGE if is_healed else _CLEAR_CHANGE)


def _followers(graph: Subgraph, id: TensorId, links: Mapping[TensorId, Link]) -> list[Link]:
    """The next linked tensors, and a few beyond them, since those may be folded too."""
    followers: list[Link] = []
    reached = {id}
    for op in graph.ops[graph.positions[graph.producers[id].id] + 1 :]:
        if not reached.isdisjoint(op.present_inputs):
            reached.update(op.outputs)
            followers += [links[output] for output in op.outputs if output in links]
        if len(followers) >= _MOST_FOLLOWERS:
            break
    return followers


def _missing_module(
    run: GuidedRun,
    link: Link,
    links: Mapping[TensorId, Link],
    order: Mapping[SourceTensor, int],
    unclaimed: Sequence[SourceTensor],
) -> Link | None:
    """A source tensor that the ops before this link should have read, and that the model lacks.

    An activation that got lost, say, leaves the tensor before it equal to the source's.
    """
    graph, expected = run.graph, run.expected
    ops = ops_behind(graph, [graph.producers[link.tensor]], links.__contains__)
    for id in dict.fromkeys(id for op in ops for id in op.present_inputs if id in links):
        before, value = links[id], run.values[id]
        start, end = order[before.source], order[link.source]
        skipped = [
            source
            for source in unclaimed
            if start < order[source] < end and expected[source.key].size == value.size
        ]
        for source in skipped[:_MOST_SKIPPED]:
            rank = expected[source.key].squeeze().ndim
            axes = before.axes if rank == len(before.axes) else next(axis_orders(rank))
            candidate = Link(id, source, axes, is_named=True)
            try:
                result = run.compute(ops, run.stored_from_source(candidate))[link.tensor]
            except OpError:
                continue
            if run.error(link, result) <= ROUNDING:
                return candidate
    return None
