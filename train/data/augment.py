"""Random training windows: flips, rotation, zoom, brightness, gamma and a colour cast."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

# The most that each may change by, as the logarithm of a factor.
ZOOM, STRETCH, BRIGHTNESS, GAMMA, CAST = 0.35, 0.15, 0.25, 0.3, 0.08
TYPE_TONE = 0.5  # The share of those changes of tone that a classifier gets.
TRIM = 0.15  # The most of each edge that a whole photo loses.
LESION_BIAS = 0.6  # The share of windows that are moved to take in a lesion.

Bytes = NDArray[np.uint8]


def augment(
    pixels: Bytes, masks: Sequence[Bytes], crop: int, stride: int, rng: np.random.Generator
) -> tuple[Bytes, Bytes]:
    """A window (crop, crop, 3) of a square photo, and `masks` as channels, at every `stride`.

    The first of `masks` is the lesion.
    """
    window = _random_window(len(pixels), masks[0], crop, rng)
    photo = np.asarray(window(pixels, 1).point(_tone_curves(rng)))
    return photo, np.dstack([np.asarray(window(mask, stride)) for mask in masks])


def augment_for_type(pixels: Bytes, crop: int, rng: np.random.Generator) -> Bytes:
    """A window (crop, crop, 3) of a square photo. Colour tells types apart, so it changes less."""
    window = _random_window(len(pixels), None, crop, rng)
    return np.asarray(window(pixels, 1).point(_tone_curves(rng, TYPE_TONE)))


def augment_whole(pixels: Bytes, rng: np.random.Generator) -> Bytes:
    """Nearly all of a square photo, at its own size, turned by right angles or mirrored."""
    side = len(pixels)
    left, top, right, bottom = rng.uniform(0, TRIM * side, 4) * rng.random()
    turned = Image.fromarray(np.rot90(pixels[:: rng.choice([-1, 1])], int(rng.integers(4))))
    box = left, top, side - right, side - bottom
    trimmed = turned.resize((side, side), Image.Resampling.BILINEAR, box)
    return np.asarray(trimmed.point(_tone_curves(rng, TYPE_TONE)))


def _random_window(
    side: int, mask: Bytes | None, crop: int, rng: np.random.Generator
) -> Callable[[Bytes, int], Image.Image]:
    """A function that cuts the window from a photo or a mask, at every so many pixels."""
    zoom, stretch = (math.exp(rng.uniform(-most, most)) for most in (ZOOM, STRETCH))
    # Half of the windows keep the photo's edges straight, as they are when predicting.
    angle = rng.uniform(0, math.tau) if rng.random() < 0.5 else rng.integers(4) * math.tau / 4
    turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    to_photo = turn * [rng.choice([-1, 1]) * stretch, 1 / stretch] / zoom
    corner = _centre(side, mask, crop / 2 / zoom, rng) - to_photo.sum(axis=1) * crop / 2

    def window(source: Bytes, step: int) -> Image.Image:
        matrix = np.column_stack([to_photo * step, corner]).ravel().tolist()
        return Image.fromarray(source).transform(
            (crop // step,) * 2, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR
        )

    return window


def _centre(
    side: int, mask: Bytes | None, reach: float, rng: np.random.Generator
) -> NDArray[np.float64]:
    """(x, y) for a window that extends `reach` pixels each way."""
    centre = rng.uniform(min(reach, side - reach), max(reach, side - reach), 2)
    if (
        mask is not None
        and rng.random() < LESION_BIAS
        and (lesion := np.flatnonzero(mask > 127)).size
    ):
        point = np.array(divmod(rng.choice(lesion), side)[::-1])
        return centre.clip(point - 0.7 * reach, point + 0.7 * reach)
    return centre


def _tone_curves(rng: np.random.Generator, strength: float = 1.0) -> list[int]:
    logs = rng.uniform(-BRIGHTNESS, BRIGHTNESS) + rng.uniform(-CAST, CAST, (3, 1))
    gamma = math.exp(strength * rng.uniform(-GAMMA, GAMMA))
    curves = 255 * np.exp(strength * logs) * np.linspace(0, 1, 256) ** gamma
    return curves.clip(0, 255).round().astype(int).ravel().tolist()
