"""Between a tensor's stored values and real ones, fast enough to do several times for each op."""

import numpy as np

from opscope.engine.model import Array, Tensor
from opscope.inspector.text.numbers import widened

MASKED_LOGIT = -1e3  # a logit below this gets no share of a softmax, whatever its exact value


def holds_reals(tensor: Tensor) -> bool:
    """False for shapes, indices and flags, which are the same at any precision."""
    return tensor.type.is_float or tensor.is_quantized or tensor.blocks is not None


def holds_numbers(tensor: Tensor) -> bool:
    return tensor.type.dtype.kind != "S"


class TensorCodec:
    """Ten times as fast as `Quantization`, but it does not follow LiteRT to the last bit."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor
        self._quantization = given = tensor.quantization if tensor.is_quantized else None
        self.key = tensor.type, given
        # The size of a step, where there is one for the whole tensor.
        self.scale = given.scale if given and not given.per_axis and given.scale > 0 else None
        self.zero_point = given.zero_point if given else 0
        self._step = np.float32(self.scale or 1)
        self._is_small_per_tensor = self.scale is not None and tensor.type.bits <= 16
        self._limits = tuple(map(np.float32, self.step_bounds)) if self._is_small_per_tensor else ()
        self._offset = np.float32(self.zero_point)

    @property
    def real_range(self) -> tuple[float, float] | None:
        return self._quantization.real_range(self.tensor.type) if self._quantization else None

    @property
    def step_bounds(self) -> tuple[int, int]:
        lowest, highest = self.tensor.type.bounds
        return lowest - self.zero_point, highest - self.zero_point

    def real(self, stored: Array) -> Array:
        if self._is_small_per_tensor:
            real = stored.astype(np.float32)
            if self.zero_point:
                real -= self._offset
            real *= self._step
            return real
        if self._quantization:
            return self._quantization.dequantize(stored)
        return widened(stored)

    def nearest(self, real: Array) -> tuple[Array, Array]:
        """The nearest stored values, and the real ones that they stand for."""
        if not self._is_small_per_tensor:
            stored = self.store(real)
            return stored, self.real(stored)
        steps = np.asarray(real / self._step, np.float32)
        np.rint(steps, out=steps).clip(*self._limits, out=steps)
        stored = np.asarray(steps + self._offset).astype(self.tensor.type.dtype)
        steps *= self._step
        return stored, steps

    def store(self, real: Array) -> Array:
        if self._is_small_per_tensor:
            return self.nearest(real)[0]
        if self._quantization:
            return self._quantization.quantize(real, self.tensor.type)
        return real.astype(self.tensor.type.dtype, copy=False)
