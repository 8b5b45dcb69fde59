"""Finding a split's outlines, in whichever format they are."""

from collections.abc import Sequence
from pathlib import Path

from edge_runtime.errors import EdgeBayesError, refuse
from edge_runtime.formats.documents import pair_documents, read_documents
from edge_runtime.formats.mask_files import find_masks, pair_masks
from edge_runtime.formats.truth import Marking, Outline, healthy


def has_outlines(folder: Path, photos: Sequence[Path]) -> bool:
    problems: list[str] = []
    return bool(find_masks(folder, photos)[1] or read_documents(folder, problems) or problems)


def pair_outlines(
    folder: Path, photos: Sequence[Path], marking: Marking, problems: list[str]
) -> dict[Path, Outline]:
    """Each annotated photo's outline. What does not pair is added to `problems`.

    Mask images come first, since tools that export them leave their own files beside them.
    """
    place, masks = find_masks(folder, photos)
    if masks:
        photos = sorted(set(photos) - set(masks))
        outlines = pair_masks(folder, place, masks, photos, marking, problems)
    elif entries := read_documents(folder, problems):
        outlines = pair_documents(folder, entries, photos, marking, problems)
    else:
        refuse(problems)
        raise EdgeBayesError(
            f"{folder}: has photos, but no masks/, no labels.csv, no folder for each class, and no "
            "outlines from COCO, LabelMe, VIA, CVAT, YOLO, Pascal VOC or MATLAB"
        )
    if marking.unannotated_healthy:
        return {photo: outlines.get(photo, healthy) for photo in photos}
    problems += [
        f"{photo}: has no {'mask' if masks else 'annotation'} "
        "(if such photos are healthy, give --unannotated-healthy)"
        for photo in photos
        if photo not in outlines
    ]
    return outlines
