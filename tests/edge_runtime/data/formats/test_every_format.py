"""One data set, written as each labelling tool writes it."""

import base64
import io
import itertools
import json
from functools import partial

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask
from scipy.ndimage import binary_dilation, binary_erosion

from edge_runtime import EdgeBayesError
from edge_runtime.data.dataset import read_dataset
from edge_runtime.data.options import DataOptions
from edge_runtime.data.tables import write_table

WIDTH, HEIGHT = SIZE = 80, 60
ULCER, TOOTH = (
    [[12.3, 9.1], [47.8, 14.2], [33.4, 27.5], [40.2, 50.6], [9.7, 38]],
    [[60, 5], [75, 5], [70, 25]],
)
PHOTOS = {"ulcer 1": {"ulcer": ULCER, "tooth": TOOTH}, "здоров": {"tooth": TOOTH}}
NUMBERS = {"ulcer": 2, "tooth": 3}


def pixels_of(corners):
    encoded = coco_mask.frPyObjects([np.ravel(corners).tolist()], HEIGHT, WIDTH)
    return coco_mask.decode(encoded)[..., 0] > 0


LESION = pixels_of(ULCER)
EDGE = binary_dilation(LESION) & ~binary_erosion(LESION)


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, Image.Image):
        content.save(path)
    else:
        path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")


def photos(folder):
    for name in PHOTOS:
        save(folder / f"{name}.JPG", Image.new("RGB", SIZE))


def numbered(shapes, rest=0):
    values = np.full((HEIGHT, WIDTH), rest, np.uint8)
    for label, corners in shapes.items():
        values[pixels_of(corners)] = NUMBERS[label]
    return Image.fromarray(values)


def runs(values):
    return [0] * int(values[0]) + [len(list(run)) for _, run in itertools.groupby(values)]


def masks(root, photo_folder="images", pattern="masks/{}.png"):
    photos(root / photo_folder)
    for name, shapes in PHOTOS.items():
        save(root / pattern.format(name), numbered(shapes))
    return "2"


def colours(root):
    photos(root / "images")
    for name, shapes in PHOTOS.items():
        image = numbered(shapes)
        image.putpalette([0] * 6 + [255, 0, 0, 0, 0, 255])
        save(root / f"masks/{name}.png", image.convert("RGB"))
    return "#FF0000"


def voc(root):
    photos(root / "JPEGImages")
    save(root / "JPEGImages/of val.jpg", Image.new("RGB", SIZE))
    save(root / "SegmentationClass/of val.png", numbered({}))
    save(root / "ImageSets/Segmentation/train.txt", "\r\n".join(PHOTOS))
    save(root / "ImageSets/Segmentation/val.txt", "of val")
    save(
        root / "labelmap.txt",
        "# label:color\nbackground:0,0,0::\nlip:1,1,1::\nulcer:9,0,0::\ntooth:0,9,0::",
    )
    for name, shapes in PHOTOS.items():
        image = numbered(shapes)
        image.putpalette(bytes(range(256)) * 3)
        image.putpixel((0, 0), 255)
        save(root / f"SegmentationClass/{name}.png", image)


def matlab(root, pairs=True):
    photos(root / "images")
    names = {name: f"Label_{9 - n}" + f"_{name}" * (not pairs) for n, name in enumerate(PHOTOS)}
    for name, shapes in PHOTOS.items():
        image = numbered(shapes, rest=1)
        image.putpixel((0, 0), 0)
        save(root / f"PixelLabelData/{names[name]}.png", image)
    if pairs:
        write_table(root / "pairs.csv", [("image", "label_file"), *names.items()])
    return "2"


def coco(root, outline=lambda corners: [np.ravel(corners).tolist()], place="images", file="a.json"):
    photos(root / place)
    images = [
        {"id": n, "file_name": f"{x}.JPG", "width": WIDTH, "height": HEIGHT}
        for n, x in enumerate(PHOTOS)
    ]
    annotations = [
        {"image_id": n, "category_id": NUMBERS[label], "segmentation": outline(corners)}
        for n, shapes in enumerate(PHOTOS.values())
        for label, corners in shapes.items()
    ]
    categories = [{"id": number, "name": label} for label, number in NUMBERS.items()]
    save(root / file, {"images": images, "annotations": annotations, "categories": categories})


def listed_runs(corners):
    return {"size": [HEIGHT, WIDTH], "counts": runs(pixels_of(corners).T.ravel())}


def packed_runs(corners):
    encoded = coco_mask.encode(np.asfortranarray(pixels_of(corners)))
    return encoded | {"counts": encoded["counts"].decode()}


