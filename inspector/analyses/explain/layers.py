"""Convolutions and matrix products: in integers, in floats, or with a dynamic range."""

from dataclasses import replace
from typing import Any

import numpy as np

from opscope.engine.kernels.requantize import Stages
from opscope.engine.kernels.view import Operand
from opscope.engine.model import Array
from opscope.engine.model.layers import LAYERS

from .explanation import Derivation, Element, Terms, spell
from .floats import add_unquantized_result, describe_count, note_non_finite
from .rounding import add_requantization, scale_text, signed
from .subject import Subject, gather, window
from .taps import TAPS


class _Layer:
    def __init__(self, s: Subject) -> None:
        at = LAYERS[s.op.code]
        self.s, self.d = s, Derivation()
        self.x, self.weights = s.input(at.input), s.input(at.weights)
        self.bias: Operand | None = s.view.optional_input(at.bias) if at.bias else None
        if not (self.x.size and self.weights.size):
            raise s.refusal("it has nothing to multiply")
        reads, self.taps = TAPS[s.op.code](s)
        self.terms: Terms = replace(window(self.x, reads), weight_indices=self.taps)
        self.inputs = self.terms.columns["input"]
        self.stored_weights = gather(self.weights.value, self.taps)

    @property
    def weight_scale(self) -> Any:
        scales = self.weights.quantization.scales
        return scales[self.s.index[-1] if scales.size > 1 else 0]

    def add_sum(self, products: Array, formula: str, **columns: Array) -> Any:
        products = np.where(self.terms.inside, products, 0)
        columns = {"input": self.inputs, **columns, "product": products}
        self.d.terms = terms = replace(self.terms, columns=columns)
        total = products.sum().item()
        self.d.add("sum", "Sum of products", total, f"{formula}, {describe_count(terms, 'term')}")
        return total

    def add_bias(self) -> Any:
        if self.bias is None:
            self.d.add("bias", "Bias", 0, "there is none")
            return 0
        index = tuple(map(int, np.unravel_index(self.s.index[-1], self.bias.shape)))
        bias = self.bias.value[index]
        self.d.add("bias", "Bias", bias, element=Element(self.bias.tensor.id, index))
        return bias

    def derive_integers(self, stages: Stages) -> None:
        d, s, (of_input, of_weights) = self.d, self.s, self.s.plan.alignments
        d.add("input_zero_point", "Input zero point", of_input.zero_point)
        d.add("weight_zero_point", "Weight zero point", of_weights.zero_point)
        formula = f"(input − {signed(of_input.zero_point)}) × "
        formula += (
            f"(weight − {signed(of_weights.zero_point)})" if of_weights.zero_point else "weight"
        )
        products = of_input(self.inputs) * of_weights(self.stored_weights)
        total, bias = self.add_sum(products, formula, weight=self.stored_weights), self.add_bias()
        working = f"{total} + {signed(bias)}"
        d.add("accumulator", "Accumulator", stages.accumulator[s.index], working)
        scales = map(scale_text, (self.x.scale, self.weight_scale, s.output.scale))
        ratio = "{} × {} / {}: input × weight / output scale".format(*scales)
        add_requantization(d, s, stages, ratio)

    def derive_floats(self) -> None:
        products = self.inputs.astype(np.float64) * self.stored_weights
        self._finish(self.add_sum(products, "input × weight", weight=self.stored_weights))

    def derive_hybrid(self, steps: Array, scales: Array) -> None:
        d, s, tensor = self.d, self.s, self.weights.tensor
        scale = np.broadcast_to(scales, s.shape)[s.index]
        d.add("input_scale", "Input scale", scale, "chosen for this call, from the input's range")
        quantized = gather(steps.reshape(self.x.shape), self.terms.indices).astype(np.float64)
        if tensor.blocks:
            weights = gather(s.view.model.dequantize(tensor.id, self.weights.value), self.taps)
            weight_scale, working = np.float32(1), "the weights shown have their blocks' scales"
        else:
            weights = self.stored_weights.view(np.int8)
            weight_scale, working = self.weight_scale, ""
        if np.isfinite(quantized).all():
            quantized = quantized.astype(np.int64)
        formula = "quantized input × weight"
        total = self.add_sum(quantized * weights, formula, quantized=quantized, weight=weights)
        d.add("weight_scale", "Weight scale", weight_scale, working)
        scaled = total * float(scale) * float(weight_scale)
        d.add("scaled", "Scaled", scaled, " × ".join(map(spell, (total, scale, weight_scale))))
        self._finish(scaled)

    def _finish(self, total: float) -> None:
        assert self.d.terms is not None
        bias = self.add_bias()
        exact = total + float(bias)
        self.d.add("total", "With the bias", exact, f"{spell(total)} + {signed(bias)}")
        add_unquantized_result(self.d, self.s, exact)
        note_non_finite(self.d, self.d.terms)


def derive_layer(s: Subject) -> Derivation:
    layer = _Layer(s)
    if s.stages:
        layer.derive_integers(s.stages)
    elif s.plan.quantize_input:
        layer.derive_hybrid(*s.plan.quantize_input(layer.x.value))
    elif s.output.type.is_float:
        layer.derive_floats()
    else:  # the raw sums of BATCH_MATMUL
        products = layer.inputs.astype(np.int64) * layer.stored_weights
        total = layer.add_sum(products, "input × weight", weight=layer.stored_weights)
        add_unquantized_result(layer.d, s, total)
    return layer.d
