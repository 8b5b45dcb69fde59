"""Starting TensorFlow and Keras, which read their settings once, when they are imported."""

import os
import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module

from edge_runtime import EdgeBayesError

BACKEND = "tensorflow"


def start_tensorflow() -> None:
    """Import TensorFlow, and Keras on top of it. The environment is left as it was found."""
    settings = {"KERAS_BACKEND": BACKEND}
    if platform.machine().lower() in {"x86_64", "amd64"}:
        # TensorFlow leaves oneDNN off on some of these CPUs, though it trains faster there too.
        settings["TF_ENABLE_ONEDNN_OPTS"] = os.environ.get("TF_ENABLE_ONEDNN_OPTS", "1")
    with _environment(settings):
        import_module("tensorflow")
        backend = import_module("keras").backend.backend()
    if backend != BACKEND:
        raise EdgeBayesError(
            f"Keras is already running on {backend} in this process, and edgebayes needs it on "
            f"TensorFlow; restart Python with KERAS_BACKEND={BACKEND}, or use the edgebayes command"
        )


@contextmanager
def exact_float32() -> Iterator[None]:
    """Compute in true float32 inside the block, and restore the caller's settings after it.

    Recent GPUs round products to TF32, which is coarser than the bounds that a conversion must
    meet. A global policy of mixed precision would reach the layers that conversion adds.
    """
    import keras
    import tensorflow as tf

    config = tf.config.experimental
    tf32, policy = config.tensor_float_32_execution_enabled(), keras.config.dtype_policy()
    config.enable_tensor_float_32_execution(False)
    keras.config.set_dtype_policy("float32")
    try:
        yield
    finally:
        config.enable_tensor_float_32_execution(tf32)
        keras.config.set_dtype_policy(policy)


@contextmanager
def _environment(settings: Mapping[str, str]) -> Iterator[None]:
    found = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings.keys() - found.keys():
            del os.environ[name]
        os.environ.update(found)
