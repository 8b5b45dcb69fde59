"""Choosing the held-out photos, which select the best model and calibrate it."""

from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from edge_runtime import EdgeBayesError
from edge_runtime.data.groups import Groups
from edge_runtime.model_file import CLASSIFICATION, SEGMENTATION

HELD_OUT_SHARE = 0.15
# One label says far less than one mask, so calibrating a classifier takes more photos.
MAX_HELD_OUT = {SEGMENTATION: 200, CLASSIFICATION: 1000}


class GroupedPhotos(Protocol):
    """The part of a `PhotoSet` that the choice depends on."""

    @property
    def folder(self) -> Path: ...
    @property
    def task(self) -> str: ...
    @property
    def groups(self) -> Groups: ...
    @property
    def classes(self) -> NDArray[np.intp]: ...


def hold_out(
    photos: GroupedPhotos,
    used: NDArray[np.intp],
    seed: int,
    share: float | None = None,
    barred: NDArray[np.bool_] | None = None,
) -> NDArray[np.bool_]:
    """Return a mask over `used` that holds out a share of the patients of each class.

    A patient's chance does not depend on how many photos they have. Hard cases are photographed
    more often, so a preference for small patients would calibrate the model on easy ones.

    Args:
        used: The indices of the photos that take part in the run.
        share: Of the patients. By default it is 15%, or less if that would on average hold out
            more than `MAX_HELD_OUT` photos.
        barred: A mask over all of `photos`. No patient with such a photo is held out.
    """
    if share is None:
        share = min(HELD_OUT_SHARE, MAX_HELD_OUT[photos.task] / len(used))
    if not 0 < share < 1:
        raise ValueError(f"the held-out share must lie between 0 and 1; got {share}")
    patients, patient_of = np.unique(photos.groups[used], return_inverse=True)
    eligible = ~np.isin(patients, [] if barred is None else photos.groups[barred])
    ranks, needed, lacking = _rank_classes(photos.task, photos.classes[used])
    # A patient with several classes counts for the one that ranks first.
    strata = np.full(len(patients), ranks.max())
    np.minimum.at(strata, patient_of, ranks)

    order = np.random.default_rng(seed).permutation(len(patients))
    chosen = np.zeros(len(patients), bool)
    for stratum in np.unique(strata):
        members = order[strata[order] == stratum]
        count = max(round(share * len(members)), 1 if stratum < needed else 0)
        chosen[members[eligible[members]][: min(count, len(members) - 1)]] = True
    if (strata[chosen] < needed).any():
        return chosen[patient_of]
    if not eligible.all():
        raise EdgeBayesError(
            f"{photos.folder}: needs {lacking} from at least two patients, one of whom the earlier "
            "run did not learn from, to select the model. Add new patients' photos, or train "
            "without --from"
        )
    raise EdgeBayesError(
        f"{photos.folder}: needs {lacking} from at least two "
        "patients (or two different photos): one to learn from, one to select the model. "
        "`edgebayes check` shows which photos count as one patient"
    )


def _rank_classes(task: str, classes: NDArray[np.intp]) -> tuple[NDArray[np.intp], int, str]:
    """Return each photo's rank, how many of the first ranks calibration needs, and their name.

    Lesions rank before healthy photos, and a rare label before a common one.
    """
    if task == SEGMENTATION:
        return classes, 1, "lesions"
    counts = np.bincount(classes)
    return counts.argsort().argsort()[classes], len(counts), "a label"
