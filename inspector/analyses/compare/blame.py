"""Once every sample is in, moves the blame between two models from symptoms to their causes."""

from collections.abc import Mapping, Sequence
from math import inf

from opscope.engine.model import Tensor, TensorId
from opscope.inspector.measures.error_sums import ErrorSums

from .region_comparer import RegionComparer
from .rows import GRAVE_DB, NOTABLE_DB, ComparedTensor

_SWAMPED = 1e4  # a ratio of energies
_UNEVEN_DB = 12.0  # the least gain from equalizing for which channels count as uneven


def assign_blame(comparers: Sequence[RegionComparer]) -> None:
    rows = {id: row for comparer in comparers for id, row in comparer.rows.items()}
    _mark_zero_references(comparers)
    for row in rows.values():
        row.has_uneven_channels = _has_uneven_channels(row, rows)
    _follow_shared_ranges(comparers, rows)


def _mark_zero_references(comparers: Sequence[RegionComparer]) -> None:
    """Marks results that are 0 but for float rounding, such as the mean of centred values.

    Rounding the input alone swamps such a result, though the op is not at fault.
    """
    levels: dict[TensorId, float] = {}  # for each such tensor, what counts as large beside it
    for comparer in comparers:
        sources = comparer.region.inputs
        for id, row in comparer.rows.items():
            level = row.local.signal
            if sources and all(source in levels for source in sources):
                level = max(levels[source] for source in sources)
            if _SWAMPED * max(row.cumulative.signal, row.cumulative.other) < level:
                levels[id], row.reference_is_zero = level, True
                row.remark = "In the reference it is 0 but for rounding, so its ratios mean little."


def _follow_shared_ranges(
    comparers: Sequence[RegionComparer], rows: Mapping[TensorId, ComparedTensor]
) -> None:
    """A pool has its input's range. The op that set that range is to blame for its rounding."""
    setters: dict[TensorId, ComparedTensor] = {}
    for comparer in comparers:
        for id, row in comparer.rows.items():
            shared = (s for s in comparer.region.inputs if s in rows and row.codec.scale)
            source = next((s for s in shared if rows[s].codec.key == row.codec.key), None)
            if source is None or row.channels or row.constants:
                continue
            setter = setters[id] = setters.get(source, rows[source])
            if row.cause == "rounding" and not row.reference_is_zero:
                row.range_setter = setter
                if row.local.snr_db < setter.harm_db:
                    setter.range_follower = row


def has_loose_range(row: ComparedTensor) -> bool:
    """Whether the reference's values fill less than half of the subject's range."""
    causes, limits = row.causes, row.codec.real_range
    if not (causes and limits and causes.low <= causes.high):
        return False
    return causes.high - causes.low < (limits[1] - limits[0]) / 2


def _has_uneven_channels(row: ComparedTensor, rows: Mapping[TensorId, ComparedTensor]) -> bool:
    """Uneven channels are common. They count only where they cost the layer its accuracy."""
    if not row.channels or row.reference_is_zero or row.channels.gain_db < _UNEVEN_DB:
        return False
    if row.cause == "weights" and row.local.snr_db < NOTABLE_DB:
        return row.channels.weights_share_scale and not _has_wrong_constant(row)
    writer = rows.get(row.channels.input.id)
    has_bad_range = writer and (writer.cause == "clipping" or has_loose_range(writer))
    return row.channels.input_rounding.snr_db < GRAVE_DB and not has_bad_range


def _has_wrong_constant(row: ComparedTensor) -> bool:
    """Whether a constant is further from the reference's than rounding can explain."""
    return any(snr < min(GRAVE_DB, _worst_rounding_db(one)) for one, snr in row.constants)


def _worst_rounding_db(constant: Tensor) -> float:
    """A bias takes its steps from its input's scale, so a few large channels leave it coarse."""
    if not (constant.is_constant and constant.quantization and constant.type.bits >= 32):
        return inf
    real = constant.quantization.dequantize(constant.value)
    half_steps = constant.quantization.broadcast(real.ndim)[0] / 2
    return ErrorSums().add(real, real + half_steps).snr_db
