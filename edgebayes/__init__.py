"""Lesion outlines and types with uncertainty, from labelled photos to a small CPU.

    run = edgebayes.train("photos", out="run")
    model = edgebayes.convert(run, out="model.tflite")
    edgebayes.Segmenter(model).predict("photo.jpg").plot()

Each function takes its command's options as keywords, and returns what the command prints as an
object. Progress goes to the logger `edgebayes`. TensorFlow is loaded only by a call that needs it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from edge_runtime import (
    Classification,
    Classifier,
    EdgeBayesError,
    Lesion,
    Screener,
    Screening,
    Segmentation,
    Segmenter,
)
from edgebayes.extras import naming_extras
from edgebayes.shadowing import own_packages

if TYPE_CHECKING:
    from edgebayes.api.bench import bench
    from edgebayes.api.check import check
    from edgebayes.api.convert import convert
    from edgebayes.api.crossval import crossval
    from edgebayes.api.evaluate import evaluate
    from edgebayes.api.package import package
    from edgebayes.api.suggest import suggest
    from edgebayes.api.train import train

__all__ = [
    "Classification",
    "Classifier",
    "EdgeBayesError",
    "Lesion",
    "Screener",
    "Screening",
    "Segmentation",
    "Segmenter",
    "bench",
    "check",
    "convert",
    "crossval",
    "evaluate",
    "package",
    "suggest",
    "train",
]


def __getattr__(name: str) -> Any:
    """Import a function on first use, so that a program which only predicts starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with own_packages(), naming_extras():
        function = getattr(import_module(f"edgebayes.api.{name}"), name)
    return own_packages()(naming_extras()(function))


def __dir__() -> list[str]:
    return __all__
