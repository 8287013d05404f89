from dataclasses import replace

import numpy as np
import pytest

from opscope.engine.building.builder import ModelBuilder
from opscope.engine.format.reader import parse_model
from opscope.engine.format.writer import serialize_model
from opscope.engine.model import OpId, Quantization, TensorId
from opscope.engine.remedy import with_commands
from opscope.inspector.analyses.findings import DatasetChecker, LiveChecker, find_faults
from opscope.inspector.checks.finding import marks_of
from opscope.inspector.debugger import Debugger
from opscope.inspector.inputs import Dataset, InputChoice, Preprocessing, Sample
from support.faults import RAMP, UNIT, doubling, float_chain, hidden_nan, yolo_head
from support.inputs import passing, save_image

WIDE, NARROW = Quantization(1 / 64, 0), Quantization(1 / 256, 0)


def after_run(model, inputs=RAMP, **options):
    debugger = Debugger(model, inputs)
    debugger.resume()
    return find_faults(debugger, **options)


def places(findings):
    return [(finding.kind, finding.op.index) for finding in findings]


def with_parts(model, **parts):
    return replace(model, subgraphs={0: replace(model.subgraphs[0], **parts)})


def test_nan_is_found_where_it_arises_though_the_output_hides_it():
    (finding,) = after_run(hidden_nan())
    assert (finding.kind, finding.severity, finding.op.index) == ("nan", "error", 1)
    assert f"{(RAMP < 0.5).sum()} NaN" in finding.problem
    assert "outputs look healthy" in finding.problem
    assert "negative" in finding.advice


def test_nan_is_blamed_on_the_data_or_the_weights_that_held_it():
    (data,) = after_run(float_chain("ABS", "NEG"), np.where(RAMP > 0, RAMP, np.nan))
    (weights,) = after_run(float_chain("ABS", ("ADD", np.where(RAMP > 0, RAMP, np.nan))))
    assert (data.op.index, weights.op.index) == (0, 1)
    assert "Mend the data" in data.advice
    assert "weights hold NaN" in weights.advice


def test_an_overflow_is_a_warning_and_a_mask_is_not():
    (finding,) = after_run(float_chain(("MUL", 100), "EXP", "TANH"))
    assert (finding.severity, finding.op.index) == ("warning", 1)
    assert after_run(float_chain(("MINIMUM", np.where(RAMP > 0, 1, -np.inf)), "EXP")) == []


def test_clipping_by_the_range_counts_and_by_the_activation_does_not():
    (finding,) = after_run(doubling(NARROW))
    assert (finding.kind, finding.event) == ("clipping", 0)
    assert f"cuts {(abs(2 * RAMP) > 0.5).sum()} of 64" in finding.problem
    assert after_run(doubling(WIDE)) == []
    assert after_run(doubling(Quantization(1 / 127, 0), "RELU_N1_TO_1")) == []


def test_random_inputs_raise_no_alarm_of_their_own():
    assert after_run(doubling(NARROW), None) == []
    assert "input was random" in after_run(hidden_nan(), None)[0].problem


@pytest.mark.parametrize(
    ("values", "title"),
    [(RAMP / 100, "sliver"), (RAMP * 255, "overflows"), (RAMP / 4, None), (RAMP, None)],
)
def test_an_array_that_misfits_its_range(values, title):
    found = [f.title for f in find_faults(Debugger(doubling(WIDE), values))]
    assert len(found) == bool(title)
    assert all(title in text for text in found)


@pytest.mark.parametrize(
    ("pixels", "is_wrong"), [(None, False), ("-1..1", False), ("0..1", True), ("0..255", True)]
)
def test_wrong_pixels_are_found_whatever_the_picture_shows(tmp_path, pixels, is_wrong):
    dark = save_image(tmp_path / "night.png", np.full((4, 4, 3), 3))
    choice = InputChoice(((None, dark),), preprocessing=Preprocessing(pixels))
    found = find_faults(Debugger(passing(("int8", (1, 4, 4, 3), UNIT)), choice))
    assert ["--pixels -1..1" in with_commands(finding.advice) for finding in found] == [
        True
    ] * is_wrong


def test_a_constant_output_is_placed_where_the_values_collapse():
    (finding,) = after_run(float_chain("ABS", ("MUL", 0), ("ADD", 2), "NEG"))
    assert (finding.kind, finding.op.index, finding.event) == ("constant-output", 1, 1)
    assert "are -2." in finding.problem


def test_an_output_that_no_input_reaches_is_found_on_opening():
    builder = ModelBuilder()
    builder.input("x", "float32", (2,))
    y = builder.tensor("y", "float32", (2,))
    builder.op("NEG", [builder.constant("c", "float32", [1, 2])], [y])
    builder.output(y)
    assert places(find_faults(builder.build())) == [("constant-output", 0)]


def test_scores_beside_boxes_are_crushed():
    (finding,) = find_faults(yolo_head(640))
    assert (finding.kind, finding.op.index) == ("concatenation", 3)
    assert "input 1" in finding.problem
    assert "1 of 256 levels" in finding.problem
    assert places(after_run(yolo_head(640))) == [("concatenation", 3)]
    assert find_faults(yolo_head(640, rescaled=False)) == []
    assert places(after_run(yolo_head(640, rescaled=False))) == [("concatenation", 3)]
    assert after_run(yolo_head(1)) == after_run(yolo_head(1, rescaled=False)) == []


