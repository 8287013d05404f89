"""An LSTM step in float32, with float or 8-bit weights."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from opscope.engine.kernels.requantize import activation_of
from opscope.engine.kernels.view import Operand, OpView
from opscope.engine.model import Array

from .floats import Weights, sigmoid
from .lstm_inputs import LstmInputs
from .operands import expect_types

# From the time, the hidden state and the cell state to the step's result and the new cell state.
Step: TypeAlias = Callable[[int, Array, Array], tuple[Array, Array]]


class FloatCell:
    accumulator_type = np.float32
    note = ""

    def __init__(self, op: OpView, lstm: LstmInputs[Operand]) -> None:
        expect_types("float32", lstm.cell, lstm.projection_bias)
        for gate in lstm.gates.values():
            expect_types("float32", gate.bias, gate.norm)
        gates = lstm.gates.items()
        self._weights = {name: Weights.of(op, gate.weights) for name, gate in gates}
        self._recurrent = {name: Weights.of(op, gate.recurrent) for name, gate in gates}
        self._peepholes = {name: Weights.of(op, g.peephole) for name, g in gates if g.peephole}
        self._projection = Weights.of(op, lstm.projection) if lstm.projection else None
        self._activate = activation_of(op)
        self._cell_clip, self._projection_clip = op.options["cell_clip"], op.options["proj_clip"]

    def start(self, lstm: LstmInputs[Array], sequence: Array) -> Step:
        from_input = {
            name: self._weights[name].times(sequence, gate.weights)
            + (gate.bias if gate.norm is None else 0)
            for name, gate in lstm.gates.items()
        }

        def gate_sum(name: str, time: int, hidden: Array, cell: Array) -> Array:
            gate = lstm.gates[name]
            from_hidden = self._recurrent[name].times(hidden, gate.recurrent)
            total: Array = from_input[name][time] + from_hidden
            if gate.peephole is not None:
                total += self._peepholes[name].real(gate.peephole) * cell
            return total if gate.norm is None else _normalize(total) * gate.norm + gate.bias

        def step(time: int, hidden: Array, cell: Array) -> tuple[Array, Array]:
            keep = sigmoid(gate_sum("forget", time, hidden, cell))
            coupled = "input" not in lstm.gates
            admit = 1 - keep if coupled else sigmoid(gate_sum("input", time, hidden, cell))
            candidate = self._activate(gate_sum("cell", time, hidden, cell))
            cell = _clip(keep * cell + admit * candidate, self._cell_clip)
            result = sigmoid(gate_sum("output", time, hidden, cell)) * self._activate(cell)
            return self._project(lstm, result), cell

        return step

    def _project(self, lstm: LstmInputs[Array], values: Array) -> Array:
        if self._projection is None or lstm.projection is None:
            return values
        bias = 0 if lstm.projection_bias is None else lstm.projection_bias
        return _clip(self._projection.times(values, lstm.projection) + bias, self._projection_clip)


def _normalize(values: Array) -> Array:
    centred = values - values.mean(-1, keepdims=True)
    return np.asarray(centred * (1 / np.sqrt((centred * centred).mean(-1, keepdims=True) + 1e-8)))


def _clip(values: Array, limit: float) -> Array:
    return np.clip(values, -limit, limit) if limit else values
