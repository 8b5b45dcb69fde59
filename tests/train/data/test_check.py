import shutil

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageEnhance, ImageOps

import edgebayes
from edge_runtime import EdgeBayesError
from edge_runtime.data.groups import link
from edge_runtime.data.options import DataOptions
from edge_runtime.data.tables import read_table
from edge_runtime.output.plot import YELLOW
from train.data.audit import audit_data
from train.data.contact_sheet import short_name
from train.data.dataset import load_photo_set
from train.data.split import hold_out
from train.data.synthetic import write_synthetic, write_synthetic_types


@pytest.fixture
def small(tmp_path):
    write_synthetic(tmp_path / "data/train", 12, seed=0, size=(96, 72))
    write_synthetic(tmp_path / "data/val", 3, seed=1, size=(96, 72))
    return tmp_path / "data"


def edit(path, change=lambda image: image, to=None, **options):
    with Image.open(path) as image:
        change(image.copy()).save(to or path, **options)


def test_clean_data_give_counts_and_a_sheet_with_outlines(cli, small, tmp_path):
    printed = cli("check", small, "--out", tmp_path / "out").stdout
    for part in ("12 photos in 12 groups", "10 with a lesion, 2 healthy", "median", "No problems"):
        assert part in printed
    sheet = np.asarray(Image.open(tmp_path / "out/train.jpg"), int)
    assert (np.abs(sheet - YELLOW).max(axis=2) < 70).sum() > 500


def test_all_problems_are_listed_at_once(cli, small, tmp_path):
    train = small / "train"
    (train / "masks/synthetic-000.png").unlink()
    (train / "images/synthetic-001.jpg").write_text("no")
    edit(train / "masks/synthetic-002.png", lambda mask: mask.resize((9, 9)))
    edit(train / "masks/synthetic-003.png", ImageOps.invert)
    edit(train / "images/synthetic-005.jpg", to=small / "val/images/synthetic-000.jpg", quality=50)
    (small / "groups.csv").write_text("image,group\ntrain/synthetic-006,P1\nval/synthetic-001,p1")
    checked = cli("check", small, "--out", tmp_path / "out", status=1).stdout
    problems = ("000.jpg: has no mask", "001.jpg: not a", "002.png: is 9x9")
    warnings = ("003.jpg: its lesion covers", "nearly the same as", "p1: ")
    assert all(part in checked for part in problems + warnings)
    kinds = [kind for _, (kind,) in read_table(tmp_path / "out/findings.csv", ["kind"])]
    assert len(kinds) - kinds.count("Not used") == 6
    refused = cli("train", small, "--out", tmp_path / "run", status=1).stderr
    assert all(part in refused for part in problems)


def test_training_warns_of_duplicates_in_a_given_split(cli, small, tiny_network, tmp_path):
    shutil.copy(small / "train/images/synthetic-005.jpg", small / "val/images/synthetic-000.jpg")
    shutil.copy(small / "train/masks/synthetic-005.png", small / "val/masks/synthetic-000.png")
    options = ["--model", "full", "--size", 64, "--epochs", 1]
    assert "is a copy of" in cli("train", small, "--out", tmp_path / "run", *options).stderr


@pytest.mark.parametrize(
    "change",
    [
        lambda image: image.resize((200, 150)),
        lambda image: image.rotate(90, expand=True),
        lambda image: ImageEnhance.Brightness(ImageOps.mirror(image)).enhance(0.8),
    ],
)
def test_near_duplicates_stay_together(tmp_path, change):
    write_synthetic_types(tmp_path, 30, seed=0)
    images = tmp_path / "images"
    edit(images / "synthetic-000.jpg", change, images / "synthetic-029.jpg", quality=70)
    rows = (f"{path.name},{'ab'[n % 2]}" for n, path in enumerate(images.iterdir()))
    (tmp_path / "labels.csv").write_text("\n".join(["image,label", *rows]))
    groups = load_photo_set(tmp_path, 64, "classification").groups
    assert (groups[0] == groups[29], len(set(groups))) == (True, 29)


def test_without_patients_a_cameras_visit_is_one_group(cli, small, tmp_path):
    shots = ["A 10:00:00", "A 10:02:30", "A 10:05:00", "A 10:30:00", "B 10:01:00", "A 10:01:00"]
    for number, shot in enumerate(shots):
        exif, (camera, time) = Image.Exif(), shot.split()
        exif[ExifTags.Base.Model] = camera
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"2020:01:31 {time}"
        edit(small / f"train/images/synthetic-00{number}.jpg", exif=exif)
    (small / "train/groups.csv").write_text("image,group\nsynthetic-005,known")
    exif[ExifTags.Base.Model] = "B"
    edit(small / "val/images/synthetic-000.jpg", exif=exif)
    printed = cli("check", small, "--out", tmp_path / "out").stdout
    assert "4 by camera and time" in printed
    assert "synthetic-000.jpg was taken in the same capture session as" in printed
    rows = sorted(
        row for _, row in read_table(tmp_path / "out/groups-found.csv", ["image", "group"])
    )
    assert link([group for _, group in rows[:6]]).tolist() == [0, 0, 0, 1, 2, 0]
    # Taking the groups that were found as stated must hide nothing.
    shutil.copy(tmp_path / "out/groups-found.csv", small / "groups.csv")
    assert "Patients on both sides (1)" in cli("check", small, "--out", tmp_path / "out").stdout


