"""A real quantized model, made by Google's `litert-quantizer` from the chosen ranges."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from opscope.engine.errors import ModelError
from opscope.engine.execution.backends import Runtime
from opscope.engine.format.reader import parse_model
from opscope.engine.format.schema import MEMORY_PLAN
from opscope.engine.format.writer import save_model, serialize_model
from opscope.engine.model import Model, Signature, Tensor, TensorId
from opscope.engine.native.process import QUANTIZER, ToolError
from opscope.engine.rewrite import Patch, patched
from opscope.inspector.running.progress import Progress, no_progress

from .activations import require_float
from .calibration import Calibration
from .float_model import with_float32_constants
from .outcome import QuantizationResult, describe_outcome
from .plan import INT8, INT16, EndTypes, QuantizationPlan, portable_span
from .quantizer_fixups import KEY, fixed_up, with_flat_biases
from .self_check import check_result
from .weights import layers


def check_quantizable(model: Model) -> None:
    """Raise the errors that can be known before any sample is run."""
    require_float(model)
    QUANTIZER.require()


def quantize(
    calibration: Calibration,
    path: str | os.PathLike[str],
    *,
    input_type: str | None = None,
    output_type: str | None = None,
    runtime: Runtime | None = None,
    progress: Progress = no_progress,
) -> QuantizationResult:
    """Write the quantized model to `path`, and report where it departs from the ranges.

    If the calibration comes from samples, the result is measured on them against the float model.
    If `progress` raises, the quantizer is stopped and `path` is left as it was.
    """
    check_quantizable(calibration.model)
    plan = QuantizationPlan(calibration, EndTypes(input_type, output_type))
    made, float_model = _quantized(plan, runtime or Runtime(), progress)
    named = named_as(made, float_model)
    check = check_result(calibration, named, progress)
    progress(0, 0)
    save_model(named, path)
    return describe_outcome(plan, made, Path(path), check)


def quantized_model(plan: QuantizationPlan, runtime: Runtime, progress: Progress) -> Model:
    """What `quantize` would write."""
    return named_as(*_quantized(plan, runtime, progress))


def _quantized(plan: QuantizationPlan, runtime: Runtime, progress: Progress) -> tuple[Model, Model]:
    """The quantizer's result, and the float model that it was given."""
    plan.check()
    float_model = with_float32_constants(plan.model, plan.op_types, runtime)
    made = run_quantizer(float_model, _recipe(plan), _ranges(plan, float_model), progress)
    return fixed_up(made, float_model, plan), float_model


def run_quantizer(
    model: Model, recipe: list[dict[str, Any]], ranges: dict[str, Any], progress: Progress
) -> Model:
    """The recipe, the ranges and the result name each tensor by its key in `model`."""
    # The quantizer finds tensors by name, and names may repeat or be missing.
    model = _renamed(with_flat_biases(model), lambda tensor: tensor.id.key)
    metadata = tuple(entry for entry in model.metadata if entry[0] != MEMORY_PLAN)
    # The quantizer fails on a model that has no signature. `fixed_up` restores the real ones.
    placeholder = Signature("placeholder", next(iter(model.subgraphs)), {}, {})
    content = serialize_model(replace(model, metadata=metadata, signatures=(placeholder,)))
    try:
        made = QUANTIZER.call("quantize", content, recipe, ranges, progress=progress).value
    except ToolError as error:
        raise ModelError(f"Cannot quantize {model.name}: {str(error).rstrip('.')}.") from error
    return parse_model(made)


def named_as(made: Model, float_model: Model) -> Model:
    """With the names that its tensors have in the float model, and that model's attached files."""
    names = {tensor.id.key: tensor.name for tensor in float_model.all_tensors()}
    result = _renamed(made, lambda t: KEY.sub(lambda key: names[key[0]], t.name, count=1))
    return replace(result, source=float_model.source)


def scope_of(tensors: Iterable[TensorId]) -> str:
    """The regex of a rule for the ops that write these tensors."""
    return f"({'|'.join(id.key for id in tensors) or 'no op'});"


def _recipe(plan: QuantizationPlan) -> list[dict[str, Any]]:
    """The quantizer's rules. Each selects ops by the names of their outputs; others stay float."""
    rules = []
    for type in (INT8, INT16):
        outputs = [plan.model.op(id).outputs[0] for id, own in plan.op_types.items() if own is type]
        rules.append(_rule(outputs, "*", type))
        rules.append(_rule(outputs, "BATCH_MATMUL", type))
    everywhere = {"regex": "", "algorithm_key": "no_quantize"}
    rules += [{**everywhere, "operation": operation} for operation in ("INPUT", "OUTPUT")]
    for graph in plan.entries:
        for operation, ids in (("INPUT", graph.inputs), ("OUTPUT", graph.outputs)):
            if ends := [id for id in ids if id in plan.ends]:
                rules.append(_rule(ends, operation, plan.end_type(ends)))
    return rules


def _rule(tensors: Iterable[TensorId], operation: str, type: str) -> dict[str, Any]:
    activations = {
        "num_bits": 16 if type == "int16" else 8,
        "symmetric": type == "int16",
        "granularity": "TENSORWISE",
        "dtype": "UINT" if type == "uint8" else "INT",
    }
    granularity = "TENSORWISE" if operation == "BATCH_MATMUL" else "CHANNELWISE"
    weights = {"num_bits": 8, "symmetric": True, "granularity": granularity, "dtype": "INT"}
    return {
        # The quantizer groups rules that have the same regex, which changes their order. The
        # (?#…) comment makes each regex unique.
        "regex": f"(?#{operation} {type}){scope_of(tensors)}",
        "operation": operation,
        "algorithm_key": "min_max_uniform_quantize",
        "op_config": {
            "activation_tensor_config": activations,
            "weight_tensor_config": weights,
            "compute_precision": "INTEGER",
            "explicit_dequantize": False,
        },
    }


def _ranges(plan: QuantizationPlan, float_model: Model) -> dict[str, Any]:
    ranges = {}
    for id in plan.quantized:
        choice = plan.choice(id)
        assert choice
        low, high = portable_span(choice)
        # An op such as MAXIMUM hands its output's scale to a constant of any rank. The quantizer
        # can fit it to that rank only if it has no axes.
        ranges[id.key] = {"min": np.array(low), "max": np.array(high)}
    for layer in layers(float_model, plan.op_types):
        shape = [-1 if axis == layer.axis else 1 for axis in range(len(layer.weights.shape))]
        limits = plan.weight_limits(layer).reshape(shape)
        ranges[layer.weights.id.key] = {"min": -limits, "max": limits}
    return ranges


def _renamed(model: Model, name: Callable[[Tensor], str]) -> Model:
    tensors = [replace(tensor, name=name(tensor)) for tensor in model.all_tensors()]
    return patched(model, Patch(tensors=tensors, preserves_values=True))
