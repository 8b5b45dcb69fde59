import shutil

import numpy as np
import pytest

from edge_runtime import EdgeBayesError
from train.data.dataset import load_photo_set
from train.data.split import hold_out


@pytest.fixture
def folder(data, tmp_path):
    return shutil.copytree(data / "train", tmp_path / "photos")


def test_training_sees_the_pixels_that_the_device_sees(data, pixels):
    np.testing.assert_array_equal(list(load_photo_set(data, 64).pixels), pixels)


def test_the_held_out_slice_has_its_share_of_healthy_photos(data):
    photos = load_photo_set(data, 64)
    with_lesion = photos.lesion_shares[hold_out(photos, np.arange(100), seed=0)] > 0
    assert (with_lesion.sum(), (~with_lesion).sum()) == (12, 3)


def test_patients_and_renamed_copies_stay_on_one_side(folder):
    rows = [f"synthetic-{index:03d}.jpg,p{index // 2}" for index in range(100)]
    (folder / "groups.csv").write_text("\n".join(["image,group", *rows]))
    shutil.copy(folder / "images/synthetic-000.jpg", folder / "images/z.jpg")
    shutil.copy(folder / "masks/synthetic-000.png", folder / "masks/z.png")
    photos = load_photo_set(folder, 64)
    chosen = np.stack([hold_out(photos, np.arange(101), seed) for seed in range(60)])
    np.testing.assert_array_equal(chosen[:, :100:2], chosen[:, 1:100:2])
    np.testing.assert_array_equal(chosen[:, 0], chosen[:, -1])
    assert chosen[:, 0].any()


def test_one_patient_is_too_few(folder):
    rows = [f"{path.name},p" for path in (folder / "images").iterdir()]
    (folder / "groups.csv").write_text("\n".join(["image,group", *rows]))
    with pytest.raises(EdgeBayesError, match="at least two patients"):
        hold_out(load_photo_set(folder, 64), np.arange(100), seed=0)


def test_every_unreadable_file_is_listed(folder):
    (folder / "images/synthetic-003.jpg").write_text("no")
    (folder / "masks/synthetic-009.png").write_text("no")
    with pytest.raises(EdgeBayesError, match=r"003\.jpg: not a .*\n.*009\.png: not a"):
        load_photo_set(folder, 64)


def test_a_run_that_did_not_read_a_table_of_patients_is_still_recognized(folder):
    before = load_photo_set(folder, 64).digest()
    (folder / "meta.csv").write_text("image,subject_id\nsynthetic-000,1\nsynthetic-001,1")
    photos = load_photo_set(folder, 64)
    assert photos.digest() != before
    assert before in photos.earlier_digests()
