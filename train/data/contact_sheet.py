"""One picture of many photos with their outlines or labels, to see that they were read rightly."""

import math
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from convert.photo_choice import spread
from edge_runtime.files import replacing
from edge_runtime.model_file import SEGMENTATION
from edge_runtime.output.lettering import font
from edge_runtime.output.plot import YELLOW, outline
from train.data.dataset import PhotoSet

COLUMNS, MOST_PHOTOS, CAPTION, GAP = 10, 60, 30, 4


def draw_contact_sheet(path: Path, photos: PhotoSet) -> None:
    """Lesions from the smallest to the largest, or some photos of every label."""
    if photos.task == SEGMENTATION:
        chosen = spread(photos.lesion_shares.argsort(kind="stable").tolist(), MOST_PHOTOS)
    else:
        each = math.ceil(MOST_PHOTOS / len(photos.labels))
        members = (np.flatnonzero(photos.classes == c).tolist() for c in range(len(photos.labels)))
        chosen = [index for indices in members for index in spread(indices, each)]
    side = len(photos.pixels[0])
    width, height = side + GAP, side + CAPTION
    size = width * min(COLUMNS, len(chosen)), height * math.ceil(len(chosen) / COLUMNS)
    sheet = Image.new("RGB", size, "white")
    for place, index in enumerate(chosen):
        example, tile = photos.examples[index], Image.new("RGB", (side, height), "white")
        tile.paste(Image.fromarray(photos.pixels[index]))
        note = ", ".join(filter(None, [example.label, example.site]))
        if photos.task == SEGMENTATION:
            tile.paste(YELLOW, (0, 0), outline(photos.masks[index] > 127))
            share = photos.lesion_shares[index]
            note = f"lesion on {share:.2%}" if share else "healthy"
        ImageDraw.Draw(tile).text(
            (0, side),
            f"{example.name[-20:]}\n{note}",
            "black",
            font(11, example.name + note),
            spacing=1,
        )
        sheet.paste(tile, (width * (place % COLUMNS), height * (place // COLUMNS)))
    with replacing(path) as partial:
        sheet.save(partial, quality=90)
