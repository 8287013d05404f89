"""Better ranges: one method for all tensors, and then the weakest tensors one by one."""

from math import inf
from typing import TypeVar

from opscope.engine.model import Model, OpId, TensorId
from opscope.engine.words import plural
from opscope.inspector.analyses.calibration.calibration import Calibration
from opscope.inspector.analyses.calibration.encoding import Encoding, format_span, hull
from opscope.inspector.analyses.calibration.methods import RangeOptions, choose_span
from opscope.inspector.text.numbers import Span

from .drafts import FloatDraft, Group, RescaledDraft
from .search import Candidate, Kind, Search

R = TypeVar("R", FloatDraft, RescaledDraft)

_METHODS = {
    "all the values that matter": ("minmax", 100.0),
    "the least squared error": ("mse", 100.0),
    "99.99% of the values": ("percentile", 99.99),
    "99.9% of the values": ("percentile", 99.9),
    "99% of the values": ("percentile", 99.0),
}
_PATIENCE = 4  # attempts on single ranges that may fail; twice as many while the goal is missed
_CLEARLY_WORSE_DB, _MUCH_QUIETER_DB = 1.0, 6.0
_LEAST_MOVE = 0.15  # a range is worth its own attempt if an end moves by this share of its width
# The inputs that these ops tell apart. Beyond them the result is constant, or nearly so.
_TOLD_APART = {
    "HARD_SWISH": (-3.0, inf),
    "LOGISTIC": (-8.0, 8.0),
    "RELU": (0.0, inf),
    "RELU6": (0.0, 6.0),
    "RELU_0_TO_1": (0.0, 1.0),
    "RELU_N1_TO_1": (-1.0, 1.0),
    "TANH": (-4.0, 4.0),
}


def fit_all_ranges(search: Search, start: Candidate[R]) -> Candidate[R]:
    calibration, held = start.draft.calibration, start.draft.ranges()
    best, options = start, _options(search, start)
    tried: list[dict[Group, Span]] = [{}]
    for name, (method, _) in _METHODS.items():
        spans = {g: by[name] for g, by in options.items() if _move(held[g], by[name]) > 0.01}
        if search.is_done(best):
            break
        if spans in tried:
            continue
        tried.append(spans)
        text = f"Fit {plural(len(spans), 'range')} to {name}."
        if len(spans) == 1:
            ((group, span),) = spans.items()
            text = _describe(calibration, group, held[group], span)
        ops = _writers(calibration, *spans)
        made = search.attempt(start, Kind.RANGES, text, start.draft.with_ranges(spans), ops)
        best = search.better(best, made)
        gain = made.fidelity.gain_over(best.fidelity).value if made else -inf
        # A whole sample of outliers takes a low percentile, so a poor model gets to try those.
        tolerance = 0 if search.goal.is_met(best.fidelity) else _CLEARLY_WORSE_DB
        if method == "percentile" and gain < -tolerance:
            break  # the methods that are left clip even more
    return best


def refit_ranges(search: Search, before: Candidate[R], after: Candidate[R]) -> Candidate[R]:
    """Ranges that were chosen under a much louder noise may clip more than is now worth while."""
    is_quieter = after.fidelity.gain_over(before.fidelity).value >= _MUCH_QUIETER_DB
    return fit_all_ranges(search, after) if is_quieter else after


def fit_single_ranges(search: Search, current: Candidate[R]) -> Candidate[R]:
    """Each range is widened, or else narrowed, for as long as that helps. The noisiest go first."""
    calibration, held = current.draft.calibration, current.draft.ranges()
    options = _options(search, current)

    def snr_db(group: Group) -> float:
        seen = filter(None, map(calibration.values_of, group))
        return min(values.fit(held[group]).snr_db for values in seen)

    failures = 0
    for group in sorted(options, key=snr_db) if len(options) > 1 else ():
        now = held[group]
        spans = sorted(options[group].values(), key=lambda span: span[1] - span[0])
        wider = [span for span in spans if Encoding.of(span, now.type).scale > now.scale]
        for direction in (wider, [span for span in reversed(spans) if span not in wider]):
            for span in direction:
                patience = _PATIENCE * (1 if search.goal.is_met(current.fidelity) else 2)
                if failures >= patience or search.is_done(current):
                    return current
                if _move(now, span) < _LEAST_MOVE:
                    continue
                text, ops = _describe(calibration, group, now, span), _writers(calibration, group)
                draft = current.draft.with_ranges({group: span})
                made = search.attempt(current, Kind.RANGES, text, draft, ops)
                if not (made and search.helps(current, made)):
                    failures += 1
                    break
                current, now = search.keep(made), Encoding.of(span, now.type)
            if now is not held[group]:  # this direction helped, so the other cannot
                break
    return current


def _options(search: Search, candidate: Candidate[R]) -> dict[Group, dict[str, Span]]:
    options = {}
    for group, encoding in candidate.draft.ranges().items():
        search.tick()
        if spans := _spans_by_method(candidate.draft.calibration, group, encoding):
            options[group] = spans
    return options


def _spans_by_method(calibration: Calibration, group: Group, encoding: Encoding) -> dict[str, Span]:
    seen = {id: values for id in group if (values := calibration.values_of(id))}
    spans = {}
    for name, (method, percentile) in _METHODS.items() if seen else ():
        settings = RangeOptions(method, percentile, encoding.type)
        own = (_useful(calibration.model, id, choose_span(v, settings)) for id, v in seen.items())
        spans[name] = hull((0.0, 0.0), *own)
    # In a tensor that is nearly all zeros, a percentile leaves nothing.
    widest = next(iter(spans.values()), (0.0, 0.0))
    return {name: span if any(span) else widest for name, span in spans.items() if any(widest)}


def _useful(model: Model, id: TensorId, span: Span) -> Span:
    """Without the values that no reader tells apart, such as the negative ones before a RELU."""
    graph = model.subgraphs[id.subgraph]
    limits = [_TOLD_APART.get(op.code, (-inf, inf)) for op in graph.readers.get(id, ())]
    if not limits or id in graph.outputs:
        return span
    low, high = hull(*limits)
    return min(max(span[0], low), high), max(min(span[1], high), low)


def _move(encoding: Encoding, span: Span) -> float:
    """How far an end would move, as a share of the narrower range."""
    (low, high), (new_low, new_high) = encoding.span, Encoding.of(span, encoding.type).span
    return max(abs(new_low - low), abs(new_high - high)) / min(high - low, new_high - new_low)


def _writers(calibration: Calibration, *groups: Group) -> tuple[OpId, ...]:
    return tuple(op.id for group in groups if (op := calibration.activations[group[0]]))


def _describe(calibration: Calibration, group: Group, old: Encoding, span: Span) -> str:
    owner = calibration.activations[group[0]] or calibration.model.tensor(group[0])
    verb = "Widen" if Encoding.of(span, old.type).scale > old.scale else "Narrow"
    return f"{verb} the range of {owner.label}: {format_span(span)}, not {format_span(old.span)}."
