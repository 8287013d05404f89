import json
import os
from pathlib import Path

import numpy as np
import pytest

from opscope.engine.errors import InputError
from opscope.inspector.inputs import InputChoice
from opscope.inspector.inputs.labels import read_labels
from opscope.inspector.inputs.truth import number_classes
from support.inputs import passing, save_text

MODEL = passing(("float32", (1, 3)))
X, Y = np.arange(12, dtype=np.float32).reshape(4, 3), [2, 0, 1, 2]


@pytest.mark.parametrize(
    "text",
    [
        "{0: 'cat',\r\n 1: \"dog's\",\r\n 2: 'owl'}",
        "# classes\nNAMES = ['cat', \"dog's\", 'owl',]",
        *map(json.dumps, [
            ["cat", "dog's", "owl"],
            {"owl": 2, "cat": 0, "dog's": 1},
            {"owl": "2", "cat": 0.0, "dog's": "1"},
            {"0": ["n1", "cat"], "1": ["n2", "dog's"], "2": ["n3", "owl"]},
            {"layers": 2, "id2label": {"2": "owl", "0": "cat", "1": "dog's"}},
            [{"id": 1, "name": "dog's"}, {"id": 0, "name": "cat"}, {"id": 2, "name": "owl"}],
        ]),
    ],
)  # fmt: skip
def test_labels_as_json_or_python(tmp_path, text):
    assert read_labels(save_text(tmp_path / "l.txt", text)) == ("cat", "dog's", "owl")


@pytest.mark.parametrize("text", ["{0: 'cat',\n1: 'dog'", '{"a": "b"}', '{"a": 0, "b": 0}', "[]"])
def test_a_literal_that_is_no_list_of_labels_is_refused(tmp_path, text):
    with pytest.raises(InputError, match=r"l\.txt"):
        read_labels(save_text(tmp_path / "l.txt", text))


def test_a_label_may_begin_with_a_bracket(tmp_path):
    assert read_labels(save_text(tmp_path / "l.txt", "[UNK]\ncat")) == ("[UNK]", "cat")


@pytest.mark.parametrize("truth", [Y, np.float32(Y)[:, None], np.eye(3)[Y], np.array([*"cabc"])])
def test_truth_in_an_array(tmp_path, truth):
    np.save(tmp_path / "x.npy", X)
    np.save(tmp_path / "y.npy", truth)
    dataset = InputChoice(data=tmp_path / "x.npy", truth=tmp_path / "y.npy").open(MODEL)
    assert list(dataset.labels) == Y


@pytest.mark.parametrize(
    "arrays",
    [
        {"x_test": X, "y_test": Y},
        {"y_train": [0, 0], "x_train": X[2:], "x_test": X, "y_test": Y},
        {"trainX": X[2:], "trainY": [0, 0], "valX": X, "valY": Y},
        {"data": X, "target": Y, "filenames": [*"abcd"]},
        {"X": X, "Y": Y},
        {"arr_0": X, "arr_1": Y},
    ],
    ids=",".join,
)
def test_samples_and_classes_in_one_archive(tmp_path, arrays):
    np.savez(tmp_path / "d.npz", **arrays)
    dataset = InputChoice(data=tmp_path / "d.npz").open(MODEL)
    assert list(dataset.labels) == Y
    assert dataset.sample(1).values[0].tolist() == [[3, 4, 5]]
    assert bool(dataset.notes) == any("train" in key for key in arrays)


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="lists open files as Linux does")
def test_an_archive_in_use_is_not_held_open_and_its_change_is_noticed(tmp_path):
    np.savez_compressed(path := tmp_path / "d.npz", x=X)
    dataset = InputChoice(data=path).open(MODEL)
    assert [dataset.sample(at).values[0][0, 0] for at in (3, 0, 2)] == [9, 0, 6]
    assert str(path) not in map(os.path.realpath, Path("/proc/self/fd").iterdir())
    np.savez(path, x=-X)
    with pytest.raises(InputError, match="has changed since it was opened"):
        dataset.sample(1)


def test_truth_as_savetxt_writes_it(tmp_path):
    np.save(tmp_path / "x.npy", X)
    for table in (Y, list(enumerate(Y))):
        np.savetxt(tmp_path / "y.txt", table)
        dataset = InputChoice(data=tmp_path / "x.npy", truth=tmp_path / "y.txt").open(MODEL)
        assert list(dataset.labels) == Y


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("truth", "reason"),
    [
        (np.array([0, 1, np.inf, 2]), "infinity, which are no classes"),
        (np.array([97, 98, 2**30, 99], np.uint32).view("U1"), "damaged"),
    ],
)
def test_truth_that_is_no_number_or_no_text_is_refused(tmp_path, truth, reason):
    np.save(tmp_path / "x.npy", X)
    np.save(tmp_path / "y.npy", truth)
    with pytest.raises(InputError, match=reason):
        InputChoice(data=tmp_path / "x.npy", truth=tmp_path / "y.npy").open(MODEL)


