"""What is particular to Label Studio, GeoJSON, Supervisely and YOLO."""

import base64
import io
import itertools
import zlib

import numpy as np
import pytest
from PIL import Image

from edge_runtime import EdgeBayesError

Y, X = np.mgrid[:60, :80] + 0.5
DISC = np.hypot(X - 30, Y - 25) < 14
SQUARE, HOLE = [[10, 10], [50, 10], [50, 40], [10, 40]], [[20, 20], [30, 20], [30, 30], [20, 30]]
TRIANGLE = {"points": [[10, 10], [60, 10], [10, 60]], "polygonlabels": ["ulcer"]}


def region(kind, value, size=(80, 60), **more):
    return {
        "type": kind,
        "original_width": size[0],
        "original_height": size[1],
        "value": value,
    } | more


def task(*results, image="/data/upload/1/0a1b2c3d-a.jpg", **more):
    return {"data": {"image": image}, "annotations": [{"result": list(results)} | more]}


def brush(mask, colour):
    """Code an RGBA image as Label Studio does: repeated values as runs, and others as lists."""
    values = (mask[..., None] * np.array([*colour, 255])).ravel().tolist()
    bits = f"{len(values):032b}{7:05b}" + "".join(f"{width - 1:04b}" for width in (3, 4, 8, 16))
    runs = [list(run) for _, run in itertools.groupby(values)]
    for repeated, group in itertools.groupby(runs, lambda run: len(run) > 1):
        for run in group if repeated else [list(itertools.chain(*group))]:
            index, width = (0, 3) if len(run) <= 8 else (3, 16)
            bits += f"{repeated:b}{index:02b}{len(run) - 1:0{width}b}"
            bits += "".join(f"{value:08b}" for value in (run[:1] if repeated else run))
    return [int(bits[start : start + 8].ljust(8, "0"), 2) for start in range(0, len(bits), 8)]


@pytest.fixture
def lesion(truths, photo):
    return lambda files, **keywords: (
        truths({"images/a.jpg": photo()} | files, **keywords)["a"].lesion
    )


@pytest.mark.parametrize("colour", [(255, 255, 255), (200, 30, 90)])
def test_label_studios_brush(lesion, colour):
    value = {"format": "rle", "rle": brush(DISC, colour), "brushlabels": ["ulcer"]}
    np.testing.assert_array_equal(lesion({"p.json": [task(region("brushlabels", value))]}), DISC)
    for changed, message in [(value["rle"][:-9], "cut short"), (brush(DISC[1:], colour), "80x60")]:
        with pytest.raises(EdgeBayesError, match=f"p.json: a.jpg: its ulcer .*{message}"):
            lesion({"p.json": [task(region("brushlabels", value | {"rle": changed}))]})


@pytest.mark.parametrize(
    "kind, value, expected",
    [
        (
            "ellipselabels",
            {"x": 50, "y": 50, "radiusX": 25, "radiusY": 10, "rotation": 90},
            np.hypot((X - 40) / 6, (Y - 30) / 20) < 1,
        ),
        (
            "rectanglelabels",
            {"x": 50, "y": 10, "width": 25, "height": 10, "rotation": 90},
            (abs(X - 37) < 3) & (abs(Y - 16) < 10),
        ),
    ],
)
def test_label_studios_shapes_turn_in_pixels(lesion, kind, value, expected):
    found = lesion({"p.json": [task(region(kind, value | {kind: ["ulcer"]}))]})
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    "content",
    [
        [task(region("polygonlabels", TRIANGLE), {"type": "choices", "value": {"choices": ["x"]}})],
        task(region("polygonlabels", TRIANGLE), image="/data/local-files/?d=clinic%201/a.jpg"),
        [task(region("polygonlabels", TRIANGLE, (800, 600)), image="s3://bucket/a.jpg?key=1")],
        [
            task(
                region("polygon", {"points": TRIANGLE["points"]}, id="x"),
                region("labels", {"points": TRIANGLE["points"], "labels": ["ulcer"]}, id="x"),
            )
        ],
        [
            {
                "image": "a.jpg",
                "annotation_id": 1,
                "annotator": 1,
                "label": [region("", {}) | TRIANGLE],
            }
        ],
    ],
    ids=["with a choice", "one task", "resized", "labels apart", "JSON-MIN"],
)
def test_label_studios_ways_to_save_a_polygon(lesion, content):
    expected = (X > 8) & (Y > 6) & ((X - 8) / 40 + (Y - 6) / 30 < 1)
    np.testing.assert_array_equal(lesion({"p.json": content}, lesion="ulcer"), expected)


