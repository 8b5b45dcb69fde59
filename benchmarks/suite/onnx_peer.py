"""ONNX Runtime on the same network, as fast as we can make it. Needs the `peers` extra."""

import itertools
import timeit

import numpy as np
import onnx
import onnxruntime
import tensorflow as tf
import tf2onnx
from onnxruntime import quantization

from benchmarks.suite.baselines import finished_maps
from convert.graph.rewrite import MaskedNetwork
from edge_runtime.quiet import quietly
from edge_runtime.sampling.flips import FLIPS

BATCHES = (1, 5, 25, 50)


def loop(model, photos, samples, precision, folder):
    """The whole network for each sample."""
    network, path = MaskedNetwork(model, photos.shape[1]), folder / "whole.onnx"
    _export(network, 1, path)
    session = _session(path, precision, [_image(x) | _masks(network, 1) for x in photos[:4]])

    def passes(pixels):
        image = _image(pixels)
        for _ in range(samples):
            yield session.run(None, image | _masks(network, 1))[0][0, :, :, 0]

    return lambda pixels: finished_maps(passes(pixels), pixels), path.stat().st_size


def cut(model, photos, samples, precision, folder, flips):
    """edgebayes's own sampler, written again on ONNX Runtime, at the quickest batch of masks."""
    network = MaskedNetwork(model, photos.shape[1])
    choices = [
        _cut(network, photos, samples, precision, folder, flips, n)
        for n in BATCHES
        if samples // flips % n == 0
    ]
    return min(choices, key=lambda c: min(timeit.repeat(lambda: c[0](photos[0]), number=1)))


def _cut(network, photos, samples, precision, folder, flips, batch):
    paths = [folder / f"{part}-{batch}.onnx" for part in ("whole", "encode", "sample")]
    _export(network, batch, paths[0])
    graph, masks = onnx.load(paths[0]).graph, [site.name for site in network.dropout_layers]
    stochastic = _downstream(graph, masks)
    read = {name for node in graph.node if node.output[0] in stochastic for name in node.input}
    names = sorted(read & _downstream(graph, ["image"]) - stochastic)
    onnx.utils.extract_model(paths[0], paths[1], ["image"], names)
    onnx.utils.extract_model(paths[0], paths[2], names + masks, [graph.output[0].name])
    encoder = _session(paths[1], precision, map(_image, photos[:4]))

    def encode(pixels):
        return dict(zip(names, encoder.run(names, _image(pixels)), strict=True))

    decoder = _session(
        paths[2], precision, [encode(x) | _masks(network, batch) for x in photos[:4]]
    )

    def passes(pixels):
        for flip in FLIPS[flips]:
            features = encode(flip.of_photo(pixels))
            for _ in range(samples // flips // batch):
                (maps,) = decoder.run(None, features | _masks(network, batch))
                yield from np.ascontiguousarray(flip.of_map(maps[..., 0]))

    size = sum(path.stat().st_size for path in paths[1:])
    return lambda pixels: finished_maps(passes(pixels), pixels), size


def _downstream(graph, sources):
    reached = set(sources)
    for node in graph.node:
        if reached.intersection(node.input):
            reached.update(node.output)
    return reached


def _image(pixels):
    return {"image": pixels[None].astype(np.float32)}


def _masks(network, batch):
    return {
        site.name: (np.random.random((batch, *site.shape[1:])) >= site.rate) * np.float32(site.gain)
        for site in network.dropout_layers
    }


def _export(network, batch, path):
    shapes = {"image": (1, network.size, network.size, 3)}
    shapes |= {site.name: (batch, *site.shape[1:]) for site in network.dropout_layers}
    specs = [tf.TensorSpec(shape, tf.float32, name) for name, shape in shapes.items()]
    forward = tf.function(lambda image, *masks: tf.sigmoid(network(image, masks)), autograph=False)
    with quietly():
        tf2onnx.convert.from_function(forward, specs, opset=17, output_path=str(path))


def _session(path, precision, feeds):
    if precision == "int8":
        unsigned = quantization.QuantType.QUInt8
        with quietly():
            quantization.quant_pre_process(path, path, skip_symbolic_shape=True)
            quantization.quantize_static(
                path, path, _Feeds(feeds), per_channel=True, activation_type=unsigned
            )
    options = onnxruntime.SessionOptions()  # All graph optimizations are on by default.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


class _Feeds(quantization.CalibrationDataReader):
    def __init__(self, feeds):
        self._feeds = itertools.chain(feeds, [None])

    def get_next(self):
        return next(self._feeds)
