"""ONNX Runtime on the same network, as fast as we can make it. Needs the `peers` extra."""

import itertools
import timeit

import numpy as np
import onnxruntime
import tensorflow as tf
import tf2onnx
from onnxruntime import quantization

from benchmarks.suite.baselines import finished_maps
from convert.rewrite import MaskedNetwork
from edge_runtime.quiet import quietly
from edge_runtime.views import VIEWS

BATCHES = (5, 10, 25, 50)


def loop(model, photos, samples, precision, folder):
    """The whole network for each sample."""
    network = MaskedNetwork(model, photos.shape[1])
    session, size = _session(network, photos, 1, precision, folder)
    return _runner(session, network, 1, [(VIEWS[1][0], samples)]), size


def batched(model, photos, samples, precision, folder, views):
    """One image and a batch of masks a call, at the quickest batch size.

    Broadcasting then runs the encoder once a batch: edgebayes's own saving, written by hand.
    """
    network = MaskedNetwork(model, photos.shape[1])
    shares = [(view, samples // views) for view in VIEWS[views]]
    choices = []
    for batch in (batch for batch in BATCHES if samples // views % batch == 0):
        session, size = _session(network, photos, batch, precision, folder)
        choices.append((_runner(session, network, batch, shares), size))
    return min(choices, key=lambda c: min(timeit.repeat(lambda: c[0](photos[0]), number=1)))


def _runner(session, network, batch, shares):
    rng = np.random.default_rng(0)

    def passes(pixels):
        for view, count in shares:
            image = view.of_photo(pixels)
            for _ in range(count // batch):
                (maps,) = session.run(None, _feed(network, image, batch, rng))
                yield from np.ascontiguousarray(view.of_map(maps[..., 0]))

    return lambda pixels: finished_maps(passes(pixels), pixels)


def _feed(network, pixels, batch, rng):
    return {"image": pixels[None].astype(np.float32)} | {
        site.name: (rng.random((batch, *site.shape[1:])) >= site.rate) * np.float32(site.gain)
        for site in network.sites
    }


def _session(network, photos, batch, precision, folder):
    rng = np.random.default_rng(0)
    feeds = [_feed(network, pixels, batch, rng) for pixels in photos[:4]]
    specs = [tf.TensorSpec(value.shape, tf.float32, name) for name, value in feeds[0].items()]
    forward = tf.function(lambda image, *masks: tf.sigmoid(network(image, masks)), autograph=False)
    path = folder / f"{batch}.onnx"
    with quietly():
        tf2onnx.convert.from_function(forward, specs, opset=17, output_path=str(path))
        if precision == "int8":
            quantization.quant_pre_process(path, path, skip_symbolic_shape=True)
            quantization.quantize_static(
                path,
                path,
                _Feeds(feeds),
                per_channel=True,
                activation_type=quantization.QuantType.QUInt8,
            )
    options = onnxruntime.SessionOptions()  # All graph optimizations are on by default.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options), path.stat().st_size


class _Feeds(quantization.CalibrationDataReader):
    def __init__(self, feeds):
        self._feeds = itertools.chain(feeds, [None])

    def get_next(self):
        return next(self._feeds)
