import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from opscope.engine.building.builder import ModelBuilder
from opscope.engine.errors import InputError
from opscope.engine.model import Quantization, TensorId
from opscope.inspector.inputs import (
    InputChoice,
    Preprocessing,
    convert_sample,
    deciding_model,
    make_sample,
    read_value,
)
from support.inputs import passing, save_text

QUANTIZED = passing(("int8", (1, 3), Quantization(0.5, 10)))
PAIR = passing(("float32", (2,)), ("int32", (1, 2)))


def test_own_type_is_stored_and_floats_are_real():
    assert make_sample(QUANTIZED, np.int8([1, 2, 3])).values[0].tolist() == [[1, 2, 3]]
    sample = make_sample(QUANTIZED, [1.0, -0.25, 500.0])
    assert sample.values[0].tolist() == [[12, 9, 127]]
    assert "clipped" in sample.notes[0]


def test_inputs_by_order_name_and_dump_key(tmp_path):
    np.savez(tmp_path / "dump.npz", s0_t0=[1, 2], s0_t1=[0, 0], s0_t2=[[3, 4]])
    for inputs in ([[1, 2], [3, 4]], {"in1": [3, 4], "in0": [1, 2]}, tmp_path / "dump.npz"):
        assert [v.tolist() for v in make_sample(PAIR, inputs).values] == [[1, 2], [[3, 4]]]


def test_random_values_are_seeded_noted_and_valid_indices():
    builder = ModelBuilder()
    ids = builder.input("ids", "int32", (200,))
    table = builder.constant("table", "float32", np.zeros((5, 9)))
    builder.op("GATHER", [table, ids], [builder.tensor("rows", "float32")])
    first, again, other = (
        InputChoice(seed=seed).open(builder.build()).sample(0) for seed in (1, 1, 2)
    )
    assert set(first.values[0].tolist()) == {0, 1, 2, 3, 4}
    assert_array_equal(first.values[0], again.values[0])
    assert not np.array_equal(first.values[0], other.values[0])
    assert "'ids'" in first.notes[0]


def test_a_dynamic_dimension_is_resized():
    sample = make_sample(passing(("float32", (1, -1, 2))), np.zeros((7, 2)))
    assert sample.values[0].shape == (1, 7, 2)


@pytest.mark.parametrize(
    ("model", "inputs", "message"),
    [
        (QUANTIZED, np.zeros(4), "is 4, but .* takes int8 1×3"),
        (QUANTIZED, [1, 2, 300], "from -128 to 127"),
        (passing(("float32", (1, 4, 5, 3))), np.zeros((3, 4, 5)), "axes in that order"),
        (PAIR, {"in1": [0.5, 1]}, "whole numbers"),
        (PAIR, {"other": [1, 2]}, "no input 'other'; it has 'in0', 'in1'"),
        (PAIR, [[1, 2]] * 3, "no input left"),
        (PAIR, "missing.npy", "Cannot read missing.npy"),
    ],
)
def test_refusals(model, inputs, message):
    with pytest.raises(InputError, match=message):
        make_sample(model, inputs)


def test_pickles_and_cut_files_are_refused(tmp_path):
    np.save(path := tmp_path / "a.npy", np.array([{}, {}]))
    with pytest.raises(InputError, match="pickled"):
        make_sample(PAIR, path)
    np.save(path, np.zeros(2))
    content = path.read_bytes()
    for length in range(len(content)):
        path.write_bytes(content[:length])
        with pytest.raises(InputError, match="cut short"):
            make_sample(PAIR, path)


def test_raw_bytes_of_a_wider_type_do_not_pass_for_a_batch(tmp_path):
    np.zeros(3, np.float32).tofile(path := tmp_path / "a.bin")
    with pytest.raises(InputError, match=r"12 bytes, but .* takes 3"):
        make_sample(passing(("int8", (-1, 3))), path)


def test_whole_numbers_are_real_for_an_input_and_stored_for_a_dump(tmp_path):
    path, tensor = save_text(tmp_path / "a.csv", "1,2,\n3,\n"), QUANTIZED.tensor(TensorId(0, 1))
    assert make_sample(QUANTIZED, path).values[0].tolist() == [[12, 14, 16]]
    assert read_value(tensor, path).tolist() == [[1, 2, 3]]
    assert read_value(tensor, save_text(path, "1.0 2.0 3.0")).tolist() == [[12, 14, 16]]


def test_two_models_get_the_same_real_values():
    floating = passing(("float32", (1, 3)))
    assert deciding_model(floating, QUANTIZED) is deciding_model(QUANTIZED, floating) is QUANTIZED
    sample = make_sample(QUANTIZED, np.int8([10, 11, -128]))
    converted = convert_sample(sample, QUANTIZED, floating)
    assert converted.values[0].tolist() == [[0, 0.5, -69]]
    assert_array_equal(convert_sample(converted, floating, QUANTIZED).values[0], sample.values[0])


def test_a_choice_survives_json(tmp_path):
    preprocessing = Preprocessing("0..1", [1, 2, 3], 4, True, "crop")
    choice = InputChoice((("x", tmp_path / "a"),), tmp_path, preprocessing, tmp_path / "b", seed=3)
    stored = json.loads(json.dumps(choice.to_json()))
    assert InputChoice.from_json(stored) == choice
    for damaged, message in ((stored | {"version": 2}, "newer"), ([], "damaged")):
        with pytest.raises(InputError, match=message):
            InputChoice.from_json(damaged)
