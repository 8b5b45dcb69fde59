"""Finding the shape of the mask that a Keras dropout layer draws."""

import math
from collections.abc import Sequence

import numpy as np
from keras import layers

from edge_runtime import EdgeBayesError

DROPOUT_KINDS = (layers.Dropout, layers.AlphaDropout, layers.GaussianDropout)
PROBED_VALUES = 1 << 20


def mask_shape(layer: layers.Dropout, shape: Sequence[int]) -> list[int]:
    """Return the shape of the layer's mask for an input of `shape`, without the batch axis."""
    if isinstance(layer, layers.SpatialDropout2D) and layer.data_format == "channels_last":
        return [1, 1, int(shape[-1])]  # It does not show this in its `noise_shape`.
    declared = getattr(layer, "noise_shape", None) or shape
    wanted = [*[1] * len(shape), *declared][1 - len(shape) :]
    return [int(given or actual) for given, actual in zip(wanted, shape[1:], strict=True)]


def require_plain_dropout(layer: layers.Dropout, shape: Sequence[int]) -> None:
    """Raise if the layer does anything to an input of `shape` but multiply it by such a mask."""
    spatial = type(layer) is layers.SpatialDropout2D and layer.data_format == "channels_last"
    known = spatial or type(layer) is layers.Dropout
    if not known and not _acts_as_dropout(layer, shape[1:], mask_shape(layer, shape)):
        raise EdgeBayesError(
            f"layer {layer.name}: this kind of dropout cannot be converted; use Dropout or "
            "SpatialDropout2D, which stay on if called as Dropout(rate)(x, training=True)"
        )


def _acts_as_dropout(layer: layers.Dropout, shape: Sequence[int], dims: Sequence[int]) -> bool:
    """Run a subclass, to see that it drops at its rate, rescales, and shares masks as declared."""
    batch = int(np.clip(PROBED_VALUES // math.prod(shape), 2, 256))
    values = np.random.default_rng(0).uniform(1, 2, (batch, *shape)).astype(np.float32)
    factors = np.asarray(layer(values, training=True)) / values
    kept = factors != 0
    if not np.allclose(factors[kept], 1 / (1 - layer.rate), rtol=1e-4):
        return False
    mask = kept[(slice(None), *(slice(dim) for dim in dims))]
    if not (kept == mask).all():
        return False
    # Neighbours in a mask are independent, which a layer that drops whole blocks would not give.
    differing = 2 * layer.rate * (1 - layer.rate)
    changes = [np.diff(mask, axis=axis) for axis, dim in enumerate(dims, 1) if dim > 1]
    return all(abs(each.mean() - differing) < 0.01 + 4 / each.size**0.5 for each in changes)