def test_the_held_out_slice_keeps_patients_whole_and_has_every_label(types):
    photos = load_photo_set(types, 64, "classification")
    chosen = hold_out(photos, np.arange(300), seed=0)
    np.testing.assert_array_equal(chosen[::2], chosen[1::2])
    shares = np.bincount(photos.classes[chosen]) / np.bincount(photos.classes)
    np.testing.assert_allclose(shares, 0.15, atol=0.02)


def test_the_template_must_be_filled_in_and_is_never_overwritten(cli, types, tmp_path):
    cli("check", types, "--out", tmp_path)
    template = tmp_path / "sites-template.csv"
    assert "yellow,? (" in template.read_text()
    assert "? (0 seen)" in template.read_text()
    options = ["--out", tmp_path, "--plausible", template]
    assert "is not filled in" in cli("check", types, *options, status=1).stdout
    template.write_text(filled := "label,east,north,south\ndark,0,1,1\npale,1,1,1\nyellow,1,1,1")
    assert ".jpg: dark at east" in cli("check", types, *options).stdout
    assert template.read_text() == filled


def test_a_label_with_a_stray_full_stop_is_pointed_out(cli, tmp_path):
    write_synthetic_types(tmp_path / "data", 30, seed=0)
    table = tmp_path / "data/labels.csv"
    table.write_text(table.read_text().replace("dark", "dark.", 1))
    assert "'dark' and 'dark.'" in cli("check", table.parent, "--out", tmp_path / "out").stdout


def test_a_background_named_as_lesion_shows_behind_an_unlabelled_edge(cli, small, tmp_path):
    for path in small.glob("*/masks/*"):
        edit(
            path,
            lambda mask: ImageOps.expand(
                ImageOps.crop(mask.convert("L").point(lambda v: 1 if v else 3), 2), 2
            ),
        )
    options = ["--out", tmp_path / "out", "--ignore", 0, "--lesion"]
    assert "Masks that look inverted (15)" in cli("check", small, *options, 3).stdout
    assert "No problems" in cli("check", small, *options, 1).stdout


def test_the_function_returns_what_the_command_prints(cli, small, tmp_path):
    result = edgebayes.check(str(small), tmp_path / "out")
    assert (result.ok, result.task, result.photos) == (
        True,
        "segmentation",
        {"train": 12, "val": 3},
    )
    assert f"{result}\n" == cli("check", small, "--out", tmp_path / "out").stdout
    assert "train 12, val 3; 0 problems" in repr(result)
    with pytest.raises(ValueError, match="column must be ROLE=NAME"):
        edgebayes.check(small, tmp_path / "out", column="dx")
    with pytest.raises(EdgeBayesError, match="lies among the photos"):
        edgebayes.check(small, small / "val/images/out")


def test_a_set_with_only_val_is_checked(small, tmp_path):
    assert edgebayes.check(small / "val", tmp_path / "out").photos == {"val": 3}
    shutil.rmtree(small / "train")
    result = edgebayes.check(small, tmp_path / "out")
    assert (result.ok, result.photos, result.warnings) == (True, {"val": 3}, {})


def test_the_report_replaces_no_file_of_the_users(small, tmp_path):
    edgebayes.check(small, out := tmp_path / "out")
    (out / "groups-found.csv").write_text("corrected")
    assert "is left as it is" in str(edgebayes.check(small, out))
    assert (out / "groups-found.csv").read_text() == "corrected"
    (out / "train.jpg").write_text("mine")
    with pytest.raises(EdgeBayesError, match=r"train\.jpg: was not written by"):
        edgebayes.check(small, out)


def test_mostly_inverted_masks_stop_until_their_class_is_named(small, tmp_path):
    expected = load_photo_set(small, 64).lesion_shares
    for path in small.glob("*/masks/*"):
        edit(path, lambda mask: ImageOps.invert(mask.convert("L")))
    with pytest.raises(EdgeBayesError, match=r"12 of 12 masks look inverted.*--lesion 0"):
        load_photo_set(small, 64)
    read = load_photo_set(small, 64, data_options=DataOptions(lesion=("0",)))
    np.testing.assert_array_equal(read.lesion_shares, expected)


@pytest.mark.parametrize("place, split", [("train/ulcer", "train"), ("val/ulcer", "val")])
def test_exact_copies_with_two_labels_stop_their_split(small, tmp_path, place, split):
    photos = sorted(small.glob("train/images/*"))
    files = {"train/patch/a": 0, "train/ulcer/b": 1, "val/patch/c": 2, f"{place}/copy": 0}
    for name, number in files.items():
        (path := tmp_path / f"classes/{name}.jpg").parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(photos[number], path)
    audit = audit_data(tmp_path / "classes", 64, None, None, DataOptions())
    assert [name for name, lines in audit.problems.items() if lines] == [split]
    assert "copy.jpg: is labelled as ulcer, but its exact copy" in audit.problems[split][0]


def test_captions_show_a_photos_name_and_not_its_roboflow_hash():
    assert short_name("pic0_jpg.rf." + "3e" * 16) == "pic0"
