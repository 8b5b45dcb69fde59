"""Choosing the held-out photos, which select the best model and calibrate it."""

import numpy as np
from numpy.typing import NDArray

from edge_runtime import EdgeBayesError
from edge_runtime.model_file import CLASSIFICATION, SEGMENTATION
from train.data.dataset import PhotoSet

HELD_OUT_SHARE = 0.15
# One label says far less than one mask, so calibrating a classifier takes more photos.
MAX_HELD_OUT = {SEGMENTATION: 200, CLASSIFICATION: 1000}


def hold_out(photos: PhotoSet, used: NDArray[np.intp], seed: int) -> NDArray[np.bool_]:
    """Choose about 15% of the `used` photos, in whole groups, from each class alike."""
    group_of = np.unique(photos.groups[used], return_inverse=True)[1]
    sizes, classes = np.bincount(group_of), photos.classes[used]
    segmenting = photos.task == SEGMENTATION
    # A group with several classes counts for the one that matters most: lesions, or the rarest.
    ranks = classes if segmenting else np.bincount(classes).argsort().argsort()[classes]
    strata = np.full(len(sizes), ranks.max())
    np.minimum.at(strata, group_of, ranks)
    share = min(HELD_OUT_SHARE, MAX_HELD_OUT[photos.task] / len(used))
    order = np.random.default_rng(seed).permutation(len(sizes))
    chosen = []
    for stratum in np.unique(strata):
        groups = order[strata[order] == stratum]
        room = round(share * sizes[groups].sum())
        if len(groups) > 1 and not (segmenting and stratum):
            room = max(room, sizes[groups].min())
        for group in groups:
            if sizes[group] <= room:
                chosen.append(group)
                room -= sizes[group]
    if not chosen or (segmenting and strata[chosen].all()):
        raise EdgeBayesError(
            f"{photos.folder}: needs {'lesions' if segmenting else 'a label'} from at least two "
            "patients (or two different photos): one to learn from, one to select the model. "
            "`edgebayes check` shows which photos count as one patient"
        )
    return np.isin(group_of, chosen)
