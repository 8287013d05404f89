"""Measures one region of two models: as it ran in each, and alone on the same values."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from opscope.engine.execution.errors import OpError
from opscope.engine.model import Array, Model, Op, TensorId
from opscope.engine.model.layers import LAYERS
from opscope.inspector.checks.misquantized import misquantized
from opscope.inspector.checks.readers import Readers
from opscope.inspector.measures.codec import MASKED_LOGIT, TensorCodec, holds_reals
from opscope.inspector.measures.error_sums import ErrorSums

from .causes import Causes
from .channels import CHANNEL_LAYERS, ChannelBalance
from .discarded import without_discarded_clipping, without_discarded_non_finite
from .pairing import PairedRegion, Pairing
from .recorded_runner import RecordedRunner, Stack, SubgraphCall, Values, runs_alone
from .rewrites import describe_rewrite
from .rows import FLOAT_ROUNDING_DB, ONLY_CALLS, ComparedTensor, Observation, Pair, real_pair
from .structure import is_full_precision

HAS_EFFECTS = "it uses resources or randomness"
_WITH_POLES = ("DIV", "FLOOR_DIV", "FLOOR_MOD", "LOG", "POW", "RSQRT")
_MASK_REMARK = "Masked values, below -1,000, are left out; a smaller mask would narrow its range."


class ModelPass(NamedTuple):
    """One model's pass through a subgraph."""

    runner: RecordedRunner
    recorded: SubgraphCall
    readers: Readers

    def rerun(self, ops: tuple[Op, ...], given: Values) -> Values:
        return self.runner.rerun(ops, self.recorded, given)


