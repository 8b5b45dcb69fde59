"""The checks that a model file must pass, in the real runtime, before it is written."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from convert.errors import CheckFailed
from convert.graph.delegation import custom_ops
from convert.parity import SEED, Errors, Parity, Result
from edge_runtime.sampling.interpreter import Sampler
from edge_runtime.sampling.masks import DropoutLayer


def verify(
    graph: bytes,
    dropout_layers: Sequence[DropoutLayer],
    precision: str,
    photos: NDArray[np.uint8],
    parity: Parity,
    reference: Sequence[Result],
) -> Errors:
    """Load `graph` in the runtime and return its errors, or raise CheckFailed."""
    advice = "try --precision float16" if precision == "int8" else "check the model's layers"
    if custom_ops(graph):
        raise CheckFailed("it needs ops that are not built into TFLite; replace those layers")
    try:
        sample = partial(parity.converted, Sampler(graph, dropout_layers))
    except (RuntimeError, ValueError) as error:
        raise CheckFailed(f"the interpreter cannot load it ({error}); {advice}") from error

    results = [sample(photo, SEED) for photo in photos]
    errors, bounds = parity.compare(results, reference), parity.bounds[precision]
    # This is written so that NaN fails.
    if missed := [name for name, error in errors.items() if not error <= bounds[name]]:
        listed = (f"{name} error {errors[name]:.3f} > {bounds[name]}" for name in missed)
        raise CheckFailed(
            f"it disagrees with Keras ({', '.join(listed)}); train for longer, or {advice}"
        )

    # Different masks must show on the photo with the most uncertainty.
    photo, (first, _) = max(zip(photos, results, strict=True), key=lambda pair: pair[1][1].sum())
    again, other = (sample(photo, seed)[0] for seed in (SEED, SEED + 1))
    if not np.array_equal(again, first):
        raise CheckFailed("one seed gave two results; remove random layers other than dropout")
    if dropout_layers and np.array_equal(other, first):
        raise CheckFailed(f"two seeds gave the same result; train for longer, or {advice}")
    return errors
