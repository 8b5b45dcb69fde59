"""Run an edgebayes model: a photo in; a mask, a probability and an uncertainty out."""

from edge_runtime.errors import EdgeBayesError
from edge_runtime.segmentation import Segmentation
from edge_runtime.segmenter import Segmenter

__all__ = ["EdgeBayesError", "Segmentation", "Segmenter"]