class RegionComparer:
    def __init__(self, pairing: Pairing, region: PairedRegion, *, names_subject: bool) -> None:
        """With `names_subject` the rows name the subject's ops, and otherwise the reference's."""
        self.region = region
        subject, reference = pairing.subject.model, pairing.reference.model
        matched = [op for op in region.ops if op in pairing.ops]
        self.op = matched[0] if matched else region.ops[-1]
        self.reference_op = pairing.ops.get(self.op) or next(iter(region.reference_ops[::-1]), None)
        self._codecs = {
            a: (TensorCodec(reference.tensor(b)), TensorCodec(subject.tensor(a)))
            for a, b in (*region.inputs.items(), *region.outputs.items())
        }
        self._unchecked = self._why_not_alone(pairing)
        self._has_pole = any(op.code in _WITH_POLES for op in region.reference_ops)
        self._logits = set(filter(pairing.subject.feeds_softmax, region.outputs))

        rewrite = describe_rewrite(pairing, region, self.op, self.reference_op)
        finding = misquantized(subject, self.op)
        defect = finding.problem if finding else ""  # Its error dwarfs any rounding.
        rounds_inside = not defect and _rounds_inside(subject, self.op)
        constants = list(self._paired_constants(pairing))
        ratios = tuple(
            (subject.tensor(pairing.subject.origin(a)), ErrorSums().add(*values).snr_db)
            for a, _, values in constants
        )
        is_exact = is_full_precision(pairing.subject, region.ops)
        # Constants that did not pair are suspect only if they are stored with less precision.
        has_inexact_weights = not defect and (
            any(snr < np.inf for _, snr in ratios)
            or (not ratios and _has_narrow_weights(pairing, region))
        )
        # The reference runs once more on these, to tell the weights' noise from a second cause.
        self._subject_weights: Values = {
            b: values.subject.reshape(values.reference.shape)
            for _, b, values in constants
            if (rounds_inside or (rewrite and has_inexact_weights))
            and reference.tensor(b).type == "float32"
        }
        self.rows: dict[TensorId, ComparedTensor] = {}
        for a, b in region.outputs.items():
            row = ComparedTensor(self.op, a, self.op.name, self._codecs[a][1], self.reference_op)
            if not names_subject:
                row.op, row.name = self._in_reference_terms(pairing, b)
                row.tensor, row.other_op = b, self.op
            row.remark, row.constants = f"{rewrite} {defect}".strip(), ratios
            row.is_full_precision = is_exact and holds_reals(row.codec.tensor)
            row.causes = Causes(has_inexact_weights, rounds_inside, is_rewritten=bool(rewrite))
            row.reads_model_input = pairing.subject.origin(a) in pairing.subject.inputs
            row.channels = self._channel_balance(subject, constants)
            self.rows[a] = row

    def observe(
        self, reference: ModelPass, subject: ModelPass, stack: Stack
    ) -> Iterator[Observation]:
        region, unchecked = self.region, self._unchecked
        expected, actual = reference.recorded.values, subject.recorded.values
        right: Values = {}
        made: Values = {}
        with_subject_weights: Values = {}
        if not unchecked:
            try:
                made, right, with_subject_weights = self._run_alone(reference, subject)
            except OpError as error:
                unchecked, made = f"alone it fails: {error.reason}", {}
        elif unchecked not in (ONLY_CALLS, HAS_EFFECTS) and self._had_same_inputs(expected, actual):
            right, made = expected, actual
        for a, b in region.outputs.items():
            codecs, row = self._codecs[a], self.rows[a]
            cumulative = real_pair(codecs, expected.get(b), actual.get(a))
            local = real_pair(codecs, right.get(b), made.get(a))
            if local and cumulative and self._has_pole:
                local = _without_new_infinities(local, cumulative)
            layer = None
            if local and cumulative and row.channels:
                source = row.channels.input.id
                real_input = self._codecs[source][0].real(expected[region.inputs[source]])
                layer = real_input, cumulative.reference, local.reference
            local = self._without_discarded(a, local, reference, subject)
            cumulative = self._without_discarded(a, cumulative, reference, subject)
            of_weights = None
            if with_subject_weights and local:
                of_weights = ErrorSums().add(right[b], with_subject_weights[b]).noise
            why = "" if local else unchecked or "its two outputs differ in size"
            yield Observation(row, stack, cumulative, local, why, of_weights, layer=layer)

    def _run_alone(self, reference: ModelPass, subject: ModelPass) -> tuple[Values, Values, Values]:
        """The outputs of the subject, the reference, and the reference on the subject's weights."""
        region, weights = self.region, self._subject_weights
        inputs, restored = self._shared_inputs(reference.recorded.values, subject.recorded.values)
        made = subject.rerun(region.ops, inputs)
        right = reference.rerun(region.reference_ops, restored)
        spare, ops = reference.runner.spare if weights else None, region.reference_ops
        mixed = spare.rerun(ops, reference.recorded, restored | weights) if spare else {}
        # Only the outputs are kept, since the inputs' copies are large.
        return made, {id: right[id] for id in region.outputs.values() if id in right}, mixed

    def _without_discarded(
        self, id: TensorId, pair: Pair | None, reference: ModelPass, subject: ModelPass
    ) -> Pair | None:
        """The pair without what its readers discard."""
        row, other = self.rows[id], self.region.outputs[id]
        # A mask of -1e9 would count as signal, and hide what its range does to the logits.
        if pair and id in self._logits and (masked := np.maximum(*pair) < MASKED_LOGIT).any():
            if row.codec.scale and _MASK_REMARK not in row.remark:
                row.remark = f"{row.remark} {_MASK_REMARK}".strip()
            pair = Pair(*(np.where(masked, 0, values) for values in pair))
        value = reference.recorded.values.get(other)
        pair = without_discarded_non_finite(pair, reference.readers, other, value)
        return without_discarded_clipping(pair, subject.readers, subject.runner.model, row.codec)

    def _shared_inputs(self, expected: Values, actual: Values) -> tuple[Values, Values]:
        """Both models get the reference's values, as the subject can store them.

        So what an input's range cuts off is charged to the op that wrote it, not to its readers.
        """
        subject_inputs, reference_inputs = {}, {}
        for a, b in self.region.inputs.items():
            subject_inputs[a], reference_inputs[b] = _as_both_store(
                self._codecs[a], expected[b], actual[a]
            )
        return subject_inputs, reference_inputs

    def _had_same_inputs(self, expected: Values, actual: Values) -> bool:
        pairs = (
            real_pair(self._codecs[a], expected.get(b), actual.get(a))
            for a, b in self.region.inputs.items()
        )
        return all(pair and not ErrorSums().add(*pair).snr_db < FLOAT_ROUNDING_DB for pair in pairs)

    def _why_not_alone(self, pairing: Pairing) -> str:
        if self.op.called_subgraphs and self.op in pairing.ops:
            return ONLY_CALLS
        for op in (*self.region.ops, *self.region.reference_ops):
            if not runs_alone(op):
                has_no_twin = f"only one model has {op.title} here, and its inputs already differ"
                return has_no_twin if op.called_subgraphs else HAS_EFFECTS
        return ""

    def _paired_constants(self, pairing: Pairing) -> Iterator[tuple[TensorId, TensorId, Pair]]:
        if not self.reference_op or self.op not in pairing.ops:
            return
        for a, b in zip(self.op.inputs, self.reference_op.inputs, strict=False):
            if a and b and holds_reals(pairing.subject.model.tensor(a)):
                actual, expected = pairing.subject.constant(a), pairing.reference.constant(b)
                if actual is not None and expected is not None and actual.size == expected.size:
                    yield a, b, Pair(expected, actual)

    def _channel_balance(
        self, subject: Model, constants: list[tuple[TensorId, TensorId, Pair]]
    ) -> ChannelBalance | None:
        if self.op.code not in CHANNEL_LAYERS:
            return None
        layout, operands = LAYERS[self.op.code], dict(enumerate(self.op.inputs))
        input = operands.get(layout.input)
        if input is None or input not in self.region.inputs or not self._codecs[input][1].scale:
            return None
        for a, _, values in constants:
            if a == operands.get(layout.weights):
                tensors = subject.tensor(input), subject.tensor(a)
                return ChannelBalance.of(self.op, *tensors, values.reference)
        return None

    def _in_reference_terms(self, pairing: Pairing, output: TensorId) -> tuple[Op, str]:
        if self.reference_op:
            return self.reference_op, self.reference_op.name
        graph = pairing.reference.graph
        if writer := graph.producers.get(output):
            return writer, f"{self.op.name} after {writer.name}"
        reader = graph.readers.get(output, graph.ops)[0]
        return reader, f"{self.op.name} before {reader.name}"


