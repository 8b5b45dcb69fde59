"""Folders that could be read in two ways get a message, and never a guess."""

import json

import numpy as np
import pytest
from PIL import Image

from edge_runtime import EdgeBayesError

PHOTO, SQUARE = Image.new("RGB", (20, 20)), np.pad(np.ones((10, 10), np.uint8), 5)
CORNERS = [[5, 5], [15, 5], [15, 15], [5, 15]]
LINE = "0 .25 .25 .75 .25 .75 .75 .25 .75"


def mask(*value):
    return Image.fromarray(np.uint8(SQUARE[..., None] * value).squeeze())


def drawn(label):
    return json.dumps({"imagePath": "x.jpg", "shapes": [{"label": label, "points": CORNERS}]})


@pytest.fixture
def areas(found):
    """Return the areas of the lesions in a.jpg and b.jpg."""

    def run(files, *lesion, **options):
        photos = {"images/a.jpg": PHOTO, "images/b.jpg": PHOTO}
        return found(photos | files, lesion=lesion, **options)["all"]

    return run


def masks(first, second):
    return {"masks/a.png": first, "masks/b.png": second}


@pytest.mark.parametrize(
    "files, lesion, message",
    [
        (masks(mask(1), mask(255)), ["255"], "a.png: holds only 1; if that is"),
        (masks(mask(1), mask(128, 0, 0)), ["1"], "b.png: is in colour"),
        (masks(mask(255, 0, 0, 255), mask(0, 255, 0, 255)), [], "holds the class #00ff00"),
        (
            masks(mask(1), mask(2)) | {"class_names.txt": "tooth\nulcer"},
            ["ulcer"],
            "b.png: holds 2, which the list",
        ),
        (
            {"PixelLabelData/Label_1.png": mask(1), "PixelLabelData_1/Label_1.png": mask(1)}
            | {"pairs.csv": "image,label_file\na.jpg,C:\\d\\PixelLabelData_1\\Label_1.png"},
            ["1"],
            "PixelLabelData/Label_1.png: has no photo",
        ),
        (
            {"images/a.json": drawn("ulcer"), "images/b.json": drawn("")},
            ["ulcer"],
            "b.jpg has a shape without a class",
        ),
        ({"masks/a.png": mask(1), "masks 2/b.png": mask(1)}, [], "is annotated in .*masks 2"),
        (
            {"labels/a.txt": LINE, "data.yaml": "names: [a, b]", "old.yaml": "names: [b, a]"},
            [],
            "old.yaml: names other classes",
        ),
    ],
)
def test_outlines_in_doubt(areas, files, lesion, message):
    with pytest.raises(EdgeBayesError, match=message):
        areas(files, *lesion, unannotated_healthy=True)


@pytest.mark.parametrize(
    "files, lesion, expected",
    [
        (masks(mask(1), mask(255)), ["1", "255"], [100, 100]),
        (masks(mask(1), Image.fromarray(np.where(SQUARE, 255, 1).astype("u1"))), ["255"], [0, 100]),
        (masks(mask(1), mask(128, 0, 0)), ["1", "#800000"], [100, 100]),
        (
            masks(mask(1), mask(2)) | {"class_names.txt": "__ignore__\n_background_\ntooth\nulcer"},
            ["ulcer"],
            [0, 100],
        ),
        (
            {"PixelLabelData/Label_1.png": mask(1)}
            | {"pairs.csv": "image,label_file\na.jpg,Label_1.png\nb.jpg,"},
            ["1"],
            [100, 0],
        ),
        ({"images/a.json": drawn(""), "images/b.json": drawn("")}, [], [100, 100]),
        ({"labels/a.txt": LINE, "images/b.txt": LINE}, [], [100, 100]),
        ({"labels/a.txt": LINE, "notes/b.txt": "Smoker", "small/b.jpg": PHOTO}, [], [100, 0]),
    ],
)
def test_outlines_that_only_look_so(areas, files, lesion, expected):
    assert areas(files, *lesion, unannotated_healthy=True) == expected


@pytest.mark.parametrize("place", ["{split}/{label}", "{label}/{split}", "{split}_data/{label}"])
@pytest.mark.parametrize("names", [("train_set", "test_set"), ("Training", "Testing")])
def test_splits_are_not_classes(found, place, names):
    places = (place.format(split=split, label=label) for split in names for label in "ab")
    assert found({f"{each}/1.jpg": PHOTO for each in places}) == {
        "train": ["a", "b"],
        "test": ["a", "b"],
    }
