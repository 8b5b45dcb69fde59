"""Finding a split's outlines, in whichever format they are."""

from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from edge_runtime.errors import EdgeBayesError, refuse
from edge_runtime.formats.documents import read_documents
from edge_runtime.formats.drawings import pair_drawings
from edge_runtime.formats.mask_files import MASK_WORD, find_masks, pair_masks, photo_stems
from edge_runtime.formats.truth import Marking, Outline, healthy
from edge_runtime.layout import MASK_FOLDERS, annotation_folders
from edge_runtime.photos import list_photos
from edge_runtime.tables import key


def has_outlines(folder: Path, photos: Sequence[Path]) -> bool:
    problems: list[str] = []
    return bool(find_masks(folder, photos)[1] or read_documents(folder, problems) or problems)


def pair_outlines(
    folder: Path, photos: Sequence[Path], marking: Marking, problems: list[str]
) -> dict[Path, Outline]:
    """Each annotated photo's outline. What does not pair is added to `problems`.

    Mask images come first, since tools that export them leave their own files beside them. But a
    split's own files come before masks above it.
    """
    place, masks = find_masks(folder, photos)
    if masks and not place.is_relative_to(folder):
        masks *= not any(entry.file.is_relative_to(folder) for entry in read_documents(folder, []))
    if masks:
        photos = sorted(set(photos) - set(masks))
        outlines = pair_masks(folder, place, masks, photos, marking, problems)
    elif entries := read_documents(folder, problems):
        outlines = pair_drawings(folder, entries, photos, marking, problems)
    else:
        refuse(problems)
        raise EdgeBayesError(
            f"{folder}: has no masks/ beside images/, no labels.csv, no folder for each class, and "
            "no outlines from COCO, LabelMe, VIA, CVAT, YOLO, Pascal VOC or MATLAB"
        )
    bare = [photo for photo in photos if photo not in outlines]
    if not marking.unannotated_healthy:
        lack = f"has no {'mask' if masks else 'annotation'}"
        problems += [
            f"{p}: {lack} (if such photos are healthy, give --unannotated-healthy)" for p in bare
        ]
        return outlines
    elsewhere = _annotated_elsewhere(folder, place) if masks and bare else {}
    for photo in bare:
        if MASK_WORD.search(photo.stem):
            problems.append(f"{photo}: is named like a mask, but fits no photo")
        elif other := elsewhere.get(key(photo.stem)):
            problems.append(f"{photo}: has no mask in {place}, but is annotated in {other}")
    return outlines | dict.fromkeys(bare, healthy)


def _annotated_elsewhere(folder: Path, used: Path) -> dict[str, Path]:
    """By the key of a photo's stem, a file outside the mask folder `used` that outlines it."""
    places = (place for place in annotation_folders(folder, MASK_FOLDERS) if place != used)
    masks = (mask for place in places for mask in list_photos(place))
    found = {key(stem): mask for mask in masks for stem in photo_stems(mask)}
    drawn = (entry for entry in read_documents(folder, []) if entry.drawing.shapes)
    for _, file, drawing in drawn:
        found |= dict.fromkeys(map(key, [file.stem, PureWindowsPath(drawing.photo).stem]), file)
    return found