def test_label_studios_upload_names_find_the_original_photos(areas, photo):
    uploaded = task(
        region("polygonlabels", TRIANGLE), image="/data/upload/1/0a1b2c3d-My_photo_2.jpg"
    )
    assert areas({"images/My photo (2).jpg": photo(), "p.json": [uploaded]}) == {
        "My photo (2)": 600
    }


def test_of_two_annotations_only_a_ground_truth_is_chosen(lesion):
    both = task(region("polygonlabels", TRIANGLE))
    both["annotations"].append({"result": []})
    with pytest.raises(EdgeBayesError, match=r"a\.jpg: .*2 annotations"):
        lesion({"p.json": [both]}, unannotated_healthy=True)
    both["annotations"][0]["ground_truth"] = True
    assert lesion({"p.json": [both]}).sum() == 600


def test_label_studios_csv_is_named(lesion):
    text = 'annotation_id,image,label\n1,a.jpg,"[{""original_width"": 80}]"'
    with pytest.raises(EdgeBayesError, match=r"p\.csv: is Label Studio's CSV export; export JSON"):
        lesion({"p.csv": text})


def feature(kind, coordinates, name="Tumor"):
    geometry = {"type": kind, "coordinates": coordinates}
    return {
        "type": "Feature",
        "geometry": geometry,
        "properties": {"classification": {"name": name}},
    }


ISLAND = [[22, 22], [25, 22], [25, 25], [22, 25]]
FEATURES = [feature("MultiPolygon", [[ISLAND], [SQUARE, HOLE]]), feature("Point", [1, 1], "Pin")]


@pytest.mark.parametrize(
    "files",
    [
        {"annotations/a.geojson": {"type": "FeatureCollection", "features": FEATURES}},
        {"images/a.jpg.geojson": FEATURES},
        {"annotations/a.json": FEATURES[0]},
    ],
)
def test_geojson_with_holes_and_islands(lesion, files):
    assert lesion(files, lesion="tumor").sum() == 1200 - 100 + 9


def supervisely(*objects):
    objects = [{"classTitle": "ulcer"} | each for each in objects]
    content = {
        "description": "",
        "tags": [],
        "size": {"height": 60, "width": 80},
        "objects": objects,
    }
    return {"annotations/a.jpg.json": content, "meta.json": {"classes": [], "tags": []}}


@pytest.mark.parametrize("pack", [zlib.compress, bytes])
def test_superviselys_bitmap(lesion, pack):
    image = Image.fromarray(np.uint8(DISC[5:, 10:]))
    image.putpalette([0, 0, 0, 255, 255, 255])
    image.save(file := io.BytesIO(), "PNG", transparency=0)
    bitmap = {"origin": [10, 5], "data": base64.b64encode(pack(file.getvalue())).decode()}
    found = lesion(supervisely({"geometryType": "bitmap", "bitmap": bitmap}))
    np.testing.assert_array_equal(found, DISC)


@pytest.mark.parametrize(
    "kind, points, area",
    [
        ("polygon", {"exterior": SQUARE, "interior": [HOLE]}, 1100),
        ("rectangle", {"exterior": [[10, 10], [19, 14]], "interior": []}, 50),
    ],
)
def test_superviselys_shapes(lesion, kind, points, area):
    assert lesion(supervisely({"geometryType": kind, "points": points})).sum() == area


@pytest.mark.parametrize(
    "text",
    [
        "names: [tooth, ulcer]",
        "{names: {0: tooth, 1: ulcer}}",
        '"names":\n- tooth\n- ulcer\n# kpt_shape: [4, 2]',
        "  path: .\n  names:\n    1: ulcer",
    ],
)
def test_yolos_names_in_any_yaml(lesion, text):
    files = {"labels/a.txt": "1 .1 .1 .6 .1 .1 .6", "data.yaml": text}
    assert lesion(files, lesion="ulcer").sum() == 600


def test_quoted_key_points_are_refused(lesion):
    files = {
        "labels/a.txt": "0 .1 .1 .6 .1 .1 .6",
        "data.yaml": '{"kpt_shape": [1, 2], names: [a]}',
    }
    with pytest.raises(EdgeBayesError, match="describes key points"):
        lesion(files)
