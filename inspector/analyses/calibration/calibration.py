"""A model's statistics and the ranges chosen from them. Each change makes a new one."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from opscope.engine.errors import InputError
from opscope.engine.model import ElementType, Model, Op, OpId, Tensor, TensorId
from opscope.engine.words import plural
from opscope.inspector.running.experiment import Experiment
from opscope.inspector.running.fingerprint import fingerprint
from opscope.inspector.running.places import find_op, find_tensor
from opscope.inspector.running.progress import Progress, no_progress
from opscope.inspector.text.numbers import Span

from .activations import activations, is_quantized
from .encoding import checked_span
from .float_parts import FloatParts, float_parts
from .methods import MANUAL, PERCENTILE, RangeOptions, choose_span
from .scale_groups import ScaleGroups
from .statistics import ActivationStatistics, FiniteStatistics

_FEW_SAMPLES = 10


class Choice(NamedTuple):
    span: Span
    settings: RangeOptions  # how it came about, and how it is encoded


@dataclass(frozen=True, eq=False, repr=False)
class Calibration:
    """Made by `calibrate` or `load_calibration`."""

    model: Model
    statistics: Mapping[TensorId, ActivationStatistics] = field(default_factory=dict)
    choices: Mapping[TensorId, Choice] = field(default_factory=dict)
    settings: RangeOptions = field(default_factory=RangeOptions)  # the last chosen for all
    float_ops: frozenset[OpId] = frozenset()
    samples: int = 0
    skipped: tuple[str, ...] = ()  # a sentence for each sample that could not be read
    notes: tuple[str, ...] = ()  # about the data
    is_random: bool = False  # some input was left out, and got random values
    experiment: Experiment | None = None  # the latest that added statistics; a file has none

    def __repr__(self) -> str:
        about = f"Calibration of {self.model.name} on {plural(self.samples, 'sample')}."
        return f"<{' '.join([about, *self.warnings()])}>"

    @cached_property
    def activations(self) -> Mapping[TensorId, Op | None]:
        return activations(self.model)

    @cached_property
    def is_quantized(self) -> bool:
        return is_quantized(self.model)

    @cached_property
    def scale_groups(self) -> ScaleGroups:
        return ScaleGroups(self.model, self.activations, self.float_ops | self.float_parts.ops)

    @cached_property
    def float_parts(self) -> FloatParts:
        """What stays in float without being asked to, because the model would else not work."""
        return FloatParts() if self.is_quantized else float_parts(self.model, self.ranges)

    @property
    def ranges(self) -> dict[TensorId, Span]:
        """Each activation's chosen least and greatest value."""
        return {id: self.choices[id].span for id in self.activations if id in self.choices}

    @property
    def seen(self) -> list[TensorId]:
        """The activations that have statistics or a range."""
        return [id for id in self.activations if id in self.statistics or id in self.choices]

    def choose(
        self,
        method: str = "minmax",
        *,
        percentile: float = PERCENTILE,
        type: str = "int8",
        symmetric: bool = False,
        tensor: TensorId | int | str | None = None,
    ) -> "Calibration":
        """New ranges for every tensor, or for one and those that share its scale."""
        settings = RangeOptions(method, percentile, type, symmetric)  # type: ignore[arg-type]
        group = None if tensor is None else self.scale_groups.group(self._activation(tensor).id)
        return self.chosen_by(settings, group)

    def with_range(self, tensor: TensorId | int | str, low: float, high: float) -> "Calibration":
        """The tensors that share its scale get the same range."""
        found = self._activation(tensor)
        if fixer := self.scale_groups.fixed_by(found.id):
            raise InputError(f"The range of {found.label} is fixed by {fixer.label}.")
        settings = replace(self.settings_of(found.id), method=MANUAL)
        choice = Choice(checked_span(low, high, found.label), settings)
        changed = dict.fromkeys(self.scale_groups.group(found.id), choice)
        return replace(self, choices={**self.choices, **changed})

    def with_float_ops(self, ops: Iterable[OpId | int | str]) -> "Calibration":
        """These ops, and no others, are left in float by request."""
        # One that is in float already may have been folded away since.
        wanted = set(ops)
        added = {find_op(self.model, op).id for op in wanted - self.float_ops}
        return replace(self, float_ops=(self.float_ops & wanted) | added)

    def with_choices_of(self, other: "Calibration") -> "Calibration":
        """Its ranges, where it has any, on these statistics."""
        notes = tuple(dict.fromkeys(self.notes + other.notes))
        return replace(self, choices={**self.choices, **other.choices}, notes=notes)

    def is_like(self, other: "Calibration") -> bool:
        """Whether the two differ in nothing but their ranges."""

        def outline(one: Calibration) -> object:
            kinds = {id: (c.settings.type, c.settings.symmetric) for id, c in one.choices.items()}
            return one.model, one.statistics, one.float_ops, kinds

        return outline(self) == outline(other)

    def merged(self, later: "Calibration", progress: Progress = no_progress) -> "Calibration":
        """As if one run had seen the samples of both. The choices follow this one's settings."""
        if later.model is not self.model and fingerprint(later.model) != fingerprint(self.model):
            raise InputError("Calibrations of different models cannot be merged.")
        if not (self.samples and later.samples):
            raise InputError("Ranges alone cannot be merged: they come with no statistics.")
        statistics = dict(self.statistics)
        for id, added in later.statistics.items():
            statistics[id] = statistics[id].merged(added) if id in statistics else added
        return replace(
            self,
            statistics=statistics,
            samples=self.samples + later.samples,
            skipped=self.skipped + later.skipped,
            notes=tuple(dict.fromkeys(self.notes + later.notes)),
            is_random=self.is_random or later.is_random,
            experiment=later.experiment or self.experiment,
        ).chosen_like(self, progress)

    def warnings(self) -> list[str]:
        """What makes these ranges less than trustworthy."""
        found = []
        if self.is_random:
            found.append("An input got random values, so the ranges may not suit real data.")
        if self.skipped:
            total = len(self.skipped) + self.samples
            found.append(f"{len(self.skipped):,} of {total:,} samples could not be read.")
        if 0 < self.samples < _FEW_SAMPLES:
            found.append(f"The ranges rest on only {plural(self.samples, 'sample')}.")
        held = ((id, self.statistics_of(id)) for id in self.activations)
        if broken := [(id, one.first_broken) for id, one in held if one.first_broken]:
            first, sample = broken[0]
            found.append(
                f"NaN or infinity was left out of the range of {self.model.tensor(first).label}, "
                f"first on {sample.name}"
                + (f", and of {len(broken) - 1} more." if broken[1:] else ".")
            )
        return found

    def statistics_of(self, tensor: TensorId) -> ActivationStatistics:
        """Empty for a tensor that was never seen."""
        return self.statistics.get(tensor) or ActivationStatistics()

    def values_of(self, tensor: TensorId) -> FiniteStatistics | None:
        return self.statistics_of(tensor).values

    def settings_of(self, tensor: TensorId) -> RangeOptions:
        return self.choices[tensor].settings if tensor in self.choices else self.settings

    def chosen_by(
        self,
        settings: RangeOptions,
        tensors: Collection[TensorId] | None = None,
        progress: Progress = no_progress,
    ) -> "Calibration":
        """The manual method keeps the ranges as they are, and changes only their encoding."""
        wanted = dict.fromkeys(self.activations if tensors is None else tensors, settings)
        chosen = self._chosen(wanted, progress)
        return replace(chosen, settings=settings) if tensors is None else chosen

    def by_method(self, settings: RangeOptions, progress: Progress = no_progress) -> "Calibration":
        """The method of `settings` for all tensors. Each keeps its type."""
        changes = {"method": settings.method, "percentile": settings.percentile}
        return self._changed(changes, progress)

    def encoded_as(
        self, type: ElementType, symmetric: bool, progress: Progress = no_progress
    ) -> "Calibration":
        """Another type for all tensors. Each keeps its method, and a manual range stays."""
        return self._changed({"type": type, "symmetric": symmetric}, progress)

    def chosen_like(self, other: "Calibration", progress: Progress = no_progress) -> "Calibration":
        """The other's methods, on these statistics; and its manual ranges and float ops."""
        manual = {id: c for id, c in other.choices.items() if c.settings.method == MANUAL}
        start = replace(self, choices=manual, settings=other.settings, float_ops=other.float_ops)
        return start._chosen({id: other.settings_of(id) for id in self.activations}, progress)

    def _changed(self, changes: dict[str, Any], progress: Progress) -> "Calibration":
        wanted = {id: replace(self.settings_of(id), **changes) for id in self.activations}
        return replace(self._chosen(wanted, progress), settings=replace(self.settings, **changes))

    def _chosen(self, wanted: Mapping[TensorId, RangeOptions], progress: Progress) -> "Calibration":
        choices = dict(self.choices)
        for done, (id, settings) in enumerate(wanted.items()):
            progress(done, len(wanted))
            held = self.statistics.get(id)
            if settings.method == MANUAL and id in choices:
                choices[id] = Choice(choices[id].span, settings)
            elif held and held.values:
                choices[id] = Choice(choose_span(held.values, settings), settings)
            elif held and not held.first_broken:  # a tensor without elements
                choices[id] = Choice((0.0, 0.0), settings)
            elif settings.method != MANUAL and not self.samples:
                raise InputError("Ranges alone come with no statistics for a method to work on.")
        return replace(self, choices=choices)

    def _activation(self, place: TensorId | int | str) -> Tensor:
        tensor = find_tensor(self.model, place)
        if tensor.id not in self.activations:
            raise InputError(
                f"There is no range to choose for {tensor.label}: it is no activation."
            )
        return tensor
