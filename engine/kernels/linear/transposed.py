"""TRANSPOSE_CONV and CONV_3D_TRANSPOSE: the windows of a convolution, laid over the output."""

from collections.abc import Iterator
from math import prod

import numpy as np

from opscope.engine.errors import KernelError
from opscope.engine.kernels.kernel import FLOAT, QUANTIZED, Kernel, Plan
from opscope.engine.kernels.view import OpView
from opscope.engine.kernels.windows import Windows
from opscope.engine.model import Array, describe_shape

from .convolution import channel_mismatch, convolution_plan
from .floats import float_plan
from .layer import BLOCK, FloatType, Layer, Sums, centred


def scattered_sums(windows: Windows, filters: Array, dtype: FloatType) -> Sums:
    """Each input pixel adds to a window of the output. `filters` is [*filter, outputs, inputs]."""
    matrices = np.ascontiguousarray(filters.swapaxes(-1, -2), dtype)
    shape = (windows.batch, *(sweep.size for sweep in windows.sweeps), windows.channels)

    def sums(x: Array, zero_point: int) -> Iterator[Array]:
        steps, totals = centred(x, zero_point, dtype), np.zeros(shape, dtype)
        pixels = steps.reshape(-1, x.shape[-1])
        for tap, read, written in windows.overlaps(x.shape):
            totals[written] += (pixels @ matrices[tap]).reshape(*x.shape[:-1], shape[-1])[read]
        rows = totals.reshape(-1, prod(shape[-2:]))
        step = max(BLOCK // rows.shape[1], 1)
        yield from (rows[start : start + step] for start in range(0, len(rows), step))

    return sums


def _layer(op: OpView, rank: int, channel_axis: int) -> Layer:
    size, weights, x = op.expect_inputs(3, optional=1)
    size.expect_type("int32")
    x.expect_rank(rank)
    weights.expect_rank(rank)
    if size.shape != (rank,):
        raise KernelError(f"the output's shape, {size}, must hold {rank} values")
    if x.shape[-1] != weights.shape[-1]:
        raise channel_mismatch(x, weights)
    shape = tuple(size.value.tolist())
    if min(shape) < 0 or (shape[0], shape[-1]) != (x.shape[0], weights.shape[channel_axis]):
        raise KernelError(f"{x} and {weights} cannot give the shape {list(shape)}")
    filter = [taps for axis, taps in enumerate(weights.shape[:-1]) if axis != channel_axis]
    windows = Windows.from_options(op.options, shape, filter)
    if windows.output_shape(x.shape[-1]) != x.shape:
        raise KernelError(f"a convolution over {describe_shape(shape)} does not give {x}")

    def bind(filters: Array, dtype: FloatType) -> Sums:
        return scattered_sums(windows, np.moveaxis(filters, channel_axis, -2), dtype)

    macs = prod(x.shape[:-1]) * weights.size
    return Layer(op, shape, channel_axis, macs, bind, shape[-2], transposed=True)


def _prepare_2d(op: OpView) -> Plan:
    return convolution_plan(_layer(op, 4, 0))


KERNELS = (
    Kernel(
        "TRANSPOSE_CONV", _prepare_2d, FLOAT + QUANTIZED, typed_by=2, remark="Dynamic-range weights"
    ),
    Kernel("CONV_3D_TRANSPOSE", lambda op: float_plan(_layer(op, 5, 3)), FLOAT, typed_by=2),
)
