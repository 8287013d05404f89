"""Where NaN or infinity arises in a run."""

import numpy as np

from opscope.engine.execution.trace import Event
from opscope.engine.model import Array
from opscope.engine.words import plural

from .run import Run


def non_finite_origin(run: Run, event: Event) -> str | None:
    """A clause if such values arise at this event, and later ops do not discard them on purpose."""
    op, graph = event.op, run.model.subgraphs[event.op.id.subgraph]
    if op in graph.integer_ops:
        return None
    inputs = dict(zip(op.inputs, event.inputs, strict=True))
    given_to_model = run.start.frames[0].values
    for id, value in inputs.items():
        if id and value is not None and id in given_to_model and graph.readers[id][0] is op:
            found = count_non_finite(value)
            if found and not run.readers_after(-1).discard_non_finite(id, value):
                return f"the model's input, {graph.tensors[id].label}, has {_listed(found)}"
    for id, value in zip(op.outputs, event.outputs, strict=True):
        if found := count_non_finite(value):
            # An op that only passes such values on is not where they arise.
            for source, given in inputs.items():
                if source and not graph.tensors[source].is_constant:
                    found = {k: n for k, n in found.items() if k not in count_non_finite(given)}
            if found and not run.readers_after(event.number).discard_non_finite(id, value):
                return f"{graph.tensors[id].label} has {_listed(found)} of {value.size:,}"
    return None


def count_non_finite(value: Array | None) -> dict[str, int]:
    if value is None or value.dtype.kind not in "fcV" or value.dtype.fields:
        return {}
    if np.isfinite(value).all():
        return {}
    counts = {"NaN": np.isnan(value).sum(), "infinite": np.isinf(value).sum()}
    return {kind: int(count) for kind, count in counts.items() if count}


def _listed(counts: dict[str, int]) -> str:
    return " and ".join(plural(count, f"{kind} value") for kind, count in counts.items())
