"""A smaller model from no data: its weights are quantized, and its activations stay float."""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from opscope.engine.errors import InputError, ModelError
from opscope.engine.execution.backends import Runtime
from opscope.engine.format.writer import check_destination, save_model
from opscope.engine.model import ElementType, Entry, Model, Op, OpId, Tensor, TensorId
from opscope.engine.model.layers import INT8_LAYERS
from opscope.engine.rewrite import Patch, patched
from opscope.engine.words import plural
from opscope.inspector.modules.matching import find_ops
from opscope.inspector.running.places import op_record
from opscope.inspector.running.progress import Progress, no_progress
from opscope.inspector.text.units import format_bytes

from .float_model import with_float32_constants
from .quantizer import check_quantizable, named_as, run_quantizer, scope_of
from .quantizer_fixups import with_signatures_of
from .weights import WEIGHTS_AT, weights_of

PRECISIONS = ("int4", "int8", "float16", "float32")  # the least precise first
BLOCK = 32  # int4 weights to a scale
_WEIGHTED = INT8_LAYERS | {"EMBEDDING_LOOKUP"}
_TAKE_BLOCKS = ("FULLY_CONNECTED", "EMBEDDING_LOOKUP")
_FLOAT16 = np.finfo(np.float16)

Place: TypeAlias = OpId | int | str


class QuantizedWeights(NamedTuple):
    model: Model
    precisions: Mapping[Op, str]  # what each op got
    notes: tuple[str, ...]


@dataclass(frozen=True)
class WeightsResult:
    path: Path
    size: int  # bytes
    precisions: Mapping[Op, str]  # of each op of the float model that has weights
    notes: tuple[str, ...]

    def __str__(self) -> str:
        counts = Counter(self.precisions.values())
        parts = [f"{plural(counts[p], 'op')} in {p}" for p in PRECISIONS if counts[p]]
        return (
            f"Wrote {self.path.name}: {format_bytes(self.size)}, the weights of {', '.join(parts)}."
        )

    def record(self) -> dict[str, Any]:
        weights = [
            {**op_record(op.id), "type": precision} for op, precision in self.precisions.items()
        ]
        return {"output": self.path, "bytes": self.size, "weights": weights, "notes": self.notes}


def quantize_weights(
    model: Model,
    path: str | os.PathLike[str],
    type: str = "int8",
    *,
    keep: Mapping[Place, str] | None = None,
    signature: Entry = None,
    runtime: Runtime | None = None,
    progress: Progress = no_progress,
) -> WeightsResult:
    """Write the model with int8, blockwise int4 or float16 weights, in every signature.

    `keep` gives modules, or ops of `signature`, a more precise type: `{"lm_head": "int8"}`.
    """
    for given in (type, *(keep or {}).values()):
        if given not in PRECISIONS:
            raise InputError(f"Weights can be {', '.join(PRECISIONS)}, but not '{given}'.")
    check_quantizable(model)
    check_destination(model, Path(path))
    asked = _asked(model, type, keep or {}, model.entry(signature).index)
    made, precisions, notes = with_quantized_weights(model, asked, runtime or Runtime(), progress)
    progress(0, 0)
    save_model(made, path)
    return WeightsResult(Path(path), Path(path).stat().st_size, precisions, notes)


def with_quantized_weights(
    model: Model, asked: Mapping[Op, str], runtime: Runtime, progress: Progress
) -> QuantizedWeights:
    """`asked` has a precision for each of the model's `weighted_ops`."""
    # Weights that are decoded at run time, such as float16 ones, become constants first.
    stored = {op.id: weights_of(model, op) for op in asked}
    decoded = {id for id, weights in stored.items() if not weights.is_constant or weights.sparsity}
    float_model = with_float32_constants(model, decoded, runtime) if decoded else model
    precisions, notes = _possible(float_model, asked)
    if set(precisions.values()) <= {"float32"}:
        raise InputError(" ".join([f"{model.name} has no float weights left to quantize.", *notes]))
    made = run_quantizer(float_model, _recipe(precisions), {}, progress)
    _check_types(made, precisions)
    made = with_signatures_of(_without_zero_scales(made), float_model)
    return QuantizedWeights(named_as(made, float_model), precisions, notes)


def weighted_ops(model: Model) -> list[Op]:
    """The ops whose weights can be quantized, in every subgraph."""
    return [
        op
        for graph in model.subgraphs.values()
        for op in graph.ops
        if op.code in _WEIGHTED and op.outputs and op.outputs[0] not in graph.static_tensors
        if len(op.inputs) > WEIGHTS_AT and op.inputs[WEIGHTS_AT] in graph.static_tensors
        if (weights := weights_of(model, op)).type == "float32" and weights.size
    ]


