"""The options and quantization fields that the NumPy kernels implement.

A kernel declines an op that sets anything else, so that LiteRT runs it. A field that a later
schema adds is in none of these tables, and is therefore declined until someone implements it.
"""

from dataclasses import replace

from opscope.engine.arithmetic import Arithmetic
from opscope.engine.format.options import TABLE_OF_OP, default_options
from opscope.engine.model import ElementType, Op
from opscope.engine.model.layers import INT8_LAYERS, channel_axis

from .kernel import Kernel
from .view import Operand, OpView

_FUSED = "fused_activation_function"
_WINDOW = f"padding stride_w stride_h {_FUSED}"
_DILATED = f"{_WINDOW} dilation_w_factor dilation_h_factor"
_CELL = f"{_FUSED} asymmetric_quantize_inputs"
_LSTM = f"{_CELL} cell_clip proj_clip"

_IMPLEMENTED = {
    "AddOptions": f"{_FUSED} pot_scale_int16",
    "BatchMatMulOptions": "adj_x adj_y asymmetric_quantize_inputs",
    "BidirectionalSequenceLSTMOptions": f"{_LSTM} merge_outputs time_major",
    "BidirectionalSequenceRNNOptions": f"{_CELL} merge_outputs time_major",
    "BucketizeOptions": "boundaries",
    "CallOnceOptions": "init_subgraph_index",
    "ConcatenationOptions": f"axis {_FUSED}",
    "Conv2DOptions": f"{_DILATED} quantized_bias_type",
    "Conv3DOptions": f"{_DILATED} stride_d dilation_d_factor",
    "CumsumOptions": "exclusive reverse",
    "DepthToSpaceOptions": "block_size",
    "DepthwiseConv2DOptions": _DILATED,
    "DivOptions": _FUSED,
    "FakeQuantOptions": "min max num_bits narrow_range",
    "FullyConnectedOptions": f"{_CELL} weights_format keep_num_dims quantized_bias_type",
    "GatherOptions": "axis batch_dims",
    "GeluOptions": "approximate",
    "HashtableOptions": "table_id",
    "IfOptions": "then_subgraph_index else_subgraph_index",
    "L2NormOptions": _FUSED,
    "LSTMOptions": f"{_LSTM} kernel_type",
    "LeakyReluOptions": "alpha",
    "LocalResponseNormalizationOptions": "radius bias alpha beta",
    "MirrorPadOptions": "mode",
    "MulOptions": _FUSED,
    "OneHotOptions": "axis",
    "PackOptions": "values_count axis",
    "Pool2DOptions": f"{_WINDOW} filter_width filter_height",
    "RNNOptions": _CELL,
    "ReducerOptions": "keep_dims",
    "ReshapeOptions": "new_shape",
    "ResizeBilinearOptions": "align_corners half_pixel_centers",
    "ResizeNearestNeighborOptions": "align_corners half_pixel_centers",
    "ReverseSequenceOptions": "seq_dim batch_dim",
    "SVDFOptions": f"{_CELL} rank",
    "SequenceRNNOptions": f"{_CELL} time_major",
    "SoftmaxOptions": "beta",
    "SpaceToDepthOptions": "block_size",
    "SplitOptions": "num_splits",
    "SplitVOptions": "num_splits",
    "SqueezeOptions": "squeeze_dims",
    "StableHLOCompositeOptions": "decomposition_subgraph_index",
    "StablehloCaseOptions": "branch_subgraph_indices",
    "StablehloWhileOptions": "cond_subgraph_index body_subgraph_index",
    "StridedSliceOptions": (
        "begin_mask end_mask ellipsis_mask new_axis_mask shrink_axis_mask offset"
    ),
    "SubOptions": f"{_FUSED} pot_scale_int16",
    "TransposeConvOptions": f"{_WINDOW} quantized_bias_type",
    "UnidirectionalSequenceLSTMOptions": f"{_LSTM} time_major",
    "UnpackOptions": "num axis",
    "VarHandleOptions": "container shared_name",
    "WhileOptions": "cond_subgraph_index body_subgraph_index",
}
# These change no value in LiteRT. Most repeat what the operands' types or shapes say.
_WITHOUT_EFFECT = {
    "ArgMaxOptions": "output_type",
    "ArgMinOptions": "output_type",
    "CastOptions": "in_data_type out_data_type",
    "DepthwiseConv2DOptions": "depth_multiplier",
    "HashtableOptions": "key_dtype value_dtype",
    "ShapeOptions": "out_type",
    "SparseToDenseOptions": "validate_indices",
    "StableHLOCompositeOptions": "name composite_attributes composite_attributes_format version",
    "UnidirectionalSequenceLSTMOptions": "diagonal_recurrent_tensors",
    "UniqueOptions": "idx_out_type",
}
ACCEPTED_OPTIONS = {
    table: frozenset(f"{_IMPLEMENTED.get(table, '')} {_WITHOUT_EFFECT.get(table, '')}".split())
    for table in _IMPLEMENTED.keys() | _WITHOUT_EFFECT
}
ACCEPTED_CHOICES = {
    _FUSED: ("NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", "SIGN_BIT"),
    "kernel_type": ("FULL",),
    "mode": ("REFLECT", "SYMMETRIC"),
    "padding": ("SAME", "VALID"),
    "weights_format": ("DEFAULT", "SHUFFLED4x16INT8"),
}

