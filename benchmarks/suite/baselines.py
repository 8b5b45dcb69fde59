"""Ways to get 100 samples without edgebayes's sampler, each as fast as we can make it."""

import time

import numpy as np
import tensorflow as tf

from convert.lowering import make_converter
from convert.rewrite import MaskedNetwork
from edge_runtime.moments import moments
from edge_runtime.quiet import quietly
from edge_runtime.sampler import open_interpreter
from edge_runtime.segmentation import resize_map

KERAS_BATCHES = (2, 10)


def plain_passes(model, photos, samples):
    """The baseline: float32 TFLite with no dropout, no statistics and no copying."""
    graph = _convert(lambda image: model(image, training=False), "float32", photos)
    interpreter = _loaded(graph, photos[0])

    def run():
        for _ in range(samples):
            interpreter.invoke()

    return run, len(graph)


def stock_tflite_loop(model, photos, samples, precision):
    """The whole network per sample, with the random numbers drawn in the graph."""
    network = MaskedNetwork(model, photos.shape[1])

    def draw(site):
        return tf.cast(tf.random.uniform(site.shape) >= site.rate, tf.float32) * site.gain

    graph = _convert(lambda image: tf.sigmoid(network.run(image, draw)), precision, photos)
    interpreter = _loaded(graph, photos[0])
    output = interpreter.get_output_details()[0]["index"]

    def passes():
        for _ in range(samples):
            interpreter.invoke()
            yield interpreter.get_tensor(output)[0, :, :, 0]

    return lambda: _maps(passes(), photos), len(graph)


def keras_loop(model, photos, samples):
    """The paper's way, but traced into a graph and at the quicker of two batch sizes."""
    network = MaskedNetwork(model, photos.shape[1])

    @tf.function(autograph=False)
    def forward(images):
        def draw(site):
            return tf.nn.dropout(tf.ones((images.shape[0], *site.shape[1:])), site.rate)

        return tf.sigmoid(network.run(images, draw))[..., 0]

    def seconds_each(images):
        forward(images)
        start = time.perf_counter()
        forward(images).numpy()
        return (time.perf_counter() - start) / len(images)

    choices = [tf.constant(photos[:1].repeat(batch, axis=0), tf.float32) for batch in KERAS_BATCHES]
    images = min(choices, key=seconds_each)

    def passes():
        for _ in range(samples // len(images)):
            yield from forward(images).numpy()

    return lambda: _maps(passes(), photos), 4 * model.count_params()


def _convert(function, precision, photos):
    def feeds():
        return ({"image": photo[None].astype(np.float32)} for photo in photos[:8])

    converter = make_converter(function, {"image": (1, *photos.shape[1:])}, precision, feeds)
    with quietly():
        return converter.convert()


def _loaded(graph, photo):
    interpreter = open_interpreter(graph)
    interpreter.set_tensor(
        interpreter.get_input_details()[0]["index"], photo[None].astype(np.float32)
    )
    interpreter.invoke()
    return interpreter


def _maps(passes, photos):
    return [resize_map(values, photos.shape[1:3]) for values in moments(passes)[:2]]
