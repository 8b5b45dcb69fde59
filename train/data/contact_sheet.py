"""Drawing many photos with their outlines or labels, to show how they were read."""

import math
import re

import numpy as np
from PIL import Image, ImageDraw

from edge_runtime.output.lettering import font
from edge_runtime.output.plot import YELLOW, outline
from train.data.dataset import PhotoSet

COLUMNS, MOST_PHOTOS, CAPTION, GAP = 10, 60, 30, 4
MOST_LETTERS = 20
ROBOFLOW_ENDING = re.compile(r"(?i)(_(jpe?g|png|bmp|tiff?|webp|heic))?\.rf\.[0-9a-f]{32}$")


def draw_contact_sheet(photos: PhotoSet) -> Image.Image:
    """Return a sheet of lesions from the smallest to the largest, or of photos of every label."""
    strata, chosen = photos.strata(), []
    for members in strata:
        count = min(len(members), math.ceil(MOST_PHOTOS / len(strata)))
        chosen += [members[round(place)] for place in np.linspace(0, len(members) - 1, count)]
    side = len(photos.pixels[0])
    width, height = side + GAP, side + CAPTION
    size = width * min(COLUMNS, len(chosen)), height * math.ceil(len(chosen) / COLUMNS)
    sheet = Image.new("RGB", size, "white")
    for place, index in enumerate(chosen):
        tile = Image.new("RGB", (side, height), "white")
        tile.paste(Image.fromarray(photos.pixels[index]))
        if len(photos.masks):
            tile.paste(YELLOW, (0, 0), outline(photos.masks[index] > 127))
        text = f"{short_name(photos.names[index])}\n{photos.caption(index)}"
        ImageDraw.Draw(tile).text((0, side), text, "black", font(11, text), spacing=1)
        sheet.paste(tile, (width * (place % COLUMNS), height * (place // COLUMNS)))
    return sheet


def short_name(name: str) -> str:
    """Return the end of a photo's name, without the hash that Roboflow adds."""
    return ROBOFLOW_ENDING.sub("", name)[-MOST_LETTERS:]
