"""The two ways to a quantized model: Google's quantizer, or new ranges in an existing one."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, TypeAlias

from opscope.engine.execution.backends import Runtime
from opscope.engine.model import Array, OpId, TensorId
from opscope.engine.rewrite import patched
from opscope.inspector.analyses.calibration.calibration import Calibration, Choice
from opscope.inspector.analyses.calibration.encoding import Encoding, hull
from opscope.inspector.analyses.calibration.fidelity import MeasuredModel
from opscope.inspector.analyses.calibration.methods import MANUAL, RangeOptions, choose_span
from opscope.inspector.analyses.calibration.plan import EndTypes, QuantizationPlan
from opscope.inspector.analyses.calibration.quantizer import quantized_model
from opscope.inspector.analyses.calibration.rescaling import StoredScales
from opscope.inspector.measures.output_parts import JoinedOutput
from opscope.inspector.running.progress import Progress
from opscope.inspector.text.numbers import Span

from .biases import with_shifted_biases

Group: TypeAlias = tuple[TensorId, ...]  # tensors that share one range

# A stored range may rest on more data than we have, so it stays unless it is this much noisier.
_MISFIT = 4.0


@dataclass(frozen=True, eq=False)
class FloatDraft:
    calibration: Calibration
    end_types: EndTypes = field(default_factory=EndTypes)
    split: tuple[JoinedOutput, ...] = ()  # outputs whose parts `calibration.model` gives instead
    bias_shifts: Mapping[OpId, Array] = field(default_factory=dict)
    fixed: Mapping[TensorId, Choice] = field(default_factory=dict)  # ranges that callers rely on

    @cached_property
    def plan(self) -> QuantizationPlan:
        choices = {**self.calibration.choices, **self.fixed}
        return QuantizationPlan(replace(self.calibration, choices=choices), self.end_types)

    def build(self, runtime: Runtime, progress: Progress) -> MeasuredModel:
        plan = self.plan
        if shifts := {id: shift for id, shift in self.bias_shifts.items() if id in plan.op_types}:
            model = with_shifted_biases(plan.model, shifts, runtime)
            plan = QuantizationPlan(replace(plan.calibration, model=model), self.end_types)
        return MeasuredModel(quantized_model(plan, runtime, progress), self.split)

    def ranges(self) -> dict[Group, Encoding]:
        """Those that are free to change. A group lists the tensors whose values set its range."""
        sharing, found = self.calibration.scale_groups, {}
        for id in self.calibration.activations:
            group = sharing.group(id)
            is_free = not sharing.fixed_by(id) and self.fixed.keys().isdisjoint(group)
            if is_free and id in self.plan.quantized and self.plan.choice(id):
                leaders = tuple(member for member in group if member not in sharing.followers)
                found[leaders] = self.plan.encoding(id)
        return found

    def with_ranges(self, spans: Mapping[Group, Span]) -> Self:
        """Each tensor gets no more than its own values need, in case its group is parted later."""
        calibration, choices = self.calibration, dict(self.calibration.choices)
        for group, (low, high) in spans.items():
            for id in group:
                values = calibration.values_of(id)
                own = values.span if values else (low, high)
                least, greatest = (min(max(end, low), high) for end in own)
                settings = replace(calibration.settings_of(id), method=MANUAL)
                choices[id] = Choice((least, greatest), settings)
        return self.with_calibration(replace(calibration, choices=choices))

    def with_calibration(self, calibration: Calibration) -> Self:
        return replace(self, calibration=calibration)


@dataclass(frozen=True, eq=False)
class RescaledDraft:
    """`calibration` is of the model's float twin, whose tensors have the same ids."""

    scales: StoredScales
    calibration: Calibration
    spans: Mapping[Group, Span] = field(default_factory=dict)

    def build(self, runtime: Runtime, progress: Progress) -> MeasuredModel:
        if not self.spans:
            return MeasuredModel(self.scales.model)
        patch = self.scales.patch({group[0]: span for group, span in self.spans.items()})
        return MeasuredModel(patched(self.scales.model, patch))

    def ranges(self) -> dict[Group, Encoding]:
        """Only those that fit their values badly. The model's inputs keep theirs."""
        found = {}
        for members in self.scales.free_groups():
            if group := tuple(id for id in members if id in self.calibration.choices):
                stored = self.scales.encoding(group[0])
                if group in self.spans:
                    found[group] = Encoding.of(self.spans[group], stored.type)
                elif self._is_misfit(group, stored):
                    found[group] = stored
        return found

    def with_ranges(self, spans: Mapping[Group, Span]) -> Self:
        return replace(self, spans={**self.spans, **spans})

    def _is_misfit(self, group: Group, stored: Encoding) -> bool:
        seen = list(filter(None, map(self.calibration.values_of, group)))
        if not seen:
            return False
        options = RangeOptions("mse", type=stored.type)
        best = options.encode(hull(*(choose_span(values, options) for values in seen)))
        spreads = [values.distribution() for values in seen]
        now, least = (sum(one.noise(encoding) for one in spreads) for encoding in (stored, best))
        return now > _MISFIT * least
