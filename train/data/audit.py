"""All that is wrong or suspicious in a DATA folder, found in one reading of it."""

import itertools
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from edge_runtime import EdgeBayesError
from edge_runtime.data.groups import duplicates_between
from edge_runtime.data.layout import find_split, list_splits
from edge_runtime.data.options import DataOptions
from edge_runtime.data.sessions import capture_sessions
from edge_runtime.data.site_matrix import read_site_matrix
from edge_runtime.errors import refuse, shortened
from train.data.dataset import PhotoSet, read_photo_set, unlearnable
from train.data.split import hold_out

INVERTED_BORDER = 0.8  # A lesion that covers more of a photo's edge is likely its background.


@dataclass
class DataAudit:
    splits: dict[str, PhotoSet] = field(default_factory=dict)
    problems: dict[str, list[str]] = field(default_factory=dict)
    """By split: what keeps it from being used."""
    plausible: dict[str, list[str]] = field(default_factory=dict)
    """For each site, the labels that can occur there: all of them, unless a matrix was given."""

    @property
    def training(self) -> PhotoSet:
        return self.splits["train"]

    def warnings(self) -> dict[str, list[str]]:
        """Under each heading, what deserves a look, though the files can be read."""
        sets = [photos for photos in self.splits.values() if photos.examples]
        pairs = list(itertools.combinations(sets, 2))
        found = {
            "Too few patients to train on": list(_too_few(self.training)),
            "Names that may be one": list(_alike(self.training)),
            "Masks that look inverted": [line for each in sets for line in _inverted(each)],
            "Duplicates across splits": [line for pair in pairs for line in _duplicates(*pair)],
            "Patients on both sides": [line for pair in pairs for line in _shared_patients(*pair)],
            "Training photos that contradict the matrix": [
                f"{each.photo}: {each.label} at {each.site}"
                for each in self.training.examples
                if each.label not in self.plausible.get(each.site, [each.label])
            ],
        }
        return {heading: lines for heading, lines in found.items() if lines}

    def before_training(self) -> list[str]:
        """Raise for the training photos' problems; return lines about all else."""
        refuse(self.problems["train"])
        others = {f"Problems in {split}/": lines for split, lines in self.problems.items() if lines}
        return [
            line
            for heading, lines in (others | self.warnings()).items()
            for line in (f"Warning: {heading} ({len(lines)}):", *indented(lines))
        ]


def audit_data(
    data: Path,
    size: int,
    task: str,
    matrix: Path | None,
    data_options: DataOptions,
    *,
    splits: bool = True,
) -> DataAudit:
    """`matrix` is a SITES.csv. Without `splits`, only the training photos are read."""
    result, training = DataAudit(), find_split(data, "train")
    for split, folder in ({"train": training} | (list_splits(data) if splits else {})).items():
        result.problems[split] = []
        result.splits[split] = read_photo_set(
            folder, size, task, data_options, result.problems[split]
        )
    photos, problems = result.training, result.problems["train"]
    result.plausible = dict.fromkeys(photos.sites, photos.labels)
    try:
        if matrix and photos.examples:
            if not photos.sites:
                raise EdgeBayesError(f"{matrix}: cannot be used, since no photo has a site")
            result.plausible = read_site_matrix(matrix, photos.labels, photos.sites)
        if not problems:
            refuse(unlearnable(photos))
    except EdgeBayesError as error:
        problems += error.all_problems or [str(error)]
    return result


def indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in shortened(lines)]


def _too_few(photos: PhotoSet) -> Iterator[str]:
    try:
        if photos.examples:
            hold_out(photos, np.arange(len(photos.examples)), seed=0)
    except EdgeBayesError as error:
        yield str(error)


def _alike(photos: PhotoSet) -> Iterator[str]:
    """Labels, or sites, that differ only in punctuation or in the form of their letters."""
    for names in (photos.labels, photos.sites):
        seen: dict[str, str] = {}
        for name in names:
            letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold()))
            if (first := seen.setdefault(letters, name)) != name:
                yield f"{first!r} and {name!r}"


def _inverted(photos: PhotoSet) -> Iterator[str]:
    """By a band along the edge, since the very edge is often left unlabelled."""
    for example, mask, ignored in zip(photos.examples, photos.masks, photos.ignored, strict=False):
        band, width = np.ones(mask.shape, bool), len(mask) // 20
        band[width:-width, width:-width] = False
        border = mask[band].sum() / max(1, (255 - ignored[band]).sum())
        if border > INVERTED_BORDER:
            yield f"{example.photo}: its lesion covers {border:.0%} of the photo's edge"


def _duplicates(first: PhotoSet, second: PhotoSet) -> Iterator[str]:
    for own, other in duplicates_between(
        np.stack(second.perceptual_hashes), np.stack(first.perceptual_hashes)
    ):
        same = np.array_equal(second.pixels[own], first.pixels[other])
        relation = "is a copy of" if same else "is nearly the same as"
        yield f"{second.examples[own].photo} {relation} {first.examples[other].photo}"


def _shared_patients(first: PhotoSet, second: PhotoSet) -> Iterator[str]:
    both = zip(
        first.patients + second.patients, capture_sessions(first.shots + second.shots), strict=True
    )
    names, count = [patient or visit for patient, visit in both], len(first.examples)
    for patient in sorted(set(filter(None, names[:count])).intersection(names[count:])):
        yield f"{patient}: in {first.folder} and in {second.folder}"
