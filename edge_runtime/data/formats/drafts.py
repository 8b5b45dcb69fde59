"""Writing a model's outlines as drafts, which a person checks in a labelling tool.

A draft must stay recognisable after a tool has imported and exported it, and only the class of a
shape survives that everywhere. So a draft has the class `DRAFT` until a person gives it its true
one. A photo on which the model found nothing gets a marker of the class `EMPTY_DRAFT`, since it
would otherwise come back looking healthy. Label Studio needs neither: it keeps predictions apart
until a person submits them.
"""

import json
from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np
from PIL import Image

from edge_runtime.data.formats.contours import area, trace
from edge_runtime.data.formats.shapes import DRAFT, EMPTY_DRAFT, Points
from edge_runtime.data.formats.truth import Mask, Size
from edge_runtime.names import key

PHOTO_FOLDER = "images"
LESION = "lesion"
CLASSES = (DRAFT, EMPTY_DRAFT, LESION, "background")
MAX_REGIONS = 20
TRACING_SIDE = 1024
MARKER = np.array([[0.02, 0.02], [0.12, 0.02], [0.02, 0.12]])  # As shares of the photo's sides.


class Draft(NamedTuple):
    """What a model found on one photo."""

    name: str
    """The photo's file name in the folder `PHOTO_FOLDER`."""
    size: Size
    """The width and height of the upright photo."""
    mask: Mask
    """An (H, W) array of any resolution that covers the upright photo."""


class _Outlined(NamedTuple):
    name: str
    size: Size
    polygons: list[Points]

    def shapes(self) -> list[tuple[str, Points]]:
        """Return each shape with its class. There is always at least one."""
        marker = EMPTY_DRAFT, (MARKER * self.size).round(2)
        return [(DRAFT, corners) for corners in self.polygons] or [marker]


def draft_files(drafts: Sequence[Draft], format: str = "coco") -> dict[str, bytes]:
    """Return the files that hold `drafts`, by their paths in the folder that has `PHOTO_FOLDER`.

    `format` is "coco", for CVAT and Label Studio, or "labelme".
    """
    if format not in WRITERS:
        raise ValueError(f"format must be {' or '.join(WRITERS)}; got {format!r}")
    if len({key(PurePath(draft.name).stem) for draft in drafts}) < len(drafts):
        raise ValueError("drafts must have names that differ in more than their ending")
    files = WRITERS[format]([_outline(draft) for draft in drafts])
    # Escaping all but ASCII lets tools on Windows read the names in their default encoding.
    return {path: (json.dumps(each, indent=1) + "\n").encode() for path, each in files.items()}


def _outline(draft: Draft) -> _Outlined:
    image = Image.fromarray(np.uint8(255) * np.asarray(draft.mask, bool))
    image.thumbnail((TRACING_SIDE, TRACING_SIDE), Image.Resampling.BOX)
    scale = np.divide(draft.size, image.size)
    polygons = [(each * scale).round(2) for each in trace(np.asarray(image) > 127, MAX_REGIONS)]
    return _Outlined(draft.name, (int(draft.size[0]), int(draft.size[1])), polygons)


def _coco_files(photos: Sequence[_Outlined]) -> dict[str, Any]:
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for number, photo in enumerate(photos, 1):
        width, height = photo.size
        images.append({"id": number, "file_name": photo.name, "width": width, "height": height})
        for label, corners in photo.shapes():
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": number,
                    "category_id": CLASSES.index(label) + 1,
                    "segmentation": [corners.ravel().tolist()],
                    "bbox": [*corners.min(axis=0), *np.ptp(corners, axis=0).round(2)],
                    "area": round(area(corners), 2),
                    "iscrowd": 0,
                }
            )
    coco = {
        "info": {"description": "Draft outlines, model-labelled and not checked by a person"},
        "licenses": [],
        "categories": [
            {"id": number, "name": name, "supercategory": ""}
            for number, name in enumerate(CLASSES, 1)
        ],
        "images": images,
        "annotations": annotations,
    }
    # Label Studio imports only tasks of its own.
    tasks = list(map(_label_studio_task, photos))
    return {"annotations/instances_default.json": coco, "label-studio.json": tasks}


def _label_studio_task(photo: _Outlined) -> dict[str, Any]:
    results = [
        {
            "id": f"draft{number}",
            "type": "polygonlabels",
            "from_name": "label",
            "to_name": "image",
            "original_width": photo.size[0],
            "original_height": photo.size[1],
            "image_rotation": 0,
            "value": {
                "points": (corners / photo.size * 100).round(4).tolist(),
                "closed": True,
                "polygonlabels": [LESION],
            },
        }
        for number, corners in enumerate(photo.polygons, 1)
    ]
    return {
        "data": {"image": f"/data/local-files/?d={PHOTO_FOLDER}/{quote(photo.name)}"},
        "predictions": [{"model_version": DRAFT, "result": results}],
    }


def _labelme_files(photos: Sequence[_Outlined]) -> dict[str, Any]:
    return {
        f"{PHOTO_FOLDER}/{PurePath(photo.name).stem}.json": {
            "version": "5.0.0",
            "flags": {},
            "shapes": [
                {
                    "label": label,
                    "points": corners.tolist(),
                    "group_id": None,
                    "shape_type": "polygon",
                    "flags": {},
                }
                for label, corners in photo.shapes()
            ],
            "imagePath": photo.name,
            "imageData": None,
            "imageWidth": photo.size[0],
            "imageHeight": photo.size[1],
        }
        for photo in photos
    }


WRITERS: dict[str, Callable[[Sequence[_Outlined]], dict[str, Any]]] = {
    "coco": _coco_files,
    "labelme": _labelme_files,
}
