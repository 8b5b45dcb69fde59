"""Generated photos of pale or dark patches on pink tissue, for the demo and the tests."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from edge_runtime.files import replacing

MARKER_NAME = "SYNTHETIC.txt"
MARKER = "These photos are synthetic. They show no patient, and say nothing about real lesions.\n"
HEALTHY_EVERY = 5
TISSUE, PALE, DARK = (205, 115, 120), (235, 215, 200), (150, 40, 50)


def is_synthetic(folder: Path) -> bool:
    return (folder / MARKER_NAME).exists()


def write_synthetic(
    folder: Path, count: int, seed: int, size: tuple[int, int] = (320, 240)
) -> None:
    """Fill `folder` with images/ and masks/. One photo in five has no lesion."""
    with replacing(folder / MARKER_NAME) as partial:
        partial.write_text(MARKER)
    for index in range(count):
        rng = np.random.default_rng([seed, index])
        photo, mask = draw_photo(rng, size, lesion=(index + 1) % HEALTHY_EVERY != 0)
        for name, pixels in (("images/{}.jpg", photo), ("masks/{}.png", mask)):
            with replacing(folder / name.format(f"synthetic-{index:03d}")) as partial:
                Image.fromarray(pixels).save(partial, quality=90)


def draw_photo(
    rng: np.random.Generator, size: tuple[int, int], *, lesion: bool
) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
    """A photo (height, width, 3) and its mask, for a `size` of (width, height)."""

    def noise(cells: int) -> NDArray[np.float32]:
        coarse = Image.fromarray(rng.standard_normal((cells, cells), np.float32))
        return np.asarray(coarse.resize(size, Image.Resampling.BICUBIC))

    y, x = np.mgrid[: size[1], : size[0]]
    centre, radii = rng.uniform(0.25, 0.75, 2) * size, rng.uniform(0.12, 0.26, 2) * min(size)
    distance = np.hypot((x - centre[0]) / radii[0], (y - centre[1]) / radii[1])
    depth = 1 - distance + 0.15 * noise(9) if lesion else np.full(x.shape, -1.0)
    # The edge fades by a varying amount, so that there is something to be unsure about.
    cover = (0.5 + depth / (0.3 + 0.15 * noise(3)).clip(0.05)).clip(0, 1) * rng.uniform(0.6, 0.95)
    tissue = np.add(TISSUE, rng.normal(0, 10, 3))
    colour = tissue + cover[..., None] * ((PALE if rng.random() < 0.5 else DARK) - tissue)
    light = 0.9 + 0.07 * noise(3) + 0.025 * noise(16) + 0.015 * noise(70)
    return (colour * light[..., None]).clip(0, 255).astype(np.uint8), depth > 0
