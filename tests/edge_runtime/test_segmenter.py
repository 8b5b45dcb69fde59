from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from scipy.special import expit, logit

from edge_runtime import Segmenter
from edge_runtime.model_file import read_model
from edge_runtime.sampling.interpreter import open_interpreter
from edge_runtime.sampling.masks import draw_masks


def test_one_seed_repeats_and_two_differ(segmenter, model, photo):
    first = segmenter.predict(photo, samples=10, seed=1)
    other = segmenter.predict(photo, samples=10, seed=2)
    again = Segmenter(model, threads=2).predict(photo, samples=10, seed=1)
    assert first.samples == 10
    assert first.uncertainty.max() > 0.02
    np.testing.assert_array_equal(first.uncertainty, again.uncertainty)
    assert not np.array_equal(first.uncertainty, other.uncertainty)


def test_the_fast_path_equals_a_plain_client_of_the_documented_format(segmenter, model, pixels):
    layers = read_model(model)[1].dropout_layers
    interpreter = open_interpreter(model.read_bytes())
    encode, sample = map(interpreter.get_signature_runner, ("encode", "sample"))
    scale, zero = sample.get_output_details()["logits"]["quantization"]
    passes = []
    for index, drawn in enumerate(draw_masks(layers, 20, seed=5)):
        axes = [(), (0, 1)][index // 10]
        features = encode(image=(np.flip(pixels[0], axes)[None].astype(int) - 128).astype(np.int8))
        features = {name: values for name, values in features.items() if "features" in name}
        masks = {layer.name: keep * np.int8(120) for layer, keep in zip(layers, drawn, strict=True)}
        quantized = sample(**features, **masks)["logits"][0, ..., 0].astype(float)
        passes.append(np.flip(expit((quantized - zero) * scale), axes))
    result = segmenter.predict(pixels[0], samples=20, seed=5)
    temperature = segmenter.metadata.calibration.temperature
    np.testing.assert_allclose(
        result.mean, expit(logit(np.mean(passes, 0)) / temperature), atol=1e-4
    )
    np.testing.assert_allclose(result.deviation, np.std(passes, axis=0), atol=1e-5)
    np.testing.assert_array_equal(result.monte_carlo.sample_masks, np.array(passes) > 0.5 + 1e-9)


@pytest.mark.parametrize("samples", [1, 3, 6, 1000])
def test_exactly_the_samples_asked_for_are_drawn_and_few_are_kept(segmenter, photo, samples):
    result = segmenter.predict(photo, samples=samples)
    assert (result.samples, len(result.monte_carlo.sample_masks)) == (samples, min(samples, 128))


@pytest.mark.parametrize("size", [(400, 50), (37, 211), (1500, 1000)])
def test_maps_line_up_at_any_aspect_ratio(segmenter, data, photo, size):
    with Image.open(photo) as image, Image.open(data / "val/masks/synthetic-000.png") as mask:
        result, truth = segmenter.predict(image.resize(size)), np.asarray(mask.resize(size))
    assert result.mask.dtype == bool
    assert result.probability.dtype == result.uncertainty.dtype == np.float32
    assert result.mask.shape == result.uncertainty.shape == size[::-1]
    np.testing.assert_array_equal(result.mask, result.probability > 0.5)
    assert 2 * (result.mask & truth).sum() / (result.mask.sum() + truth.sum()) > 0.8


def test_threads_can_share_one_segmenter(segmenter, pixels):
    def predict(index):
        return segmenter.predict(pixels[index % 7], samples=6, seed=index).deviation

    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(
            list(pool.map(predict, range(300))), list(map(predict, range(300)))
        )


@pytest.mark.parametrize(
    "option", [{"samples": 0}, {"samples": 2.5}, {"samples": "x"}, {"samples": 10**9}, {"seed": -1}]
)
def test_bad_options_are_named(segmenter, photo, option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} must be a whole number"):
        segmenter.predict(photo, **option)


def test_a_stream_takes_each_frame_when_asked_and_survives_a_reused_buffer(segmenter, pixels):
    buffer, taken = np.empty_like(pixels[0]), []

    def camera():
        for frame in pixels:
            buffer[:] = frame
            taken.append(frame)
            yield buffer

    stream = segmenter.predict_stream(camera(), samples=8)
    results = [next(stream) for _ in range(3)]
    assert len(taken) == 3
    for result, frame in zip(results, taken, strict=True):
        np.testing.assert_array_equal(result.photo.pixels, frame)
        np.testing.assert_array_equal(result.mask, segmenter.predict(frame, samples=8).mask)
