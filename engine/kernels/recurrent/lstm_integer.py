"""An LSTM step in integers. Gates are Q3.12 before their function and Q0.15 after it."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from opscope.engine.arithmetic import Arithmetic
from opscope.engine.errors import KernelError
from opscope.engine.kernels.elementwise.staged import power_of_two
from opscope.engine.kernels.fixed_point import Rescale, Rounding, rounding_shift
from opscope.engine.kernels.requantize import Clamp, Requantizer
from opscope.engine.kernels.transcendental import (
    fixed_sigmoid,
    fixed_tanh,
    table_sigmoid,
    table_tanh,
)
from opscope.engine.kernels.view import Operand, OpView
from opscope.engine.model import Array

from .integers import product, ratio, saturate
from .layer_norm import LayerNorm
from .lstm_float import Step
from .lstm_inputs import GATE_ORDER, Gate, LstmInputs
from .operands import expect_types

_GATE_SCALE = 2.0**-12
_HIDDEN = 4  # among the intermediates, after one for each gate
SKIPPED_TANH = (
    "LiteRT has no tanh for a cell state with a scale below 2^-15, and takes the input gate in "
    "its place: the LSTM's output is wrong."
)


def lacks_tanh(cell_scale: float) -> bool:
    return 0 < cell_scale < 2**-15.5


def _all_int16() -> Array:
    """Every int16 value, ordered so that a negative value is its own index."""
    return np.arange(2**16).astype(np.int16).astype(np.int64)


@cache
def _sigmoids(micro: bool) -> Array:
    return table_sigmoid(_all_int16()) if micro else fixed_sigmoid(_all_int16(), 3, 16)


@cache
def _tanhs(micro: bool, integer_bits: int) -> Array:
    if micro:
        return table_tanh(_all_int16(), 3 << max(integer_bits - 3, 0), max(3 - integer_bits, 0))
    return fixed_tanh(_all_int16(), integer_bits, 16)


@dataclass(frozen=True)
class _GateScales:
    input: Rescale
    recurrent: Rescale
    peephole: Rescale | None
    norm: LayerNorm | None


class IntegerCell:
    accumulator_type = np.int64

    def __init__(self, op: OpView, lstm: LstmInputs[Operand]) -> None:
        _check_types(lstm)
        last = lstm.gates["output"]
        is_basic = "input" in lstm.gates and not (last.peephole or last.norm or lstm.projection)
        self._micro = op.arithmetic is Arithmetic.TFLM and is_basic
        self.note = ""
        if op.arithmetic is Arithmetic.TFLM and not is_basic:
            self.note = (
                "TFLite Micro has only the basic LSTM, so this one is computed as in LiteRT."
            )
        if lstm.x.type == "int16" and not is_basic:
            raise KernelError("with int16 it can have no CIFG, peephole, projection or layer norm")
        self._op, self._lstm, self._rounding = op, lstm, Rounding.of(op.arithmetic)
        self._cell_bits = _integer_bits(lstm.cell)
        self._skips_tanh = lacks_tanh(lstm.cell.scale) and not self._micro
        if self._skips_tanh:
            if "input" not in lstm.gates:
                raise KernelError("with CIFG and so small a cell scale, LiteRT reads stale memory")
            self.note = f"{self.note} {SKIPPED_TANH}".strip()
        self._cell_limit = _clip_limit(op.options["cell_clip"], lstm.cell)
        self._gates = {name: self._gate_scales(name, gate) for name, gate in lstm.gates.items()}
        self._forgetting = Rescale.of(2.0**-15, self._rounding)
        self._admitting = Rescale.of(2.0 ** (-15 - self._cell_bits), self._rounding)
        self._to_hidden = self._hidden_requantizer()
        # From a step's result to the op's output.
        self.requantizer = self._projector(lstm.projection) if lstm.projection else self._to_hidden

    def _intermediate(self, position: int) -> Operand:
        ids = self._op.op.intermediates
        if len(ids) != _HIDDEN + 1:
            raise KernelError(f"it needs 5 intermediate tensors for its scales, but has {len(ids)}")
        return Operand(self._op.model.tensor(ids[position]), ())

    def _gate_scales(self, name: str, gate: Gate[Operand]) -> _GateScales:
        lstm = self._lstm
        scale = self._intermediate(GATE_ORDER.index(name)).scale if gate.norm else _GATE_SCALE
        rounding = Rounding.WIDE if gate.bias.type == "int64" else self._rounding
        peephole = 2.0 ** (self._cell_bits - 15) * gate.peephole.scale if gate.peephole else None
        return _GateScales(
            Rescale.of(ratio(gate.weights.scale, lstm.x.scale, scale), rounding),
            Rescale.of(ratio(gate.recurrent.scale, lstm.hidden.scale, scale), rounding),
            None if peephole is None else Rescale.of(np.float32(peephole / scale), rounding),
            LayerNorm(gate.norm.scale, rounding) if gate.norm else None,
        )

    def _hidden_requantizer(self) -> Requantizer:
        hidden = self._lstm.hidden if self._micro else self._intermediate(_HIDDEN)
        real = 2.0**-30 / hidden.scale
        rescale = Rescale.of(real if self._micro else np.float32(real), self._rounding)
        return Requantizer(rescale, hidden.zero_point, Clamp.of(self._op.output))

    def _projector(self, weights: Operand) -> Requantizer:
        state, output = self._lstm.hidden, self._op.output
        real = ratio(weights.scale, self._intermediate(_HIDDEN).scale, state.scale)
        clamp = Clamp.of(output)
        # LiteRT clips the stored values, whatever their zero point.
        if limit := _clip_limit(self._op.options["proj_clip"], output):
            clamp = replace(clamp, activation=(-limit, limit))
        return Requantizer(Rescale.of(real, self._rounding), state.zero_point, clamp)

    def start(self, lstm: LstmInputs[Array], sequence: Array) -> Step:
        sigmoid, tanh = _sigmoids(self._micro), _tanhs(self._micro, 3)
        cell_tanh = None if self._skips_tanh else _tanhs(self._micro, self._cell_bits)
        recurrent = {name: gate.recurrent.astype(np.float64) for name, gate in lstm.gates.items()}
        from_input = {name: self._from_input(name, g, sequence) for name, g in lstm.gates.items()}
        zero_point = self._lstm.hidden.zero_point

        def gate_sum(name: str, time: int, hidden: Array, cell: Array) -> Array:
            gate, scales = lstm.gates[name], self._gates[name]
            term = scales.recurrent(product(hidden, zero_point, recurrent[name]))
            total = saturate(from_input[name][time] + (saturate(term) if self._micro else term))
            if scales.peephole and gate.peephole is not None:
                weights = self._peephole_rows(gate.peephole, *hidden.shape)
                total = saturate(total + scales.peephole(weights * cell))
            if scales.norm and gate.norm is not None:
                total = scales.norm(total, gate.norm, gate.bias)
            return total

        def step(time: int, hidden: Array, cell: Array) -> tuple[Array, Array]:
            keep = sigmoid[gate_sum("forget", time, hidden, cell)]
            coupled = "input" not in lstm.gates
            admit = 32767 - keep if coupled else sigmoid[gate_sum("input", time, hidden, cell)]
            cell = self._next_cell(keep * cell, admit * tanh[gate_sum("cell", time, hidden, cell)])
            squashed = admit if cell_tanh is None else cell_tanh[cell]
            result = sigmoid[gate_sum("output", time, hidden, cell)] * squashed
            return self._project(lstm, result), cell

        return step

    def _from_input(self, name: str, gate: Gate[Array], sequence: Array) -> Array:
        total = product(sequence, self._lstm.x.zero_point, gate.weights)
        return saturate(self._gates[name].input(total + (gate.bias if gate.norm is None else 0)))

    def _peephole_rows(self, weights: Array, batch: int, units: int) -> Array:
        """LiteRT takes the output's width for the cell's, so after a projection it skips some."""
        rows = batch if self._op.options.get("time_major", True) else 1  # that it takes at once
        used = np.tile(weights[:units], rows).astype(np.int64)
        return np.pad(used, (0, rows * weights.size - used.size)).reshape(rows, weights.size)

    def _next_cell(self, kept: Array, admitted: Array) -> Array:
        if self._micro:
            cell = saturate(self._forgetting(kept) + saturate(self._admitting(admitted)))
        else:
            wrapped = rounding_shift(admitted, 15 + self._cell_bits).astype(np.int16)
            cell = saturate(rounding_shift(kept, 15) + wrapped)
        return np.clip(cell, -self._cell_limit, self._cell_limit) if self._cell_limit else cell

    def _project(self, lstm: LstmInputs[Array], result: Array) -> Array:
        if lstm.projection is None:
            return result
        zero_point = -self._to_hidden.zero_point  # sic: LiteRT saturates around its negative
        hidden = self._to_hidden.clamp(self._to_hidden.rescale(result) + zero_point)
        total = product(hidden, zero_point, lstm.projection)
        return total if lstm.projection_bias is None else total + lstm.projection_bias


def _check_types(lstm: LstmInputs[Operand]) -> None:
    expect_types("int16", lstm.cell)
    expect_types("int8", lstm.projection)
    expect_types("int32", lstm.projection_bias)
    for gate in lstm.gates.values():
        expect_types("int8", gate.weights, gate.recurrent)
        expect_types("int16", gate.peephole, gate.norm)
        expect_types("int32" if lstm.x.type == "int8" else "int64", gate.bias)


def _integer_bits(cell: Operand) -> int:
    exponent = power_of_two(cell.scale)
    if exponent is None or not -30 <= exponent <= -9:
        raise KernelError(
            f"its cell state, {cell.tensor.label}, has the scale {cell.scale:g}, "
            "not a power of two from 2^-30 to 2^-9"
        )
    return 15 + exponent


def _clip_limit(real: float, operand: Operand) -> int:
    """The clipping limit in stored values, or 0 for no clipping."""
    return int(min(ratio(real, 1, operand.scale), operand.type.bounds[1]))
