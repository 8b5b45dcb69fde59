import json

import pytest
from PIL import Image

from edge_runtime.data.dataset import read_dataset
from edge_runtime.data.options import DataOptions
from edge_runtime.image.io import load_photo


@pytest.fixture
def write(tmp_path):
    """Write files by their paths: images, bytes, text, or anything else as JSON."""

    def run(files):
        for name, content in files.items():
            (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Image.Image):
                content.save(path, exif=content.getexif())
            elif isinstance(content, bytes):
                path.write_bytes(content)
            else:
                path.write_text(
                    content if isinstance(content, str) else json.dumps(content), "utf-8"
                )

    return run


@pytest.fixture
def truths(write, tmp_path):
    """Add files to the data set, and return the ground truth of a split by the photos' stems."""

    def run(files, split="train", **keywords):
        write(files)
        dataset = read_dataset(tmp_path, "segmentation", DataOptions.from_keywords(**keywords))
        examples = dataset.split(split).checked()
        return {each.photo.stem: each.truth(load_photo(each.photo, 8).size) for each in examples}

    return run


@pytest.fixture
def areas(truths):
    """As `truths`, with the count of lesion pixels."""

    def run(files, **keywords):
        return {name: int(each.lesion.sum()) for name, each in truths(files, **keywords).items()}

    return run


@pytest.fixture
def photo():
    """Return a photo of 80x60 stored pixels, with an EXIF orientation."""

    def run(orientation=1, size=(80, 60)):
        planes = (Image.effect_noise(size, sigma) for sigma in (20, 30, 40))
        image = Image.merge("RGB", list(planes))
        image.getexif()[0x0112] = orientation
        return image

    return run
