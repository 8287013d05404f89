"""For a model with only its weights quantized: which modules must stay more precise."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from opscope.engine.errors import InputError
from opscope.engine.execution.backends import Runtime
from opscope.engine.model import Model, Op
from opscope.inspector.analyses.calibration.fidelity import FloatReference, MeasuredModel
from opscope.inspector.analyses.calibration.weights import weights_of
from opscope.inspector.analyses.calibration.weights_only import weighted_ops, with_quantized_weights
from opscope.inspector.modules import module_paths
from opscope.inspector.running.experiment import Experiment
from opscope.inspector.running.progress import Progress

from .precision import fewest
from .search import Candidate, Kind, Search
from .wording import listed

_MOST_MODULES = 40  # each is quantized and run by itself, so a deep model is taken layer by layer
_RANKING_SAMPLES = 8


class _Module(NamedTuple):
    name: str
    ops: tuple[Op, ...]
    size: int  # the number of its weights


@dataclass(frozen=True, eq=False)
class WeightsDraft:
    model: Model
    precisions: Mapping[Op, str] = field(repr=False)

    def build(self, runtime: Runtime, progress: Progress) -> MeasuredModel:
        made = with_quantized_weights(self.model, self.precisions, runtime, progress)
        return MeasuredModel(made.model)

    def raised(self, modules: Sequence[_Module], precision: str) -> "WeightsDraft":
        changed = {op: precision for module in modules for op in module.ops}
        return replace(self, precisions={**self.precisions, **changed})


class FromWeights:
    """A `Route`."""

    steps = 2

    def __init__(self, precision: str, *, int8_only: bool) -> None:
        self._precision = precision
        finer = ["int8"] if precision == "int4" else []
        self._finer = finer if int8_only else [*finer, "float32"]

    def in_float(self, experiment: Experiment) -> Experiment:
        return experiment

    def begin(self, search: Search, seen: Experiment, spare: Experiment | None) -> Iterator[None]:
        draft = WeightsDraft(seen.model, dict.fromkeys(weighted_ops(seen.model), self._precision))
        first = search.start(f"Quantize all weights to {self._precision}.", draft)
        return self._remedies(search, first)

    def _remedies(self, search: Search, current: Candidate[WeightsDraft]) -> Iterator[None]:
        for precision in self._finer:
            if not search.goal.is_met(current.fidelity):
                attempt = partial(_attempt, search, current, precision)
                current = fewest(search, current, _ranked(search, current.draft), attempt)
            yield


def _attempt(
    search: Search, base: Candidate[WeightsDraft], precision: str, modules: Sequence[_Module]
) -> Candidate[WeightsDraft] | None:
    text = f"Keep the weights of {listed([m.name for m in modules], 'module')} in {precision}."
    ops = tuple(op.id for module in modules for op in module.ops)
    return search.attempt(base, Kind.PRECISION, text, base.draft.raised(modules, precision), ops)


def _ranked(search: Search, draft: WeightsDraft) -> list[_Module]:
    """The most noise for each weight first, measured with one module quantized at a time."""
    few = search.reference.experiment.limited_to(_RANKING_SAMPLES)
    reference, modules, worth = FloatReference(few, remembers=True), _modules(draft.model), {}
    for module in modules:
        alone = draft.raised([other for other in modules if other is not module], "float32")
        try:
            subject = alone.build(search.runtime, search.tick)
        except InputError:  # these weights are in float32 whatever is asked
            continue
        worth[module] = reference.measure([subject], search.tick)[0].noise.mean() / module.size
    return sorted((module for module in worth if worth[module]), key=lambda one: -worth[one])


def _modules(model: Model) -> list[_Module]:
    """As fine as their number allows. Ops that share weights are in one module."""
    sharers: defaultdict[int, list[Op]] = defaultdict(list)
    for op in weighted_ops(model):
        weights = weights_of(model, op)
        sharers[id(weights.data or weights)].append(op)
    paths = module_paths(model)
    named = [((paths[ops[0].id] or ops[0].label).split("."), ops) for ops in sharers.values()]
    depth = max((len(path) for path, _ in named), default=1)
    while depth > 1 and len({tuple(path[:depth]) for path, _ in named}) > _MOST_MODULES:
        depth -= 1
    groups: defaultdict[str, list[list[Op]]] = defaultdict(list)
    for path, ops in named:
        groups[".".join(path[:depth])].append(ops)
    return [
        _Module(
            name,
            tuple(op for ops in group for op in ops),
            sum(weights_of(model, ops[0]).size for ops in group),
        )
        for name, group in groups.items()
    ]
