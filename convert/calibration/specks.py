"""Choosing on held-out photos how small a part of an outline must be to count as a speck."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import find_objects

from edge_runtime.image.components import label
from edge_runtime.image.specks import without_specks
from edge_runtime.sampling.moments import Map
from edge_runtime.sampling.monte_carlo import THRESHOLD

# The candidates, as shares of the grid's side. A larger part may be a lesion seen from afar.
SIDES = np.array([1, 2, 3, 4]) / 128
# New photos may show smaller lesions, and a model may outline only a part of one. So a speck is at
# most this share of a small lesion's side: that of the largest lesion in all but a few photos.
HEADROOM, SMALL_PERCENTILE = 0.5, 5
LEAST_PHOTOS_GAINING = 2


class _Outcome(NamedTuple):
    """How one photo's outline fares."""

    dice: float
    lesions_found: int
    false_parts: int


def choose_speck_side(
    means: Sequence[Map], shares: NDArray[np.float32], labelled: NDArray[np.bool_]
) -> int:
    """Return the least side that removes the most false parts at no cost, or 0 if none does.

    No cost means that every true lesion that was found is still found, and that the mean Dice
    does not fall.

    Args:
        means: The model's probabilities for each photo, on its grid.
        shares: (N, H, W), how much of each cell is truly lesion.
        labelled: (N, H, W), which cells count.
    """
    lesions = [label(share > 0) for share in shares]
    extents = [_largest_extent(each) for each in lesions if each.any()]
    limit = HEADROOM * np.percentile(extents, SMALL_PERCENTILE) if extents else 0
    sides = [side for side in np.unique((SIDES * shares.shape[1]).astype(int)) if 0 < side <= limit]

    def outcomes(side: int) -> list[_Outcome]:
        masks = (without_specks(mean, side) > THRESHOLD for mean in means)
        return list(map(_outcome, masks, shares, labelled, lesions))

    dice, found, false = np.transpose(outcomes(0))
    best, fewest = 0, false.sum()
    for side in map(int, sides):
        new_dice, new_found, new_false = np.transpose(outcomes(side))
        free = (new_found == found).all() and new_dice.sum() >= dice.sum()
        gaining = np.count_nonzero(new_false < false) >= LEAST_PHOTOS_GAINING
        if free and gaining and new_false.sum() < fewest:
            best, fewest = side, new_false.sum()
    return best


def _outcome(
    mask: NDArray[np.bool_], share: Map, labelled: NDArray[np.bool_], lesions: NDArray[np.int32]
) -> _Outcome:
    scored, parts = mask & labelled, label(mask)
    total = np.count_nonzero(scored) + share.sum()
    return _Outcome(
        dice=float(2 * share[scored].sum() / total) if total else 1.0,
        lesions_found=np.unique(lesions[mask & (lesions > 0)]).size,
        false_parts=np.setdiff1d(parts[scored], parts[lesions > 0]).size,
    )


def _largest_extent(lesions: NDArray[np.int32]) -> int:
    return max(span.stop - span.start for box in find_objects(lesions) for span in box)
