"""Starting TensorFlow for a command. Its settings are read once, when it is imported."""

import os
import platform
from importlib import import_module

from edge_runtime.quiet import quietly


def start_tensorflow() -> None:
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if platform.machine().lower() in {"x86_64", "amd64"}:
        # TensorFlow leaves oneDNN off on some of these CPUs, though it trains faster there too.
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    with quietly():
        import_module("tensorflow")
