"""Finding near-duplicate photos by a perceptual hash."""

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

Groups = NDArray[np.int32]
"""A number for each photo, equal for those that belong together."""

HASHED_SIDE, THUMBNAIL_SIDE, HASH_SIDE = 128, 32, 16
MIN_CORRELATION = 0.9  # Photos whose hashes correlate above this are near-duplicates.
BLOCK = 256

# The lowest HASH_SIDE rows of the orthonormal DCT-II.
_DCT = np.sqrt(2 / THUMBNAIL_SIDE) * np.cos(
    np.pi / THUMBNAIL_SIDE * np.outer(np.arange(HASH_SIDE), np.arange(THUMBNAIL_SIDE) + 0.5)
)
_DCT[0] /= np.sqrt(2)
# Photos of one kind share their broad shape, so the lowest frequencies are left out and the
# higher ones stressed.
_FREQUENCIES = np.hypot(*np.mgrid[:HASH_SIDE, :HASH_SIDE])
_WEIGHTS = np.where(_FREQUENCIES < 3, 0, _FREQUENCIES**1.5)


def hash_photo(square: Image.Image) -> bytes:
    """Return 256 bytes that survive resizing, recompression and a change of exposure.

    They are the middle frequencies of a grey thumbnail, and all zero for a blank photo.
    """
    grey = square.convert("L").resize((THUMBNAIL_SIDE,) * 2, Image.Resampling.BOX)
    pattern = _DCT @ np.asarray(grey, float) @ _DCT.T * _WEIGHTS
    return np.rint(127 * pattern / (np.abs(pattern).max() + 1e-3)).astype(np.int8).tobytes()


def unit_patterns(hashes: Sequence[bytes]) -> NDArray[np.float32]:
    """Return the hashes as (N, 16, 16), each of length one, so that products are correlations."""
    patterns = np.frombuffer(b"".join(hashes), np.int8).astype(np.float32)
    patterns = patterns.reshape(len(hashes), HASH_SIDE, HASH_SIDE)
    return patterns / np.linalg.norm(patterns, axis=(1, 2), keepdims=True).clip(min=1)


def near_duplicate_groups(hashes: Sequence[bytes]) -> Groups:
    """Number the photos so that near-duplicates, even through other photos, are equal."""
    patterns = unit_patterns(hashes)
    groups = np.arange(len(hashes), dtype=np.int32)
    for start in range(0, len(hashes), BLOCK):
        end = start + BLOCK
        rows, columns = np.nonzero(
            _correlations(patterns[start:end], patterns[:end]) > MIN_CORRELATION
        )
        groups = connected_components(len(groups), groups[start + rows], groups[columns])[groups]
    return groups


def connected_components(count: int, starts: ArrayLike, ends: ArrayLike) -> Groups:
    """Number the components of a graph of `count` nodes, in the order of their first nodes."""
    roots = np.arange(count)
    edges = np.array([starts, ends], np.intp)
    while (edges := edges[:, edges[0] != edges[1]]).size:
        np.minimum.at(roots, edges.max(axis=0), edges.min(axis=0))
        while not np.array_equal(roots, roots[roots]):
            roots = roots[roots]
        edges = roots[edges]
    return np.unique(roots, return_inverse=True)[1].astype(np.int32)


def _correlations(
    patterns: NDArray[np.float32], others: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Return (N, M) correlations, at the best of the eight ways to turn and mirror a photo."""
    signs = np.ones(HASH_SIDE, np.float32), (-1) ** np.arange(HASH_SIDE, dtype=np.float32)
    best = np.zeros((len(patterns), len(others)), np.float32)
    for turned, rows, columns in itertools.product(
        (patterns, patterns.swapaxes(1, 2)), signs, signs
    ):
        flipped = (turned * np.outer(rows, columns)).reshape(len(patterns), -1)
        np.maximum(best, flipped @ others.reshape(len(others), -1).T, out=best)
    return best
