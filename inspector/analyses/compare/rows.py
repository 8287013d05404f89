"""What a comparison finds out about one output of one op."""

from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

from opscope.engine.model import Array, Op, Tensor, TensorId
from opscope.inspector.measures.codec import TensorCodec
from opscope.inspector.measures.differences import (
    BETWEEN_KERNELS,
    Differences,
    DifferingElement,
    Tolerance,
    Verdict,
)
from opscope.inspector.measures.error_sums import ErrorSums

from .causes import CAUSES, Causes
from .channels import ChannelBalance
from .recorded_runner import Stack

# Signal to noise, in dB. A healthy int8 op lies between 25 and 50, and a float32 one above 110.
GRAVE_DB, NOTABLE_DB, FLOAT_ROUNDING_DB = 18.0, 25.0, 94.0
# Attention masks range from -10,000 to -inf, and converters change one for another.
ATTENTION_MASK = -9e3
UNEVEN_CHANNELS = "uneven channels"
ONLY_CALLS = "it only runs other subgraphs, whose ops are compared one by one"


class Pair(NamedTuple):
    """Real values of one shape."""

    reference: Array
    subject: Array


class Observation(NamedTuple):
    """A row's values in one pass through its subgraph."""

    row: "ComparedTensor"
    stack: Stack
    cumulative: Pair | None
    local: Pair | None
    unchecked: str = ""  # why there is no local pair, as a clause
    of_weights: float | None = None  # see `Causes.measure`
    terms: float = 0.0  # see `Differences.add`
    layer: tuple[Array, Array, Array] | None = None  # see `ChannelBalance.measure`


class Measurement(NamedTuple):
    """An observation's sums, without its values."""

    cumulative: ErrorSums | None
    local: ErrorSums | None
    causes: Causes | None
    channels: tuple[Array, ErrorSums] | None
    unchecked: str
    remark: str


