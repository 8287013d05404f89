import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from opscope.engine.errors import InputError
from opscope.engine.model import Quantization
from opscope.inspector.inputs import InputChoice, Preprocessing, make_sample, picture_files
from support.inputs import passing, save_image

PIXELS = np.arange(2 * 5 * 3, dtype=np.uint8).reshape(2, 5, 3) * 8


def preprocessed(model, path, **preprocessing):
    choice = InputChoice(((None, path),), preprocessing=Preprocessing(**preprocessing))
    return choice.open(model).sample(0)


def fed(path, *declaration, **preprocessing):
    return preprocessed(passing(declaration), path, **preprocessing).values[0]


@pytest.mark.parametrize(
    ("preprocessing", "expected"),
    [
        ({}, (1, 0.2, 0)),
        ({"pixels": "0..255"}, (255, 51, 0)),
        ({"pixels": "-1..1"}, (1, -0.6, -1)),
        ({"pixels": "imagenet"}, (0.515 / 0.229, -0.256 / 0.224, -0.406 / 0.225)),
        ({"pixels": "imagenet", "bgr": True}, (-0.406 / 0.225, -0.256 / 0.224, 0.515 / 0.229)),
        ({"mean": (100, 1, 5), "std": 2}, (77.5, 25, -2.5)),
        ({"mean": 0.5, "std": 0.25}, (2, -1.2, -2)),
    ],
)
def test_pixels_become_real_values(tmp_path, preprocessing, expected):
    value = fed(save_image(tmp_path / "a.png"), "float32", (1, 2, 2, 3), **preprocessing)
    assert_allclose(value[0, 0, 0], expected, rtol=1e-6)


def test_only_an_assumed_range_is_noted(tmp_path):
    model, path = passing(("float32", (1, 2, 2, 3))), save_image(tmp_path / "a.png")
    assert "0..1" in make_sample(model, path).notes[0]
    assert not preprocessed(model, path, pixels="0..1").notes


@pytest.mark.parametrize(
    ("type", "quantization", "lowest"),
    [
        ("uint8", None, 0),
        ("uint8", Quantization(0.0078, 128), 0),
        ("int8", Quantization(0.3, 5), -128),
    ],
)
def test_pixels_span_an_8_bit_input(tmp_path, type, quantization, lowest):
    grey = np.arange(256).reshape(16, 16)
    value = fed(save_image(tmp_path / "a.png", grey), type, (1, 16, 16, 1), quantization)
    assert_array_equal(value[0, ..., 0], grey + lowest)


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ((1, 2, 5, 3), PIXELS[None]),
        ((2, 2, 5, 3), np.stack([PIXELS, PIXELS])),
        ((1, 3, 2, 5), PIXELS.transpose(2, 0, 1)[None]),
        ((2, 5, 3), PIXELS),
        ((-1, -1, -1, 3), PIXELS[None]),
    ],
)
def test_layouts(tmp_path, shape, expected):
    assert_array_equal(
        fed(save_image(tmp_path / "a.png", PIXELS), "uint8", shape), expected, strict=True
    )


@pytest.mark.parametrize(
    ("image", "name", "expected"),
    [
        (Image.fromarray(np.full((2, 2), 257 * 40, np.uint16)), "a.png", (40, 40, 40)),
        (Image.new("RGB", (2, 2), (255, 51, 0)).convert("P"), "a.GIF", (255, 51, 0)),
        (Image.new("RGBA", (2, 2), (9, 8, 7, 255)), "a.png", (9, 8, 7)),
        (Image.new("CMYK", (2, 2), (255, 0, 0, 0)), "a.tiff", (0, 255, 255)),
        (Image.new("1", (2, 2), 1), "a.bmp", (255, 255, 255)),
    ],
)
def test_modes(tmp_path, image, name, expected):
    image.save(tmp_path / name)
    assert tuple(fed(tmp_path / name, "uint8", (1, 4, 4, 3))[0, 1, 1]) == expected


