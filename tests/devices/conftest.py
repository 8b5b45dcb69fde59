import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

from edge_runtime.sampling.interpreter import open_interpreter


@pytest.fixture(scope="session")
def needs(unavailable):
    """Each argument is a program's name or a file's path."""

    def check(*things):
        for thing in map(str, things):
            if not (shutil.which(thing) or Path(thing).exists()):
                unavailable(f"needs {thing}, which .ci/devices installs")

    return check


@pytest.fixture(scope="session")
def in_python():
    """Runs a standalone file as a stock client does."""

    def run(path, pixels, **numbers):
        inputs = {name: np.array([value], np.int32) for name, value in numbers.items()}
        runner = open_interpreter(path.read_bytes()).get_signature_runner()
        return {name: v.squeeze() for name, v in runner(photo=pixels[None], **inputs).items()}

    return run


@pytest.fixture(scope="session")
def phone_jpeg(photo, tmp_path_factory):
    """Large, and stored on its side."""
    path, exif = tmp_path_factory.mktemp("phone") / "IMG 1.jpg", Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    with Image.open(photo) as image:
        image.resize((1200, 900)).transpose(Image.Transpose.ROTATE_90).save(path, exif=exif)
    return path


@pytest.fixture(scope="session")
def checkerboard(tmp_path_factory):
    """A resize that aliases shows at once on this."""
    path = tmp_path_factory.mktemp("board") / "board.png"
    y, x = np.mgrid[:150, :230]
    planes = [(x // side + y // side) % 2 * 255 for side in (1, 3, 7)]
    Image.fromarray(np.dstack(planes).astype(np.uint8)).save(path)
    return path


@pytest.fixture(scope="session")
def translucent(tmp_path_factory):
    """Bright colours under every degree of transparency."""
    path = tmp_path_factory.mktemp("translucent") / "translucent.png"
    image = Image.new("RGB", (64, 64), (250, 180, 90))
    image.putalpha(Image.fromarray(np.linspace(0, 255, 64**2).astype(np.uint8).reshape(64, 64)))
    image.save(path)
    return path
