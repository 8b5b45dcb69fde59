import json
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageEnhance, ImageOps
from scipy.fft import dctn
from scipy.sparse import coo_array, csgraph

from edge_runtime.data.duplicates import connected_components, hash_photo
from edge_runtime.data.fingerprint import fingerprint, has_fingerprint
from edge_runtime.data.groups import Identity, Reason, find_overlap, group_photos, identify
from edge_runtime.data.sessions import Shot
from edge_runtime.image.io import load_photo

HEX = "0123456789abcdef" * 2


def picture(seed):
    noise = np.random.default_rng(seed).integers(40, 200, (12, 16, 3), np.uint8)
    return Image.fromarray(noise).resize((160, 120), Image.Resampling.BICUBIC)


def made(seed, minute=None, name=None, **ids):
    """Return the identity of a photo that is like no other seed's."""
    shot = None if minute is None else Shot("A", datetime(2020, 1, 1) + timedelta(minutes=minute))
    return Identity(
        name or f"{seed}.jpg", f"{seed:x}-" * 12, hash_photo(picture(seed)), shot, **ids
    )


def saved(image, path, **options):
    image.save(path, **options)
    return identify(path)


def test_components_and_their_numbering_equal_scipys():
    rng = np.random.default_rng(0)
    for edges in (0, 30, 150, 400):
        starts, ends = rng.integers(200, size=(2, edges))
        graph = coo_array((np.ones(edges), (starts, ends)), shape=(200, 200))
        expected = csgraph.connected_components(graph, directed=False)[1]
        np.testing.assert_array_equal(connected_components(200, starts, ends), expected)


def test_the_hash_holds_scipys_cosine_transform():
    grey = picture(0).convert("L").resize((32, 32))
    frequencies = np.hypot(*np.mgrid[:16, :16])
    expected = dctn(np.asarray(grey, float), norm="ortho")[:16, :16] * frequencies**1.5
    expected[frequencies < 3] = 0
    pattern = np.frombuffer(hash_photo(grey), np.int8).reshape(16, 16)
    np.testing.assert_allclose(pattern, 127 * expected / np.abs(expected).max(), atol=0.51)


@pytest.mark.parametrize(
    "change",
    [
        lambda image: image.resize((100, 90)),
        lambda image: image.rotate(90, expand=True),
        lambda image: ImageEnhance.Brightness(ImageOps.mirror(image)).enhance(0.7),
    ],
)
def test_copies_and_near_duplicates_are_joined_with_the_reason(tmp_path, change):
    photos = [saved(picture(seed), tmp_path / f"{n}.png") for n, seed in enumerate([0, 1, 2, 0])]
    photos.append(saved(change(picture(1)), tmp_path / "changed.jpg", quality=60))
    grouping = group_photos(photos)
    assert grouping.numbers.tolist() == [0, 1, 2, 0, 1]
    assert grouping.reasons == ["exact copy", "near-duplicate", "", "exact copy", "near-duplicate"]


def test_roboflows_copies_join_each_other_and_their_original():
    names = [f"a-1-_jpg.rf.{HEX}.jpg", f"a-1-_jpg.rf.{HEX[::-1]}_jpg.rf.{HEX}.jpg", "a (1).JPG"]
    names += [f"a-11_jpg.rf.{HEX}.jpg", "b.jpg", "b.jpg", "c.rf.1.jpg", "c.rf.2.jpg"]
    grouping = group_photos([made(seed, name=name) for seed, name in enumerate(names)])
    assert grouping.numbers.tolist() == [0, 0, 0, 1, 2, 3, 4, 5]
    assert grouping.reasons[0] == "Roboflow name"


def test_a_session_joins_photos_unless_their_patients_are_stated():
    photos = [made(0, 0), made(1, 2), made(2, 4), made(3, 8)]
    photos += [made(4, 20, patient="a"), made(5, 21, group="b"), made(6, 22)]
    assert group_photos(photos).numbers.tolist() == [0, 0, 0, 1, 2, 3, 3]


def test_an_identity_survives_json_and_needs_no_second_decoding(tmp_path):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2020:01:31 10:00:00"
    picture(0).save(path := tmp_path / "a.jpg", exif=exif)
    identity = identify(path, "p1", None)
    assert identity.shot.time == datetime(2020, 1, 31, 10)
    assert Identity.from_json(json.loads(json.dumps(identity.to_json()))) == identity
    assert identify(path, "p1", photo=load_photo(path, 64)) == identity


def test_overlap_names_the_other_photo_and_follows_chains():
    ours = [made(0, patient="1"), made(1, 0), made(2, group="g"), made(3, patient="7")]
    theirs = [made(4, group="1"), made(5, 2), made(6, group="g"), made(7), made(2, name="x.jpg")]
    theirs += [made(8, patient="9"), made(3, patient="9")]
    assert find_overlap(theirs, ours, same_ids=True) == [
        (0, 0, Reason.PATIENT),
        (1, 1, Reason.SESSION),
        (2, 2, Reason.GROUP),
        (4, 2, Reason.COPY),
        (5, 3, Reason.CHAIN),
        (6, 3, Reason.COPY),
    ]
    assert [each.photo for each in find_overlap(theirs, ours, same_ids=False)] == [1, 4, 5, 6]
    assert find_overlap(theirs, [], same_ids=True) == find_overlap([], [], same_ids=True) == []


def test_another_data_sets_ids_and_names_neither_join_nor_separate():
    ours = [made(0, 0, patient="1"), made(1, name=f"1_jpg.rf.{HEX}.jpg")]
    theirs = [made(2, 1, patient="2"), made(3, name=f"1_jpg.rf.{HEX[::-1]}.jpg")]
    assert find_overlap(theirs, ours, same_ids=True) == [(1, 1, Reason.ROBOFLOW)]
    assert find_overlap(theirs, ours, same_ids=False, same_names=False) == [(0, 0, Reason.SESSION)]


@pytest.mark.parametrize("in_val_too", [False, True])
def test_the_groups_found_switch_off_no_check(in_val_too):
    def as_found(photos):
        names = group_photos(photos).names
        return [replace(photo, group=name) for photo, name in zip(photos, names, strict=True)]

    train = [made(0, 0), made(1, 2), made(2, group="p"), made(3, patient="2"), made(4)]
    val = [made(5, 4), made(6, group="p"), made(7, patient="2"), made(4), made(8, group="1")]
    before = [each.photo for each in find_overlap(val, train, same_ids=True)]
    after = find_overlap(as_found(val) if in_val_too else val, as_found(train), same_ids=True)
    assert [each.photo for each in after] == before == [0, 1, 2, 3]
    assert group_photos(as_found(train)).numbers.tolist() == [0, 0, 1, 2, 3]


def test_a_fingerprint_knows_its_set_again_and_no_other(tmp_path):
    photos = [made(seed, name=f"{seed:02}.png") for seed in range(30)]
    stored = json.loads(json.dumps(fingerprint(photos)))
    recompressed = [
        saved(picture(seed).resize((120, 90)), tmp_path / f"{seed:02}.jpg", quality=40)
        for seed in range(30)
    ]
    assert has_fingerprint(recompressed, stored)
    assert has_fingerprint([replace(photo, file_name="x") for photo in photos[::-1]], stored)
    assert not has_fingerprint(photos[1:], stored)
    assert not has_fingerprint([made(30 + n, name=f"{n:02}.png") for n in range(30)], stored)
    assert len(json.dumps(stored)) < 130
