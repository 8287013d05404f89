import wave
from dataclasses import replace
from importlib.util import find_spec

import flatbuffers
import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

import opscope
from opscope import InputChoice, Preprocessing
from opscope.engine.errors import InputError
from opscope.engine.model import Quantization
from opscope.inspector.inputs import make_sample
from opscope.inspector.session.input_preview import Previewer
from opscope.inspector.session.launch import LaunchRequest
from opscope.inspector.session.opening import open_debugger
from opscope.inspector.session.settings import ModelSettings, Settings
from support.control_flow import running_total
from support.corpus import corpus_path
from support.inputs import passing, save_image, save_text

PCM = np.array([0, 8192, -16384, 32767, -32768, 256, 512, 768, 1024, 2048], np.int16)
REAL = PCM / 32768


@pytest.fixture
def wav(tmp_path):
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((1, 2, 1000, 0, "NONE", ""))
        file.writeframes(PCM.tobytes())
    return tmp_path / "a.wav"


def opened(model, path, **preprocessing):
    return InputChoice(((None, path),), preprocessing=Preprocessing(**preprocessing)).open(model)


def values(dataset):
    return [sample.values[0].ravel().tolist() for _, sample in dataset.stream()]


@pytest.mark.parametrize(
    ("declaration", "expected"),
    [
        (("float32", (1, 10)), REAL),
        (("float32", (-1, -1, 1)), REAL),
        (("int16", (10,)), PCM),
        (("int16", (1, 10), Quantization(2**-15, 0)), PCM),
        (("int16", (1, 10), Quantization(1.0, 0)), PCM),
        (("uint8", (1, 10)), PCM // 256 + 128),
        (("float32", (1, 12)), [*REAL, 0, 0]),
    ],
)
def test_a_waveform_input_takes_the_samples(wav, declaration, expected):
    assert values(opened(passing(declaration), wav)) == [list(expected)]


@pytest.mark.parametrize(
    ("name", "subtype"), [("b.flac", "PCM_24"), ("b.WAV", "FLOAT"), ("b.wav", "PCM_32")]
)
def test_any_sample_type_and_stereo(tmp_path, name, subtype):
    soundfile.write(path := tmp_path / name, np.stack([REAL, REAL * 0], 1), 1000, subtype)
    mono = opened(passing(("float32", (1, 10))), path, rate=1000).sample(0)
    assert_allclose(mono.values[0][0], REAL / 2, atol=1e-6)
    assert mono.notes == ("Sound with 2 channels was mixed down to one.",)
    assert_allclose(make_sample(passing(("float32", (2, 10))), path).values[0][0], REAL, atol=1e-6)


def with_rate(model, rate):
    builder = flatbuffers.Builder()

    def table(slot, offset=0, first=0):
        builder.StartObject(8)
        builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        builder.PrependUint32Slot(0, first, 0)
        return builder.EndObject()

    def one(offset):
        builder.StartVector(4, 1, 4)
        builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()

    tensor = table(3, table(1, table(1, first=rate), first=4))
    builder.Finish(table(3, one(table(2, one(tensor)))), b"M001")
    return replace(model, metadata=(("TFLITE_METADATA", memoryview(bytes(builder.Output()))),))


def test_the_rate_is_converted_if_it_is_known_and_told_if_not(tmp_path):
    def tone(rate):
        return np.sin(2 * np.pi * 440 * np.arange(rate // 10) / rate) / 2

    soundfile.write(path := tmp_path / "a.wav", tone(44100), 44100)
    model = passing(("float32", (1, 1600)))
    for dataset in (opened(model, path, rate=16000), opened(with_rate(model, 16000), path)):
        assert_allclose(values(dataset)[0][100:-100], tone(16000)[100:-100], atol=1e-3)
        assert "44,100 Hz was resampled to 16,000" in dataset.sample(0).notes[0]
    assert any("states no sample rate" in note for note in opened(model, path).sample(0).notes)


def test_a_long_recording_is_a_stream_of_windows_with_kept_state(wav):
    dataset = opened(running_total(0), wav, hop=2)
    windows = [REAL[at : at + 3] for at in (0, 2, 4, 6)]
    assert_array_equal(values(dataset), windows)
    assert dataset.notes == ("The last 0.001 s of a.wav fill no window, and are left out.",)
    place = dataset.sample(2).origins[0].source
    assert (place.path, place.start, place.end, place.duration) == (wav, 0.004, 0.007, 0.01)
    debugger = opscope.Debugger(running_total(0), dataset)
    debugger.select_sample(3)
    debugger.resume()
    assert_allclose(np.abs(debugger.outputs[0].ravel()), np.abs(sum(windows)))


def test_a_model_as_the_front_end_keeps_its_state(wav, tmp_path):
    opscope.save_model(running_total(0), front := tmp_path / "front.tflite")
    dataset = opened(passing(("float32", (1, 2, 3))), wav, front_end=front, hop=2, stride=1)
    totals = np.cumsum([REAL[at : at + 3] for at in (0, 2, 4, 6)], axis=0)
    assert_allclose(np.abs(values(dataset)), [abs(totals[at : at + 2]).ravel() for at in range(3)])
    assert dataset.sample(2).origins[0].source.end == 0.009


def test_a_function_as_the_front_end_of_sound_pictures_and_arrays(wav, tmp_path):
    code = (
        "from numpy import ravel\ndef pairs(samples, rate):\n return samples.reshape(-1, 2) * rate"
    )
    front = save_text(tmp_path / "front.py", code)
    found = values(opened(passing(("float32", (1, 2, 2))), wav, front_end=front))
    assert_allclose(found, REAL[:8].reshape(2, 4) * 1000)
    model, mean = passing(("float32", (1, 3))), Preprocessing(front_end=lambda x: x.mean((0, 1)))
    picture = save_image(tmp_path / "a.png")
    sample = InputChoice(((None, picture),), preprocessing=mean).open(model).sample(0)
    assert sample.values[0].tolist() == [[255, 51, 0]]
    np.save(tmp_path / "x.npy", np.arange(24).reshape(2, 2, 2, 3))
    dataset = InputChoice(data=tmp_path / "x.npy", preprocessing=mean).open(model)
    assert values(dataset) == [[4.5, 5.5, 6.5], [16.5, 17.5, 18.5]]


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("def front_end(x):\n return 1 / 0", "ZeroDivisionError at line 2"),
        ("def front_end(x):\n pass", "must return numbers, not None"),
        ("def front_end(x):\n return x.reshape(2, 5)", "frames of 5 values"),
        ("x = 1", "no function named front_end"),
    ],
)
def test_a_faulty_front_end_is_named(wav, tmp_path, code, cause):
    with pytest.raises(InputError, match=cause):
        opened(passing(("float32", (4, 3))), wav, front_end=save_text(tmp_path / "f.py", code))


@pytest.mark.parametrize(
    "declaration", [("float32", (1, 49, 40)), ("int8", (1, 1960), Quantization(0.1, -128))]
)
def test_an_input_of_features_asks_for_a_front_end(wav, declaration):
    with pytest.raises(InputError, match="takes features"):
        opened(passing(declaration), wav)


def test_a_damaged_recording_is_named(tmp_path):
    with pytest.raises(InputError, match=r"a\.wav: it is cut short, damaged"):
        opened(passing(("float32", (9,))), save_text(tmp_path / "a.wav", "RIFF"))


def test_opening_a_model_does_not_run_a_remembered_front_end(wav, tmp_path):
    front = save_text(tmp_path / "f.py", f"open({str(tmp_path / 'ran')!r}, 'w')")
    opscope.save_model(passing(("float32", (10,))), path := tmp_path / "m.tflite")
    choice = InputChoice(((None, wav),), preprocessing=Preprocessing(front_end=front, hop=3))
    settings, notes = Settings(tmp_path / "settings.json"), []
    settings.remember_model(path, ModelSettings(choice, None, (), False, 0))
    assert settings.of_model(path).inputs == choice
    open_debugger(LaunchRequest(path), settings, notes)
    assert "runs no Python" in notes[0]
    assert not (tmp_path / "ran").exists()


def test_frames_of_features_are_previewed_as_a_spectrogram(wav):
    preprocessing = Preprocessing(
        front_end=lambda _: np.float32([[0, 51], [102, 153], [204, 255]] * 2)
    )
    choice = InputChoice(((None, wav),), preprocessing=preprocessing)
    picture = Previewer(passing(("float32", (1, 6))), 0).preview(choice, 0).inputs[0].picture
    assert picture[..., 0].tolist() == [[51, 153, 255], [0, 102, 204]]


def test_micro_speech_gives_the_scores_of_tflite_micro():
    if not find_spec("tflite_micro"):
        pytest.skip("needs the Signal ops of tflite-micro")
    model = opscope.load_model(corpus_path("models/micro_speech_quantized.tflite"))
    front = corpus_path("models/audio_preprocessor_int8.tflite")
    for word, scores in (("yes", [-128, -128, 127, -128]), ("silence", [-42, -68, -68, -78])):
        dataset = opened(
            model, corpus_path(f"data/audio/{word}_1000ms.wav"), front_end=front, hop=320
        )
        debugger = opscope.Debugger(model, dataset, runtime=opscope.Runtime(arithmetic="tflm"))
        debugger.resume()
        assert debugger.outputs[0].tolist() == [scores]
