"""Rewriting a Keras graph so that each dropout multiplies by a mask that comes from outside."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

from edge_runtime import EdgeBayesError
from edge_runtime.dropout import Site

MaskSource = Callable[[Site], Any]
"""Gives a site's mask: 0 where a value is dropped and `site.gain` where it is kept."""


class MaskedNetwork:
    """`model` in inference mode, with its own weights, and with its dropout handed to the caller.

    Every use of a dropout layer is a site, however deeply it is nested or often it is shared.
    Each mask holds `together` samples of one photo, which the layers after it take as a batch.
    """

    def __init__(self, model: keras.Model, size: int, together: int = 1) -> None:
        self.size, self.together = size, together
        bare = keras.Model(model.input, model.output)  # Cloning would copy an optimizer too.
        self._model = keras.models.clone_model(bare, clone_function=self._swap, recursive=True)
        self._source: MaskSource = lambda site: 1.0
        self._seen: list[Site] = []
        # Tracing finds the sites and their shapes without computing anything.
        trace = tf.function(lambda images: self.run(images, self._source), autograph=False)
        trace.get_concrete_function(tf.TensorSpec((1, size, size, 3)))
        self.sites = tuple(self._seen)

    def run(self, images: Any, source: MaskSource) -> Any:
        """The logits of `images` (N, size, size, 3), which run from 0 to 255."""
        self._source, self._seen = source, []
        return self._model(images, training=False)

    def __call__(self, images: Any, masks: Sequence[Any]) -> Any:
        """As `run`, with one mask for each of `sites`."""
        by_site = dict(zip(self.sites, masks, strict=True))
        return self.run(images, by_site.__getitem__)

    def _swap(self, layer: keras.Layer) -> keras.Layer:
        if not isinstance(layer, keras.layers.Dropout) or layer.rate == 0:
            return layer

        def mask_for(shape: Sequence[int]) -> Any:
            dims = _mask_shape(layer, shape)
            name = f"mask_{len(self._seen)}"
            self._seen.append(Site(name, float(layer.rate), (self.together, *dims)))
            return self._source(self._seen[-1])

        return _Multiply(mask_for, name=layer.name)


def _mask_shape(layer: keras.layers.Dropout, shape: Sequence[int]) -> list[int]:
    """Without the batch axis. `SpatialDropout2D` does not show its own in `noise_shape`."""
    if type(layer) is keras.layers.SpatialDropout2D and layer.data_format == "channels_last":
        return [1, 1, int(shape[-1])]
    if type(layer) is not keras.layers.Dropout:
        raise EdgeBayesError(f"layer {layer.name}: this kind of dropout cannot be converted")
    wanted = layer.noise_shape or shape
    return [int(given or actual) for given, actual in zip(wanted[1:], shape[1:], strict=True)]


class _Multiply(keras.Layer):
    def __init__(self, mask_for: Callable[[Sequence[int]], Any], name: str) -> None:
        super().__init__(name=name)
        self._mask_for = mask_for

    def compute_output_shape(self, input_shape: Any) -> Any:
        return input_shape

    def call(self, inputs: Any, training: bool = False) -> Any:
        return inputs * self._mask_for(inputs.shape)
