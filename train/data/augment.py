"""Random crops that imitate other phones and other hands: framing, colour, focus and noise."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

Bytes = NDArray[np.uint8]

# The most that each may change by, as the logarithm of a factor.
ZOOM, STRETCH, BRIGHTNESS, GAMMA, CAST, SATURATION, CONTRAST = 0.35, 0.2, 0.25, 0.3, 0.08, 0.3, 0.15
HUE = 0.1  # In radians.
RELIGHTING = 0.5  # The share of the changes in brightness, gamma and cast that `relight` makes.
CLOSE_UP_SHARE, CLOSE_UP_ZOOMS = 0.1, (1.4, 4.0)
DISTANT_SHARE, DISTANT_ZOOMS = 0.1, (0.4, 0.7)
LESION_BIAS = 0.6  # The share of crops that are moved to take in a lesion.
TRIM = 0.15  # The most of each edge that a whole photo loses.
DEGRADED_SHARE = 0.1  # For each of blur, noise and compression.
BLUR_RADII, NOISE_LEVELS, JPEG_QUALITIES = (0.5, 1.5), (2, 10), (25, 80)
LUMA = np.array([0.299, 0.587, 0.114])


@dataclass(frozen=True)
class Crop:
    """A square region of a square photo, which may be turned, mirrored and stretched."""

    to_photo: NDArray[np.float64]
    """The affine map (2, 3) from the crop to the photo, whose sides both run from 0 to 1."""

    def of(self, picture: Bytes, side: int) -> Image.Image:
        """Cut the region from a photo or a mask of any size. Whatever lies outside is black."""
        image, matrix = Image.fromarray(picture), self.to_photo * [1 / side, 1 / side, 1]
        # Pillow's affine transform does not average the pixels that it skips.
        factor = int(len(picture) * math.sqrt(abs(np.linalg.det(matrix[:, :2]))) + 0.3)
        if factor > 1:
            image = image.reduce(factor)
        coefficients = (matrix * len(picture) / max(1, factor)).ravel().tolist()
        return image.transform(
            (side, side), Image.Transform.AFFINE, coefficients, Image.Resampling.BILINEAR
        )


def random_crop(
    share: float, rng: np.random.Generator, lesion: Bytes | None = None, *, any_range: bool = True
) -> Crop:
    """Choose a crop whose side is about `share` of the photo's, and that often shows `lesion`.

    With `any_range`, some crops are close-ups and some are distant shots.
    """
    kind, zooms = rng.random(), (math.exp(-ZOOM), math.exp(ZOOM))
    if any_range and kind < CLOSE_UP_SHARE:
        zooms = CLOSE_UP_ZOOMS
    elif any_range and kind < CLOSE_UP_SHARE + DISTANT_SHARE:
        zooms = DISTANT_ZOOMS
    side = share / math.exp(rng.uniform(*np.log(zooms)))
    stretch = math.exp(rng.uniform(-STRETCH, STRETCH))
    # Half of the crops keep the photo's edges straight, as they are when predicting.
    angle = rng.uniform(0, math.tau) if rng.random() < 0.5 else rng.integers(4) * math.tau / 4
    return _crop(_centre(side / 2, lesion, rng), (side * stretch, side / stretch), angle, rng)


def nearly_whole(rng: np.random.Generator) -> Crop:
    """Choose nearly all of the photo, turned by right angles or mirrored."""
    first, last = rng.uniform(0, TRIM, (2, 2)) * rng.random()
    turns = int(rng.integers(4))
    sides = (1 - first - last)[:: -1 if turns % 2 else 1]
    return _crop((1 + first - last) / 2, sides.tolist(), turns * math.tau / 4, rng)


def relight(photo: Image.Image, rng: np.random.Generator) -> Bytes:
    """Return the photo in a slightly different light, with its hues and its fine detail kept."""
    return np.asarray(photo.point(_tone_curves(rng, RELIGHTING, most_contrast=0)))


def rephotograph(photo: Image.Image, rng: np.random.Generator) -> Bytes:
    """Return the photo as another camera might take it."""
    photo = photo.convert("RGB", _colour_matrix(rng)).point(_tone_curves(rng, 1, CONTRAST))
    blurred, noisy, compressed = rng.random(3) < DEGRADED_SHARE
    if blurred:
        photo = photo.filter(ImageFilter.BoxBlur(rng.uniform(*BLUR_RADII)))
    if noisy:
        noise = rng.standard_normal((photo.height, photo.width, 1), np.float32)
        values = np.asarray(photo) + noise * np.float32(rng.uniform(*NOISE_LEVELS))
        photo = Image.fromarray(values.clip(0, 255).astype(np.uint8))
    if compressed:
        file = io.BytesIO()
        photo.save(file, "JPEG", quality=int(rng.integers(*JPEG_QUALITIES)))
        photo = Image.open(file)
    return np.asarray(photo)


def _crop(
    centre: NDArray[np.float64], sides: Sequence[float], angle: float, rng: np.random.Generator
) -> Crop:
    turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    linear = turn * [sides[0] if rng.random() < 0.5 else -sides[0], sides[1]]
    return Crop(np.column_stack([linear, centre - linear.sum(axis=1) / 2]))


def _centre(reach: float, lesion: Bytes | None, rng: np.random.Generator) -> NDArray[np.float64]:
    """Choose (x, y) for a crop that extends `reach` each way."""
    centre = rng.uniform(min(reach, 1 - reach), max(reach, 1 - reach), 2)
    if lesion is None or rng.random() >= LESION_BIAS:
        return centre
    inside = np.flatnonzero(lesion > 127)
    if not inside.size:
        return centre
    point = np.array(divmod(rng.choice(inside), len(lesion))[::-1]) / len(lesion)
    return centre.clip(point - 0.7 * reach, point + 0.7 * reach)


def _colour_matrix(rng: np.random.Generator) -> tuple[float, ...]:
    """Change the saturation, turn the hue about the grey axis, and keep black as it is."""
    saturation = math.exp(rng.uniform(-SATURATION, SATURATION))
    hue = rng.uniform(-HUE, HUE)
    grey, quarter_turn = np.tile(LUMA, (3, 1)), np.cross(np.eye(3), np.full(3, 3**-0.5))
    matrix = grey + saturation * (math.cos(hue) * (np.eye(3) - grey) + math.sin(hue) * quarter_turn)
    return tuple(np.column_stack([matrix, np.zeros(3)]).ravel().tolist())


def _tone_curves(rng: np.random.Generator, strength: float, most_contrast: float) -> list[int]:
    logs = rng.uniform(-BRIGHTNESS, BRIGHTNESS) + rng.uniform(-CAST, CAST, (3, 1))
    gamma, contrast = np.exp(strength * rng.uniform(-1, 1, 2) * [GAMMA, most_contrast])
    grey = np.linspace(0, 1, 256) ** gamma
    curves = (
        255 * np.exp(strength * logs) * grey**contrast / (grey**contrast + (1 - grey) ** contrast)
    )
    return curves.clip(0, 255).round().astype(int).ravel().tolist()
