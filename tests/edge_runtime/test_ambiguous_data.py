"""Folders that could be read in two ways get a message, and never a guess."""

import json

import numpy as np
import pytest
from PIL import Image

from edge_runtime import EdgeBayesError
from edge_runtime.data.dataset import list_examples, task_of
from edge_runtime.data.layout import find_split
from edge_runtime.data.options import DataOptions

SIZE = 20, 20
PHOTO, SQUARE = Image.new("RGB", SIZE), np.pad(np.ones((10, 10), np.uint8), 5)
CORNERS = [[5, 5], [15, 5], [15, 15], [5, 15]]
LINE = "0 .25 .25 .75 .25 .75 .75 .25 .75"


def mask(*value):
    return Image.fromarray(np.uint8(SQUARE[..., None] * value).squeeze())


def drawn(label):
    return json.dumps({"imagePath": "x.jpg", "shapes": [{"label": label, "points": CORNERS}]})


@pytest.fixture
def write(tmp_path):
    def run(files):
        for name, content in files.items():
            (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content) if isinstance(content, str) else content.save(path)
        return tmp_path

    return run


@pytest.fixture
def areas(write):
    """Of the lesions in a.jpg and b.jpg."""

    def run(files, *lesion, **data_options):
        folder = find_split(write({"images/a.jpg": PHOTO, "images/b.jpg": PHOTO} | files), "train")
        examples = list_examples(folder, data_options=DataOptions(lesion, **data_options))
        return [example.truth(SIZE).lesion.sum() for example in examples]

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
            masks(mask(1), mask(1)) | {"train.txt": "a", "test.txt": "b"},
            [],
            "test.txt and train.txt name splits",
        ),
        (
            {"PixelLabelData/Label_1.png": mask(1), "PixelLabelData_1/Label_1.png": mask(1)}
            | {"pairs.csv": "image,label_file\na.jpg,C:\\d\\PixelLabelData_1\\Label_1.png"},
            ["1"],
            "line 2: names a mask in .*PixelLabelData_1",
        ),
        (
            {"images/a.json": drawn("ulcer"), "images/b.json": drawn("")},
            ["ulcer"],
            "b.jpg has a shape without a class",
        ),
        ({"labels/a.txt": LINE, "images/b.txt": LINE}, [], "b.jpg: is annotated in .*b.txt"),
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
        ({"labels/a.txt": LINE, "notes/b.txt": "Smoker", "small/b.jpg": PHOTO}, [], [100, 0]),
    ],
)
def test_outlines_that_only_look_so(areas, files, lesion, expected):
    assert areas(files, *lesion, unannotated_healthy=True) == expected


@pytest.mark.parametrize("names", [("train_set", "test_set"), ("Training", "Testing")])
def test_splits_are_not_classes(write, names):
    data = write({f"{split}/{label}/1.jpg": PHOTO for split in names for label in "ab"})
    assert [find_split(data, split).name for split in ("train", "test")] == list(names)


@pytest.mark.parametrize("place", ["{label}/{split}", "{split}_data/{label}"])
def test_splits_mixed_with_classes_are_not_merged(write, place):
    places = (place.format(split=s, label=label) for s in ("train", "test") for label in "ab")
    data = write({f"{each}/1.jpg": PHOTO for each in places})
    with pytest.raises(EdgeBayesError, match="arrange it as train/CLASS/"):
        list_examples(data, task_of(data))
