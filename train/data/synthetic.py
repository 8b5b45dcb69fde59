"""Generated photos of pale or dark patches on pink tissue, for the demo and the tests."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from edge_runtime.data.tables import write_table
from edge_runtime.files import require_empty
from edge_runtime.ownership import Outputs

MARKER_NAME = "SYNTHETIC.txt"
MARKER = "These photos are synthetic. They show no patient, and say nothing about real lesions.\n"
HEALTHY_EVERY = 5
TISSUE, PALE, DARK = (205, 115, 120), (235, 215, 200), (150, 40, 50)
TYPES = {"pale": PALE, "dark": DARK, "yellow": (225, 190, 70)}
# Each made-up site's colour, and the type that never occurs there.
SITES = {
    "north": (TISSUE, "yellow"),
    "east": ((175, 115, 150), "pale"),
    "south": ((200, 140, 110), "dark"),
}
TYPE_NOISE = 35


def is_synthetic(folder: Path) -> bool:
    return (folder / MARKER_NAME).exists()


def write_synthetic(
    folder: Path, count: int, seed: int, size: tuple[int, int] = (320, 240)
) -> None:
    """Fill `folder` with images/ and masks/. One photo in five has no lesion."""
    outputs = _marked(folder)
    for index in range(count):
        rng = np.random.default_rng([seed, index])
        photo, mask = draw_photo(rng, size, lesion=(index + 1) % HEALTHY_EVERY != 0)
        for name, pixels in (("images/{}.jpg", photo), ("masks/{}.png", mask)):
            with outputs.writing(name.format(f"synthetic-{index:03d}")) as partial:
                Image.fromarray(pixels).save(partial, quality=90)


def write_synthetic_types(
    folder: Path, count: int, seed: int, size: tuple[int, int] = (96, 72)
) -> None:
    """Fill `folder` with images/, labels.csv and sites.csv, for a task in which the site matters.

    A lesion's colour shows its type, but the types overlap. The tissue's colour shows the site,
    and each site rules out one type. Each patient has two photos.
    """
    outputs = _marked(folder)
    rows = [("image", "label", "site", "patient")]
    for index in range(count):
        patient, rng = (np.random.default_rng([seed, *n]) for n in ((0, index // 2), (1, index)))
        site = list(SITES)[patient.integers(len(SITES))]
        tissue, ruled_out = SITES[site]
        label = str(patient.choice([name for name in TYPES if name != ruled_out]))
        colour = np.add(TYPES[label], rng.normal(0, TYPE_NOISE, 3))
        rows.append((f"synthetic-{index:03d}.jpg", label, site, f"{seed}-{index // 2}"))
        with outputs.writing(f"images/{rows[-1][0]}") as partial:
            photo = draw_photo(rng, size, lesion=True, colours=(tissue, colour))[0]
            Image.fromarray(photo).save(partial, quality=90)
    write_table(folder / "labels.csv", rows)
    matrix = (
        [name, *(int(name != ruled_out) for _, ruled_out in SITES.values())] for name in TYPES
    )
    write_table(folder / "sites.csv", [["label", *SITES], *matrix])


def _marked(folder: Path) -> Outputs:
    """Mark `folder` as synthetic, unless it holds something else."""
    if not is_synthetic(folder):
        require_empty(folder)
    outputs = Outputs(folder, "demo")
    outputs.write(MARKER_NAME, MARKER)
    return outputs


def draw_photo(
    rng: np.random.Generator,
    size: tuple[int, int],
    *,
    lesion: bool,
    colours: tuple[ArrayLike, ArrayLike] | None = None,
) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
    """Return a photo (height, width, 3) and its mask, for a `size` of (width, height).

    `colours` are the tissue's and the lesion's.
    """

    def noise(cells: int) -> NDArray[np.float32]:
        coarse = Image.fromarray(rng.standard_normal((cells, cells), np.float32))
        return np.asarray(coarse.resize(size, Image.Resampling.BICUBIC))

    y, x = np.mgrid[: size[1], : size[0]]
    centre, radii = rng.uniform(0.25, 0.75, 2) * size, rng.uniform(0.12, 0.26, 2) * min(size)
    distance = np.hypot((x - centre[0]) / radii[0], (y - centre[1]) / radii[1])
    depth = 1 - distance + 0.15 * noise(9) if lesion else np.full(x.shape, -1.0)
    # The edge fades by a varying amount, so that there is something to be unsure about.
    cover = (0.5 + depth / (0.3 + 0.15 * noise(3)).clip(0.05)).clip(0, 1) * rng.uniform(0.6, 0.95)
    tissue = np.add(colours[0] if colours else TISSUE, rng.normal(0, 10, 3))
    patch = colours[1] if colours else PALE if rng.random() < 0.5 else DARK
    colour = tissue + cover[..., None] * (patch - tissue)
    light = 0.9 + 0.07 * noise(3) + 0.025 * noise(16) + 0.015 * noise(70)
    return (colour * light[..., None]).clip(0, 255).astype(np.uint8), depth > 0