def _asked(model: Model, type: str, keep: Mapping[Place, str], subgraph: int) -> dict[Op, str]:
    asked = dict.fromkeys(weighted_ops(model), type)
    for place, precision in keep.items():
        named = [op for op in map(model.op, find_ops(model, place, subgraph)) if op in asked]
        if not named:
            raise InputError(f"There are no float weights to keep in '{place}'.")
        asked |= {op: max(asked[op], precision, key=PRECISIONS.index) for op in named}
    return asked


def _possible(model: Model, asked: Mapping[Op, str]) -> tuple[dict[Op, str], tuple[str, ...]]:
    """Ops that share weights, as prefill and decode do, get one type, so they go on sharing."""
    sharers: defaultdict[int, list[Op]] = defaultdict(list)
    for op in asked:
        sharers[id(weights_of(model, model.op(op.id)).data)].append(op)
    precisions, raised = dict(asked), Counter[tuple[str, str]]()
    for ops in sharers.values():
        weights = weights_of(model, model.op(ops[0].id))
        precision = max((asked[op] for op in ops), key=PRECISIONS.index)
        if instead := _instead(precision, weights, {op.code for op in ops}):
            precision = instead[0]
            raised[instead] += len(ops)
        precisions |= dict.fromkeys(ops, precision)
    notes = (f"{plural(n, 'op')} got {type}, since {why}." for (type, why), n in raised.items())
    return precisions, tuple(notes)


def _instead(precision: str, weights: Tensor, codes: set[str]) -> tuple[str, str] | None:
    """The type that these weights need if they cannot have this one, and why, as a clause."""
    peak = max(weights.value.max(), -weights.value.min())
    if precision != "float32" and not np.isfinite(peak):
        return "float32", "the weights hold NaN or infinity"
    if precision == "float16" and "BATCH_MATMUL" in codes:
        return "float32", "the quantizer makes no float16 weights for BATCH_MATMUL"
    if precision == "float16" and peak > _FLOAT16.max:
        return "float32", "the weights are too large for float16"
    if precision == "int4":
        if codes - set(_TAKE_BLOCKS) or len(weights.shape) != 2:
            return "int8", f"only {' and '.join(_TAKE_BLOCKS)} take blocks of int4"
        if weights.shape[1] % BLOCK:
            return "int8", f"the rows of the weights do not divide into blocks of {BLOCK}"
        if peak > _FLOAT16.max:
            return "int8", "the weights are too large for the float16 scales of blocks"
    return None


def _recipe(precisions: Mapping[Op, str]) -> list[dict[str, Any]]:
    outputs: defaultdict[tuple[str, str], list[TensorId]] = defaultdict(list)
    for op, precision in precisions.items():
        if precision != "float32":
            outputs[precision, _granularity(op, precision)].append(op.outputs[0])
    return [_rule(ids, *kind) for kind, ids in outputs.items()]


def _rule(outputs: list[TensorId], precision: str, granularity: str) -> dict[str, Any]:
    is_float = precision == "float16"
    return {
        "regex": scope_of(outputs),
        "operation": "*",
        "algorithm_key": "float_casting" if is_float else "min_max_uniform_quantize",
        "op_config": {
            "weight_tensor_config": {
                "num_bits": ElementType(precision).bits,
                "symmetric": True,
                "granularity": granularity,
                "dtype": "FLOAT" if is_float else "INT",
            },
            "compute_precision": "FLOAT" if is_float else "INTEGER",
            "explicit_dequantize": is_float,
        },
    }


def _granularity(op: Op, precision: str) -> str:
    if precision == "int4":
        return f"BLOCKWISE_{BLOCK}"
    # LiteRT's BATCH_MATMUL reads only the first scale.
    return "TENSORWISE" if precision == "float16" or op.code == "BATCH_MATMUL" else "CHANNELWISE"


def _without_zero_scales(made: Model) -> Model:
    """XNNPACK refuses a model in which a block's scale is 0, as it is for a block of zeros."""
    scales = (made.tensor(tensor.blocks.scales) for tensor in made.all_tensors() if tensor.blocks)
    least = _FLOAT16.smallest_subnormal
    raised = [t.holding(np.maximum(t.value, least)) for t in scales if not t.value.all()]
    return patched(made, Patch(tensors=raised))


def _check_types(made: Model, precisions: Mapping[Op, str]) -> None:
    """The quantizer passes over a rule that it cannot follow, and says nothing."""
    by_key = {made.tensor(op.outputs[0]).name: op for op in made.all_ops() if op.outputs}
    for old, precision in precisions.items():
        op = by_key[old.outputs[0].key]
        weights = weights_of(made, op)
        if decoder := made.subgraphs[op.id.subgraph].producers.get(weights.id):
            weights = made.tensor(decoder.present_inputs[0])
        if weights.type != precision:
            raise ModelError(
                f"The quantizer gave {old.label} {weights.type} weights, not {precision}; "
                "keep that op in float."
            )
