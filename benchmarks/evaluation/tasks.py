"""The scorer of each task."""

from typing import Any

from benchmarks.evaluation.classification import ClassificationScorer
from benchmarks.evaluation.scorer import Scorer
from benchmarks.evaluation.segmentation import SegmentationScorer
from edge_runtime import Classifier, Segmenter

SCORERS: dict[str, type[Scorer[Any]]] = {
    Segmenter.task: SegmentationScorer,
    Classifier.task: ClassificationScorer,
}


def make_scorer(model: Segmenter | Classifier, **settings: Any) -> Scorer[Any]:
    """Return the scorer of `model`'s task. `settings` are the fields of `Scorer`."""
    return SCORERS[model.task](model, **settings)
