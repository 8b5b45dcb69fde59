"""ONNX Runtime on the same network, as fast as we can make it. Needs the `peers` extra."""

import itertools
import timeit
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import tensorflow as tf
import tf2onnx
from onnxruntime import quantization

from benchmarks.suite.baselines import Way, finished_maps
from benchmarks.suite.subject import Pixels
from convert.graph.rewrite import MaskedNetwork
from edge_runtime.sampling.flips import FLIPS
from edge_runtime.sampling.moments import Map

BATCHES = (1, 5, 25, 50)

Feed = dict[str, Any]


def loop(model: Any, photos: Pixels, samples: int, precision: str, folder: Path) -> Way:
    """Run the whole network for each sample."""
    network, path = MaskedNetwork(model, photos.shape[1]), folder / "whole.onnx"
    _export(network, 1, path)
    session = _session(path, precision, [_image(x) | _masks(network, 1) for x in photos[:4]])

    def passes(pixels: Pixels) -> Iterator[Map]:
        image = _image(pixels)
        for _ in range(samples):
            yield session.run(None, image | _masks(network, 1))[0][0, :, :, 0]

    return lambda pixels: finished_maps(passes(pixels), pixels), path.stat().st_size


def encoder_once(
    model: Any, photos: Pixels, samples: int, precision: str, folder: Path, flips: int
) -> Way:
    """Run the encoder once and the decoder for each sample, at the quickest batch of masks."""
    network = MaskedNetwork(model, photos.shape[1])
    choices = [
        _split(network, photos, samples, precision, folder, flips, n)
        for n in BATCHES
        if samples // flips % n == 0
    ]
    return min(choices, key=lambda c: min(timeit.repeat(lambda: c[0](photos[0]), number=1)))


def _split(
    network: MaskedNetwork,
    photos: Pixels,
    samples: int,
    precision: str,
    folder: Path,
    flips: int,
    batch: int,
) -> Way:
    paths = [folder / f"{part}-{batch}.onnx" for part in ("whole", "encode", "sample")]
    _export(network, batch, paths[0])
    graph, masks = onnx.load(paths[0]).graph, [dropout.name for dropout in network.dropout_layers]
    stochastic = _downstream(graph, masks)
    read = {name for node in graph.node if node.output[0] in stochastic for name in node.input}
    names = sorted(read & _downstream(graph, ["image"]) - stochastic)
    onnx.utils.extract_model(paths[0], paths[1], ["image"], names)
    onnx.utils.extract_model(paths[0], paths[2], names + masks, [graph.output[0].name])
    encoder = _session(paths[1], precision, map(_image, photos[:4]))

    def encode(pixels: Pixels) -> Feed:
        return dict(zip(names, encoder.run(names, _image(pixels)), strict=True))

    decoder = _session(
        paths[2], precision, [encode(x) | _masks(network, batch) for x in photos[:4]]
    )

    def passes(pixels: Pixels) -> Iterator[Map]:
        for flip in FLIPS[flips]:
            features = encode(flip.of_photo(pixels))
            for _ in range(samples // flips // batch):
                (maps,) = decoder.run(None, features | _masks(network, batch))
                yield from np.ascontiguousarray(flip.of_map(maps[..., 0]))

    size = sum(path.stat().st_size for path in paths[1:])
    return lambda pixels: finished_maps(passes(pixels), pixels), size


def _downstream(graph: Any, sources: list[str]) -> set[str]:
    reached = set(sources)
    for node in graph.node:
        if reached.intersection(node.input):
            reached.update(node.output)
    return reached


def _image(pixels: Pixels) -> Feed:
    return {"image": pixels[None].astype(np.float32)}


def _masks(network: MaskedNetwork, batch: int) -> Feed:
    return {
        dropout.name: (np.random.random((batch, *dropout.shape[1:])) >= dropout.rate)
        * np.float32(dropout.gain)
        for dropout in network.dropout_layers
    }


def _export(network: MaskedNetwork, batch: int, path: Path) -> None:
    shapes: dict[str, tuple[int, ...]] = {"image": (1, network.size, network.size, 3)}
    shapes |= {dropout.name: (batch, *dropout.shape[1:]) for dropout in network.dropout_layers}
    specs = [tf.TensorSpec(shape, tf.float32, name) for name, shape in shapes.items()]
    forward = tf.function(lambda image, *masks: tf.sigmoid(network(image, masks)), autograph=False)
    tf2onnx.convert.from_function(forward, specs, opset=17, output_path=str(path))


def _session(path: Path, precision: str, feeds: Iterable[Feed]) -> Any:
    if precision == "int8":
        unsigned = quantization.QuantType.QUInt8
        quantization.quant_pre_process(path, path, skip_symbolic_shape=True)
        quantization.quantize_static(
            path, path, _Feeds(feeds), per_channel=True, activation_type=unsigned
        )
    options = onnxruntime.SessionOptions()  # All graph optimizations are on by default.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


class _Feeds(quantization.CalibrationDataReader):
    def __init__(self, feeds: Iterable[Feed]) -> None:
        self._feeds = itertools.chain(feeds, [None])

    def get_next(self) -> Feed | None:
        return next(self._feeds)
