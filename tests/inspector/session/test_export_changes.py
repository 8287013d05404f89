from opscope.engine.building.builder import ModelBuilder
from opscope.engine.model import Quantization
from opscope.inspector.session.export_changes import describe_changes


def quantized_along(axis):
    builder = ModelBuilder()
    builder.output(builder.input("x", "int8", [2, 2], Quantization([0.5, 2], 0, axis)))
    return builder.build()


def test_the_same_scales_along_another_axis_are_a_change():
    changes = describe_changes(quantized_along(0), quantized_along(1))
    assert changes == "The type or quantization of 1 tensor changed."
    assert "are the same" in describe_changes(quantized_along(1), quantized_along(1))
