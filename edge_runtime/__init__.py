"""Run an edgebayes model: a photo in; an outline, a map of doubt and a verdict out."""

from edge_runtime.errors import EdgeBayesError
from edge_runtime.lesions import Lesion
from edge_runtime.segmentation import Segmentation
from edge_runtime.segmenter import Segmenter

__all__ = ["EdgeBayesError", "Lesion", "Segmentation", "Segmenter"]
