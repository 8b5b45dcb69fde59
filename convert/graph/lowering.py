"""Running TensorFlow's converter on a masked network."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from tensorflow.lite.python.convert_phase import ConverterError

from convert.errors import CheckFailed
from convert.graph.rewrite import MaskedNetwork
from edge_runtime.sampling.interpreter import IMAGE, LOGITS

Feed = Mapping[str, NDArray[np.float32]]


def lower(
    network: MaskedNetwork,
    precision: str,
    photos: NDArray[np.uint8],
    offsets: NDArray[np.float32] | None = None,
) -> bytes:
    """Return one graph from an image and the masks to logits, to which `offsets` are added.

    `photos` (N, H, W, 3) set the int8 ranges.
    """
    dropout_layers = network.dropout_layers

    def forward(**inputs: Any) -> dict[str, Any]:
        logits = network(inputs[IMAGE], [inputs[dropout.name] for dropout in dropout_layers])
        return {LOGITS: logits if offsets is None else logits + offsets}

    def feeds() -> Iterator[Feed]:
        for photo, masks in zip(photos, network.drawn_masks(len(photos), seed=0), strict=True):
            image = photo[None].astype(np.float32)
            image[0, 0, 0, :2] = 0, 255  # The input takes every pixel value, whatever is seen here.
            pairs = zip(dropout_layers, masks, strict=True)
            yield {IMAGE: image} | {dropout.name: mask for dropout, mask in pairs}

    shapes = {IMAGE: (1, network.size, network.size, 3)} | {s.name: s.shape for s in dropout_layers}
    converter = make_converter(forward, shapes, precision, feeds)
    if precision == "int8":
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.int8
    try:
        return converter.convert()
    except (ConverterError, RuntimeError) as error:
        raise CheckFailed(_why_not(str(error), network, precision)) from error


def _why_not(report: str, network: MaskedNetwork, precision: str) -> str:
    if kinds := re.findall(r"'tf\.(\w+)' op is neither a custom op nor a flex op", report):
        named = ", ".join(network.layers_using(kinds))
        place = f"the layer {named}" if named else f"its {', '.join(sorted(set(kinds)))}"
        return f"TFLite cannot convert {place}; replace it"
    advice = "try --precision float16" if precision == "int8" else "check the model's layers"
    return f"TFLite cannot convert it ({report.strip().splitlines()[0][:200]}); {advice}"


def make_converter(
    function: Callable[..., Any],
    shapes: Mapping[str, Sequence[int]],
    precision: str,
    feeds: Callable[[], Iterator[Feed]] | None = None,
    integers: Sequence[str] = (),
) -> Any:
    """Return a converter for `function`, whose named inputs have these fixed shapes.

    The inputs are float32, except those named in `integers`. `feeds` set the int8 ranges.
    """
    specs = {
        name: tf.TensorSpec(shape, tf.int32 if name in integers else tf.float32, name)
        for name, shape in shapes.items()
    }
    traced = tf.function(function, autograph=False).get_concrete_function(**specs)
    owner = tf.Module()
    owner.weights = list(traced.variables)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([traced], owner)
    if precision != "float32":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if precision == "float16":
        converter.target_spec.supported_types = [tf.float16]
    if precision == "int8":
        converter.representative_dataset = feeds
        # Scales by channel need FULLY_CONNECTED version 12, which tflite-runtime 2.14 lacks.
        converter._experimental_disable_per_channel_quantization_for_dense_layers = True
    return converter
