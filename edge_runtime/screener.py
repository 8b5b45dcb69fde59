"""An outline and a type for one photo, with one verdict."""

import os
from dataclasses import dataclass

from edge_runtime.classification import Classification
from edge_runtime.classifier import DEFAULT_COVERAGE, Classifier
from edge_runtime.errors import OptionError
from edge_runtime.image.io import PhotoSource
from edge_runtime.model import AUTO, SampleCount
from edge_runtime.model_file import CLASSIFICATION, read_model
from edge_runtime.segmentation import Segmentation
from edge_runtime.segmenter import DEFAULT_RECALL, Segmenter
from edge_runtime.streaming import Streaming


@dataclass(frozen=True)
class Screening:
    """A part is None if there was no model for it."""

    segmentation: Segmentation | None
    classification: Classification | None

    @property
    def parts(self) -> list[Segmentation | Classification]:
        return [part for part in (self.segmentation, self.classification) if part]

    @property
    def unfit(self) -> bool:
        return any(part.unfit for part in self.parts)

    @property
    def needs_review(self) -> bool:
        return bool(self.reasons)

    @property
    def reasons(self) -> list[str]:
        """Of both parts. If the photo is unfit, only why."""
        parts = (part for part in self.parts if part.unfit == self.unfit)
        return list(dict.fromkeys(reason for part in parts for reason in part.reasons))

    @property
    def confidence(self) -> float:
        """The lower of the parts'."""
        return min(part.confidence for part in self.parts)


class Screener(Streaming[Screening]):
    """Runs a segmenter, a classifier or both. Threads may share it."""

    def __init__(self, *models: Segmenter | Classifier) -> None:
        self.models = models
        self.segmenter = next((m for m in models if isinstance(m, Segmenter)), None)
        self.classifier = next((m for m in models if isinstance(m, Classifier)), None)
        if not models or len(models) != bool(self.segmenter) + bool(self.classifier):
            raise OptionError("give a segmenter, a classifier, or one of each")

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
        """Each part is what its model's own `predict` gives."""
        self.check(site, samples)
        outline, kind = None, None
        if self.segmenter:
            outline = self.segmenter.predict(photo, samples=samples, seed=seed, recall=recall)
        if self.classifier:
            kind = self.classifier.predict(
                photo, site=site, samples=samples, seed=seed, coverage=coverage
            )
        return Screening(outline, kind)

    def check(self, site: str | None, samples: SampleCount) -> None:
        """Raise if the models cannot take these settings."""
        for model in self.models:
            model.checked(samples)
        if self.classifier:
            self.classifier.known_site(site)
        elif site:
            raise OptionError("a site needs a classifier")


def open_model(path: str | os.PathLike[str], *, threads: int = 1) -> Segmenter | Classifier:
    kind = Classifier if read_model(path)[1].task == CLASSIFICATION else Segmenter
    return kind(path, threads=threads)
