"""Annotations that could pass for something else: healthy tissue, an outline, or upright."""

import math

import numpy as np
import pytest
from PIL import Image, ImageOps

from edge_runtime import EdgeBayesError
from edge_runtime.data.formats.class_names import is_misspelling
from edge_runtime.data.formats.documents import read_documents
from edge_runtime.data.formats.drawings import drawing_notes
from edge_runtime.data.formats.mask_classes import mask_notes
from edge_runtime.data.options import DataOptions

TRIANGLE = np.array([[8, 6], [48, 6], [8, 36]])  # It covers 600 pixels.
LINE = "0 .1 .1 .6 .1 .1 .6"
LABEL_STUDIO = {"info": {"contributor": "Label Studio"}}
CORNER = np.pad(np.ones((10, 20), np.uint8), ((5, 45), (5, 55)))


def coco(shapes, size=(80, 60)):
    """`shapes` gives the classes and corners on each photo."""
    images = [
        {"id": n, "file_name": f"{n}.jpg", "width": size[0], "height": size[1]} for n in shapes
    ]
    annotations = [
        {"image_id": name, "category_id": label, "segmentation": [np.ravel(corners).tolist()]}
        for name, drawn in shapes.items()
        for label, corners in drawn.items()
    ]
    return {"images": images, "annotations": annotations}


def labelme(*labels):
    return {"imagePath": "", "shapes": [{"label": n, "points": TRIANGLE.tolist()} for n in labels]}


def tasks(annotations):
    value = {"points": [[10, 10], [60, 10], [10, 60]], "polygonlabels": ["ulcer"]}
    drawn = [{"result": [{"type": "polygonlabels", "value": value}]}]
    pairs = ("a", drawn), ("b", annotations)
    return [{"data": {"image": f"{name}.jpg"}, "annotations": each} for name, each in pairs]


def supervisely(*corners):
    objects = [{"classTitle": "x", "points": {"exterior": (c - 0.5).tolist()}} for c in corners]
    return {"size": {"width": 80, "height": 60}, "objects": objects}


GEOJSON = {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [TRIANGLE.tolist()]}}
EMPTY_GEOJSON = {"type": "FeatureCollection", "features": []}
CVAT = (
    '<annotations><image name="a.jpg" width="80" height="60"><polygon label="x" '
    'points="8,6;48,6;8,36"/></image><image name="b.jpg" width="80" height="60"/></annotations>'
)
UNFINISHED = {
    "COCO": ({"c.json": coco({"a": {"x": TRIANGLE}, "b": {}})}, "no outline"),
    "CVAT": ({"c.xml": CVAT}, "no outline"),
    "Supervisely": (
        {"annotations/a.jpg.json": supervisely(TRIANGLE), "annotations/b.jpg.json": supervisely()},
        "no outline",
    ),
    "unopened task": ({"p.json": tasks([])}, "no outline"),
    "skipped task": ({"p.json": tasks([{"result": [], "was_cancelled": True}])}, "no outline"),
    "missing YOLO file": ({"labels/a.txt": LINE}, "no annotation"),
    "Label Studio's YOLO": (
        {"labels/a.txt": LINE, "labels/b.txt": "", "notes.json": LABEL_STUDIO},
        "export JSON",
    ),
    "Label Studio's COCO": (
        {"c.json": coco({"a": {"x": TRIANGLE}, "b": {"background": TRIANGLE}}) | LABEL_STUDIO},
        "export JSON",
    ),
}
FINISHED = {
    "LabelMe": {"images/a.json": labelme("x"), "images/b.json": labelme()},
    "GeoJSON": {"annotations/a.geojson": GEOJSON, "annotations/b.geojson": []},
    "YOLO": {"labels/a.txt": LINE, "labels/b.txt": "\n"},
    "submitted task": {"p.json": tasks([{"result": []}])},
}


@pytest.fixture
def two(write, photo):
    write({"images/a.jpg": photo(), "images/b.jpg": photo()})


@pytest.mark.parametrize("name", UNFINISHED)
def test_a_photo_that_may_not_have_been_looked_at_is_not_healthy(two, areas, name):
    files, cause = UNFINISHED[name]
    with pytest.raises(EdgeBayesError, match=rf"^\S*b\.jpg: .*{cause}.*--unannotated-healthy"):
        areas(files)
    assert areas(files, unannotated_healthy=True) == {"a": 600, "b": 0}


@pytest.mark.parametrize("name", FINISHED)
def test_a_photo_that_was_saved_without_shapes_is_healthy(two, areas, name):
    assert areas(FINISHED[name]) == {"a": 600, "b": 0}


