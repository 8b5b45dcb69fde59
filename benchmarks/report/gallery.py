"""The report's rows of example pictures, as in the paper's Figure 3."""

import base64
import io
from collections.abc import Callable, Sequence
from typing import Any

from PIL import Image

from benchmarks.evaluation.classification import LabelObservation
from benchmarks.evaluation.observation import Observation
from edge_runtime import Segmentation
from edge_runtime.data.dataset import Example
from edge_runtime.image.io import load_photo
from edge_runtime.output.plot import heat_overlay, uncertainty_picture

PHOTOS_EACH, TYPES_EACH, SIDE = 4, 10, 256
ORDERS: dict[str, Callable[[Observation], Any]] = {
    "Best": lambda row: (row.true_pixels == 0, -row.dice),
    "Worst": lambda row: row.dice,
    "Most uncertain": lambda row: -row.mean_uncertainty,
}


def mask_gallery(
    examples: Sequence[Example],
    rows: Sequence[Observation],
    predict: Callable[[Example], Segmentation],
) -> dict[str, list[tuple[Observation, dict[str, str]]]]:
    """Return, under each heading, the chosen photos' rows with their pictures as data URLs."""
    gallery = {}
    for heading, order in ORDERS.items():
        chosen = sorted(zip(examples, rows, strict=True), key=lambda pair: order(pair[1]))
        gallery[heading] = [(row, _pictures(e, predict(e))) for e, row in chosen[:PHOTOS_EACH]]
    return gallery


def label_gallery(
    examples: Sequence[Example], rows: Sequence[LabelObservation]
) -> dict[str, list[tuple[LabelObservation, str]]]:
    """Return, under each heading, the chosen photos' rows with the photo as a data URL."""
    pairs = list(zip(examples, rows, strict=True))
    wrong = [pair for pair in pairs if pair[1].photo_label != pair[1].true_label]
    orders = {
        "Wrong, and surest": sorted(wrong, key=lambda pair: pair[1].entropy),
        "Implausible at their site": [pair for pair in pairs if pair[1].implausible],
        "Most uncertain": sorted(pairs, key=lambda pair: -pair[1].mutual_information),
    }
    return {
        heading: [
            (row, _data_url(load_photo(e.photo, SIDE).image)) for e, row in chosen[:TYPES_EACH]
        ]
        for heading, chosen in orders.items()
    }


def _pictures(example: Example, result: Segmentation) -> dict[str, str]:
    pictures = {
        "Photo": result.photo.image,
        "Annotation": Image.fromarray(example.truth(result.photo.size).lesion),
        "Uncertainty": uncertainty_picture(result),
        "Heat map": heat_overlay(result),
        "Predicted mask": Image.fromarray(result.mask),
    }
    return {title: _data_url(picture) for title, picture in pictures.items()}


def _data_url(picture: Image.Image) -> str:
    small, file = picture.convert("L" if picture.mode == "1" else "RGB"), io.BytesIO()
    small.thumbnail((SIDE, SIDE))
    small.info = {}  # The photo's comments stay out of the report.
    small.save(file, "JPEG", quality=85)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