def labelme(root, shape=lambda corners: {"points": corners, "shape_type": "polygon"}):
    photos(root)
    for name, shapes in PHOTOS.items():
        drawn = [{"label": label, **shape(corners)} for label, corners in shapes.items()]
        save(root / f"{name}.json", {"shapes": drawn, "imagePath": "..\\before renaming.jpg"})


def labelme_bitmap(corners):
    Image.fromarray(pixels_of(corners)[3:, 4:]).save(file := io.BytesIO(), "PNG")
    text = base64.b64encode(file.getvalue()).decode()
    return {"points": [[4, 3], [79, 59]], "shape_type": "mask", "mask": text}


def via_files():
    def region(label, corners):
        xs, ys = zip(*corners, strict=True)
        shape = {"name": "polygon", "all_points_x": xs, "all_points_y": ys}
        return {"shape_attributes": shape, "region_attributes": {"kind": label, "note": ""}}

    return {
        f"{name}.JPG123": {
            "filename": f"{name}.JPG",
            "regions": [region(*p) for p in shapes.items()],
        }
        for name, shapes in PHOTOS.items()
    }


def via(root, wrap=lambda files: files):
    photos(root / "images")
    save(root / "images/via_export.json", wrap(via_files()))


def via_csv(root):
    photos(root)
    rows = [
        (f["filename"], *map(json.dumps, r.values()))
        for f in via_files().values()
        for r in f["regions"]
    ]
    write_table(
        root / "via.csv", [("filename", "region_shape_attributes", "region_attributes"), *rows]
    )


def via_3(root):
    photos(root)
    project = {"attribute": {"1": {"options": {str(n): label for label, n in NUMBERS.items()}}}}
    project |= {"file": {}, "view": {}, "metadata": {}}
    for n, (name, shapes) in enumerate(PHOTOS.items()):
        project["file"][str(n)], project["view"][str(n)] = (
            {"fname": f"{name}.JPG"},
            {"fid_list": [n]},
        )
        for label, corners in shapes.items():
            entry = {
                "vid": str(n),
                "xy": [7, *np.ravel(corners).tolist()],
                "av": {"1": str(NUMBERS[label])},
            }
            project["metadata"][f"{n}_{label}"] = entry
    save(root / "project.json", project)


def cvat_polygon(label, corners):
    return f'<polygon label="{label}" points="{";".join(f"{x},{y}" for x, y in corners)}"/>'


def cvat_bitmap(label, corners):
    counts = ", ".join(map(str, runs(pixels_of(corners)[3:, 4:].ravel())))
    return f'<mask label="{label}" rle="{counts}" left="4" top="3" width="76" height="57"/>'


def cvat(root, shape=cvat_polygon):
    photos(root / "images")
    images = (
        f'<image name="{name}.JPG" width="80" height="60">'
        + "".join(shape(*pair) for pair in shapes.items())
        + "</image>"
        for name, shapes in PHOTOS.items()
    )
    save(root / "annotations.xml", f"<annotations>{''.join(images)}</annotations>")


def yolo(root, images="images/train", labels="labels/train"):
    photos(root / images)
    save(root / "data.yaml", "names: [lip, no, ulcer, tooth]")
    for name, shapes in PHOTOS.items():
        lines = (
            " ".join(map(str, [NUMBERS[k], *np.divide(c, SIZE).ravel()])) for k, c in shapes.items()
        )
        save(root / labels / f"{name}.txt", "\n".join(lines))


EXACT = {
    "masks": masks,
    "suffix": lambda root: masks(root, pattern="Labels/{}_mask.png"),
    "annotations": lambda root: masks(root, "train/images", "train/annotations/{}.JPG.tif"),
    "split inside": lambda root: masks(root, "images/train", "masks/train/{}.png"),
    "side by side": lambda root: masks(root, "", "{}_mask.png"),
    "colours": colours,
    "VOC": voc,
    "MATLAB": matlab,
    "MATLAB with names": lambda root: matlab(root, pairs=False),
    "COCO list": lambda root: coco(
        root, listed_runs, "train2017", "annotations/instances_train2017.json"
    ),
    "COCO string": lambda root: coco(root, packed_runs, "train", "train/_annotations.coco.json"),
    "LabelMe mask": lambda root: labelme(root, labelme_bitmap),
    "CVAT mask": lambda root: cvat(root, cvat_bitmap),
}
POLYGONS = {
    "COCO": coco,
    "LabelMe": labelme,
    "VIA export": via,
    "VIA project": lambda root: via(root, lambda files: {"_via_img_metadata": files}),
    "VIA CSV": via_csv,
    "VIA 3": via_3,
    "CVAT": cvat,
    "YOLO": yolo,
    "YOLO by split": lambda root: yolo(root, "train/images", "train/labels"),
}
FORMATS = EXACT | POLYGONS


