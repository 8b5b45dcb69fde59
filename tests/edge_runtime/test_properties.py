"""What must hold for any input to the readers that we wrote, and to the moments."""

import csv
import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from matplotlib.path import Path as Polygon
from PIL import Image
from pycocotools import mask as coco_mask

from edge_runtime import EdgeBayesError
from edge_runtime.data.dataset import read_dataset
from edge_runtime.data.formats.mask_classes import MaskReader
from edge_runtime.data.formats.readers import coco
from edge_runtime.data.formats.shapes import fill, paste
from edge_runtime.data.options import DataOptions
from edge_runtime.data.site_matrix import read_site_matrix
from edge_runtime.data.tables import read_table, write_table
from edge_runtime.model_file import read_model
from edge_runtime.sampling.moments import moments

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=80,
    suppress_health_check=list(HealthCheck),
)
sides = st.tuples(st.integers(1, 24), st.integers(1, 24))
cells = st.text(st.characters(exclude_categories=["Cc", "Cs", "Zl", "Zp"]), min_size=1, max_size=8)
rows = st.lists(st.lists(cells.map(str.strip).filter(bool), min_size=2, max_size=2), max_size=5)
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4)
junk = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(cells, inner, max_size=2),
    max_leaves=8,
)

CORNERS = [[1, 1], [7, 1], [4, 5]]
DOCUMENTS = [
    {
        "images": [{"id": 1, "file_name": "a.png", "width": 8, "height": 6}],
        "categories": [{"id": 1, "name": "x"}],
        "annotations": [
            {"image_id": 1, "category_id": 1, "segmentation": outline}
            for outline in ([[1, 1, 7, 1, 4, 5]], {"size": [6, 8], "counts": [40, 8]})
        ],
    },
    {
        "imagePath": "a.png",
        "imageWidth": 8,
        "imageHeight": 6,
        "shapes": [{"label": "x", "points": CORNERS, "shape_type": "polygon"}],
    },
    {
        "a": {
            "filename": "a.png",
            "regions": [
                {
                    "shape_attributes": {"name": "circle", "cx": 4, "cy": 3, "r": 2},
                    "region_attributes": {"k": "x"},
                }
            ],
        }
    },
]
TEXTS = {
    "a.xml": '<annotations><image name="a.png" width="8" height="6"><polygon label="x" '
    'points="1,1;7,1;4,5"/><mask label="x" rle="1,3" left="0" top="0" width="2" height="2"/>'
    "</image></annotations>",
    "labels/a.txt": "0 0.1 0.1 0.9 0.1 0.5 0.9\n",
}


def read_or_refuse(folder, name, text):
    Image.new("RGB", (8, 6)).save(folder / "a.png")
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(text, encoding="utf-8")
    try:
        examples = read_dataset(folder, "segmentation").split("train").checked()
        assert examples[0].truth((8, 6)).lesion.shape == (6, 8)
    except EdgeBayesError as error:
        assert str(folder) in str(error)


@seeded
@given(
    arrays(
        np.float32, st.tuples(st.integers(1, 300), st.just(3)), elements=st.floats(0, 1, width=32)
    )
)
def test_the_moments_are_numpys(maps):
    mean, deviation, count = moments(maps.copy())
    assert count == len(maps)
    np.testing.assert_allclose(mean, maps.mean(axis=0, dtype=float), atol=1e-5)
    np.testing.assert_allclose(deviation, maps.std(axis=0, dtype=float), atol=1e-4)


@seeded
@given(arrays(bool, sides))
def test_cocos_own_run_lengths_decode(mask):
    text = coco_mask.encode(np.asfortranarray(mask))["counts"].decode()
    np.testing.assert_array_equal(coco._decode(text, mask.shape, mask.shape[::-1])[2], mask)


@seeded
@given(st.integers(0, 2**32), st.integers(3, 12))
def test_a_polygon_holds_the_pixels_whose_centres_are_inside(seed, count):
    corners = np.random.default_rng(seed).uniform(-0.2, 1.2, (count, 2)) * (30, 20)
    paste(lesion := np.zeros((20, 30), bool), fill(corners, (30, 20)), True)
    centres = np.mgrid[:20, :30][::-1].reshape(2, -1).T + 0.5
    np.testing.assert_array_equal(lesion.ravel(), Polygon(corners).contains_points(centres))


@seeded
@given(arrays(bool, sides), st.tuples(*[st.integers(0, 255)] * 3).filter(any), st.booleans())
def test_any_colour_on_black_is_the_lesion(tmp_path, mask, colour, grey):
    Image.fromarray(np.uint8(mask * max(colour) if grey else mask[..., None] * colour)).save(
        tmp_path / "a.png"
    )
    reader = MaskReader(DataOptions(), [], [])
    np.testing.assert_array_equal(reader.read(tmp_path / "a.png")[0].lesion, mask)


@seeded
@given(rows, st.sampled_from(",;\t|"), st.sampled_from(["utf-8", "utf-8-sig"]), st.booleans())
def test_a_table_reads_back_however_it_was_saved(tmp_path, rows, delimiter, encoding, titled):
    rows = [row for row in rows if not any(cell.startswith("'") for cell in row)]
    with (tmp_path / "a.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(
            [["List"], []] * titled + [[" IMAGE", "Group "], *rows, []]
        )
    write_table(tmp_path / "b.csv", [["image", "group"], *rows])
    for name in ("a.csv", "b.csv"):
        assert [row for _, row in read_table(tmp_path / name, ["image", "group"])] == rows


@seeded
@given(st.text(',;"\n 01ab?', max_size=30))
def test_any_matrix_is_read_or_refused(tmp_path, body):
    (tmp_path / "sites.csv").write_text(f"label,lip\n{body}")
    with suppress(EdgeBayesError):
        assert read_site_matrix(tmp_path / "sites.csv", ["a"], ["lip"]) == {"lip": ["a"]}


@pytest.mark.parametrize("document", DOCUMENTS, ids=["COCO", "LabelMe", "VIA"])
@seeded
@given(st.lists(st.integers(0, 20), min_size=1, max_size=6), junk)
def test_json_with_any_value_changed_is_read_or_refused(tmp_path, document, steps, value):
    def changed(node, steps):
        if not steps or not isinstance(node, dict | list):
            return value
        place = list(node if isinstance(node, dict) else range(len(node)))[steps[0] % len(node)]
        copy = node.copy()
        copy[place] = changed(node[place], steps[1:])
        return copy

    read_or_refuse(tmp_path, "a.json", json.dumps(changed(document, steps)))


@pytest.mark.parametrize("name", TEXTS)
@seeded
@given(st.integers(0, 10**6), st.integers(0, 3), st.text('0123456789-.,;e "nainf', max_size=5))
def test_text_with_any_stretch_changed_is_read_or_refused(tmp_path, name, place, length, new):
    text, place = TEXTS[name], place % len(TEXTS[name])
    read_or_refuse(tmp_path, name, text[:place] + new + text[place + length :])


@seeded
@given(st.integers(1, 400) | st.integers(1, 10**6), st.integers(1, 255), st.booleans())
def test_a_damaged_model_is_refused_or_unchanged(model, tmp_path, from_end, flip, cut):
    content = bytearray(model.read_bytes())
    place = -from_end % len(content)
    content[place] ^= flip
    (tmp_path / "m.tflite").write_bytes(content[:place] if cut else content)
    with suppress(EdgeBayesError):
        assert read_model(tmp_path / "m.tflite") == read_model(model)
