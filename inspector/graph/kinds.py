"""Families of ops, and what their operands are called."""

from enum import StrEnum
from functools import lru_cache

from opscope.engine.model import Op
from opscope.engine.model.layers import LAYERS


class OpKind(StrEnum):
    CONVOLUTION = "convolution"
    DEPTHWISE = "depthwise convolution"
    DENSE = "dense or recurrent"
    ACTIVATION = "activation"
    POOLING = "pooling or reduction"
    ARITHMETIC = "arithmetic"
    MOVEMENT = "shape or data movement"
    CONVERSION = "type conversion"
    CONTROL = "control flow or state"
    CUSTOM = "custom"


_MEMBERS = {
    OpKind.CONVOLUTION: "CONV_2D CONV_3D CONV_3D_TRANSPOSE CONVOLUTION TRANSPOSE_CONV",
    OpKind.DEPTHWISE: "DEPTHWISE_CONV_2D",
    OpKind.DENSE: """BATCH_MATMUL BIDIRECTIONAL_SEQUENCE_LSTM BIDIRECTIONAL_SEQUENCE_RNN DOT_GENERAL
        EMBEDDING_LOOKUP EMBEDDING_LOOKUP_SPARSE FULLY_CONNECTED LSH_PROJECTION LSTM RNN SVDF
        UNIDIRECTIONAL_SEQUENCE_LSTM UNIDIRECTIONAL_SEQUENCE_RNN""",
    OpKind.ACTIVATION: """ELU GELU HARD_SWISH L2_NORMALIZATION LEAKY_RELU
        LOCAL_RESPONSE_NORMALIZATION LOG_SOFTMAX LOGISTIC PRELU RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1
        SOFTMAX TANH""",
    OpKind.POOLING: """ARG_MAX ARG_MIN AVERAGE_POOL_2D CUMSUM L2_POOL_2D MAX_POOL_2D MEAN
        NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 REDUCE REDUCE_ALL REDUCE_ANY REDUCE_MAX
        REDUCE_MIN REDUCE_PROD REDUCE_WINDOW SEGMENT_SUM SUM TOPK_V2 UNSORTED_SEGMENT_MAX
        UNSORTED_SEGMENT_MIN UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_SUM""",
    OpKind.MOVEMENT: """BATCH_TO_SPACE_ND BROADCAST_ARGS BROADCAST_IN_DIM BROADCAST_TO
        CONCAT_EMBEDDINGS CONCATENATE CONCATENATION DEPTH_TO_SPACE DILATE DYNAMIC_SLICE
        DYNAMIC_UPDATE_SLICE EXPAND_DIMS FILL GATHER GATHER_ND IOTA MATRIX_DIAG MATRIX_SET_DIAG
        MIRROR_PAD ONE_HOT PACK PAD PADV2 RANGE RANK RESHAPE RESIZE_BILINEAR
        RESIZE_NEAREST_NEIGHBOR REVERSE_SEQUENCE REVERSE_V2 SCATTER SCATTER_ND SHAPE SLICE SORT
        SPACE_TO_BATCH_ND SPACE_TO_DEPTH SPARSE_TO_DENSE SPLIT SPLIT_V SQUEEZE STRIDED_SLICE TILE
        TRANSPOSE UNIQUE UNPACK WHERE ZEROS_LIKE""",
    OpKind.CONVERSION: "BITCAST CAST CONVERT DENSIFY DEQUANTIZE FAKE_QUANT QUANTIZE",
    OpKind.CONTROL: """ASSIGN_VARIABLE CALL CALL_ONCE CASE COMPOSITE HASHTABLE HASHTABLE_FIND
        HASHTABLE_IMPORT HASHTABLE_LOOKUP HASHTABLE_SIZE IF READ_VARIABLE VAR_HANDLE WHILE""",
    OpKind.CUSTOM: "CUSTOM CUSTOM_CALL DELEGATE",
}
_KINDS = {code: kind for kind, codes in _MEMBERS.items() for code in codes.split()}

_OPERANDS = {
    "EMBEDDING_LOOKUP": "ids table",
    "PRELU": "input alpha",
    "RESHAPE BROADCAST_TO": "input shape",
    "RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR": "input size",
    "PAD PADV2 MIRROR_PAD": "input padding value",
    "TRANSPOSE": "input order",
    "SLICE": "input begin size",
    "STRIDED_SLICE": "input begin end strides",
    "GATHER GATHER_ND": "input indices",
    "SPLIT": "axis input",
    "SPLIT_V": "input sizes axis",
    "TILE": "input multiples",
    "FILL": "shape value",
    "SELECT SELECT_V2": "condition then else",
    "MEAN SUM REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN REDUCE_PROD REVERSE_V2": "input axes",
    "ARG_MAX ARG_MIN CUMSUM EXPAND_DIMS": "input axis",
}
_OPERAND_NAMES = {
    code: names.split() for codes, names in _OPERANDS.items() for code in codes.split()
}


def kind_of(op: Op) -> OpKind:
    return _KINDS.get(op.code.removeprefix("STABLEHLO_"), OpKind.ARITHMETIC)


@lru_cache(maxsize=1024)
def operand_name(code: str, position: int) -> str:
    if (layout := LAYERS.get(code)) and layout.bias and position <= layout.bias:
        role = layout.roles.get(position, "shape")  # a transposed layer begins with a shape
        return "filter" if role == "weights" and "CONV" in code else role
    names = _OPERAND_NAMES.get(code, ())
    return names[position] if position < len(names) else f"input {position}"
