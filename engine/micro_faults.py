"""Ops that TFLite Micro's portable kernels accept, and then compute wrongly.

opscope gives the true values for these, even with the arithmetic of TFLite Micro, so a device will
differ. Each condition holds for the version in native/version.py, against which it is tested.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from opscope.engine.model.layers import LAYERS

from .arithmetic import Arithmetic
from .errors import KernelError, ModelError
from .kernels.custom.options import CustomOptions
from .kernels.view import Operand, OpView
from .model import ElementType, Model, Op


@dataclass(frozen=True)
class MicroFault:
    kind: str  # a stable name, such as "bias-width"
    problem: str  # in sentences: what the device does
    remedy: str  # in sentences: how to avoid it


def micro_fault(model: Model, op: Op) -> MicroFault | None:
    """How TFLite Micro is known to compute this op wrongly. None does not say that it runs the op.

    The arena is taken to be a static array, which starts as zeros.
    """
    if op.invalid_reason:
        return None
    view = OpView.as_declared(model, op, Arithmetic.TFLM)
    try:
        return next(filter(None, (check(view) for check in _CHECKS.get(op.name, ()))), None)
    except (KernelError, ModelError):  # the op is malformed, which a run of it reports
        return None


def _unset_padding(op: OpView) -> MicroFault | None:
    """space_to_batch_nd.cc pads with `output_offset`, which its Prepare never sets."""
    x, _, paddings = op.expect_inputs(3)
    if x.type not in ("int8", "float32") or x.rank not in (3, 4):
        return None
    if paddings.tensor.is_constant and not paddings.value.any():
        return None
    zero = op.output.zero_point if op.output.is_quantized else 0
    if not zero:  # the arena's own zeros happen to be right
        return None
    return MicroFault(
        "unset-padding",
        "TFLite Micro pads with a byte of the arena that it never sets, which is 0 in a static "
        f"arena. The padding should be the stored value {zero}.",
        "Pad with a PAD op in front and give this op no padding, or export the dilated "
        "convolution as one op.",
    )


def _unset_comparison(op: OpView) -> MicroFault | None:
    """comparisons.cc sets the multipliers only for int8, and GREATER uses them for int16 too."""
    if op.input(0).type != "int16":
        return None
    return MicroFault(
        "unset-comparison",
        "TFLite Micro rescales both int16 inputs with multipliers that it never sets. In a static "
        "arena they are 0, so every result is false.",
        "Compare in int8 or in float32.",
    )


def _bias_width(op: OpView) -> MicroFault | None:
    """The layers pick the bias's type by the input's, and most do not look at the tensor."""
    at = LAYERS[op.op.code]
    x, bias = op.input(at.input), op.optional_input(at.bias) if at.bias else None
    if bias is None or x.type not in ("int8", "int16"):
        return None
    read_as = ElementType.INT32 if x.type == "int8" else ElementType.INT64
    if x.type == "int16" and (op.op.code == "CONV_2D" or bias.type == _OTHER_BIAS.get(op.op.code)):
        return None  # CONV_2D does look: it reads int32 and int64, and refuses the rest
    if _survives(bias, read_as):
        return None
    return MicroFault(
        "bias-width",
        f"TFLite Micro reads the {bias.type} bias as {read_as}, so channels get the wrong bias.",
        f"Export the model with {read_as} biases.",
    )


_OTHER_BIAS = {"FULLY_CONNECTED": "int32", "TRANSPOSE_CONV": "int16"}  # with an int16 input


def _survives(bias: Operand, read_as: ElementType) -> bool:
    """Whether the bias has the same values when read as the wrong type, as zeros do."""
    if bias.type.bits <= read_as.bits or not bias.tensor.is_constant:
        return bias.type == read_as
    values = bias.value.ravel()
    return np.array_equal(values.view(read_as.dtype)[: values.size], values)


def _depth_multiplier(op: OpView) -> MicroFault | None:
    """LiteRT works the multiplier out from the shapes. TFLite Micro believes the option."""
    x, weights = op.input(0), op.input(1)
    for operand in x, weights:
        operand.expect_rank(4)
    stated, channels = op.options["depth_multiplier"], x.tensor.dynamic_shape[3]
    if channels < 1 or weights.shape[3] % channels or stated * channels == weights.shape[3]:
        return None
    true = weights.shape[3] // channels
    return MicroFault(
        "depth-multiplier",
        f"TFLite Micro goes by the depth_multiplier {stated}, but the shapes give {true}, so it "
        "writes channels in the wrong place or not at all.",
        f"Export the model with the depth_multiplier {true}.",
    )


def _one_scale(op: OpView) -> MicroFault | None:
    """batch_matmul.cc forms one multiplier, from the first scale."""
    x, weights = op.expect_inputs(2)
    if not (x.is_quantized and weights.is_quantized) or np.ptp(weights.quantization.scales) == 0:
        return None
    return MicroFault(
        "one-scale",
        "TFLite Micro applies the first of the weights' scales to every channel.",
        "Quantize these weights with one scale, or export the op as FULLY_CONNECTED.",
    )


def _misplaced_detections(op: OpView) -> MicroFault | None:
    """The fast path of detection_postprocess.cc takes its count of rows for a box's number."""
    options = CustomOptions(op)
    if options.get("use_regular_nms", bool, False) or op.input(1).type != "float32":
        return None
    if (rows := options.positive("max_classes_per_detection")) == 1:
        return None
    if options.positive("num_classes") > 1:
        problem = "counts rows in place of boxes, and writes the rows out of place, even past the "
        problem += "end of the outputs"
    elif options.positive("max_detections") > 1:
        problem = f"writes the boxes in consecutive rows, where LiteRT gives each box {rows}"
    else:
        return None
    return MicroFault(
        "misplaced-detections",
        f"With max_classes_per_detection {rows}, TFLite Micro {problem}.",
        "Export the model with max_classes_per_detection 1, or with use_regular_nms.",
    )


_CHECKS: dict[str, tuple[Callable[[OpView], MicroFault | None], ...]] = {
    "BATCH_MATMUL": (_one_scale,),
    "CONV_2D": (_bias_width,),
    "DEPTHWISE_CONV_2D": (_bias_width, _depth_multiplier),
    "FULLY_CONNECTED": (_bias_width,),
    "GREATER": (_unset_comparison,),
    "SPACE_TO_BATCH_ND": (_unset_padding,),
    "TFLite_Detection_PostProcess": (_misplaced_detections,),
    "TRANSPOSE_CONV": (_bias_width,),
}
