"""What one event's values give away: NaN and infinity, and heavy clipping."""

from opscope.engine.execution.trace import Event
from opscope.engine.remedy import Message
from opscope.engine.words import capitalized
from opscope.inspector.checks.finding import Finding, at_op
from opscope.inspector.debugger.non_finite import count_non_finite, non_finite_origin
from opscope.inspector.debugger.run import Run
from opscope.inspector.measures.clipping import Clipping
from opscope.inspector.text.numbers import format_share
from opscope.inspector.text.remedies import REPAIR

_HEAVY_SHARE = 0.01
_FEW_VALUES = 4  # so that one stray logit of ten is no alarm
_NOTABLE_EXCESS = 0.1  # of the range's width
_GROSS_EXCESS = 1.0  # which counts even in a single value

_EPSILON = "Add a small epsilon, or clamp it with MAXIMUM first."
_NAN_ADVICE = {
    "LOG": f"Its input must be above 0. {_EPSILON}",
    "RSQRT": f"Its input must be above 0. {_EPSILON}",
    "SQRT": f"Its input must not be negative. {_EPSILON}",
    "DIV": f"Look for zeros in its divisor. {_EPSILON}",
    "POW": "Look for a negative base under a fractional power, or 0 under a negative one.",
    "EXP": "It overflows above 88.7. Subtract the largest value first, or clamp its input.",
}


def non_finite(run: Run, event: Event) -> Finding | None:
    """Reports the op where it arises. The infinities of a constant mask are no fault."""
    reason = non_finite_origin(run, event)
    if reason is None:
        return None
    op, static = event.op, run.model.subgraphs[event.op.id.subgraph].static_tensors
    given = {
        id: found
        for id, value in zip(op.inputs, event.inputs, strict=True)
        if id and (found := count_non_finite(value))
    }
    has_nan = any("NaN" in count_non_finite(value) for value in (*event.outputs, *event.inputs))
    if given.keys() & run.graph.inputs:
        advice = "Mend the data or its preprocessing: the model did not make these values."
    elif any("NaN" in found for id, found in given.items() if id in static):
        advice = "Its weights hold NaN, so training diverged or the export is damaged."
    elif given and not has_nan and static.issuperset(given):
        return None
    elif given:
        advice = (
            "An infinity came in, and inf − inf, 0 × inf and inf / inf are NaN. Keep it finite."
        )
    else:
        advice = _NAN_ADVICE.get(op.code, "Look for huge values in its inputs, and their source.")
    problem = f"{capitalized(reason)}."
    if has_nan:
        return at_op(op, "nan", "error", "NaN appears", problem, advice)
    return at_op(op, "nan", "warning", "Infinity appears", problem, advice)


def heavy_clipping(run: Run, event: Event) -> Finding | None:
    # Asking the readers costs more than the plain count, so it comes second.
    clipping = run.harmful_clipping(event) if _is_heavy(run.clipping(event)) else None
    if not (clipping and _is_heavy(clipping)):
        return None
    low, high = clipping.representable
    problem = (
        f"Its range, {low:.4g} to {high:.4g}, cuts {clipping.count:,} of {clipping.total:,} values "
        f"({format_share(clipping.count, clipping.total)}). They reach from "
        f"{clipping.reached[0]:.4g} to {clipping.reached[1]:.4g}."
    )
    advice = Message(
        "If the input is preprocessed correctly, the range is too narrow: widen it, or calibrate "
        "on more data like this.",
        REPAIR,
    )
    return at_op(event.op, "clipping", "warning", "Heavy clipping", problem, advice)


def _is_heavy(clipping: Clipping | None) -> bool:
    if clipping is None or clipping.share < _HEAVY_SHARE:
        return False
    low, high = clipping.representable
    least_excess = _NOTABLE_EXCESS if clipping.count >= _FEW_VALUES else _GROSS_EXCESS
    return clipping.worst_excess >= least_excess * (high - low)
