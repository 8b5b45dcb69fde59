"""Small DATA folders, written from a description of their files."""

import zlib

import numpy as np
import pytest
from PIL import Image

from edge_runtime.data.dataset import read_dataset
from edge_runtime.data.options import DataOptions

SIZE = 20, 20


@pytest.fixture
def write(tmp_path):
    """Write files. Their content is text, bytes, an image, None for a photo, or a mask's area.

    A mask of area N has N / 10 rows of ten pixels. One of area -N has them in its lower half.
    """

    def run(files):
        for name, content in files.items():
            (path := tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                rng = np.random.default_rng(zlib.crc32(name.encode()))
                content = Image.fromarray(rng.integers(0, 256, (*SIZE, 3), np.uint8))
            elif isinstance(content, int):
                pixels, top = np.zeros(SIZE, np.uint8), 2 if content > 0 else 11
                pixels[top : top + abs(content) // 10, 5:15] = 255
                content = Image.fromarray(pixels)
            if isinstance(content, Image.Image):
                content.save(path)
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "data"

    return run


@pytest.fixture
def dataset(write):
    """Write files and read them as DATA."""
    return lambda files, task=None, **options: read_dataset(
        write(files), task, DataOptions.from_keywords(**options)
    )


@pytest.fixture
def found(dataset):
    """Write files, and return each split's lesion areas or labels, in the order of the photos."""

    def run(files, task=None, **options):
        return {
            name: [each.label or each.truth(SIZE).lesion.sum() for each in split.checked()]
            for name, split in dataset(files, task, **options).splits.items()
        }

    return run