def test_files_that_are_all_empty_show_nothing(two, areas):
    with pytest.raises(EdgeBayesError, match=r"a\.geojson, and no photo has one"):
        areas({f"annotations/{name}.geojson": EMPTY_GEOJSON for name in "ab"})


@pytest.mark.parametrize("slip", ["ulcre", "Ulcers", "ulcer_2", "ulser"])
def test_a_misspelt_class_does_not_make_a_photo_healthy(two, areas, slip):
    files = {"images/a.json": labelme("ulcer"), "images/b.json": labelme(slip)}
    with pytest.raises(EdgeBayesError, match=f'b.json: the class "{slip}" looks like a missp'):
        areas(files, lesion="ulcer", unannotated_healthy=True)
    assert areas(files, lesion=["ulcer", slip]) == {"a": 600, "b": 600}


@pytest.mark.parametrize(
    "names",
    [
        ("normal", "abnormal"),
        ("lesion", "no lesion"),
        ("malignant", "premalignant"),
        ("leukoplakia", "erythroplakia"),
        ("grade 1", "grade 2"),
        ("stage i", "stage ii"),
        ("10", "100"),
    ],
)
def test_classes_that_only_look_alike(names):
    assert not is_misspelling(*names)


def test_a_misspelt_class_of_masks_is_refused(two, areas):
    files = {"masks/a.png": Image.fromarray(CORNER), "masks/b.png": Image.fromarray(CORNER * 2)}
    with pytest.raises(EdgeBayesError, match='"ulcre" looks like a misspelling'):
        areas(files | {"class_names.txt": "background\nulcer\nulcre"}, lesion="ulcer")


def test_a_title_does_not_shift_the_classes_of_a_label_map(two, areas):
    files = {"masks/a.png": Image.fromarray(CORNER), "masks/b.png": Image.fromarray(CORNER * 2)}
    text = "Classes\nbackground:0,0,0::\nulcer:9,0,0::\ntooth:0,9,0::"
    with pytest.raises(EdgeBayesError, match=r"labelmap\.txt: the line 'Classes' is not"):
        areas(files | {"labelmap.txt": text}, lesion="ulcer")


def test_unused_classes_are_named(write, tmp_path):
    write({"a.json": labelme("ulcer", "tooth", "tooth"), "a.png": Image.fromarray(CORNER * 2 + 1)})
    entries = read_documents([tmp_path / "a.json"], {"a"}).entries
    assert drawing_notes(entries, DataOptions(("ulcer",)))[0].endswith(": tooth (2)")
    assert mask_notes([tmp_path / "a.png"], [], DataOptions(("3",)))[0].endswith(": 1")


@pytest.mark.parametrize(
    "corners, message",
    [(TRIANGLE / (80, 60), "from 0 to 1"), ([[9, 9], [20, 9], [30, 9]], "covers no pixel")],
)
def test_an_outline_that_would_vanish_is_refused(areas, photo, corners, message):
    with pytest.raises(EdgeBayesError, match=f"c.json: a.jpg: .*{message}"):
        areas({"images/a.jpg": photo(), "c.json": coco({"a": {"x": corners}})})


def turned_box(degrees):
    cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    corners = np.array([[-20, -10], [20, -10], [20, 10], [-20, 10]])
    return corners @ [[cosine, sine], [-sine, cosine]] + (40, 30)


@pytest.mark.parametrize("format", ["COCO", "YOLO"])
def test_boxes_stored_as_polygons_are_recognised(write, tmp_path, format):
    def files(shapes):
        if format == "COCO":  # With whole pixels, and the first corner repeated.
            closed = {n: {"x": np.vstack([c, c[:1]]).round()} for n, c in shapes.items()}
            return {"c.json": coco(closed)}
        lines = {n: " ".join(map(str, (c / (80, 60)).ravel())) for n, c in shapes.items()}
        return {f"labels/{name}.txt": f"0 {line}" for name, line in lines.items()}

    def notes(shapes):
        write(files(shapes))
        documents = read_documents([tmp_path / name for name in files(shapes)], set(shapes))
        return drawing_notes(documents.entries, DataOptions())

    boxes = {f"p{number}": turned_box(number * 15) for number in range(12)}
    outlines = {name: corners + np.eye(4, 2) * 6 for name, corners in boxes.items()}
    assert notes(boxes)[0].startswith("12 of 12 lesions are boxes")
    assert notes(outlines | {"p1": boxes["p1"]})[0].startswith("1 of 12 lesions are boxes")
    assert notes(outlines) == []


