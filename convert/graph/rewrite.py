"""Rewriting a Keras graph so that each dropout multiplies by a mask that comes from outside."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from numpy.typing import NDArray

from convert.graph.dropout import DROPOUT_KINDS, mask_shape, require_plain_dropout
from convert.graph.logits import in_standard_shape, task_logits, without_activation
from convert.inference import logits_of
from convert.options import Preprocessing
from edge_runtime.sampling.masks import DropoutLayer, draw_masks

MaskSource = Callable[[DropoutLayer], Any]
"""Returns a layer's mask: 0 where a value is dropped, and `dropout.gain` where it is kept."""

RAW_PIXELS = Preprocessing()


class MaskedNetwork:
    """A model in inference mode, with its own weights, whose dropout masks the caller supplies.

    Each use of a dropout layer has a mask of its own, however deeply the layer is nested or often
    it is shared.

    Args:
        size: The side of the photos.
        samples_per_run: How many samples of one photo each mask holds. The layers after it take
            them as a batch.
        preprocessing: How pixels of 0 to 255 become the model's input.
        channel: Which channel of a map is lesion, if it has several.
    """

    def __init__(
        self,
        model: keras.Model,
        size: int,
        samples_per_run: int = 1,
        preprocessing: Preprocessing = RAW_PIXELS,
        channel: int | None = None,
    ) -> None:
        self.size, self.samples_per_run = size, samples_per_run
        self.preprocessing, self.channel = preprocessing, channel
        # Cloning the model itself would copy an optimizer too.
        self.bare = keras.Model(model.inputs[0], model.outputs[0])
        self._model = self._swap(self.bare)
        self._source: MaskSource = _dropout_off
        self._seen: list[tuple[DropoutLayer, keras.Layer, Sequence[int]]] = []
        self.activation: str | None = None
        """The sigmoid or softmax that the model ends in, which is left out."""
        self._deterministic = tf.function(
            lambda inputs: self._all_logits(inputs, _dropout_off), autograph=False
        )
        # Tracing finds the dropout layers and their shapes without computing anything.
        traced = self._deterministic.get_concrete_function(tf.TensorSpec((1, size, size, 3)))
        self.dropout_layers = tuple(dropout for dropout, _, _ in self._seen)
        for _, layer, shape in self._seen:
            require_plain_dropout(layer, shape)
        self.output_shape = tuple(traced.output_shapes)
        """The shape of the model's logits for one photo, with all of their channels."""
        self._scopes = [(op.type, op.name.split("/")) for op in traced.graph.get_operations()]

    def __call__(self, images: Any, masks: Sequence[Any]) -> Any:
        """Return what `run` does, with one mask for each of `dropout_layers`."""
        by_layer = dict(zip(self.dropout_layers, masks, strict=True))
        return self.run(images, by_layer.__getitem__)

    def run(self, images: Any, source: MaskSource) -> Any:
        """Return logits (N, H, W, 1) or (N, labels) for `images` (N, size, size, 3) of 0 to 255."""
        if tf.executing_eagerly():  # The activation can only be taken off a traced graph.
            return tf.function(lambda images: self.run(images, source), autograph=False)(images)
        logits = self._all_logits(preprocess(images, self.preprocessing), source)
        return task_logits(logits, self.activation, self.channel)

    def deterministic_logits(
        self,
        photos: NDArray[np.uint8],
        preprocessing: Preprocessing | None = None,
        channel: int | None = None,
    ) -> NDArray[np.float32]:
        """Return (N, H, W) or (N, labels) with dropout off. The options replace the network's."""
        channel = self.channel if channel is None else channel

        def forward(images: Any) -> Any:
            logits = self.all_channels(images, preprocessing)
            return task_logits(logits, self.activation, channel)

        return logits_of(forward, photos)

    def all_channels(self, images: Any, preprocessing: Preprocessing | None = None) -> Any:
        """Return the model's own logits with dropout off, before a channel is chosen."""
        return self._deterministic(preprocess(images, preprocessing or self.preprocessing))

    def drawn_masks(self, runs: int, seed: int) -> Iterator[list[np.ndarray]]:
        """Yield for each run the masks that the runtime draws from `seed`, as a call takes them."""
        for drawn in draw_masks(self.dropout_layers, runs, seed):
            pairs = zip(self.dropout_layers, drawn, strict=True)
            yield [keep * np.float32(dropout.gain) for dropout, keep in pairs]

    def layers_using(self, op_types: Sequence[str]) -> list[str]:
        """Return the names of the innermost layers around TensorFlow ops of these types."""
        names = {layer.name for layer in self._model._flatten_layers()}
        found = set()
        for op_type, scopes in self._scopes:
            if op_type in op_types:
                # TensorFlow numbers the scopes that Keras names.
                bare = (name for s in scopes[::-1] for name in (s.rpartition("_")[0], s))
                found.add(next(filter(names.__contains__, bare), ""))
        return sorted(found - {""})

    def _all_logits(self, inputs: Any, source: MaskSource) -> Any:
        self._source, self._seen = source, []
        logits, self.activation = without_activation(self._model(inputs, training=False))
        return in_standard_shape(logits)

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
        if not isinstance(layer, DROPOUT_KINDS) or layer.rate == 0:
            return layer

        def mask_for(shape: Sequence[int]) -> Any:
            dims = (self.samples_per_run, *mask_shape(layer, shape))
            dropout = DropoutLayer(f"mask_{len(self._seen)}", float(layer.rate), dims)
            self._seen.append((dropout, layer, shape))
            return self._source(dropout)

        return _Multiply(mask_for, name=layer.name)


def preprocess(images: Any, preprocessing: Preprocessing) -> Any:
    """Return a model's input for float `images` (N, H, W, 3) of 0 to 255."""
    if preprocessing == RAW_PIXELS:
        return images
    (low, high), std = preprocessing.input_range, np.array(preprocessing.std)
    scale = ((high - low) / 255 / std).astype(np.float32)
    offset = ((low - np.array(preprocessing.mean)) / std).astype(np.float32)
    if not preprocessing.bgr:
        return images * scale + offset
    # XNNPACK takes a convolution, but not a reversal.
    return tf.nn.conv2d(images, np.diag(scale)[None, None, :, ::-1], 1, "VALID") + offset[::-1]


def _dropout_off(dropout: DropoutLayer) -> float:
    return 1.0


def _in_inference(layer: keras.Layer, *arguments: Any, **options: Any) -> Any:
    """Call a layer without `training=True`, which keeps dropout on but trains normalization too."""
    options.pop("training", None)
    return layer(*arguments, **options)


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
