"""Inference with an edgebayes model: an outline or a type, its uncertainty and a decision."""

from edge_runtime.classification import Classification
from edge_runtime.classifier import Classifier
from edge_runtime.errors import EdgeBayesError
from edge_runtime.image.components import Lesion
from edge_runtime.screener import Screener, Screening
from edge_runtime.segmentation import Segmentation
from edge_runtime.segmenter import Segmenter

__all__ = [
    "Classification",
    "Classifier",
    "EdgeBayesError",
    "Lesion",
    "Screener",
    "Screening",
    "Segmentation",
    "Segmenter",
]