def _as_both_store(
    codecs: tuple[TensorCodec, TensorCodec], expected: Array, actual: Array
) -> tuple[Array, Array]:
    reference_codec, subject_codec = codecs
    stored = restored = expected
    if reference_codec.key != subject_codec.key:
        stored, real = subject_codec.nearest(reference_codec.real(expected))
        restored = reference_codec.store(real)
    return stored.reshape(actual.shape) if stored.size == actual.size else stored, restored


def _rounds_inside(model: Model, op: Op) -> bool:
    """A dynamic-range op rounds its float input, and a recurrent one its gates and state."""
    inputs = list(map(model.tensor, op.present_inputs))
    is_hybrid = all(model.tensor(id).type.is_float for id in op.outputs)
    is_quantized = any(tensor.is_quantized or tensor.blocks for tensor in inputs)
    return is_quantized and (is_hybrid or any(tensor.is_variable for tensor in inputs))


def _has_narrow_weights(pairing: Pairing, region: PairedRegion) -> bool:
    structure = pairing.subject
    weights = (
        structure.model.tensor(structure.origin(id))
        for op in region.ops
        for id in op.present_inputs
        if id not in structure.computed
    )
    return any(holds_reals(tensor) and tensor.type.bits < 32 for tensor in weights)


def _without_new_infinities(local: Pair, cumulative: Pair) -> Pair:
    """An input that rounds to 0 may make a float op blow up. The whole run's result then counts."""
    if local.reference.shape != cumulative.reference.shape:
        return local
    aim = np.where(np.isfinite(local.reference), local.reference, cumulative.reference)
    return Pair(aim, local.subject)
