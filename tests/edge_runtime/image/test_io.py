import io
import struct
import sys

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageCms

from edge_runtime import EdgeBayesError
from edge_runtime.image.io import list_photos, load_photo

T = Image.Transpose
# What a camera does to the upright scene before it writes each orientation.
STORED_AS = {
    2: T.FLIP_LEFT_RIGHT,
    3: T.ROTATE_180,
    4: T.FLIP_TOP_BOTTOM,
    5: T.TRANSPOSE,
    6: T.ROTATE_90,
    7: T.TRANSVERSE,
    8: T.ROTATE_270,
}


def scene(size):
    corners = np.array([[[250, 0, 0], [0, 250, 0]], [[0, 0, 250], [90, 90, 90]]], np.uint8)
    return Image.fromarray(corners).resize(size, Image.Resampling.BILINEAR)


def difference(a, b):
    return np.abs(a.pixels.astype(int) - b.pixels).mean()


@pytest.mark.parametrize("orientation", STORED_AS)
@pytest.mark.parametrize(
    "name, size", [("a.jpg", (90, 60)), ("a.jpg", (901, 603)), ("a.tif", (90, 60))]
)
def test_every_orientation_comes_out_upright_at_full_size(tmp_path, orientation, name, size):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    scene(size).transpose(STORED_AS[orientation]).save(tmp_path / name, exif=exif)
    with Image.open(tmp_path / name) as opened:
        for source in (tmp_path / name, opened):
            photo = load_photo(source, 32)
            assert photo.size == size
            assert difference(photo, load_photo(scene(size), 32)) < 2


def test_all_kinds_of_source_give_the_same_pixels(tmp_path):
    path = tmp_path / "a.png"
    scene((50, 70)).save(path)
    expected = load_photo(path, 32)
    flipped_view = np.array(scene((50, 70)))[:, ::-1].copy()[:, ::-1]
    for source in (str(path), path.read_bytes(), scene((50, 70)), flipped_view):
        assert difference(load_photo(source, 32), expected) == 0


@pytest.mark.parametrize("mode, name", [("CMYK", "a.jpg"), ("RGBA", "a.png"), ("P", "a.png")])
def test_colour_modes(tmp_path, mode, name):
    scene((64, 64)).convert(mode).save(tmp_path / name)
    assert difference(load_photo(tmp_path / name, 16), load_photo(scene((64, 64)), 16)) < 3


def test_16_bit_grey_is_scaled_and_not_clipped(tmp_path):
    Image.fromarray(np.full((8, 8), 100 * 257, np.uint16)).save(tmp_path / "a.png")
    assert (load_photo(tmp_path / "a.png", 8).pixels == 100).all()


def test_a_12_bit_tiff_keeps_its_brightness():
    file = io.BytesIO()
    Image.fromarray(np.full((8, 8), 0x6666, np.uint16)).save(file, "TIFF")
    depths = (struct.pack("<HHIH", 258, 3, 1, bits) for bits in (16, 12))
    content = file.getvalue().replace(*depths)
    assert content != file.getvalue()
    assert (load_photo(content, 8).pixels == 0x66).all()


def test_shrinking_a_checkerboard_gives_grey():
    board = (np.indices((300, 300)).sum(axis=0) % 2 * 255).astype(np.uint8)
    assert np.abs(load_photo(Image.fromarray(board), 32).pixels - 127.5).max() < 3


@pytest.mark.parametrize(
    "array", [np.zeros((8, 8, 3)), np.zeros((8, 8), np.uint8), np.zeros((0, 8, 3), np.uint8)]
)
def test_other_arrays_are_refused(array):
    with pytest.raises(EdgeBayesError, match="HxWx3 uint8"):
        load_photo(array, 32)


def test_bad_files_are_named_with_the_cause(tmp_path):
    whole = io.BytesIO()
    scene((200, 200)).save(whole, "JPEG")
    (tmp_path / "cut.jpg").write_bytes(whole.getvalue()[:-600])
    (tmp_path / "text.jpg").write_text("hello")
    for name, cause in {"cut": "truncated", "text": "not a JPEG", "gone": "No such file"}.items():
        with pytest.raises(EdgeBayesError, match=f"{name}.jpg: .*{cause}"):
            load_photo(tmp_path / f"{name}.jpg", 32)


