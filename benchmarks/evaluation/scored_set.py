"""The photos that `evaluate` scores: readable, grouped by patient, and compared with training's."""

from dataclasses import dataclass
from pathlib import Path

from edge_runtime import EdgeBayesError
from edge_runtime.data.dataset import Example, gather_examples
from edge_runtime.data.layout import find_split, list_splits, roots_of, split_photos
from edge_runtime.data.options import DataOptions
from edge_runtime.data.photo_tables import read_patients
from edge_runtime.data.sessions import with_sessions
from edge_runtime.errors import refuse
from edge_runtime.files import file_hash, set_hash
from edge_runtime.image.io import load_photo
from edge_runtime.model_file import Metadata

SMALL = 32  # Decoding at a fraction of the size finds a bad file just as well.


@dataclass(frozen=True)
class ScoredSet:
    folder: Path
    examples: list[Example]
    patients: list[str]
    """The patient or visit if known, or else the file's hash, so that copies count once."""
    shared_with_training: int


def load_test_set(
    data: Path, metadata: Metadata, data_options: DataOptions, trained_on: Path | None
) -> ScoredSet:
    """`trained_on` is the training photos' folder; by default, a train/ beside the scored one."""
    folder, task = find_split(data, "test", "val"), metadata.task
    problems: list[str] = []
    examples = gather_examples(folder, task, data_options, problems)
    refuse([*problems, *filter(None, map(_problem, examples))])
    hashes = [file_hash(example.photo) for example in examples]
    scored = [example.photo for example in examples]
    groups, photos = read_patients(folder, task, scored), []

    beside = list_splits(roots_of(folder.absolute())[-1]).get("train")
    training, seen = trained_on or beside, set()
    if training and training.exists():
        photos = split_photos(training.absolute())
        sizes = {example.photo.stat().st_size for example in examples}
        seen = {file_hash(photo) for photo in photos if photo.stat().st_size in sizes}
    known: list[str | None] = []
    # Other data number their patients anew.
    if training and beside and training.resolve() == beside.resolve():
        known = read_patients(training, task, photos)
    named = with_sessions(groups + known, scored + photos[: len(known)])
    groups = named[: len(scored)]
    seen |= set(filter(None, named[len(scored) :]))
    if metadata.training.get("calibrated_on") == set_hash(hashes):
        seen |= set(hashes)
    pairs = list(zip(groups, hashes, strict=True))
    shared = sum(not seen.isdisjoint(pair) for pair in pairs)
    return ScoredSet(folder, examples, [group or digest for group, digest in pairs], shared)


def _problem(example: Example) -> str | None:
    try:
        size = load_photo(example.photo, SMALL).size
        if not example.label:
            example.truth(size)
    except EdgeBayesError as error:
        return str(error)
    return None