@dataclass(eq=False)
class ComparedTensor:
    op: Op  # of the comparison's `model`, as is `tensor`
    tensor: TensorId
    name: str  # the op's, and that of a conversion which the other model has put beside it
    codec: TensorCodec = field(repr=False)  # of the subject's output
    other_op: Op | None = None  # of the other model, if there is one
    causes: Causes | None = None  # between two models
    constants: tuple[tuple[Tensor, float], ...] = field(default=(), repr=False)  # with their dB
    remark: str = ""  # a sentence
    unchecked: str = ""  # a clause
    reference_is_zero: bool = False  # 0 but for float rounding, so that its ratios mean nothing
    is_full_precision: bool = False  # nothing that it reads or writes is quantized or narrow
    channels: ChannelBalance | None = field(default=None, repr=False)  # of a quantized layer
    has_uneven_channels: bool = False
    reads_model_input: bool = False  # it only converts an input of the model
    # A pool, say, must use the range that an earlier op set, and names that op as its setter.
    # The setter names it as its follower if the pool's rounding is worse than its own error.
    range_setter: "ComparedTensor | None" = field(default=None, repr=False)
    range_follower: "ComparedTensor | None" = field(default=None, repr=False)
    local: ErrorSums = field(default_factory=ErrorSums)
    cumulative: ErrorSums = field(default_factory=ErrorSums)
    # These are kept where the subject should give the very same values as the reference.
    differences: Differences | None = None
    cumulative_differences: Differences | None = None
    least_snr_db: float | None = None  # If set, this decides what is rounding, and no element does.
    worst_sample: int | None = None  # where the local noise is greatest
    _worst_noise: float = field(default=-1.0, repr=False)

    @classmethod
    def exact(
        cls, op: Op, output: Tensor, tolerance: Tolerance = BETWEEN_KERNELS
    ) -> "ComparedTensor":
        row = cls(op, output.id, op.name, TensorCodec(output))
        row.differences, row.cumulative_differences = Differences(tolerance), Differences(tolerance)
        return row

    @property
    def title(self) -> str:
        """`name` as people see it, in which a composite goes by its own name."""
        return self.name.replace(self.op.name, self.op.title, 1)

    @property
    def label(self) -> str:
        """`op 4 (CONV_2D)`"""
        return self.op.label.replace(f"({self.op.title})", f"({self.title})")

    @property
    def is_checked(self) -> bool:
        return self.local.count > 0

    @property
    def verdict(self) -> Verdict | None:
        """None between two models, which are not meant to be equal."""
        if self.differences is None:
            return None
        if not self.is_checked or (self.unchecked and not self.differences.count):
            return Verdict.NOT_CHECKED
        if self.least_snr_db is not None and self.differences.count:
            return Verdict.DIFFERENT if self.local.snr_db < self.least_snr_db else Verdict.ROUNDING
        return self.differences.verdict

    @property
    def harm_db(self) -> float:
        """The local signal to noise, or a lower one elsewhere that this op is to blame for."""
        ratios = [self.local.snr_db if self.local.noise else inf]
        if self.range_follower:
            ratios.append(self.range_follower.local.snr_db)
        if self.has_uneven_channels and self.channels:
            ratios.append(self.channels.input_rounding.snr_db)
        return min(ratios)

    @property
    def is_unexpected(self) -> bool:
        """Whether two float32 ops differ by more than their rounding explains."""
        return self.is_full_precision and self.local.snr_db < FLOAT_ROUNDING_DB

    @property
    def element(self) -> DifferingElement | None:
        """The first that differs beyond rounding, or else at all."""
        found = self.differences
        return (found.first_beyond_rounding or found.first) if found else None

    @property
    def sample_to_show(self) -> int:
        return self.element.sample if self.element else self.worst_sample or 0

    @property
    def shares(self) -> dict[str, float]:
        """Of the local noise, by cause."""
        shares = self.causes.shares if self.causes else {}
        if self.has_uneven_channels:
            shares = dict.fromkeys(CAUSES, 0.0) | shares
            return shares | {UNEVEN_CHANNELS: shares["weights"], "weights": 0.0}
        return shares

    @property
    def cause(self) -> str | None:
        """Of `harm_db`."""
        if self.range_follower:
            return "rounding"
        if self.has_uneven_channels:
            return UNEVEN_CHANNELS
        shares = self.shares
        return max(shares, key=shares.__getitem__, default=None)

    def in_steps(self, sums: ErrorSums) -> float | None:
        """RMSE over the output's scale. Rounding alone gives 0.29 at most."""
        return sums.rmse / self.codec.scale if self.codec.scale and sums.count else None

    def measure(self, seen: Observation, sample: int) -> Measurement:
        """Only `differences` change here, so a row without them can be measured by a worker."""
        cumulative = ErrorSums().add(*seen.cumulative) if seen.cumulative else None
        local = ErrorSums().add(*seen.local) if seen.local else None
        if seen.cumulative and self.cumulative_differences:
            self.cumulative_differences.add(self.codec, *seen.cumulative, sample)
        if seen.local and self.differences:
            self.differences.add(self.codec, *seen.local, sample, seen.terms)
        causes = channels = None
        if seen.local and local and self.causes:
            causes = self.causes.measure(
                self.codec, seen.local.reference, local.noise, seen.of_weights
            )
        if seen.layer and self.channels:
            channels = self.channels.measure(*seen.layer)
        return Measurement(cumulative, local, causes, channels, seen.unchecked, self.remark)

    def add(self, measured: Measurement, sample: int) -> None:
        self.unchecked = self.unchecked or measured.unchecked
        self.remark = max(self.remark, measured.remark, key=len)  # Values may add a sentence.
        if self.worst_sample is None:
            self.worst_sample = sample
        if measured.cumulative:
            self.cumulative.merge(measured.cumulative)
        if measured.local:
            self.local.merge(measured.local)
            if measured.local.noise > self._worst_noise:
                self.worst_sample, self._worst_noise = sample, measured.local.noise
        if measured.causes and self.causes:
            self.causes.merge(measured.causes)
        if measured.channels and self.channels:
            self.channels.merge(*measured.channels)


def real_pair(
    codecs: tuple[TensorCodec, TensorCodec], reference: Array | None, subject: Array | None
) -> Pair | None:
    """None unless both are there, and of one size."""
    if reference is None or subject is None or reference.size != subject.size:
        return None
    return Pair(codecs[0].real(reference).reshape(subject.shape), codecs[1].real(subject))
