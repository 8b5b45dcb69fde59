"""Draft outlines, and what comes back from each labelling tool."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from pycocotools.coco import COCO
from scipy.ndimage import binary_fill_holes

from edge_runtime import EdgeBayesError
from edge_runtime.data.formats.contours import trace
from edge_runtime.data.formats.drafts import Draft, draft_files

Y, X = np.mgrid[:240, :320]
RING = (np.hypot(X - 100, Y - 120) < 60) & (np.abs(np.hypot(X - 100, Y - 120) - 20) > 8)
MASK = RING | (np.hypot((X - 310) / 2, Y - 30) < 20)
DRAFTS = [Draft("a 1+é.jpg", (320, 240), MASK), Draft("b.jpg", (320, 240), np.zeros_like(MASK))]
A, COCO_FILE = "a 1+é", "annotations/instances_default.json"


@pytest.fixture
def suggest(write, photo):
    def run(format, drafts=DRAFTS):
        files = draft_files(drafts, format)
        write(files | {f"images/{each.name}": photo(size=each.size) for each in drafts})
        return {path: content.decode() for path, content in files.items()}

    return run


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


@pytest.mark.parametrize("format", ["coco", "labelme"])
def test_drafts_are_labels_only_on_request(suggest, truths, format):
    suggest(format)
    with pytest.raises(EdgeBayesError, match=r"(?s)é\.jpg: .*--accept-drafts.*b\.jpg: .*draft"):
        truths({}, unannotated_healthy=True)
    with pytest.raises(EdgeBayesError, match=r"^\S*b\.jpg: has an empty draft"):
        truths({}, accept_drafts=True)
    found = truths({}, accept_drafts=True, unannotated_healthy=True)
    assert dice(found[A].lesion, binary_fill_holes(MASK)) > 0.98
    assert not found["b"].lesion.any()


@pytest.mark.parametrize("scale", [0.25, 5])
def test_a_mask_of_any_resolution_gives_a_few_corners_on_the_photo(suggest, truths, scale):
    rows, columns = (np.arange(0.5, side * scale) // scale for side in MASK.shape)
    mask = MASK[np.ix_(rows.astype(int), columns.astype(int))]
    (text,) = suggest("labelme", [Draft("a.jpg", (320, 240), mask)]).values()
    corners = [len(shape["points"]) for shape in json.loads(text)["shapes"]]
    assert len(corners) == 2 and 8 <= min(corners) <= max(corners) <= 40
    assert dice(truths({}, accept_drafts=True)["a"].lesion, binary_fill_holes(MASK)) > 0.94


@settings(derandomize=True, database=None, deadline=None)
@given(arrays(bool, st.tuples(st.integers(1, 12), st.integers(1, 12))))
def test_any_mask_is_traced_within_its_frame(mask):
    polygons = trace(mask, 5)
    assert bool(polygons) == mask.any() and len(polygons) <= 5
    for corners in polygons:
        assert len(corners) >= 4 and (corners >= 0).all() and (corners <= mask.shape[::-1]).all()


def test_cocos_own_reader_draws_the_same_outline(suggest, tmp_path):
    suggest("coco")
    coco = COCO(tmp_path / COCO_FILE)
    drawn = sum(map(coco.annToMask, coco.imgToAnns[1]))
    assert dice(drawn > 0, binary_fill_holes(MASK)) > 0.98
    assert sum(each["area"] for each in coco.imgToAnns[1]) == pytest.approx(drawn.sum(), rel=0.01)


def test_a_labelme_draft_is_a_label_once_every_shape_has_its_class(suggest, areas):
    files = suggest("labelme")
    a, b = files.values()
    with pytest.raises(EdgeBayesError, match=r"^[^\n]*é\.jpg: has a model-labelled draft[^\n]*$"):
        healthy = b.replace("model-labelled-empty", "background")
        areas(
            {f"images/{A}.json": a.replace("model-labelled", "ulcer", 1), "images/b.json": healthy}
        )
    found = areas({f"images/{A}.json": a.replace("model-labelled", "ulcer")})
    assert found == {A: pytest.approx(binary_fill_holes(MASK).sum(), rel=0.03), "b": 0}


def test_an_export_from_cvat_replaces_the_drafts_that_were_checked(suggest, areas):
    def export(first, second):
        shape = '<polygon label="{}" source="file" points="0,0;20,0;0,10"/>'.format
        image = '<image name="{}.jpg" width="320" height="240">{}</image>'.format
        images = image(A, shape(first)) + image("b", shape(second) if second else "")
        return {COCO_FILE: "{}", "annotations.xml": f"<annotations>{images}</annotations>"}

    files = suggest("coco")
    with pytest.raises(EdgeBayesError, match=r"^\S*b\.jpg: has a model-labelled draft"):
        areas(export("lesion", "model-labelled-empty"), unannotated_healthy=True)
    with pytest.raises(EdgeBayesError, match=r"^\S*b\.jpg: has no outline"):
        areas(export("lesion", None))
    assert areas(export("lesion", "background") | {COCO_FILE: files[COCO_FILE]}) == {A: 100, "b": 0}


def test_a_label_studio_draft_is_a_label_once_it_is_submitted(suggest, areas):
    tasks = json.loads(suggest("coco")["label-studio.json"])

    def export(*lead_times):
        for task, seconds in zip(tasks, lead_times, strict=False):
            result = task["predictions"][0]["result"]
            task["annotations"] = [{"result": result, "parent_prediction": 1, "lead_time": seconds}]
        return {"project-1.json": tasks}

    with pytest.raises(EdgeBayesError, match=r"^\S*b\.jpg: has a model-labelled draft"):
        areas(export(4.2), unannotated_healthy=True)
    # Turning predictions into annotations in bulk takes nobody's time.
    with pytest.raises(EdgeBayesError, match=r"^\S*b\.jpg: has a model-labelled draft"):
        areas(export(4.2, None), unannotated_healthy=True)
    expected = pytest.approx(binary_fill_holes(MASK).sum(), rel=0.03)
    assert areas(export(4.2, 1.5)) == {A: expected, "b": 0}


def test_drafts_that_were_exported_as_masks_stay_drafts(areas, photo):
    files = {
        "images/a.jpg": photo(size=(320, 240)),
        "masks/a.png": Image.fromarray(np.uint8(MASK[..., None] * (250, 0, 0))),
        "labelmap.txt": "background:0,0,0::\nlesion:0,250,0::\nmodel-labelled:250,0,0::",
    }
    with pytest.raises(EdgeBayesError, match=r"a\.png: holds a model-labelled draft"):
        areas(files)
    assert areas(files, accept_drafts=True) == {"a": MASK.sum()}


@pytest.mark.parametrize("format", ["coco", "labelme"])
def test_removing_a_photo_removes_its_draft(suggest, truths, tmp_path, format):
    suggest(format)
    (tmp_path / "images/b.jpg").unlink()
    assert truths({}, accept_drafts=True).keys() == {A}


def test_drafts_whose_files_would_collide_are_refused():
    with pytest.raises(ValueError, match="names that differ"):
        draft_files([DRAFTS[1], DRAFTS[1]._replace(name="B.png")], "labelme")
