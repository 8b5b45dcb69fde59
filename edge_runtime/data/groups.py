"""Finding near-duplicates, and joining all that must stay on one side of a split."""

import itertools
from collections.abc import Hashable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.fft import dctn
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

Groups = NDArray[np.int32]
"""A number for each photo, equal for those that belong together."""
PerceptualHashes = NDArray[np.float32]

THUMBNAIL, SKETCH = 32, 16
# Photos of one kind share their broad shape, so the lowest frequencies are left out and the
# higher ones stressed.
FREQUENCIES = np.hypot(*np.mgrid[:SKETCH, :SKETCH])
STRESS = np.where(FREQUENCIES < 3, 0, FREQUENCIES**1.5)
SAME = 0.9  # The correlation of two sketches from which their photos are near-duplicates.
BLOCK = 256


def perceptual_hash(square: Image.Image) -> PerceptualHashes:
    """What is left of a photo after resizing, recompression or a change of exposure."""
    grey = square.convert("L").resize((THUMBNAIL,) * 2, Image.Resampling.BOX)
    pattern = dctn(np.asarray(grey, float), norm="ortho")[:SKETCH, :SKETCH] * STRESS
    return (pattern / (np.linalg.norm(pattern) + 1e-3)).astype(np.float32)


def near_duplicates(perceptual_hashes: PerceptualHashes) -> Groups:
    groups = np.arange(len(perceptual_hashes), dtype=np.int32)
    for start in range(0, len(perceptual_hashes), BLOCK):
        end = start + BLOCK
        rows, columns = np.nonzero(
            _likeness(perceptual_hashes[start:end], perceptual_hashes[:end]) > SAME
        )
        groups = _components(len(groups), groups[start + rows], groups[columns])[groups]
    return groups


def duplicates_between(
    perceptual_hashes: PerceptualHashes, others: PerceptualHashes
) -> Iterator[tuple[int, int]]:
    """Each of `perceptual_hashes` that has a near-duplicate among `others`, with the nearest."""
    for start in range(0, len(perceptual_hashes), BLOCK):
        for row, likeness in enumerate(
            _likeness(perceptual_hashes[start : start + BLOCK], others), start
        ):
            if likeness.max() > SAME:
                yield row, int(likeness.argmax())


def link(*labellings: Sequence[Hashable]) -> Groups:
    """Number the photos so that any two which share a label, even through others, are equal."""
    count = len(labellings[0])
    pairs = [(index, index) for index in range(count)]
    for labels in labellings:
        first: dict[Hashable, int] = {}
        named = ((i, label) for i, label in enumerate(labels) if label not in (None, ""))
        pairs += [(i, first.setdefault(label, i)) for i, label in named]
    return _components(count, *np.transpose(pairs))


def _components(count: int, starts: np.ndarray, ends: np.ndarray) -> Groups:
    links = coo_array((np.ones(len(starts), bool), (starts, ends)), shape=(count, count))
    return connected_components(links, directed=False)[1]


def _likeness(perceptual_hashes: PerceptualHashes, others: PerceptualHashes) -> NDArray[np.float32]:
    """(N, M) correlations, at the best of the eight ways to turn and mirror a photo."""
    flips = np.ones(SKETCH, np.float32), (-1) ** np.arange(SKETCH, dtype=np.float32)
    best = np.zeros((len(perceptual_hashes), len(others)), np.float32)
    for turned, rows, columns in itertools.product(
        (perceptual_hashes, perceptual_hashes.swapaxes(1, 2)), flips, flips
    ):
        flip = (turned * np.outer(rows, columns)).reshape(len(perceptual_hashes), -1)
        np.maximum(best, flip @ others.reshape(len(others), -1).T, out=best)
    return best
