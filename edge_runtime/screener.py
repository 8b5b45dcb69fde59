"""A segmenter and a classifier together, with one decision for the photo."""

import os
from dataclasses import dataclass

from edge_runtime.classification import Classification
from edge_runtime.classifier import DEFAULT_COVERAGE, Classifier
from edge_runtime.errors import OptionError
from edge_runtime.image.io import PhotoSource
from edge_runtime.model import AUTO, Predictor, SampleCount
from edge_runtime.model_file import read_model
from edge_runtime.result import Result
from edge_runtime.segmentation import Segmentation
from edge_runtime.segmenter import DEFAULT_RECALL, Segmenter

MODEL_CLASSES: dict[str, type[Segmenter | Classifier]] = {
    Segmenter.task: Segmenter,
    Classifier.task: Classifier,
}


@dataclass(frozen=True, repr=False)
class Screening(Result):
    """The results of both models for one photo. A part is None if there was no model for it."""

    segmentation: Segmentation | None
    classification: Classification | None

    @property
    def parts(self) -> list[Segmentation | Classification]:
        return [part for part in (self.segmentation, self.classification) if part]

    @property
    def unfit(self) -> bool:
        """Whether either model asks for the photo to be retaken."""
        return any(part.unfit for part in self.parts)

    @property
    def type_withheld(self) -> bool:
        """Whether no type may be shown, by the classifier's rule and both models' `unfit`."""
        return bool(self.classification and self.classification._withholds_type(self.unfit))

    @property
    def reasons(self) -> list[str]:
        """The reasons of both parts. For an unfit photo, only why it is unfit."""
        parts = (part for part in self.parts if part.unfit == self.unfit)
        return list(dict.fromkeys(reason for part in parts for reason in part.reasons))

    @property
    def confidence(self) -> float:
        """The lower of the parts' confidences."""
        return min(part.confidence for part in self.parts)


class Screener(Predictor[Screening]):
    """Runs a segmenter, a classifier or one of each. Threads may share it.

    Example:
        screener = Screener(Segmenter("model.tflite"), Classifier("types.tflite"))
        screener.predict("photo.jpg", site="tongue").plot()
    """

    def __init__(self, *models: Segmenter | Classifier) -> None:
        self.models = models
        self.segmenter = next((m for m in models if isinstance(m, Segmenter)), None)
        self.classifier = next((m for m in models if isinstance(m, Classifier)), None)
        if not models or len(models) != bool(self.segmenter) + bool(self.classifier):
            raise OptionError("give a segmenter, a classifier, or one of each")

    def __repr__(self) -> str:
        return f"Screener({', '.join(map(repr, self.models))})"

    def predict(
        self,
        photo: PhotoSource,
        *,
        site: str | None = None,
        samples: SampleCount = AUTO,
        seed: int = 0,
        recall: float = DEFAULT_RECALL,
        coverage: float = DEFAULT_COVERAGE,
    ) -> Screening:
        """Run each model on one photo. The arguments are those of the models' own `predict`."""
        self.check(site, samples)
        segmentation, classification = None, None
        if self.segmenter:
            segmentation = self.segmenter.predict(photo, samples=samples, seed=seed, recall=recall)
        if self.classifier:
            classification = self.classifier.predict(
                photo, site=site, samples=samples, seed=seed, coverage=coverage
            )
        return Screening(segmentation, classification)

    def check(self, site: str | None, samples: SampleCount) -> None:
        """Raise if the models cannot take these settings."""
        for model in self.models:
            model.checked(samples)
        if self.classifier:
            self.classifier.known_site(site)
        elif site:
            raise OptionError("a site needs a classifier")


def open_model(path: str | os.PathLike[str], *, threads: int = 1) -> Segmenter | Classifier:
    """Open a model file as a `Segmenter` or a `Classifier`, whichever it is."""
    graph, metadata = read_model(path)
    return MODEL_CLASSES[metadata.task](path, threads=threads, _content=(graph, metadata))
