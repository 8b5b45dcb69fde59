"""Rewriting a Keras graph so that each dropout multiplies by a mask that comes from outside."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from edge_runtime import EdgeBayesError
from edge_runtime.sampling.masks import DropoutLayer, draw_masks

MaskSource = Callable[[DropoutLayer], Any]
"""Gives a site's mask: 0 where a value is dropped and `dropout.gain` where it is kept."""

OTHER_NOISE = (layers.AlphaDropout, layers.GaussianDropout)


class Scaling(NamedTuple):
    """From pixels of 0 to 255 to what a model takes, for each channel."""

    scale: np.ndarray
    offset: np.ndarray


class MaskedNetwork:
    """`model` in inference mode, with its own weights, and with its dropout handed to the caller.

    Every use of a dropout layer is a site, however deeply it is nested or often it is shared.
    Each mask holds `together` samples of one photo, which the layers after it take as a batch.
    """

    def __init__(
        self, model: keras.Model, size: int, together: int = 1, scaling: Scaling | None = None
    ) -> None:
        self.size, self.together, self._scaling = size, together, scaling
        # Cloning the model itself would copy an optimizer too.
        self.bare = keras.Model(model.inputs[0], model.outputs[0])
        self._model = self._swap(self.bare)
        self._source: MaskSource = lambda dropout: 1.0
        self._seen: list[DropoutLayer] = []
        # Tracing finds the sites and their shapes without computing anything.
        trace = tf.function(lambda images: self.run(images, self._source), autograph=False)
        traced = trace.get_concrete_function(tf.TensorSpec((1, size, size, 3)))
        self.dropout_layers, self.output_shape = tuple(self._seen), tuple(traced.output_shapes)
        self._scopes = [(op.type, op.name.split("/")) for op in traced.graph.get_operations()]

    def layers_using(self, op_types: Sequence[str]) -> list[str]:
        """The innermost layers around TensorFlow ops of these types."""
        names = {layer.name for layer in self._model._flatten_layers()}
        found = set()
        for op_type, scopes in self._scopes:
            # TensorFlow numbers the scopes that Keras names.
            bare = (name for s in scopes[::-1] for name in (s.rpartition("_")[0], s))
            found |= {next(filter(names.__contains__, bare), "")} if op_type in op_types else set()
        return sorted(found - {""})

    def raw(self, images: Any, source: MaskSource) -> Any:
        """The model's own output, without a closing sigmoid or softmax."""
        self._source, self._seen = source, []
        output = self._model(self.scaled(images), training=False)
        # Keras's sigmoid and softmax note what they were given, for its own losses.
        return getattr(output, "_keras_logits", output)

    def scaled(self, images: Any) -> Any:
        if self._scaling is None or (
            np.all(self._scaling.scale == 1) and not self._scaling.offset.any()
        ):
            return images
        return images * np.float32(self._scaling.scale) + np.float32(self._scaling.offset)

    def run(self, images: Any, source: MaskSource) -> Any:
        """Logits (N, H, W, 1) or (N, labels) of `images` (N, size, size, 3) of 0 to 255."""
        logits = self.raw(images, source)
        if len(logits.shape) == 4 and logits.shape[-1] == 2:
            return logits[..., 1:] - logits[..., :1]
        if len(logits.shape) == 2 and logits.shape[-1] == 1:
            return logits * np.array([-0.5, 0.5], np.float32)
        return logits

    def __call__(self, images: Any, masks: Sequence[Any]) -> Any:
        """As `run`, with one mask for each of `dropout_layers`."""
        by_site = dict(zip(self.dropout_layers, masks, strict=True))
        return self.run(images, by_site.__getitem__)

    def drawn_masks(self, runs: int, seed: int) -> Iterator[list[np.ndarray]]:
        """For each run, the masks that the runtime draws from `seed`, as a call takes them."""
        for drawn in draw_masks(self.dropout_layers, runs, seed):
            pairs = zip(self.dropout_layers, drawn, strict=True)
            yield [keep * np.float32(dropout.gain) for dropout, keep in pairs]

    def _swap(self, layer: keras.Layer) -> keras.Layer:
        if isinstance(layer, keras.Sequential):
            return keras.models.clone_model(layer, clone_function=self._swap)
        if isinstance(layer, keras.Model) and isinstance(layer, keras.Function):
            return keras.models.clone_model(
                layer, clone_function=self._swap, call_function=_in_inference
            )
        if type(layer) is layers.UpSampling2D and layer.interpolation == "nearest":
            square = layer.size[0] == layer.size[1] > 1 and layer.data_format == "channels_last"
            return _Repeat(layer.size, name=layer.name) if square else layer
        if not isinstance(layer, (layers.Dropout, *OTHER_NOISE)) or layer.rate == 0:
            return layer
        spatial = type(layer) is layers.SpatialDropout2D and layer.data_format == "channels_last"
        if not spatial and type(layer) is not layers.Dropout:
            raise EdgeBayesError(f"layer {layer.name}: this kind of dropout cannot be converted")

        def mask_for(shape: Sequence[int]) -> Any:
            dims = _mask_shape(layer, shape)
            name = f"mask_{len(self._seen)}"
            self._seen.append(DropoutLayer(name, float(layer.rate), (self.together, *dims)))
            return self._source(self._seen[-1])

        return _Multiply(mask_for, name=layer.name)


def _in_inference(layer: keras.Layer, *arguments: Any, **options: Any) -> Any:
    """Models keep their dropout on with `training=True`, which would also train normalization."""
    options.pop("training", None)
    return layer(*arguments, **options)


def _mask_shape(layer: layers.Dropout, shape: Sequence[int]) -> list[int]:
    """Without the batch axis. `SpatialDropout2D` does not show its own in `noise_shape`."""
    if type(layer) is layers.SpatialDropout2D:
        return [1, 1, int(shape[-1])]
    wanted = [*[1] * len(shape), *(layer.noise_shape or shape)][1 - len(shape) :]
    return [int(given or actual) for given, actual in zip(wanted, shape[1:], strict=True)]


class _Repeat(layers.UpSampling2D):
    """Nearest-neighbour upsampling, Keras's default, in ops that XNNPACK takes."""

    def call(self, inputs: Any) -> Any:
        return tf.nn.depth_to_space(tf.concat([inputs] * self.size[0] ** 2, -1), self.size[0])


class _Multiply(keras.Layer):
    def __init__(self, mask_for: Callable[[Sequence[int]], Any], name: str) -> None:
        super().__init__(name=name)
        self._mask_for = mask_for

    def compute_output_shape(self, input_shape: Any) -> Any:
        return input_shape

    def call(self, inputs: Any, training: bool = False) -> Any:
        return inputs * self._mask_for(inputs.shape)