def test_truth_with_an_exponent_and_no_point(tmp_path):
    np.save(tmp_path / "x.npy", X)
    np.savetxt(tmp_path / "y.txt", [2, 2, 1, 2], fmt="%.0E")
    dataset = InputChoice(data=tmp_path / "x.npy", truth=tmp_path / "y.txt").open(MODEL)
    assert list(dataset.labels) == [2, 2, 1, 2]


@pytest.mark.parametrize(
    ("name", "text"),
    [("l.txt", "cat\ndog"), ("l.json", '["cat", "dog"]'), ("l.csv", "name,id\ndog,1\ncat,0")],
)
def test_labels_copied_with_their_markdown_fence(tmp_path, name, text):
    (path := tmp_path / name).write_text(f"```text\n{text}\n```\n")
    assert read_labels(path) == ("cat", "dog")


def test_a_cell_that_spans_lines_is_refused_by_its_line(tmp_path):
    (path := tmp_path / "l.csv").write_text('id,name\n0,cat\n1,"hot\ndog"\n2,"12"" pizza"\n')
    with pytest.raises(InputError, match=r"Line 3 of l\.csv .* quote"):
        read_labels(path)


@pytest.mark.parametrize("heading", ["ID", "Time (s)"])
@pytest.mark.parametrize("position", range(4))
def test_a_column_of_ids_or_times_is_no_data_wherever_it_stands(tmp_path, heading, position):
    extra = [heading, 71, 72, 73, 74]
    rows = [["a", "b", "c"], *X.tolist()]
    lines = (
        [*row[:position], cell, *row[position:]] for row, cell in zip(rows, extra, strict=True)
    )
    (path := tmp_path / "x.csv").write_text("\n".join(",".join(map(str, line)) for line in lines))
    dataset = InputChoice(data=path).open(MODEL)
    assert [dataset.sample(at).values[0][0].tolist() for at in range(len(dataset))] == X.tolist()


@pytest.mark.parametrize(
    ("first", "foot"),
    [
        ("id", "Total,18,22,26,"),
        ("id", "GRAND TOTAL:,18,22,26,5\nAverage,4.5,5.5,6.5,1.25"),
        ("id", ",18,22,26,Sum"),
        ("", "mean,4.5,5.5,6.5,1.25"),
    ],
)
def test_totals_under_a_table_are_no_samples(tmp_path, first, foot):
    rows = [",".join(map(str, [at, *row, Y[at]])) for at, row in enumerate(X.tolist())]
    (path := tmp_path / "x.csv").write_text("\n".join([f"{first},a,b,c,label", *rows, foot]))
    dataset = InputChoice(data=path).open(MODEL)
    assert [dataset.sample(at).values[0][0].tolist() for at in range(len(dataset))] == X.tolist()
    assert list(dataset.labels) == Y


@pytest.mark.parametrize("classes", [("good", "poor", "average"), ("sum", "product", "sum")])
def test_a_class_that_is_named_like_a_total_is_kept(tmp_path, classes):
    (path := tmp_path / "x.csv").write_text("\n".join(f"1,2,3,{name}" for name in classes))
    assert len(InputChoice(data=path).open(MODEL)) == 3


@pytest.mark.parametrize(
    "text", ["index,name\n0,\n1,\n", "Pets\nID;Label\n0;\n1;\n", "id\n0\n1\n", "index,name"]
)
def test_a_table_of_labels_without_names_is_refused(tmp_path, text):
    (path := tmp_path / "l.csv").write_text(text)
    with pytest.raises(InputError, match=r"l\.csv .* no names"):
        read_labels(path)


@pytest.mark.parametrize(
    ("given", "known", "expected"),
    [
        ("owl Dog cat dog CAT", "", [2, 1, 0, 1, 0]),
        ("a A b", "", [1, 0, 2]),
        ("a A B", "b A a", [2, 1, 0]),
        ("Owl cat Cat dog", "", [None] * 4),  # Owl may sort first or last.
    ],
)
def test_letter_case_tells_classes_apart_only_if_the_model_does(given, known, expected):
    assert number_classes(given.split(), known.split(), 3).labels == expected
