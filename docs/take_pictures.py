"""Retake the manual's pictures: `pytest docs/take_pictures.py`.

The script clicks through the real window with the tests' gestures, so it also checks that the
tutorial's steps can be followed. The README's picture needs MobileNetV2 from `OPSCOPE_CORPUS`.
"""

from pathlib import Path

import pytest
from PIL import Image, ImageQt

from support.corpus import corpus_path
from support.decoders import STORY
from support.window import Desk

IMAGES = Path(__file__).with_name("images")


@pytest.fixture
def desk(qtbot, tmp_path):
    desk = Desk(qtbot, tmp_path)
    yield desk
    desk.quit()


def take(desk, name):
    """A palette of 256 colours makes the file a third of the size."""
    desk.settle()
    picture = ImageQt.fromqpixmap(desk.window.grab()).convert("RGB")
    picture = picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=2)
    picture.save(IMAGES / f"{name}.png", optimize=True)


def test_stepping(desk):
    model = corpus_path("models/tf2_mobilenet_v2_1.0_224_ptq.tflite")
    desk.open(model, corpus_path("data/parrot.jpg"))
    desk.keys(*["F10"] * 5)
    desk.click_tab(desk.debug.tensor.tabs, "Picture")
    take(desk, "stepping")


def test_tutorial(desk):
    desk.click(desk.window.welcome.demos["repair"])
    desk.keys("F7")
    take(desk, "calibration")
    desk.keys("F8")
    desk.answer_file_dialog(desk.folder / "plain.tflite")
    desk.click_button(desk.workspace("ranges"), "Open it")
    desk.workspace("samples")
    take(desk, "samples")

    desk.keys("Ctrl+Shift+C")
    take(desk, "comparing")
    desk.keys("Ctrl+D", "Shift+F10")
    desk.click_tab(desk.debug.tensor.tabs, "Channels")
    take(desk, "channels")

    desk.keys("Ctrl+Tab")
    repair = desk.workspace("ranges").repair
    desk.click(repair.bar.int8_only)
    desk.click(repair.bar.start)
    desk.click_cell(repair.view.attempts, 0, 1)
    take(desk, "repair")
    desk.click(repair.view.open)

    folding = desk.workspace("fold").view
    take(desk, "folding")
    desk.click_button(folding, "Fix shapes and apply all")
    budgets = desk.workspace("targets").costs.budgets
    desk.enter(budgets.ram, "20K")
    desk.enter(budgets.flash, "20K")
    take(desk, "targets")


def test_generating(desk):
    desk.open(STORY)
    panel = desk.workspace("generate")
    desk.enter(panel.form.prompt, "the cat")
    desk.keys(*["Ctrl+]"] * 4)
    take(desk, "generating")