def test_exif_rotation(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned a quarter clockwise
    path = save_image(tmp_path / "a.png", PIXELS, exif=exif)
    assert_array_equal(fed(path, "uint8", (1, 5, 2, 3))[0], np.rot90(PIXELS, -1))


def test_crop_and_letterbox(tmp_path):
    path = save_image(tmp_path / "a.png", [[10, 20, 30, 40]] * 2)
    assert fed(path, "uint8", (1, 2, 2, 1), fit="crop")[0, 0, :, 0].tolist() == [20, 30]
    assert fed(path, "uint8", (1, 4, 4, 1), fit="letterbox")[0, :, 0, 0].tolist() == [0, 10, 10, 0]


def test_bad_images_are_named(tmp_path):
    with pytest.raises(InputError, match="not the shape of one"):
        fed(save_image(tmp_path / "a.png"), "float32", (-1, 640))
    (tmp_path / "b.jpg").write_text("no picture")
    with pytest.raises(InputError, match=r"b\.jpg: it is not an image"):
        fed(tmp_path / "b.jpg", "float32", (1, 2, 2, 3))


@pytest.mark.parametrize(
    ("ink", "expected", "colour"), [(0, [0, 255, 204], "white"), (255, [255, 0, 51], "black")]
)
def test_a_drawing_on_a_transparent_ground_stays_visible(tmp_path, ink, expected, colour):
    path = save_image(tmp_path / "a.png", [[[ink] * 3 + [alpha] for alpha in (255, 0, 51)]] * 2)
    sample = make_sample(passing(("uint8", (1, 2, 3, 1))), path)
    assert sample.values[0][0, 0, :, 0].tolist() == expected
    assert sample.notes == (f"Transparent pixels were laid over {colour}.",)
    assert fed(path, "uint8", (1, 2, 3, 4))[0, 0, :, 3].tolist() == [255, 0, 51]


def test_every_picture_in_a_folder_is_run_or_named(tmp_path):
    save_image(tmp_path / "a.avif", quality=100)
    (tmp_path / "b.HEIC").write_bytes(b"\0\0\0\x18ftypheic")
    skipped = []
    dataset = InputChoice(data=tmp_path).open(passing(("uint8", (1, 2, 2, 3))))
    ((_, sample),) = dataset.stream(skipped.append)
    assert_allclose(sample.values[0][0, 0, 0], (255, 51, 0), atol=3)
    assert "b.HEIC: convert HEIC pictures to JPEG or PNG" in str(skipped[0])


def test_a_photo_beyond_pillows_limit_is_decoded_small(tmp_path, monkeypatch):
    pixels = np.kron([[0, 100], [200, 50]], np.ones((128, 256)))
    paths = [save_image(tmp_path / name, pixels) for name in ("a.jpg", "a.png")]
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 5000)
    monkeypatch.setattr(picture_files, "_MOST_FULL_SIZE_PIXELS", 5000)
    sample = make_sample(passing(("uint8", (1, 8, 8, 1))), paths[0])
    assert_allclose(sample.values[0][0, 1::5, 1::5, 0], [[0, 100], [200, 50]], atol=1)
    assert sample.origins[0].source.region == (0, 0, 512, 256)
    with pytest.raises(InputError, match="too many pixels"):
        fed(paths[1], "uint8", (1, 8, 8, 1))


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("fit", ["stretch", "crop", "letterbox"])
def test_a_spot_in_the_input_maps_back_to_its_place_in_the_picture(tmp_path, fit, turned):
    pixels, exif = np.zeros((90, 200)), Image.Exif()
    pixels[20:30, 110:120] = 255
    exif[0x0112] = 6 if turned else 1
    path = save_image(tmp_path / "a.png", np.rot90(pixels) if turned else pixels, exif=exif)
    model = passing(("uint8", (1, 64, 48, 1)))
    sample = preprocessed(model, path, fit=fit)
    seen, view = sample.values[0][0, ..., 0], sample.origins[0].source
    x, y = (np.average(np.arange(n) + 0.5, weights=seen.sum(a)) / n for a, n in ((0, 48), (1, 64)))
    assert view.size == (200, 90)
    assert_allclose(view.to_picture(x, y), (115, 25), atol=0.2)