@pytest.mark.parametrize(
    ("quantization", "title"),
    [
        (Quantization(0), "Invalid scale"),
        (Quantization(-1), "Invalid scale"),
        (Quantization(np.nan), "Invalid scale"),
        (Quantization(np.inf), "Invalid scale"),
        (Quantization(1e-30), "Vanishing scale"),
        (Quantization(4e6), "Enormous scale"),
        (Quantization(1, 200), "Zero point out of range"),
    ],
)
def test_degenerate_scales(quantization, title):
    model = doubling(quantization)
    assert [(f.title, f.tensor) for f in find_faults(model)] == [(title, TensorId(0, 1))]
    assert title in [finding.title for finding in after_run(model)]


def test_ops_without_a_kernel_are_one_finding_until_their_outputs_are_supplied():
    model = float_chain("ABS", "Mystery", "Mystery")
    (finding,) = after_run(model)
    assert (finding.kind, finding.where) == ("cannot-run", "op 1 (Mystery) and 1 more")
    assert "--plugin" in with_commands(finding.advice)
    assert set(marks_of([finding])) == {OpId(0, 1), OpId(0, 2)}
    debugger = Debugger(model, RAMP)
    for index in (1, 2):
        debugger.supply_outputs(OpId(0, index), [RAMP])
    debugger.resume()
    assert find_faults(debugger) == []


def test_an_op_that_fails_in_the_run():
    model = float_chain("ABS", ("ADD", [1, 2, 3]))
    assert find_faults(model) == []
    assert places(after_run(model)) == [("cannot-run", 1)]


def test_broken_ops_and_tensors_are_found_once():
    model = float_chain("ABS", ("ADD", 1))
    graph, constant = model.subgraphs[0], TensorId(0, 2)
    tensors = {
        **graph.tensors,
        constant: replace(graph.tensors[constant], invalid_reason="it is cut short"),
    }
    ops = (replace(graph.ops[0], invalid_reason="it is odd"), graph.ops[1])
    found = after_run(with_parts(model, tensors=tensors, ops=ops))
    assert [(f.title, f.op.index) for f in found] == [("Broken op", 0), ("Broken tensor", 1)]
    assert find_faults(with_parts(model, ops=graph.ops[:1]))[0].title == "Output without a value"


def test_fp16_is_checked_on_request_and_only_where_it_arises():
    model = float_chain(("MUL", 300), ("MUL", 300), "ABS", ("ADD", 1e-12), ("MINIMUM", 1e9))
    assert after_run(model) == []
    found = {f.op.index: f.title for f in after_run(model, fp16=True)}
    assert found == {1: "Beyond fp16", 3: "Lost in fp16", 4: "Beyond fp16"}


def test_opening_decodes_no_weights():
    model = parse_model(serialize_model(float_chain(("MUL", RAMP), ("ADD", RAMP))))
    assert find_faults(model) == []
    assert not any("value" in vars(tensor) for tensor in model.subgraphs[0].tensors.values())


def test_a_watch_takes_a_portion_at_a_time_and_forgets_an_old_run():
    debugger, watch = Debugger(hidden_nan(), RAMP), LiveChecker(fp16=False)
    debugger.resume()
    reports = [watch.advance(debugger, 0) for _ in range(4)]
    assert [(len(r.findings), r.is_behind) for r in reports] == [
        (0, True), (1, True), (1, True), (1, False),
    ]  # fmt: skip
    debugger.restart()
    assert watch.advance(debugger, 0).findings == []


def surveyed(model, samples):
    debugger = Debugger(model, samples)
    survey = DatasetChecker(debugger)
    for index in range(len(samples)):
        debugger.select_sample(index)
        debugger.resume()
        survey.add(survey.examine())
    return survey.findings()


def test_a_survey_names_the_first_sample_and_counts_the_rest():
    samples = np.repeat(RAMP + 2, 40, axis=0)
    samples[[7, 30], 0] = -1
    (finding,) = surveyed(float_chain("SQRT"), samples)
    assert "array[7]; it shows in 2 of 40 samples" in finding.problem
    (finding,) = surveyed(doubling(NARROW), np.repeat(RAMP, 40, axis=0))
    assert "16 of 16 samples measured" in finding.problem


def test_a_survey_finds_an_output_that_ignores_its_input():
    deaf, samples = float_chain(("MUL", 0), ("ADD", RAMP)), RAMP + np.arange(9)[:, None]
    assert places(surveyed(deaf, samples)) == [("constant-output", 1)]
    assert surveyed(deaf, np.repeat(RAMP, 9, axis=0)) == []
    assert surveyed(float_chain("NEG"), samples) == []


def test_a_survey_forgives_a_blank_sample():
    samples = RAMP * np.arange(9)[:, None]
    assert places(after_run(float_chain("NEG"), samples[0])) == [("constant-output", 0)]
    assert surveyed(float_chain("NEG"), samples) == []


def test_a_survey_finds_a_classifier_that_is_stuck_on_one_class():
    model, one_hots = float_chain(("ADD", RAMP)), np.eye(64, dtype=np.float32)[:20, None]
    for strength, expected in ((10, []), (0.01, ["Stuck on one class"])):
        samples = [Sample("s", (x * strength,), label) for label, x in enumerate(one_hots)]
        assert [finding.title for finding in surveyed(model, Dataset.of(samples))] == expected


def test_a_long_name_is_shortened():
    builder = ModelBuilder()
    builder.output(builder.tensor("first" + ";fused" * 100 + "last", "float32", (1,)))
    (finding,) = find_faults(builder.build())
    assert finding.place == "tensor 0 'first;fused;fused;fused;…ed;fused;fused;fusedlast'"
