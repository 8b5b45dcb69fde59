"""What the scorers of both tasks share: their settings, their result and the review's measures."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from benchmarks.evaluation.intervals import Patients, Rate
from edge_runtime import Classifier, Segmenter
from edge_runtime.classifier import DEFAULT_COVERAGE
from edge_runtime.data.dataset import Example
from edge_runtime.data.options import DataOptions
from edge_runtime.model import AUTO, SampleCount
from edge_runtime.segmenter import DEFAULT_RECALL

Columns = dict[str, np.ndarray]
ModelType = TypeVar("ModelType", bound=Segmenter | Classifier)


class ReadPhoto(NamedTuple):
    """A photo that could be decoded."""

    example: Example
    size: tuple[int, int]
    """The width and height of the upright photo."""
    sha256: str


@dataclass(frozen=True)
class Scores:
    rows: Sequence[Any]
    """A dataclass for each photo."""
    summary: dict[str, Any]
    """The measures, ready for JSON. Each is {value, low, high}, and None stands for undefined."""


@dataclass(frozen=True)
class Scorer(ABC, Generic[ModelType]):
    """Scores a model on labelled photos. Each task uses its own of `recall` and `coverage`."""

    model: ModelType
    samples: SampleCount = AUTO
    seed: int = 0
    recall: float = DEFAULT_RECALL
    coverage: float = DEFAULT_COVERAGE

    @abstractmethod
    def problems(
        self, folder: Path, photos: Sequence[ReadPhoto], options: DataOptions
    ) -> Iterator[str]:
        """Yield what is wrong with the ground truth of `folder`'s photos."""

    @abstractmethod
    def score(self, examples: Iterable[Example], patients: Sequence[Hashable]) -> Scores:
        """Score `examples`. `patients` has an entry for each, equal for one patient's photos."""

    def _settings(self, columns: Columns, patients: Patients) -> dict[str, Any]:
        return {
            "photos": len(patients.numbers),
            "patients": patients.count,
            "samples": self.model.checked(self.samples),
            "mean_samples": float(columns["samples"].mean()),
            "seed": self.seed,
            "synthetic_model": self.model.metadata.synthetic,
        }


def photo_name(example: Example) -> str:
    """Return the name by which outputs refer to a photo. It holds no path above DATA."""
    return example.name + example.photo.suffix


def columns_of(rows: Sequence[Any]) -> Columns:
    return {f.name: np.array([getattr(row, f.name) for row in rows]) for f in fields(rows[0])}


def review_rates(columns: Columns, patients: Patients) -> dict[str, Rate]:
    """Return the shares of photos that need review, and that are unfit as they are or spoiled."""
    names = (name for name in columns if name.startswith(("needs_review", "unfit")))
    return {name: patients.rate(columns[name]) for name in names}
