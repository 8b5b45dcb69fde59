"""Finding labelled photos in a DATA folder: `images/` paired with `masks/` by name."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge_runtime.annotations import read_mask
from edge_runtime.errors import EdgeBayesError
from edge_runtime.photos import Photo, list_photos, load_photo

SPLITS = ("train", "val", "test")
PROBLEMS_SHOWN = 20


@dataclass(frozen=True)
class Example:
    name: str
    """The photo's path below `images/`, without its ending."""
    photo: Path
    mask: Path

    def load(self, side: int) -> tuple[Photo, NDArray[np.bool_]]:
        """The photo, and its lesion pixels at the photo's own upright size."""
        photo = load_photo(self.photo, side)
        return photo, self.truth(photo.size)

    def truth(self, size: tuple[int, int]) -> NDArray[np.bool_]:
        """The lesion pixels, which must be `size` (width, height) like the upright photo."""
        mask = read_mask(self.mask)
        if mask.shape[::-1] != size:
            raise EdgeBayesError(
                f"{self.mask}: is {mask.shape[1]}x{mask.shape[0]}, but its photo "
                f"{self.photo.name} is {size[0]}x{size[1]} when upright"
            )
        return mask


def find_split(data: Path, *splits: str) -> Path:
    """The first of `splits` that `data` has, or `data` itself if it holds `images/`."""
    for folder in [*(data / split for split in splits), data]:
        if (folder / "images").is_dir():
            return folder
    if not data.is_dir():
        raise EdgeBayesError(f"{data}: no such folder")
    places = " or ".join(f"{split}/" for split in splits)
    raise EdgeBayesError(f"{data}: expected images/ and masks/ in it, or inside {places}")


def list_examples(folder: Path) -> list[Example]:
    """Pair every photo with its mask, or list all that do not pair."""
    if not (folder / "masks").is_dir():
        raise EdgeBayesError(f"{folder}: has images/ but no masks/")
    problems: list[str] = []
    photos, masks = (_by_name(folder / part, problems) for part in ("images", "masks"))
    problems += [
        f"{photos[name]}: has no mask (a healthy photo needs an all-black one)"
        for name in sorted(photos.keys() - masks.keys())
    ]
    problems += [f"{masks[name]}: has no photo" for name in sorted(masks.keys() - photos.keys())]
    refuse(problems)
    if not photos:
        raise EdgeBayesError(f"{folder / 'images'}: holds no photos")
    return [Example(name, photos[name], masks[name]) for name in sorted(photos)]


def refuse(problems: Sequence[str]) -> None:
    """Raise one error for all of `problems`, if there are any."""
    if problems:
        hidden = len(problems) - PROBLEMS_SHOWN
        more = [f"... and {hidden} more"] if hidden > 0 else []
        raise EdgeBayesError("\n".join([*problems[:PROBLEMS_SHOWN], *more]))


def _by_name(folder: Path, problems: list[str]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in list_photos(folder):
        name = path.relative_to(folder).with_suffix("").as_posix()
        if found.setdefault(name, path) != path:
            problems.append(f"{path}: has the same name as {found[name].name}; rename one")
    return found
