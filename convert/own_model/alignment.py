"""Checking that a segmenter's map lies on the photo, as the runtime will stretch it."""

from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.fft import irfft2, rfft2
from scipy.ndimage import shift as shifted

from convert.errors import CheckFailed
from convert.graph.rewrite import MaskedNetwork
from convert.photo_choice import spread
from convert.scores import MaskScorer
from edge_runtime.sampling.moments import Map

PROBED_PHOTOS, PROBED_LINES = 8, 32
COVERAGES = 1.005 ** np.arange(-220, 58)  # From a third of the photo's side to four thirds.
TOLERANCE = 0.012  # Padding a side up to a multiple of the stride may add this much.
BETTER_FIT = 0.25  # Another coverage is believed if it leaves only this share of the misfit.
MOST_OFFSET = 0.2  # As a share of the side.
LEAST_GAIN = 0.03


def require_whole_photo(network: MaskedNetwork, photos: NDArray[np.uint8]) -> None:
    """Raise CheckFailed if the map stands for only a part of the photo, or for more than it.

    When the photo moves by some share of its side, a map of all of it moves by the same share, and
    a map of its centre by a larger one. This needs no labels, and holds for any architecture.
    """
    photos = np.stack(spread(photos, PROBED_PHOTOS))
    step = 2 ** int(np.log2(network.size / 4))  # A whole number of any usual stride.
    still = network.deterministic_logits(photos)
    for axis in (1, 2):
        moved = network.deterministic_logits(np.roll(photos, step, axis))
        misfit = partial(_misfit, _lines(still, axis), _lines(moved, axis))
        distance = step / network.size * still.shape[axis]
        misfits = np.array([misfit(distance / coverage) for coverage in COVERAGES])
        coverage = COVERAGES[misfits.argmin()]
        believed = misfits.min() + 1e-5 < BETTER_FIT * misfit(distance)
        if believed and abs(coverage - 1) > TOLERANCE:
            part = "only part of" if coverage < 1 else "more than"
            raise CheckFailed(
                f"its output covers {part} the photo, about {coverage * network.size:.0f} pixels "
                f"of {network.size}, so its outlines would be misaligned. Valid padding and "
                'cropping do that; use padding="same", or pad the input to make up for them'
            )


def require_no_offset(scorer: MaskScorer, logits: Map) -> None:
    """Raise CheckFailed if moving all outlines by the same few pixels would halve their error."""
    masks = scorer.masks(logits)
    side = masks.shape[1]
    spectrum = sum(
        rfft2(true.astype(np.float32)) * rfft2(mask.astype(np.float32)).conj()
        for true, mask in zip(scorer.lesion, masks, strict=True)
    )
    reach = int(MOST_OFFSET * side)
    near = np.arange(-reach, reach + 1)
    shared = irfft2(spectrum, (side, side))[np.ix_(near, near)]
    down, right = near[list(np.unravel_index(shared.argmax(), shared.shape))]
    own = scorer.tally_masks(masks)
    moved = scorer.tally_masks(np.roll(masks, (down, right), (1, 2)))
    # One pixel can come from the way that masks were resized for training.
    far = max(abs(down), abs(right)) > 1
    if far and moved.beats(own, max(LEAST_GAIN, (1 - own.score) / 2), certainty=0.99):
        raise CheckFailed(
            f"its output is misaligned: moved {right} pixels right and {down} down, its Dice "
            f"rises from {own.score:.3f} to {moved.score:.3f}. Check its padding and cropping"
        )


def _lines(maps: Map, axis: int) -> Map:
    """Return some of the maps' lines along `axis`, as the rows of one array."""
    lines = np.moveaxis(maps, axis, -1)
    return lines[:, :: max(1, lines.shape[1] // PROBED_LINES)].reshape(-1, lines.shape[-1])


def _misfit(still: Map, moved: Map, distance: float) -> float:
    """Return one minus the correlation of `moved` with `still` moved by `distance` cells."""
    border = max(1, still.shape[1] // 16)  # Padding and the photo's seam disturb the ends.
    window = np.s_[:, int(np.ceil(distance)) + border : -border]
    first, second = shifted(still, (0, distance), order=1)[window].ravel(), moved[window].ravel()
    if first.size < 2 or not (first.std() > 0 and second.std() > 0):
        return 1.0
    return float(1 - np.corrcoef(first, second)[0, 1])
