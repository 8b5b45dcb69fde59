"""The photos that `evaluate` scores: readable, grouped by patient, and compared with training's."""

from dataclasses import dataclass
from pathlib import Path

from edge_runtime import EdgeBayesError
from edge_runtime.dataset import SPLITS, Example, find_split, list_examples, refuse
from edge_runtime.files import file_hash
from edge_runtime.groups import read_groups
from edge_runtime.photos import list_photos

SMALL = 32  # Decoding at a fraction of the size finds a bad file just as well.


@dataclass(frozen=True)
class ScoredSet:
    folder: Path
    examples: list[Example]
    patients: list[str]
    """The group where it is known, or else the file's hash, so that copies count once."""
    shared_with_training: int


def load_test_set(data: Path, trained_on: Path | None) -> ScoredSet:
    """`trained_on` is the training photos' folder; by default, a train/ beside the scored one."""
    folder = find_split(data, "test", "val")
    examples = list_examples(folder)
    refuse([problem for example in examples if (problem := _problem(example))])
    hashes = [file_hash(example.photo) for example in examples]
    groups = read_groups(folder, [example.photo for example in examples])

    beside = folder.absolute().with_name("train") if folder.absolute().name in SPLITS else None
    training, seen = trained_on or beside, set()
    if training and (training / "images").is_dir():
        photos = list_photos(training / "images")
        sizes = {example.photo.stat().st_size for example in examples}
        seen = {file_hash(photo) for photo in photos if photo.stat().st_size in sizes}
        if beside and training.resolve() == beside.resolve():  # Other data number patients anew.
            seen |= set(filter(None, read_groups(training, photos)))
    pairs = list(zip(groups, hashes, strict=True))
    shared = sum(not seen.isdisjoint(pair) for pair in pairs)
    return ScoredSet(folder, examples, [group or digest for group, digest in pairs], shared)


def _problem(example: Example) -> str | None:
    try:
        example.load(SMALL)
    except EdgeBayesError as error:
        return str(error)
    return None
