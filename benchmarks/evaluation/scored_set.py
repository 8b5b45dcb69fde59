"""The photos that `evaluate` scores: readable, grouped by patient, and apart from training's."""

from dataclasses import dataclass
from typing import Any

from benchmarks.evaluation.scorer import ReadPhoto, Scorer, photo_name
from benchmarks.evaluation.training_photos import (
    TrainingOverlap,
    TrainingPhotos,
    identify_example,
    overlap_with_known,
    overlap_with_unknown,
)
from edge_runtime import EdgeBayesError
from edge_runtime.data.dataset import Dataset, Example
from edge_runtime.data.duplicates import HASHED_SIDE
from edge_runtime.data.groups import group_photos
from edge_runtime.data.layout.splits import ALL
from edge_runtime.errors import refuse
from edge_runtime.image.io import load_photo


@dataclass(frozen=True)
class ScoredSet:
    name: str
    """The names of DATA and of the split, without the path that leads to them."""
    examples: list[Example]
    patients: list[int]
    left_out: dict[str, str]
    """By name, the photos that overlap with training, and why."""
    overlap: TrainingOverlap


def choose_scored(
    dataset: Dataset, scorer: Scorer[Any], training: TrainingPhotos | None = None
) -> ScoredSet:
    """Return DATA's test/, or else its val/, or else all of it, less what overlaps with training.

    Every photo and its truth is read first, so that all problems are reported before the work.
    """
    split = dataset.split("test", "val")
    identities, read, problems = {}, [], list(split.problems)
    for example in split.examples:
        try:
            photo = load_photo(example.photo, HASHED_SIDE)
            identities[example.photo] = identify_example(example, photo)
            read.append(ReadPhoto(example, photo.size, identities[example.photo].sha256))
        except EdgeBayesError as error:
            problems.append(str(error))
    refuse([*problems, *scorer.problems(split.folder, read, dataset.options)])

    if training:
        overlap = overlap_with_known(list(identities.values()), dataset, training)
    else:
        overlap = overlap_with_unknown(identities, dataset, split, scorer.model.metadata.training)
    kept = [each for index, each in enumerate(split.examples) if index not in overlap.reasons]
    root = dataset.root.resolve().name
    return ScoredSet(
        name=root if split.name == ALL else f"{root}/{split.name}",
        examples=kept,
        patients=group_photos([identities[each.photo] for each in kept]).numbers.tolist(),
        left_out={photo_name(split.examples[i]): why for i, why in overlap.reasons.items()},
        overlap=overlap,
    )
