import subprocess
from itertools import combinations
from shutil import which

import numpy as np
import pytest

from opscope import ModelBuilder, OpscopeError, Quantization, check_target, load_model
from opscope.engine.format.writer import serialize_model
from opscope.inspector.analyses.targets import firmware
from opscope.inspector.analyses.targets.memory_plan import plan_memory
from support.arena import fits_arena
from support.calibration import doubling_loop
from support.corpus import corpus_path
from support.targets import chain, greedy_trap, micro_results, needs_micro, one_layer

pytestmark = needs_micro


def check(model):
    return check_target(model, "tflite-micro")


def refusals(model):
    return {entry.op.id.index: entry for entry in check(model).ops if entry.placed == "refused"}


def test_every_op_without_a_kernel_is_listed():
    found = refusals(chain("GELU", "ABS", "SIGN", "GELU"))
    assert {at: entry.reason.split(".")[0] for at, entry in found.items()} == {
        0: "TFLite Micro has no GELU",
        2: "TFLite Micro has no SIGN",
        3: "TFLite Micro has no GELU",
    }


def test_an_op_that_allocates_and_then_fails_to_run_is_refused():
    builder = ModelBuilder()
    x, y = builder.input("x", "uint8", [4]), builder.tensor("y", "float32", [4])
    builder.op("CAST", [x], [y])
    builder.output(y)
    assert fits_arena(serialize_model(builder.build()), 10_000)
    report = check(builder.build())
    assert not report.runs
    assert "CAST of uint8 → float32" in report.ops[0].reason


@pytest.mark.parametrize(
    ("types", "words"),
    [(("float32", "int8"), "quantize fully or stay float"), (("uint8", "uint8"), "uint8 to int8")],
)
def test_a_layer_of_the_wrong_types_gets_its_remedy(types, words):
    (entry,) = refusals(one_layer(*types)).values()
    assert words in entry.reason
    assert [remedy.action for remedy in entry.remedies] == ["quantize"]


def test_a_stale_size_of_a_dynamic_axis_is_explained():
    builder = ModelBuilder()
    x, y = builder.input("x", "float32", [1, 6]), builder.tensor("y", "float32", [-1, 2])
    builder.op("RESHAPE", [x, builder.constant("shape", "int32", [-1, 2])], [y])
    builder.output(y)
    (entry,) = refusals(builder.build()).values()
    assert "6 != 2" in entry.reason
    assert "--fix-shapes" in entry.remedies[0].command


def test_a_value_that_a_kernel_rejects_is_no_refusal():
    assert check(chain("RSQRT", type="int8", quantization=Quantization(0.1, 5))).runs


def test_a_loop_is_checked_without_being_run():
    report = check(doubling_loop())
    assert report.runs
    assert "loop" in report.notes[0]


@pytest.mark.parametrize(
    ("name", "head", "tail", "floor"),
    [("kws_ref_model", 16_000, 8_272, 16_000), ("vww_96_int8", 73_728, 29_952, 55_296)],
)
def test_the_arena_is_what_the_runtime_prints_and_the_map_fills_its_head(name, head, tail, floor):
    arena = check(load_model(corpus_path(f"models/{name}.tflite"))).arena
    assert (arena.head, arena.tail, arena.floor) == (head, tail, floor)
    assert max(block.offset + block.size for block in arena.blocks) == head
    for a, b in combinations(arena.blocks, 2):
        if a.first <= b.last and b.first <= a.last:
            assert a.offset + a.size <= b.offset or b.offset + b.size <= a.offset


def test_ram_is_the_least_arena_in_which_the_runtime_starts():
    model = chain(*["ABS"] * 12)
    report, content = check(model), serialize_model(model)
    assert report.ram_bytes > report.arena_bytes
    assert fits_arena(content, report.ram_bytes)
    assert not fits_arena(content, report.ram_bytes - 16)


def test_a_memory_plan_reaches_the_floor_and_keeps_the_outputs():
    model = greedy_trap()
    plan = plan_memory(model)
    assert (plan.before.head, plan.after.head) == (4 * 12 * 1024, 4 * 9 * 1024)
    smaller = sum(plan.after)
    assert fits_arena(serialize_model(plan.model), smaller)
    assert not fits_arena(serialize_model(model), smaller)
    x = [[np.arange(6 * 1024, dtype=np.float32)]]
    np.testing.assert_array_equal(micro_results(plan.model, x), micro_results(model, x))


def test_a_model_that_does_not_run_gets_no_plan():
    with pytest.raises(OpscopeError, match="does not run"):
        plan_memory(chain("GELU"))


def test_the_resolver_registers_each_op_once_by_its_method():
    report = check(load_model(corpus_path("models/audio_preprocessor_int8.tflite")))
    lines = firmware.resolver_lines(report)
    assert lines[0] == "static tflite::MicroMutableOpResolver<18> resolver;"
    assert {"resolver.AddPCAN();", "resolver.AddStridedSlice();"} < set(lines)
    assert len(set(lines)) == 19


@pytest.mark.skipif(not which("cc"), reason="there is no C compiler")
def test_the_c_array_compiles_to_the_aligned_bytes_of_the_model(tmp_path):
    model = chain("ABS")
    firmware.save_c_array(check(model), tmp_path / "my-net.h")
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "my-net.h"\n'
        "int main(void) { fwrite(my_net_data, 1, MY_NET_SIZE, stdout);"
        "return (uintptr_t)my_net_data % 16; }"
    )
    subprocess.run(["cc", "-Wall", "-Werror", "main.c", "-o", "main"], cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "main"]) == serialize_model(model)


def test_a_softmax_of_many_classes_is_not_refused_for_made_up_scores():
    """TFLite Micro aborts when over 512 scores are equal, which no trained model gives."""
    builder = ModelBuilder()
    logits = builder.input("logits", "int8", [1, 1001], Quantization(0.0625, -53))
    scores = builder.tensor("scores", "int8", [1, 1001], Quantization(1 / 256, -128))
    builder.op("SOFTMAX", [logits], [scores])
    builder.output(scores)
    assert check(builder.build()).runs
