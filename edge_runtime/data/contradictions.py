"""Finding labels that cannot be right: two for one picture, or masks of the background."""

from collections.abc import Hashable, Iterable
from pathlib import Path

import numpy as np

from edge_runtime.data.options import DataOptions
from edge_runtime.image.io import load_photo
from edge_runtime.names import key

INVERTED_EDGE = 0.8  # A lesion that covers more of a photo's edge is likely its background.
EDGE_WIDTH = 1 / 20  # Of the photo's side. The very edge is often left unlabelled.


def label_conflicts(photos: Iterable[tuple[Path, Hashable, str]]) -> list[str]:
    """Return a line for each copy whose label differs. Each photo comes with a hash and a label."""
    first: dict[Hashable, tuple[Path, str]] = {}
    lines = []
    for photo, content, label in photos:
        original, other = first.setdefault(content, (photo, label))
        # Two blank frames are equal without being one photo.
        if key(label) != key(other) and np.ptp(load_photo(photo, 64).pixels, axis=(0, 1)).any():
            lines.append(
                f"{photo}: is labelled as {label}, but its exact copy {original} as {other}; "
                "correct one, or leave it out with --unused"
            )
    return lines


def lesion_label(has_lesion: bool) -> str:
    """Return the label by which copies of a segmenter's photo are compared."""
    return "showing a lesion" if has_lesion else "healthy"


def looks_inverted(lesion: np.ndarray, ignored: np.ndarray | None) -> float:
    """Return the lesion's share of the photo's labelled edge if it is suspicious, and otherwise 0.

    Both arrays are (H, W), with values from 0 to 1.
    """
    rows, columns = (max(1, int(side * EDGE_WIDTH)) for side in lesion.shape)

    def on_edge(values: np.ndarray) -> float:
        return float(values.sum() - values[rows:-rows, columns:-columns].sum())

    edge = lesion.size - lesion[rows:-rows, columns:-columns].size
    share = on_edge(lesion) / max(1, edge - (0 if ignored is None else on_edge(ignored)))
    return share if share > INVERTED_EDGE else 0


def mostly_inverted(folder: Path, inverted: int, lesions: int, options: DataOptions) -> list[str]:
    """Return a problem if most masks with a lesion look inverted, and nobody chose its class."""
    if inverted * 2 <= lesions or options.lesion:
        return []
    return [
        f"{folder}: {inverted} of {lesions} masks look inverted, since their lesion covers the "
        "photo's edge. If the lesions are black, give --lesion 0; if the masks are right, name "
        "their class, as in --lesion 255"
    ]
