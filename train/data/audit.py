"""Finding all that is wrong or suspicious in a DATA folder, in one reading of it."""

import itertools
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from edge_runtime import EdgeBayesError
from edge_runtime.data.dataset import Dataset, read_dataset
from edge_runtime.data.groups import Reason, find_overlap
from edge_runtime.data.layout.splits import ALL
from edge_runtime.data.options import DataOptions
from edge_runtime.data.site_matrix import read_site_matrix
from edge_runtime.errors import refuse, shortened
from train.data.dataset import PhotoSet, conflicts_among, read_photo_set
from train.data.split import hold_out

TRAIN = "train"
DUPLICATES = (Reason.COPY, Reason.NEAR_DUPLICATE, Reason.ROBOFLOW)


@dataclass
class DataAudit:
    """The decoded splits of DATA. Photos that are not split count as the training split."""

    dataset: Dataset
    splits: dict[str, PhotoSet] = field(default_factory=dict)
    problems: dict[str, list[str]] = field(default_factory=dict)
    """For each split, what keeps it from being used."""
    plausible: dict[str, list[str]] = field(default_factory=dict)
    """For each site, the labels that can occur there: all of them, unless a matrix was given."""
    unused: list[str] = field(default_factory=list)
    """The files and columns that were not used."""

    @property
    def training(self) -> PhotoSet:
        return self.splits[TRAIN]

    def remarks(self) -> dict[str, list[str]]:
        """Return, under each heading, what users should know but need not act on."""
        return {"Not used": self.unused, "Notes": self.dataset.notes}

    def warnings(self) -> dict[str, list[str]]:
        """Return, under each heading, what deserves a look although the files can be read."""
        sets = [photos for photos in self.splits.values() if photos.examples]
        duplicates, patients = list[str](), list[str]()
        for first, second in itertools.combinations(sets, 2):
            for reason, line in _overlap(first, second):
                (duplicates if reason in DUPLICATES else patients).append(line)
        training = [self.training] if TRAIN in self.splits else []
        found = {
            "Too few patients to train on": [line for each in training for line in _too_few(each)],
            "Names that may be one": list(_alike(sets)),
            "Masks that look inverted": [line for each in sets for line in each.inverted()],
            "Duplicates across splits": duplicates,
            "Patients on both sides": patients,
            "Training photos that contradict the matrix": [
                f"{example.photo}: {example.label} at {example.site}"
                for each in training
                for example in each.examples
                if example.label not in self.plausible.get(example.site, [example.label])
            ],
        }
        return {heading: lines for heading, lines in found.items() if lines}


def audit_data(
    data: Path | Dataset,
    size: int,
    task: str | None,
    matrix: Path | None,
    data_options: DataOptions,
    *,
    splits: bool = True,
    needs_training: bool = True,
) -> DataAudit:
    """Decode the photos of `data` at `size`, and list their problems.

    Args:
        matrix: A SITES.csv.
        splits: If false, only the training photos are read.
        needs_training: If false, DATA may lack a training split.
    """
    dataset = data if isinstance(data, Dataset) else read_dataset(data, task, data_options)
    chosen = {} if dataset.named or not splits else dict(dataset.splits)
    if needs_training or ALL in dataset.splits:
        chosen = {TRAIN: dataset.split(TRAIN)} | chosen
        chosen.pop(ALL, None)
    elif dataset.named:
        chosen = {dataset.named: dataset.split()}
    unused = [line for line in dataset.unused if not matrix or line != str(matrix.absolute())]
    audit = DataAudit(dataset, unused=unused)
    for name, split in chosen.items():
        audit.splits[name], audit.problems[name] = read_photo_set(dataset, split, size)
    # A copy that contradicts an earlier split is a problem of the later one.
    known = {line for lines in audit.problems.values() for line in lines}
    for count, name in enumerate(list(chosen)[1:], 2):
        lines = conflicts_among(list(audit.splits.values())[:count])
        audit.problems[name] += [line for line in lines if line not in known]
        known.update(lines)
    first = next(iter(chosen))
    try:
        audit.plausible = _plausible(audit.splits[first], matrix)
        if first == TRAIN and not audit.problems[TRAIN]:
            refuse(audit.training.unlearnable())
    except EdgeBayesError as error:
        audit.problems[first] += error.all_problems or [str(error)]
    return audit


def under_headings(findings: dict[str, list[str]]) -> list[str]:
    """Return the first lines of each kind of finding, indented below its heading and count."""
    return [
        line
        for heading, lines in findings.items()
        if lines
        for line in (f"{heading} ({len(lines)}):", *(f"  {each}" for each in shortened(lines)))
    ]


def _plausible(photos: PhotoSet, matrix: Path | None) -> dict[str, list[str]]:
    if not (matrix and photos.examples):
        return dict.fromkeys(photos.sites, photos.labels)
    if not photos.sites:
        raise EdgeBayesError(f"{matrix}: cannot be used, since no photo has a site")
    return read_site_matrix(matrix, photos.labels, photos.sites)


def _too_few(photos: PhotoSet) -> Iterator[str]:
    try:
        if photos.examples:
            hold_out(photos, np.arange(len(photos.examples)), seed=0)
    except EdgeBayesError as error:
        yield str(error)


def _alike(sets: list[PhotoSet]) -> Iterator[str]:
    """Yield the labels, or sites, that differ only in punctuation or the form of their letters."""
    labels = {label for photos in sets for label in photos.labels}
    sites = {site for photos in sets for site in photos.sites}
    for names in (labels, sites):
        seen: dict[str, str] = {}
        for name in sorted(names):
            letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold()))
            if (first := seen.setdefault(letters, name)) != name:
                yield f"{first!r} and {name!r}"


def _overlap(first: PhotoSet, second: PhotoSet) -> Iterator[tuple[Reason, str]]:
    for found in find_overlap(second.identities, first.identities, same_ids=True):
        own, other = second.examples[found.photo], first.examples[found.other]
        ids = {Reason.PATIENT: own.patient or own.group, Reason.GROUP: own.group}
        prefix = f"{ids[found.reason]}: " if found.reason in ids else ""
        yield found.reason, f"{prefix}{own.photo} {found.relation} {other.photo}"
