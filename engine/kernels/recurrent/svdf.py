"""SVDF: each filter remembers its last few responses, and weighs them by their age."""

from collections.abc import Callable

import numpy as np

from opscope.engine.arithmetic import Arithmetic
from opscope.engine.errors import KernelError
from opscope.engine.kernels.fixed_point import Rescale, Rounding
from opscope.engine.kernels.kernel import Kernel, Plan, Results, element_types
from opscope.engine.kernels.requantize import Requantizer, Stages, activation_of
from opscope.engine.kernels.view import OpView, expect_same_type
from opscope.engine.model import Array

from .floats import Weights
from .integers import product, ratio
from .operands import expect_shape, expect_state, expect_types

_STATE = 4


def _prepare_svdf(op: OpView) -> Plan:
    op.expect_inputs(3, optional=2)
    x, features, time = op.input(0), op.input(1), op.input(2)
    for matrix in (x, features, time):
        matrix.expect_rank(2)
    batch, (filters, memory), rank = x.shape[0], time.shape, op.options["rank"]
    if rank < 1 or filters % rank or not memory:
        raise KernelError(f"{time} cannot be split into groups of its rank, {rank}")
    expect_shape(features, filters, x.shape[1])
    expect_shape(op.optional_input(3), filters // rank)
    expect_state(op.input(_STATE), (batch, filters * memory))
    expect_same_type(x, op.output)
    compute, stages = (_float(op), None) if x.type == "float32" else _integer(op)
    macs = batch * (features.size + time.size)
    return Plan(((batch, filters // rank),), compute, stages, (_STATE,), macs)


def _remember(state: Array, newest: Array, memory: int) -> Array:
    """The state as batch × filter × age, with the oldest response dropped."""
    kept = state.reshape(*newest.shape, memory)[..., 1:]
    return np.concatenate([kept, newest.astype(state.dtype)[..., None]], axis=-1)


def _weigh(history: Array, time: Array, rank: int, bias: Array | None) -> Array:
    batch, filters, _ = history.shape
    total = (history * time).sum(-1).reshape(batch, filters // rank, rank).sum(-1)
    return np.asarray(total if bias is None else total + bias)


def _float(op: OpView) -> Callable[..., Results]:
    expect_types("float32", op.optional_input(3), op.input(_STATE))
    by_feature, by_time = Weights.of(op, op.input(1)), Weights.of(op, op.input(2))
    activate, rank = activation_of(op), op.options["rank"]

    def compute(
        x: Array, features: Array, time: Array, bias: Array | None, state: Array
    ) -> Results:
        history = _remember(state, by_feature.times(x, features), time.shape[1])
        output = activate(_weigh(history, by_time.real(time), rank, bias))
        return output, history.reshape(state.shape)

    return compute


def _integer(op: OpView) -> tuple[Callable[..., Results], Callable[..., Stages]]:
    """Neither LiteRT nor TFLite Micro applies the fused activation here."""
    x, features, time, state = map(op.input, (0, 1, 2, _STATE))
    features.expect_type("int8")
    time.expect_type("int16", "int8")
    expect_same_type(time, state)
    expect_types("int32", op.optional_input(3))
    # Only TFLite Micro has int8 time weights.
    micro = op.arithmetic is Arithmetic.TFLM or time.type == "int8"

    def rescale(a: float, b: float, divisor: float) -> Rescale:
        real = ratio(a, b, divisor) if micro else a * b / divisor
        return Rescale.of(real, Rounding.of(op.arithmetic))

    state_zero, x_zero, rank = state.zero_point if micro else 0, x.zero_point, op.options["rank"]
    to_state = rescale(x.scale, features.scale, state.scale)
    to_output = Requantizer.of(rescale(state.scale, time.scale, op.output.scale), op.output)
    bounds = state.type.bounds

    def accumulate(
        x: Array, features: Array, time: Array, bias: Array | None, state: Array
    ) -> tuple[Array, Array]:
        # TFLite Micro adds the zero point after clamping, and lets the sum wrap.
        newest = np.clip(to_state(product(x, x_zero, features)), *bounds) + state_zero
        history = _remember(state, newest, time.shape[1])
        total = _weigh(history.astype(np.int64) - state_zero, time, rank, bias)
        # Products of two int16 soon overflow the targets' int32, which wraps.
        return total.astype(np.int32), history.reshape(state.shape)

    def compute(*inputs: Array) -> Results:
        total, history = accumulate(*inputs)
        return to_output(total), history

    return compute, lambda *inputs: to_output.stages(accumulate(*inputs)[0])


KERNELS = (
    Kernel(
        "SVDF", _prepare_svdf, element_types("float32 int8"), remark="hybrid; int8 time weights too"
    ),
)