def with_orientation(values, orientation):
    image = Image.fromarray(values)
    image.getexif()[0x0112] = orientation
    return image


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize("ending", ["jpg", "png", "tif"])
def test_a_mask_whose_turn_cannot_be_told(truths, photo, orientation, ending):
    stored = CORNER[:, :60] * 255
    upright = np.asarray(ImageOps.exif_transpose(with_orientation(stored, orientation)))
    files = {f"images/a.{ending}": photo(orientation, (60, 60))}
    with pytest.raises(EdgeBayesError, match=r"a\.png: .*--drawn-on upright or --drawn-on stored"):
        truths(files | {"masks/a.png": Image.fromarray(stored)})
    for mask, drawn_on in [
        (Image.fromarray(stored), "stored"),
        (Image.fromarray(upright), "upright"),
        (with_orientation(stored, orientation), None),
    ]:
        found = truths({"masks/a.png": mask}, drawn_on=drawn_on)["a"].lesion
        np.testing.assert_array_equal(found, upright > 0)
    assert not truths({"masks/a.png": Image.new("L", (60, 60))})["a"].lesion.any()


def test_the_size_tells_a_quarter_turn(truths, photo):
    upright = np.rot90(CORNER, -1)
    files = {"images/a.jpg": photo(6), "masks/a.png": Image.fromarray(upright)}
    for drawn_on in (None, "stored"):
        np.testing.assert_array_equal(truths(files, drawn_on=drawn_on)["a"].lesion, upright)
    with pytest.raises(EdgeBayesError, match=r"is 80x60, but its photo is 60x80 .*--drawn-on"):
        truths({"masks/a.png": Image.fromarray(CORNER)})
    np.testing.assert_array_equal(truths({}, drawn_on="stored")["a"].lesion, upright)


@pytest.mark.parametrize(
    "files", [{"labels/a.txt": LINE}, {"c.json": coco({"a": {"x": TRIANGLE}})}]
)
def test_shapes_whose_turn_cannot_be_told(truths, photo, files):
    with pytest.raises(EdgeBayesError, match="--drawn-on"):
        truths({"images/a.jpg": photo(3)} | files)
    upright, stored = (truths({}, drawn_on=way)["a"].lesion for way in ("upright", "stored"))
    assert upright[10, 10] and (stored == np.rot90(upright, 2)).all()


@pytest.mark.parametrize("orientation", [3, 6, 8])
@pytest.mark.parametrize(
    "files",
    [{"c.json": coco({"a": {"x": TRIANGLE}}) | LABEL_STUDIO}, {"p.json": tasks([])[:1]}],
    ids=["COCO", "JSON"],
)
def test_label_studio_draws_on_the_upright_photo(truths, photo, orientation, files):
    lesion = truths({"images/a.jpg": photo(orientation)} | files)["a"].lesion
    y, x = (np.indices(lesion.shape) + 0.5) / np.reshape(lesion.shape, (2, 1, 1))
    assert lesion.shape == ((60, 80) if orientation == 3 else (80, 60))
    np.testing.assert_array_equal(lesion, (x > 0.1) & (y > 0.1) & (x + y < 0.7))


@pytest.fixture
def matlab(truths, photo):
    """Read a MATLAB mask whose first `count` pixels are painted with a second class."""

    def run(count, **keywords):
        values = CORNER.copy()
        values.flat[np.flatnonzero(values == 0)[:count]] = 2
        files = {"images/a.jpg": photo(), "PixelLabelData/Label_1_a.png": Image.fromarray(values)}
        ignored = truths(files, lesion=1, **keywords)["a"].ignored
        return 0 if ignored is None else ignored.sum()

    return run


def test_matlabs_zero_is_ignored_only_where_the_background_was_painted(matlab):
    assert (matlab(0), matlab(1), matlab(4500)) == (0, 0, 100)
    with pytest.raises(EdgeBayesError, match=r"90% of the pixels .*--ignore none.*--ignore 0"):
        matlab(460)
    assert (matlab(460, ignore="none"), matlab(460, ignore=0)) == (0, 4140)


def test_masks_of_every_split_hold_the_same_class(truths, photo):
    files = {}
    for split, value in ("train", 1), ("val", 2):
        files[f"{split}/images/{split}1.jpg"] = photo()
        files[f"{split}/masks/{split}1.png"] = Image.fromarray(CORNER * value)
    with pytest.raises(
        EdgeBayesError, match=r"val1\.png: holds the class 2, and train1\.png holds 1"
    ):
        truths(files, split="val")


def test_a_near_black_mask_among_white_ones_is_no_lesion(two, areas):
    soft = Image.fromarray(CORNER * 255).resize((40, 30)).resize((80, 60))
    with pytest.raises(EdgeBayesError, match=r"b\.png: holds the class 9, and a\.png holds 255"):
        areas({"masks/a.png": soft, "masks/b.png": Image.new("L", (80, 60), 9)})