def test_listing_passes_over_hidden_and_other_files(tmp_path):
    for name in ("A.JPG", "._A.JPG", "Thumbs.db", "b/c d.png", ".trash/e.jpg", "f.HEIC"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert [path.name for path in list_photos(tmp_path)] == ["A.JPG", "c d.png", "f.HEIC"]


def test_listing_follows_linked_folders_once(tmp_path):
    for folder in ("in", "else"):
        (tmp_path / folder).mkdir()
    (tmp_path / "else/a.jpg").touch()
    (tmp_path / "in/linked").symlink_to(tmp_path / "else")
    (tmp_path / "else/back").symlink_to(tmp_path / "in")
    assert list_photos(tmp_path / "in") == [tmp_path / "in/linked/a.jpg"]


@pytest.mark.filterwarnings("ignore")
def test_odd_exif_does_not_stop_a_photo():
    exif, file = Image.Exif(), io.BytesIO()
    exif.update(
        {ExifTags.Base.Orientation: 6, ExifTags.Base.XResolution: 72.0, ExifTags.Base.Make: "x"}
    )
    scene((30, 20)).save(file, "JPEG", exif=exif)
    start = file.getvalue().index(b"Exif") + 14
    for place in range(start, start + 40):
        for value in (1, 2, 7, 200):
            changed = file.getvalue()[:place] + bytes([value]) + file.getvalue()[place + 1 :]
            assert sorted(load_photo(changed, 8).size) == [20, 30]


def odd_profile():
    """sRGB's own, with its red and green primaries swapped."""
    content = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = content.replace(b"rXYZ", b"????").replace(b"gXYZ", b"rXYZ").replace(b"????", b"gXYZ")
    return swapped.replace("sRGB".encode("utf-16-be"), "Wide".encode("utf-16-be"))


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp", "фото 1.HEIC"])
def test_a_colour_profile_is_applied_and_a_damaged_one_ignored(tmp_path, name):
    pillow_heif.register_heif_opener()
    for profile, colour in {odd_profile(): (40, 200, 90), b"junk": (200, 40, 90)}.items():
        Image.new("RGB", (64, 64), (200, 40, 90)).save(tmp_path / name, icc_profile=profile)
        assert load_photo(tmp_path / name, 8).pixels[4, 4].tolist() == pytest.approx(colour, abs=4)


@pytest.mark.parametrize("orientation", STORED_AS)
def test_a_heic_photo_is_turned_once(tmp_path, orientation):
    pillow_heif.register_heif_opener()
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored = scene((96, 64)).transpose(STORED_AS[orientation])
    stored.save(tmp_path / "a.heic", exif=exif.tobytes(), quality=90)
    photo = load_photo(tmp_path / "a.heic", 32)
    assert (photo.size, difference(photo, load_photo(scene((96, 64)), 32)) < 3) == ((96, 64), True)


@pytest.mark.filterwarnings("error")
def test_a_200_megapixel_photo_is_read_and_a_larger_one_refused_from_its_header(tmp_path):
    file = io.BytesIO()
    Image.new("L", (16320, 12240), 90).save(file, "JPEG")
    assert load_photo(file.getvalue(), 32).size == (16320, 12240)
    for side in (16_000, 60_000):
        header = file.getvalue()[:1000].replace(
            struct.pack(">HH", 12240, 16320), side.to_bytes(2) * 2
        )
        with pytest.raises(EdgeBayesError, match="limit of 250 megapixels"):
            load_photo(header, 32)


def test_pillows_own_limit_is_neither_changed_nor_applied(shell, tmp_path, monkeypatch):
    changed = "from PIL import Image; a = Image.MAX_IMAGE_PIXELS; import edge_runtime; "
    shell(sys.executable, "-c", changed + "assert Image.MAX_IMAGE_PIXELS == a")
    for name in ("a.jpg", "a.png", "a.tif", "a.bmp"):
        scene((90, 60)).save(tmp_path / name)
    scene((90, 60)).save(tmp_path / "b.tif", compression="tiff_lzw")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    for path in tmp_path.iterdir():
        assert difference(load_photo(path, 32), load_photo(scene((90, 60)), 32)) < 2
    assert Image.MAX_IMAGE_PIXELS == 100


@pytest.mark.parametrize("orientation", [3, 6])
def test_an_avif_photo_is_listed_and_turned_once(tmp_path, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    scene((96, 64)).transpose(STORED_AS[orientation]).save(tmp_path / "a.avif", exif=exif)
    photo = load_photo(*list_photos(tmp_path), 32)
    assert (photo.size, difference(photo, load_photo(scene((96, 64)), 32)) < 3) == ((96, 64), True)


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P", "RGB", "L", "I;16"])
def test_transparent_pixels_are_black(tmp_path, mode):
    grey = np.tile(np.uint8([200, 100]), (2, 1))
    image, options = Image.fromarray(grey), {"transparency": (100,) * 3 if mode == "RGB" else 100}
    if mode == "I;16":
        image, options = Image.fromarray(grey * np.uint16(257)), {"transparency": 100 * 257}
    image = image.convert(mode)
    if "A" in mode:
        image.putalpha(Image.fromarray((grey == 200) * np.uint8(255)))
        options = {}
    image.save(tmp_path / "a.png", **options)
    with Image.open(tmp_path / "a.png") as opened:
        for source in (tmp_path / "a.png", opened):
            assert load_photo(source, 2).pixels[0].tolist() == [[200] * 3, [0] * 3]


def test_half_transparent_pixels_are_half_as_bright():
    photo = load_photo(Image.new("RGBA", (2, 2), (200, 100, 50, 128)), 2)
    assert photo.pixels[0, 0].tolist() == [100, 50, 25]
