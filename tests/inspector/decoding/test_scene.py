"""How an input that is no picture is shown."""

import numpy as np
import pytest

from opscope.engine.building.builder import ModelBuilder
from opscope.inspector.decoding.scene import InputScene
from opscope.inspector.inputs import Sample


@pytest.mark.parametrize(
    ("type", "written"), [("int32", ["7", "8", "9", "10", "11", "12"]), ("int16", [])]
)
def test_ids_are_written_out_and_a_signal_is_a_curve(type, written):
    builder = ModelBuilder()
    builder.output(builder.input("x", type, [1, 6]))
    sample = Sample("one", (np.arange(7, 13, dtype=type)[None],))
    assert InputScene.of(builder.build(), 0, sample).written == written
