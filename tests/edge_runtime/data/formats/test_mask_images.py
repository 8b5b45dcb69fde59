import numpy as np
import pytest
from PIL import Image, ImageFilter

from edge_runtime import EdgeBayesError
from edge_runtime.data.formats.mask_classes import MaskReader
from edge_runtime.data.options import DataOptions

Y, X = np.mgrid[:60, :80]
LESION = np.hypot(X - 30, Y - 25) < 14


def read_mask(path):
    return MaskReader(DataOptions(), [], []).read(path)[0].lesion


def painted(colour, background=0, dtype=np.uint8):
    where = LESION[..., None] if np.ndim(colour) else LESION
    return Image.fromarray(np.where(where, colour, background).astype(dtype))


def palette():
    image = painted(1)
    image.putpalette([0, 0, 0, 128, 0, 0])
    return image


ENCODINGS = {
    "0-1.png": painted(1),
    "0-255.png": painted(255),
    "1-bit.png": Image.fromarray(LESION),
    "palette.png": palette(),
    "no-colours.png": Image.frombytes("P", (80, 60), painted(1).tobytes()),
    "red.png": painted((255, 0, 0)),
    "opaque.png": painted((255, 255, 255, 255), (0, 0, 0, 255)),
    "on-clear-white.png": painted((255, 0, 0, 128), (255, 255, 255, 0)),
    "black-on-clear.png": painted((0, 0, 0, 255)),
    "16-bit.png": painted(65535, dtype=np.uint16),
    "16-bit-0-1.tif": painted(1, dtype=np.uint16),
    "lossy.jpg": painted(255),
}


@pytest.mark.parametrize("name", ENCODINGS)
def test_every_encoding_gives_the_same_pixels(tmp_path, name):
    ENCODINGS[name].save(tmp_path / name)
    np.testing.assert_array_equal(read_mask(tmp_path / name), LESION)


def test_soft_edges_are_cut_at_one_half(tmp_path):
    painted(255).filter(ImageFilter.GaussianBlur(1)).save(tmp_path / "a.png")
    assert (read_mask(tmp_path / "a.png") != LESION).sum() < 20


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
def test_an_empty_mask_is_healthy(tmp_path, mode):
    Image.new(mode, (8, 6)).save(tmp_path / "a.png")
    np.testing.assert_array_equal(read_mask(tmp_path / "a.png"), np.zeros((6, 8), bool))


@pytest.mark.parametrize(
    "image, listed",
    [
        (painted(3, 1), "1, 3"),
        (painted(255, 100), "100, 255"),
        (painted((128, 0, 0), (0, 128, 0)), "#008000, #800000"),
    ],
)
def test_several_classes_are_listed_and_not_guessed(tmp_path, image, listed):
    image.save(tmp_path / "a.png")
    with pytest.raises(EdgeBayesError, match=f"a.png: .*{listed}"):
        read_mask(tmp_path / "a.png")


@pytest.mark.parametrize("name, lesion", [("void-border.png", 1), ("two-classes.jpg", 100)])
def test_a_bright_class_does_not_hide_a_dim_one(tmp_path, name, lesion):
    values = np.array(painted(lesion))
    values[50:53] = 255
    Image.fromarray(values).save(tmp_path / name)
    with pytest.raises(EdgeBayesError, match="several values"):
        read_mask(tmp_path / name)


@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize(
    "blur, dim", [(1, np.where(X > 50, 9, 0)), (1, 2), (0, np.where(X > 50, 9, 0)), (0, 5)]
)
def test_a_near_black_background_is_background(tmp_path, mode, blur, dim):
    white = np.asarray(painted(255).filter(ImageFilter.GaussianBlur(blur)))
    Image.fromarray(np.uint8(np.maximum(white, dim))).convert(mode).save(tmp_path / "a.png")
    np.testing.assert_array_equal(read_mask(tmp_path / "a.png"), white > 127)
