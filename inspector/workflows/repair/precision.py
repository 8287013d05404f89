"""The last remedy: the fewest and cheapest ops in int16, and then in float."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

from opscope.engine.model import Op, TensorId
from opscope.inspector.analyses.calibration.fidelity import with_parts_as_outputs
from opscope.inspector.analyses.calibration.methods import RangeOptions
from opscope.inspector.analyses.calibration.plan import INT16, EndTypes, QuantizationPlan
from opscope.inspector.analyses.calibration.sensitivity import rank_tensors
from opscope.inspector.debugger.op_measures import declared_measures
from opscope.inspector.measures.output_parts import joined_outputs

from .drafts import FloatDraft
from .ranges import refit_ranges
from .search import Candidate, D, Kind, Search
from .wording import listed

Item = TypeVar("Item")

_OP_COST = 0.02  # an op's conversions and memory, as a share of the model's MACs
_FEW = 4
_MOST_PRUNED = 8
_NEARLY_BEST_DB = 1.0


class _Upgrade(NamedTuple):
    tensors: tuple[TensorId, ...]  # a scale group; none if the noise is in an op's weights
    ops: tuple[Op, ...]


def raise_precision(search: Search, current: Candidate[FloatDraft]) -> Candidate[FloatDraft]:
    subgraph = search.reference.experiment.subgraph
    for name, change in (("int16", _in_int16), ("float", partial(_in_float, subgraph))):
        if search.goal.is_met(current.fidelity):
            break
        upgrades = _upgrades(search, current.draft.plan)
        if name == "int16":  # weights stay int8 there, so it does nothing for their noise
            upgrades = [one for one in upgrades if one.tensors]
        attempt = partial(_attempt, search, current, name, change)
        current = fewest(search, current, upgrades, attempt)
    return current


def _attempt(
    search: Search,
    base: Candidate[FloatDraft],
    type: str,
    change: Callable[[FloatDraft, Sequence[_Upgrade]], FloatDraft],
    chosen: Sequence[_Upgrade],
) -> Candidate[FloatDraft] | None:
    ops = sorted({op for one in chosen for op in one.ops}, key=lambda op: op.id)
    text = f"Run {listed([op.label for op in ops], 'op')} in {type}."
    ids = tuple(op.id for op in ops)
    made = search.attempt(base, Kind.PRECISION, text, change(base.draft, chosen), ids)
    if made and len(chosen) <= _FEW and not search.goal.is_safely_met(made.fidelity):
        return refit_ranges(search, base, made)
    return made


def fewest(
    search: Search,
    base: Candidate[D],
    ranked: Sequence[Item],
    attempt: Callable[[Sequence[Item]], Candidate[D] | None],
) -> Candidate[D]:
    """The fewest of the ranked items that meet the goal, or that get about as far as all do."""
    tried: dict[int, Candidate[D]] = {}
    earlier_best = search.best

    def is_enough(made: Candidate[D] | None) -> bool:
        if made and search.goal.is_safely_met(made.fidelity) and search.helps(search.first, made):
            search.best = made  # each one that passes is cheaper than the last
            return True
        return False

    def first_are_enough(count: int) -> bool:
        if made := attempt(ranked[:count]):
            tried[count] = made
        return is_enough(made)

    too_few, count = 0, min(1, len(ranked))
    while too_few < count and not first_are_enough(count):
        too_few, count = count, min(2 * count, len(ranked))
    if too_few == count:
        search.best = earlier_best  # `attempt` may have kept a model that costs more than it gains
        return _nearly_best(search, base, list(tried.values()))
    while count - too_few > 1:
        middle = (too_few + count) // 2
        too_few, count = (too_few, middle) if first_are_enough(middle) else (middle, count)
    chosen, best = list(ranked[:count]), tried[count]
    for item in chosen[-2::-1][:_MOST_PRUNED]:  # the last one is needed, or fewer had been enough
        others = [other for other in chosen if other is not item]
        if (made := attempt(others)) and is_enough(made):
            chosen, best = others, made
    search.best = best
    return best


def _nearly_best(search: Search, base: Candidate[D], ladder: list[Candidate[D]]) -> Candidate[D]:
    meeting = [made for made in ladder if search.goal.is_met(made.fidelity)]
    options = meeting or [base, *ladder]
    gains = [made.fidelity.gain_over(base.fidelity).value for made in options]
    enough = min(gains) if meeting else max(gains) - _NEARLY_BEST_DB
    made = next((one for one, gain in zip(options, gains, strict=True) if gain >= enough), None)
    return search.better(base, made)


def _upgrades(search: Search, plan: QuantizationPlan) -> list[_Upgrade]:
    """The most noise for the least cost first. The simulation only sets this order."""
    calibration, model, experiment = plan.calibration, plan.model, search.reference.experiment
    quantized = list(map(model.op, plan.op_types))
    graph = model.subgraphs[experiment.subgraph]
    # Each part is judged by itself. The joined outputs are then missing, and are added below.
    parted = with_parts_as_outputs(model, joined_outputs(graph))
    ranking = rank_tensors(
        replace(calibration, model=parted), replace(experiment, model=parted), search.tick
    )
    macs = {id: measures.macs for id, measures in declared_measures(model).items()}
    total, noise = sum(macs.values()) or 1, dict[_Upgrade, float]()
    for one in ranking:
        if one.is_weights and one.op:
            upgrade = _Upgrade((), (model.op(one.op.id),))
        elif one.tensor.id in plan.quantized:
            group = calibration.scale_groups.group(one.tensor.id)
            ops = (op for op in quantized if set(plan.tensors_of(op)) & set(group))
            upgrade = _Upgrade(group, tuple(ops))
        else:
            continue
        noise[upgrade] = max(noise.get(upgrade, 0), 10 ** (-max(one.evaluation.snr_db, -30) / 10))
    for output in joined_outputs(graph):
        group = calibration.scale_groups.group(output.tensor.id)
        if output.tensor.id in plan.quantized:
            noise.setdefault(_Upgrade(group, output.ops), max(noise.values(), default=1))

    def worth(upgrade: _Upgrade) -> float:
        cost = sum(macs[op.id] / total + _OP_COST for op in upgrade.ops) or _OP_COST
        return noise[upgrade] / cost

    return sorted((one for one in noise if noise[one]), key=worth, reverse=True)


def _in_int16(draft: FloatDraft, upgrades: Sequence[_Upgrade]) -> FloatDraft:
    tensors = [id for upgrade in upgrades for id in upgrade.tensors]
    return draft.with_calibration(draft.calibration.chosen_by(RangeOptions(type=INT16), tensors))


def _in_float(subgraph: int, draft: FloatDraft, upgrades: Sequence[_Upgrade]) -> FloatDraft:
    calibration, ends = draft.calibration, draft.end_types
    graph = calibration.model.subgraphs[subgraph]
    tensors = {id for upgrade in upgrades for id in upgrade.tensors} - draft.fixed.keys()
    ops = {op.id for upgrade in upgrades for op in upgrade.ops}
    return replace(
        draft,
        calibration=calibration.with_float_ops(calibration.float_ops | ops),
        end_types=EndTypes(
            ends.inputs if tensors.isdisjoint(graph.inputs) else "float32",
            ends.outputs if tensors.isdisjoint(graph.outputs) else "float32",
        ),
    )
