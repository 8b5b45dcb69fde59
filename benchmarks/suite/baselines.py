"""Ways to get 100 samples without edgebayes's sampler, each as fast as we can make it."""

import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf

from benchmarks.suite.subject import Pixels
from convert.graph.lowering import make_converter
from convert.graph.rewrite import MaskedNetwork
from edge_runtime.image.resize import resize_map
from edge_runtime.sampling.interpreter import open_interpreter
from edge_runtime.sampling.moments import Map, moments

KERAS_BATCHES = (2, 10)

Way = tuple[Callable[[Pixels], Any], int]
"""A function of a photo's pixels, and the size of its model in bytes."""


def plain_graph(model: Any, photos: Pixels) -> bytes:
    return _convert(lambda image: model(image, training=False), "float32", photos)


def plain_passes(model: Any, photos: Pixels, samples: int) -> Way:
    """Run the baseline: float32 TFLite with no dropout, no statistics and no copying."""
    graph = plain_graph(model, photos)
    interpreter = _loaded(graph, photos[0])

    def run(pixels: Pixels) -> None:
        for _ in range(samples):
            interpreter.invoke()

    return run, len(graph)


def stock_tflite_loop(model: Any, photos: Pixels, samples: int, precision: str) -> Way:
    """Run the whole network per sample, with the random numbers drawn in the graph."""
    network = MaskedNetwork(model, photos.shape[1])

    def draw(dropout: Any) -> Any:
        return tf.cast(tf.random.uniform(dropout.shape) >= dropout.rate, tf.float32) * dropout.gain

    graph = _convert(lambda image: tf.sigmoid(network.run(image, draw)), precision, photos)
    interpreter = _loaded(graph, photos[0])
    output = interpreter.get_output_details()[0]["index"]

    def passes(pixels: Pixels) -> Iterator[Map]:
        _set_photo(interpreter, pixels)
        for _ in range(samples):
            interpreter.invoke()
            yield interpreter.get_tensor(output)[0, :, :, 0]

    return lambda pixels: finished_maps(passes(pixels), pixels), len(graph)


def keras_loop(model: Any, photos: Pixels, samples: int) -> Way:
    """Sample the paper's way, but traced into a graph and at the quicker of two batch sizes."""
    network = MaskedNetwork(model, photos.shape[1])

    def sample(images: Any) -> Any:
        def draw(dropout: Any) -> Any:
            return tf.nn.dropout(tf.ones((images.shape[0], *dropout.shape[1:])), dropout.rate)

        return tf.sigmoid(network.run(images, draw))[..., 0]

    forward = tf.function(sample, autograph=False)

    def seconds_each(images: Any) -> float:
        forward(images)
        start = time.perf_counter()
        forward(images).numpy()
        return (time.perf_counter() - start) / len(images)

    choices = [tf.constant(photos[:1].repeat(batch, axis=0), tf.float32) for batch in KERAS_BATCHES]
    batch = len(min(choices, key=seconds_each))

    def passes(pixels: Pixels) -> Iterator[Map]:
        images = tf.constant(pixels[None].repeat(batch, axis=0), tf.float32)
        for _ in range(samples // batch):
            yield from forward(images).numpy()

    return lambda pixels: finished_maps(passes(pixels), pixels), 4 * model.count_params()


LOOPS: dict[tuple[str, str], Callable[[Any, Pixels, int], Way]] = {
    ("stock TFLite loop", "int8"): partial(stock_tflite_loop, precision="int8"),
    ("stock TFLite loop", "float32"): partial(stock_tflite_loop, precision="float32"),
    ("Keras loop", "float32"): keras_loop,
}


def finished_maps(passes: Iterable[Map], pixels: Pixels) -> list[Map]:
    return [resize_map(values, pixels.shape[:2]) for values in moments(passes)[:2]]


def _convert(function: Callable[[Any], Any], precision: str, photos: Pixels) -> bytes:
    def feeds() -> Iterator[dict[str, Any]]:
        return ({"image": photo[None].astype(np.float32)} for photo in photos[:8])

    converter = make_converter(function, {"image": (1, *photos.shape[1:])}, precision, feeds)
    return converter.convert()


def _loaded(graph: bytes, photo: Pixels) -> Any:
    interpreter = open_interpreter(graph)
    _set_photo(interpreter, photo)
    interpreter.invoke()
    return interpreter


def _set_photo(interpreter: Any, pixels: Pixels) -> None:
    index = interpreter.get_input_details()[0]["index"]
    interpreter.set_tensor(index, pixels[None].astype(np.float32))