# The position of the input whose scales may be in blocks, where the op gives float32.
_INPUT_IN_BLOCKS = {"BATCH_MATMUL": 1, "DEQUANTIZE": 0, "EMBEDDING_LOOKUP": 1, "FULLY_CONNECTED": 1}


def guarded(kernel: Kernel) -> Kernel:
    """The kernel, declining every op that sets a field which it does not implement."""

    def declines(op: OpView) -> str | None:
        if field := unimplemented_option(op.op) or _unimplemented_quantization(op):
            return f"the {kernel.backend} kernel does not implement {field}"
        return kernel.declines(op) if kernel.declines else None

    return replace(kernel, declines=declines)


def unimplemented_option(op: Op) -> str | None:
    """The first such option that the op sets, as a phrase."""
    accepted = ACCEPTED_OPTIONS.get(TABLE_OF_OP.get(op.code, ""), frozenset())
    for field, value in op.options.items():
        if field not in accepted:
            default = default_options(op.code).get(field)
            if value != default and not (default is None and value in (b"", ())):
                return f"the option {field}"
        elif _is_choice(field, value) and value not in ACCEPTED_CHOICES.get(field, ()):
            return f"the {field} {value}"
    return None


def _is_choice(field: str, value: object) -> bool:
    is_name = isinstance(value, str) and not isinstance(value, ElementType)
    return is_name or field in ACCEPTED_CHOICES


def _unimplemented_quantization(op: OpView) -> str | None:
    intermediates = (Operand(t, t.shape) for t in map(op.model.tensor, op.op.intermediates))
    for position, operand in enumerate((*op.inputs, *op.outputs, *intermediates)):
        if operand is None:
            continue
        tensor = operand.tensor
        if tensor.custom_quantization is not None:
            return f"the custom quantization of {tensor.label}"
        if tensor.blocks and not _takes_blocks(op, position, operand):
            return f"the {tensor.blocks.field} of {tensor.label}"
        if _has_zero_point(operand) and not _takes_zero_point(op, position, operand):
            return f"the zero_point of {tensor.label}"
    weights = op.optional_input(1) if op.op.code in INT8_LAYERS else None
    quantization = weights.tensor.quantization if weights and weights.is_quantized else None
    if weights and quantization and quantization.per_axis and not weights.tensor.blocks:
        axis = channel_axis(op.op, weights.rank)
        # With a count that does not fit the channels the op is malformed, which `prepare` says.
        fits = weights.shape[axis : axis + 1] == (quantization.scales.size,)
        if fits and axis != quantization.axis:
            return f"the quantized_dimension {quantization.axis} of {weights.tensor.label}"
    return None


def _takes_blocks(op: OpView, position: int, operand: Operand) -> bool:
    blocks = operand.tensor.blocks
    return (
        blocks is not None
        and position == _INPUT_IN_BLOCKS.get(op.op.code)
        and operand.type.is_integer
        and all(output.type == "float32" for output in op.outputs)
        and op.model.tensor(blocks.scales).type.is_float
    )


def _has_zero_point(operand: Operand) -> bool:
    quantization = None if operand.tensor.blocks else operand.tensor.quantization
    return bool(operand.is_quantized and quantization and quantization.zero_points.any())


def _takes_zero_point(op: OpView, position: int, operand: Operand) -> bool:
    """Whether the kernel subtracts the zero point, or ignores it just as the target does."""
    code = op.op.code
    if operand.tensor.quantization and operand.tensor.quantization.per_axis:
        return code in ("DEQUANTIZE", "QUANTIZE")
    if position != 1 or len(op.outputs) != 1:
        return True
    if code in ("BATCH_MATMUL", "EMBEDDING_LOOKUP", "FULLY_CONNECTED"):
        return op.output.type != "float32"
    if code == "CONV_2D" and op.output.type in ("int8", "int16"):
        return op.arithmetic == Arithmetic.TFLM  # LiteRT refuses it
    return True