def read(root, *lesion, **options):
    examples = (
        read_dataset(root, "segmentation", DataOptions(lesion, **options)).split("train").checked()
    )
    return {example.name: example.truth(SIZE) for example in examples}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_lesion_pixels(tmp_path, name):
    lesion = FORMATS[name](tmp_path) or "Ulcer"
    truths = read(tmp_path, lesion)
    assert (truths.keys(), read_dataset(tmp_path).task) == (PHOTOS.keys(), "segmentation")
    differing = truths["ulcer 1"].lesion != LESION
    assert not (differing if name in EXACT else differing & ~EDGE).any()
    assert differing.sum() < 0.02 * LESION.sum()
    assert not truths["здоров"].lesion.any()
    ignored = truths["ulcer 1"].ignored
    assert (0 if ignored is None else ignored.sum()) == name.startswith(("VOC", "MATLAB"))


@pytest.mark.parametrize("name", FORMATS)
def test_several_classes_are_listed_and_never_guessed(tmp_path, name):
    FORMATS[name](tmp_path)
    with pytest.raises(EdgeBayesError, match=r"several .*(tooth|3|#0000ff).*--lesion"):
        read(tmp_path)


@pytest.mark.parametrize("name", ["VOC", *POLYGONS])
def test_a_misspelt_class_is_refused(tmp_path, name):
    FORMATS[name](tmp_path)
    with pytest.raises(EdgeBayesError, match=r"toth.*tooth"):
        read(tmp_path, "ulcer", "toth")


@pytest.mark.parametrize("name", ["masks", "COCO", "LabelMe", "VIA export", "CVAT", "YOLO"])
def test_a_photo_without_annotation_is_healthy_only_if_the_user_says_so(tmp_path, name):
    lesion = FORMATS[name](tmp_path) or "ulcer"
    save(next(tmp_path.rglob("*.JPG")).with_name("new.png"), Image.new("RGB", SIZE))
    with pytest.raises(EdgeBayesError, match=r"new\.png: has no .*--unannotated-healthy"):
        read(tmp_path, lesion)
    assert not read(tmp_path, lesion, unannotated_healthy=True)["new"].lesion.any()


def test_masks_of_one_class_each_must_agree_on_it(tmp_path):
    photos(tmp_path / "images")
    for name, label in zip(PHOTOS, NUMBERS, strict=True):
        save(tmp_path / f"masks/{name}.png", numbered({label: TOOTH}))
    with pytest.raises(EdgeBayesError, match=r"holds the class 3, and ulcer 1\.png holds 2"):
        read(tmp_path)


def test_matlabs_numbers_are_never_paired_by_order(tmp_path):
    matlab(tmp_path)
    assert read(tmp_path, "2", ignore=("none",))["ulcer 1"].ignored is None
    (tmp_path / "pairs.csv").unlink()
    with pytest.raises(EdgeBayesError, match=r"Label_8\.png: has no photo.*pairs\.csv"):
        read(tmp_path, "2")


@pytest.mark.parametrize(
    "element, area",
    [
        ('box xtl="10" ytl="20" xbr="50" ybr="30"', 400),
        ('box xtl="10" ytl="20" xbr="50" ybr="30" rotation="90"', 400),
        ('ellipse cx="40" cy="30" rx="20" ry="10"', 628),
    ],
)
def test_boxes_and_ellipses_are_areas(tmp_path, element, area):
    cvat(tmp_path, lambda *_: f'<{element} label="a"/>')
    lesion = read(tmp_path)["ulcer 1"].lesion
    assert lesion.sum() == pytest.approx(area, rel=0.02)
    assert lesion[8, 30] == ("rotation" in element)


@pytest.mark.parametrize(
    "write, message",
    [
        (lambda root: coco(root, lambda corners: []), "ulcer is only a box"),
        (lambda root: coco(root, lambda c: [(np.ravel(c) * 4).tolist()]), "lies outside the photo"),
        (lambda root: coco(root, lambda c: {"size": [60, 80], "counts": [5, 5]}), "do not fit"),
        (
            lambda root: coco(root, lambda c: {"size": [10**6] * 2, "counts": [10**12]}),
            "not the size",
        ),
        (lambda root: labelme(root, lambda c: {"points": c, "shape_type": "linestrip"}), "only a"),
        (lambda root: (coco(root), cvat(root)), "as COCO .* and as CVAT"),
        (lambda root: (coco(root), coco(root, file="b.json")), "as .*a.json does"),
        (
            lambda root: (coco(root), save(root / "a.json", '{"images": [')),
            "a.json: cannot be read",
        ),
        (lambda root: (coco(root), (root / "images/здоров.JPG").unlink()), "is not a photo here"),
        (
            lambda root: (yolo(root), save(root / "labels/train/x.txt", "2 .1 .2 .3")),
            "x.txt: line 1",
        ),
        (
            lambda root: (
                yolo(root),
                save(root / "data.yaml", "names: [ulcer]\nkpt_shape: [4, 2]"),
            ),
            "data.yaml: describes key points",
        ),
    ],
)
def test_what_is_doubtful_is_refused(tmp_path, write, message):
    write(tmp_path)
    with pytest.raises(EdgeBayesError, match=message):
        read(tmp_path, "ulcer")


