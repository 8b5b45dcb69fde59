"""Cancelling the shift that rounding to int8 gives a layer's output."""

from collections.abc import Iterator
from contextlib import contextmanager

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops
from numpy.typing import NDArray

from convert.graph.rewrite import MaskedNetwork
from edge_runtime.sampling.interpreter import Sampler

PHOTOS = 8  # Channel means settle quickly.


@contextmanager
def corrected_biases(model: keras.Model, photos: np.ndarray) -> Iterator[None]:
    """While open, each convolution's bias makes up for its rounding errors times its mean input.

    A pretrained encoder has channels that are nearly constant and large, which turn small
    rounding errors into a steady offset.
    """
    kinds = (layers.Conv2D, layers.DepthwiseConv2D)
    # `layer.input` would be that of the first model to call the layer, which may be another.
    inputs = {
        node.operation: node.input_tensors[0]
        for nodes in model._nodes_by_depth.values()
        for node in nodes
        if type(node.operation) in kinds and node.operation.use_bias
    }
    chosen = list(inputs)
    originals = [layer.bias.numpy() for layer in chosen]
    if chosen:
        probe = keras.Model(model.input, [ops.mean(each, (0, 1, 2)) for each in inputs.values()])
        means = keras.tree.flatten(probe(photos[:PHOTOS].astype(np.float32), training=False))
        for layer, mean in zip(chosen, means, strict=True):
            layer.bias.assign_sub(_shift(layer, np.asarray(mean)))
    try:
        yield
    finally:
        for layer, bias in zip(chosen, originals, strict=True):
            layer.bias.assign(bias)


def label_offsets(
    network: MaskedNetwork, graph: bytes, photos: NDArray[np.uint8]
) -> NDArray[np.float32]:
    """Return by how much each of a classifier's logits falls short in `graph`, on average.

    A DropConnect head sums over a thousand products. Most are small and nearly constant, so their
    rounding errors favour the same labels in every photo.
    """
    sampler, gaps = Sampler(graph, network.dropout_layers), []
    forward = tf.function(network, autograph=False)
    for photo, masks in zip(photos, network.drawn_masks(len(photos), seed=0), strict=True):
        sampler.load(sampler.encode(photo))
        exact = np.asarray(forward(photo[None].astype(np.float32), masks))
        gaps.append(exact - sampler.logits(sampler.sample([mask > 0 for mask in masks])))
    return np.concatenate(gaps).mean(axis=0)


def filter_axes(layer: keras.Layer) -> tuple[int, ...]:
    """Return the axes of a convolution's kernel that one output channel spans."""
    return (0, 1) if isinstance(layer, layers.DepthwiseConv2D) else (0, 1, 2)


def rounded(layer: keras.Layer) -> NDArray[np.float32]:
    """Return the kernel as int8 holds it, with one symmetric scale for each output channel."""
    kernel = layer.kernel.numpy()
    scale = np.maximum(np.abs(kernel).max(filter_axes(layer), keepdims=True) / 127, 1e-30)
    return np.round(kernel / scale) * scale


def _shift(layer: keras.Layer, mean_input: NDArray[np.float32]) -> NDArray[np.float32]:
    error = rounded(layer) - layer.kernel.numpy()
    return (error * mean_input[:, None]).sum(filter_axes(layer)).ravel()
