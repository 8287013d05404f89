import tracemalloc

import numpy as np
import pytest

from opscope.engine.errors import InputError
from opscope.inspector.inputs import InputChoice, top_classes
from opscope.inspector.inputs.labels import read_labels
from support.inputs import classifier, passing, save_image, save_text

SENSOR = passing(("float32", (1, 3)))
ROWS = [[1.5, 2, 3], [4.5, 5, 6]]


def rows_of(path, model=SENSOR):
    return [s.values[0][0].tolist() for _, s in InputChoice(data=path).open(model).stream()]


@pytest.fixture
def pets(tmp_path):
    for name in ("dog/b.PNG", "cat/z.jpg", "cat/a.bmp"):
        save_image(tmp_path / "pets" / name)
    for name in (".DS_Store", "labels.csv", "cat/._a.bmp", "cat/broken.png"):
        save_text(tmp_path / "pets" / name, "x")
    return tmp_path / "pets"


def test_a_folder_is_sorted_labelled_and_skips_what_it_cannot_read(pets):
    dataset, skipped = InputChoice(data=pets).open(classifier(2)), []
    found = [(index, s.name, s.label) for index, s in dataset.stream(skipped.append)]
    assert found == [(0, "cat/a.bmp", 0), (2, "cat/z.jpg", 0), (3, "dog/b.PNG", 1)]
    assert [skip.name for skip in skipped] == ["cat/broken.png"]
    assert dataset.class_names == ("cat", "dog")


def test_no_usable_sample_is_an_error(tmp_path):
    for name in ("a.png", "b.png"):
        save_text(tmp_path / name, "x")
    with pytest.raises(InputError, match="None of the 2 samples"):
        list(InputChoice(data=tmp_path).open(classifier(2)).stream())


def test_folders_are_matched_to_labels_and_never_guessed(pets, tmp_path):
    unmatched = InputChoice(data=pets).open(classifier(3))
    assert set(unmatched.labels) == {None}
    assert "'cat', 'dog'" in unmatched.notes[0]
    names = ["Dog", "tabby, cat", *(f"other {n}" for n in range(998))]
    labels = save_text(tmp_path / "names.txt", "\n".join(names))
    assert InputChoice(data=pets, labels=labels).open(classifier(1001)).labels == (2, 2, 2, 1)


@pytest.mark.parametrize(
    "text",
    [
        "cat/a.bmp,1\nz.jpg,0\nb,1\n",
        "\ufeffTruth\r\n\r\nLabel;File\r\ndog;C:\\pets\\cat\\A.bmp\r\ncat;z.jpg\r\ndog;b.png\r\n",
    ],
)
def test_truth_files(pets, tmp_path, text):
    choice = InputChoice(data=pets, truth=save_text(tmp_path / "t.csv", text))
    assert choice.open(classifier(2)).labels == (1, None, 0, 1)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_archive_feeds_several_inputs_and_carries_labels(tmp_path, save):
    save(path := tmp_path / "a.npz", in1=[7, 8], in0=np.asfortranarray(ROWS), labels=[2, 0])
    dataset = InputChoice(data=path).open(passing(("float32", (1, 3)), ("int32", (1,))))
    for index in (1, 0):
        assert [v[0].tolist() for v in dataset.sample(index).values] == [ROWS[index], 7 + index]
    assert dataset.labels == (2, 0)


def test_raw_samples_follow_one_another(tmp_path):
    np.float32(ROWS).tofile(tmp_path / "a.bin")
    assert rows_of(tmp_path / "a.bin") == ROWS


def test_a_big_array_stays_in_its_file(tmp_path):
    np.save(path := tmp_path / "a.npy", np.zeros((200, 10_000), np.float32))
    model = passing(("float32", (1, 10_000)))
    tracemalloc.start()
    count = sum(1 for _ in InputChoice(data=path).open(model).stream())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 200
    assert peak < path.stat().st_size / 10


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2,3\n4.5,5,6",
        "\ufeffReadings\r\n\r\nx;y;z\r\n1,5;2;3\r\n;;\r\n4,5;5;6\r\n",
        "1.5\t2\t3\n4.5\t5\t6\n",
        "1.5  2 3\n4.5 5 6\n",
        ",0,1,2\n0,1.5,2,3\n1,4.5,5,6\n",
        "0,1,2\n1.5,2,3\n4.5,5,6\n",
        "1,1.5,2,3\n2,4.5,5,6\n",
        "timestamp,x,y,z,label\n100,1.5,2,3,0\n116,4.5,5,6,2\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    assert rows_of(save_text(tmp_path / "a.csv", text)) == ROWS


def test_a_bad_row_is_skipped_by_line(tmp_path):
    path, skipped = save_text(tmp_path / "a.csv", "1,oops,3\n1,2,3\n4,5,6\n"), []
    assert [index for index, _ in InputChoice(data=path).open(SENSOR).stream(skipped.append)] == [
        1,
        2,
    ]
    assert "Line 1 of a.csv has 'oops'" in skipped[0].reason


def test_rows_fill_windows(tmp_path):
    path = save_text(tmp_path / "a.csv", "1.5,2,3\n4.5,5,6\n" * 2 + "0,0,0\n")
    assert rows_of(path, passing(("float32", (1, 2, 3)))) == [ROWS, ROWS]


@pytest.mark.parametrize(
    "text",
    [
        "cat\ndog, hound\nowl",
        "\ufeffLabel\r\ncat\r\n\r\ndog, hound\r\nowl\r\n\r\n",
        "0 cat\n1 dog, hound\n2 owl\n",
        "id;name\n2;owl\n0;cat\n1;dog, hound\n",
        '0,cat\n1,"dog, hound"\n2,owl\n',
    ],
)
def test_label_files(tmp_path, text):
    assert read_labels(save_text(tmp_path / "a.txt", text)) == ("cat", "dog, hound", "owl")


@pytest.mark.parametrize(
    "text",
    [
        'name,id\ncat,0\n"dog, hound",1\nowl,2\n',
        'index,mid,display_name\n0,/m/01,cat\n1,/m/02,"dog, hound"\n2,/m/03,owl\n',
        "Pets\nid;name;remark\n2.0;owl;\n0.0;cat;checked\n1.0;dog, hound;\n",
        "id,name\n0,cat\n1,dog, hound\n2,owl\n",
    ],
)
def test_label_tables_are_read_by_their_headings(tmp_path, text):
    assert read_labels(save_text(tmp_path / "a.csv", text)) == ("cat", "dog, hound", "owl")


def test_a_row_of_units_does_not_hide_the_header(tmp_path):
    path = save_text(tmp_path / "a.csv", "x,y,z,label\ng,g,g,-\n1.5,2,3,2\n4.5,5,6,0\n")
    assert (rows_of(path), InputChoice(data=path).open(SENSOR).labels) == (ROWS, (2, 0))


def test_an_accent_matches_however_it_is_spelled(tmp_path):
    for name in ("cafe\u0301/a.png", "tea/b.png"):
        save_image(tmp_path / "drinks" / name)
    labels = save_text(tmp_path / "l.txt", "tea\ncaf\u00e9\nmilk\n")
    assert InputChoice(data=tmp_path / "drinks", labels=labels).open(classifier(3)).labels == (1, 0)


def test_top_classes():
    scores = np.array([[0.25, np.nan, 0.5]])
    assert top_classes(scores, "abc", 2) == ((2, "c", 0.5), (0, "a", 0.25))
    assert top_classes(scores, "ab", 1) == ((2, "", 0.5),)
    assert top_classes(np.zeros((2, 3)), "abc") == ()