def test_an_annotation_past_the_limit_is_refused_unread(tmp_path):
    photos(tmp_path)
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(251_000_000)
    with pytest.raises(EdgeBayesError, match=r"huge\.json: is past the limit of 250 MB"):
        read(tmp_path)


def test_a_path_in_an_annotation_only_names_a_photo(cli, model, tmp_path):
    coco(tmp_path / "data")
    file = tmp_path / "data/a.json"
    file.write_text(file.read_text().replace("ulcer 1.JPG", "../../elsewhere/ulcer 1.JPG"))
    for command in (["check"], ["evaluate", model]):
        cli(*command, tmp_path / "data", "--lesion", "ulcer", "--out", tmp_path / "out")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "out"]


@pytest.mark.parametrize("place", ["", "train", "images", "train/images"])
def test_a_folder_for_each_class(tmp_path, place):
    for label in ("Leukoplakia", "ulcer/deep"):
        photos(tmp_path / place / label)
    labels = [example.label for example in read_dataset(tmp_path).split("train").checked()]
    assert labels == ["Leukoplakia"] * 2 + ["ulcer"] * 2


def test_matlabs_number_is_not_the_photos(tmp_path):
    save(tmp_path / "images/2.jpg", Image.new("RGB", SIZE))
    save(tmp_path / "masks/Label_2.png", numbered({"ulcer": ULCER}))
    with pytest.raises(EdgeBayesError, match="has no photo"):
        read(tmp_path, "2")


def test_a_class_is_found_by_its_colour_and_one_in_no_mask_is_refused(tmp_path):
    colours(tmp_path)
    save(tmp_path / "labelmap.txt", "background:0,0,0::\nulcer:255,0,0::\nlip:9,9,0::")
    np.testing.assert_array_equal(read(tmp_path, "ulcer")["ulcer 1"].lesion, LESION)
    with pytest.raises(EdgeBayesError, match="no mask holds lip"):
        read(tmp_path, "ulcer", "lip")


@pytest.mark.parametrize("name", ["masks", "COCO", "LabelMe", "YOLO"])
def test_equal_names_in_patients_folders_stay_apart(tmp_path, name):
    for patient in ("p1", "p2"):
        place = f"{patient}/test visit"
        write = {
            "masks": partial(masks, tmp_path, f"images/{place}", f"masks/{place}/{{}}.png"),
            "COCO": partial(coco, tmp_path / place, place=""),
            "LabelMe": partial(labelme, tmp_path / place),
            "YOLO": partial(yolo, tmp_path, f"images/{place}", f"labels/{place}"),
        }
        lesion = write[name]() or "ulcer"
    assert sum(truth.lesion.any() for truth in read(tmp_path, lesion).values()) == 2
    for photo in tmp_path.rglob("p2/*/*.JPG"):
        photo.unlink()
    with pytest.raises(EdgeBayesError, match="p2"):
        read(tmp_path, lesion)


def test_a_photo_outlined_in_another_format_is_not_taken_as_healthy(tmp_path):
    labelme(tmp_path)
    save(tmp_path / "masks/здоров.png", numbered({}))
    with pytest.raises(EdgeBayesError, match=r"ulcer 1\.JPG: is annotated in .*ulcer 1.json"):
        read(tmp_path, unannotated_healthy=True)


def test_stray_files_and_folders_are_passed_over(tmp_path):
    yolo(tmp_path, "images", "labels")
    for name in ("notes.json", "labels/README.txt", "env.yml", "images/Thumbs.db", "training/x"):
        save(tmp_path / name, "a: 1\n---\n")
    save(tmp_path / "test/loose.jpg", Image.new("RGB", SIZE))
    assert read(tmp_path, "ulcer").keys() == PHOTOS.keys()
    assert "test" not in read_dataset(tmp_path).splits


def test_folders_of_masks_are_not_classes(tmp_path):
    for patient in ("p1", "p2"):
        masks(tmp_path / patient)
    dataset = read_dataset(tmp_path, options=DataOptions(("2",)))
    lesions = [each.truth(SIZE).lesion.sum() for each in dataset.split("train").checked()]
    assert (dataset.task, lesions) == ("segmentation", [LESION.sum(), 0] * 2)
