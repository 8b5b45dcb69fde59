"""Reading logits from a model's output, whichever way the model ends.

A model file holds logits, since int8 would round the probabilities near 0 and 1 away.
"""

import math
from functools import reduce
from typing import Any

import numpy as np
import tensorflow as tf

SIGMOID, SOFTMAX = "Sigmoid", "Softmax"
# These ops only move values about, so they can be applied to logits in place of probabilities.
RESHAPING = {"Cast", "EnsureShape", "ExpandDims", "Identity", "Reshape", "Squeeze"}
MOVING = {
    *("ConcatV2", "DepthToSpace", "GatherV2", "Pack", "ResizeNearestNeighbor", "ReverseV2"),
    *("Slice", "SpaceToDepth", "Split", "SplitV", "StridedSlice", "Tile", "Transpose", "Unpack"),
}
INTERPOLATING = {"ResizeArea", "ResizeBicubic", "ResizeBilinear", "ScaleAndTranslate"}
# log(1 + exp(-x)) is within 0.002 of `GAIN * sigmoid(SHIFT - x)` for x >= 0. Unlike the exact
# form, that runs in int8 on XNNPACK and on tflite-runtime.
SOFTPLUS_GAIN, SOFTPLUS_SHIFT = 2.3387, -0.8668


def without_activation(output: Any) -> tuple[Any, str | None]:
    """Return a traced `output` as it is without its last sigmoid or softmax, and which it was.

    Ops that only reshape or resize may follow the activation. They are applied to the logits.
    """
    tail: list[Any] = []
    tensor = output
    while tensor.op.type in RESHAPING | MOVING | INTERPOLATING:
        sources = {each.ref() for each in tensor.op.inputs if each.dtype.is_floating}
        if len(sources) != 1 and tensor.op.type != "ScaleAndTranslate":
            break
        tail.insert(0, tensor)
        tensor = tensor.op.inputs[0]
    activation = tensor.op.type
    if activation not in (SIGMOID, SOFTMAX):
        return output, None
    logits = tensor.op.inputs[0]
    if activation == SOFTMAX and output.shape[-1] != tensor.shape[-1]:
        # Some channels are dropped later, so each must first stand for itself.
        channels = [_log_odds(logits, channel) for channel in range(tensor.shape[-1])]
        logits, activation = tf.concat(channels, -1), SIGMOID
    for step in _without_last_interpolation(tail):
        logits, tensor = _repeat_op(step, tensor, logits), step
    return logits, activation


def in_standard_shape(logits: Any) -> Any:
    """Return maps as (N, H, W, channels), and a value for each label as (N, labels)."""
    shape = tuple(logits.shape[1:])
    if len(shape) > 1 and math.prod(shape[:-1]) == 1:
        return tf.reshape(logits, (-1, shape[-1]))
    if len(shape) == 2 and shape[0] == shape[1]:
        return logits[..., None]
    if len(shape) == 2 and (side := math.isqrt(shape[0])) ** 2 == shape[0]:
        return tf.reshape(logits, (-1, side, side, shape[1]))
    return logits


def task_logits(logits: Any, activation: str | None, channel: int | None) -> Any:
    """Return a map's logits of lesion, (N, H, W, 1), or a classifier's logits, (N, labels).

    Of several channels, `channel` is lesion; of two, the second is by default. They are taken to
    compete, as in a softmax, unless each has a sigmoid of its own.
    """
    several = logits.shape[-1] > 1
    if len(logits.shape) == 2:
        return logits if several else logits * np.array([-0.5, 0.5], np.float32)
    if not several or (channel is None and logits.shape[-1] > 2):
        return logits
    channel = 1 if channel is None else channel
    if activation == SIGMOID:
        return logits[..., channel : channel + 1]
    return _log_odds(logits, channel)


def _log_odds(logits: Any, channel: int) -> Any:
    """Return the logit of the probability that a softmax gives `channel`."""
    others = [logits[..., index : index + 1] for index in range(logits.shape[-1])]
    own = others.pop(channel)
    return own - reduce(_log_add_exp, others)


def _log_add_exp(first: Any, second: Any) -> Any:
    ahead, behind = tf.nn.relu(second - first), tf.nn.relu(first - second)
    return first + ahead + SOFTPLUS_GAIN * tf.sigmoid(SOFTPLUS_SHIFT - (ahead + behind))


def _without_last_interpolation(tail: list[Any]) -> list[Any]:
    """Drop a closing enlargement, which the runtime applies to the probabilities in any case.

    Interpolating the logits instead would move the outline towards their less certain side.
    """
    for place, step in reversed(list(enumerate(tail))):
        if step.op.type in INTERPOLATING and step.shape[1] == step.shape[2]:
            return tail[:place]
        if step.op.type not in RESHAPING:
            break
    return tail


def _repeat_op(result: Any, old: Any, new: Any) -> Any:
    """Apply the op that gave `result` once more, with `new` in place of its input `old`."""
    op = result.op
    inputs = [new if each is old else each for each in op.inputs]
    copy = op.graph.create_op(
        op.type, inputs, [each.dtype for each in op.outputs], attrs=dict(op.node_def.attr)
    )
    return tf.ensure_shape(copy.outputs[result.value_index], result.shape)
