"""Where things lie in a DATA folder: its splits, their photos and their tables."""

from pathlib import Path

from edge_runtime.errors import EdgeBayesError

# Each split, and the names that labelling tools give its folder.
SPLITS = {"train": ("train", "training"), "val": ("val", "valid", "validation"), "test": ("test",)}
PHOTO_FOLDERS = ("images", "jpegimages")


def child(folder: Path, *names: str) -> Path | None:
    """The first of `names`, which are in lower case, that `folder` holds in any letter case."""
    entries = sorted(folder.iterdir()) if folder.is_dir() else []
    return next((path for name in names for path in entries if path.name.lower() == name), None)


def photo_folder(folder: Path) -> Path:
    return child(folder, *PHOTO_FOLDERS) or folder


def split_named(name: str) -> str | None:
    return next((split for split, names in SPLITS.items() if name.lower() in names), None)


def list_splits(data: Path) -> dict[str, Path]:
    """The folders of the splits that `data` has, as `train/` or as `images/train/`."""
    found = {
        split: child(data, *names) or child(photo_folder(data), *names)
        for split, names in SPLITS.items()
    }
    return {split: folder for split, folder in found.items() if folder and folder.is_dir()}


def find_split(data: Path, *splits: str) -> Path:
    """The first of `splits` that `data` has, or `data` itself if its photos are not split."""
    if not data.is_dir():
        raise EdgeBayesError(f"{data}: no such folder")
    found = list_splits(data)
    if wanted := [found[split] for split in splits if split in found]:
        return wanted[0]
    if found and any(folder.is_relative_to(photo_folder(data)) for folder in found.values()):
        places = " or ".join(f"{split}/" for split in splits)
        raise EdgeBayesError(f"{data}: has no {places}; name the folder to use, or add one")
    return data


def roots_of(folder: Path) -> list[Path]:
    """`folder`, and if it is a split, the DATA folder above it. Annotations may lie in either."""
    whole = folder.absolute()
    if not split_named(whole.name):
        return [folder]
    above = whole.parent if folder.name != whole.name else folder.parent
    return [folder, above.parent if above.absolute().name.lower() in PHOTO_FOLDERS else above]


def tables_of(folder: Path, name: str) -> list[Path]:
    return [table for root in roots_of(folder) if (table := child(root, name))]
