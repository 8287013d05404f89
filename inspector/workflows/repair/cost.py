"""What a quantized model costs on a device."""

from typing import NamedTuple

from opscope.engine.format.writer import serialize_model
from opscope.engine.model import Model, Op
from opscope.engine.model.graph import CONVERSION_OPS
from opscope.inspector.analyses.calibration.activations import activations
from opscope.inspector.debugger.op_measures import declared_measures


class Cost(NamedTuple):
    bytes: int
    macs: int
    macs_outside_int8: int
    ops_outside_int8: int

    @classmethod
    def of(cls, model: Model) -> "Cost":
        macs = {id: measures.macs for id, measures in declared_measures(model).items()}
        wide = ops_outside_int8(model)
        size = len(serialize_model(model))
        return cls(size, sum(macs.values()), sum(macs[op.id] for op in wide), len(wide))


def ops_outside_int8(model: Model) -> list[Op]:
    """The ops that compute real values in more than 8 bits. Conversions do not count."""
    writers = {op: None for id, op in activations(model).items() if model.tensor(id).type.bits > 8}
    return [op for op in writers if op and op.code not in CONVERSION_OPS]
