"""Running a model on one labelled photo, and noting all that the measures need."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from benchmarks.evaluation.overlap import Overlap
from benchmarks.evaluation.pixel_counts import IGNORED, Counts, Mask, count_photo, near_lesion
from edge_runtime import Classifier, Segmentation, Segmenter
from edge_runtime.data.dataset import Example
from edge_runtime.model import SampleCount
from edge_runtime.sampling.monte_carlo import THRESHOLD, soft_dice

BLUR_SIGMA = 4 / 256  # As a share of the photo's side.
DARKENING = 6


@dataclass(frozen=True, slots=True)
class Observation:
    """One row of photos.csv. `free_` values come from one pass with dropout off."""

    photo: str
    true_pixels: int
    predicted_pixels: int
    dice: float
    confidence: float
    needs_review: bool
    unfit: bool
    reasons: str
    mean_uncertainty: float
    margin_pixels: float
    margin_recall: float
    free_predicted_pixels: int
    free_dice: float
    free_confidence: float
    free_ruled_confidence: float
    unfit_when_blurred: bool
    unfit_when_darkened: bool
    unfit_when_blank: bool
    samples: int


def observe(
    segmenter: Segmenter, example: Example, *, samples: SampleCount, seed: int, recall: float
) -> tuple[Observation, dict[str, Counts]]:
    """The photo's row, and its pixel counts for the `sampled` and the `free` result."""
    result = segmenter.predict(example.photo, samples=samples, seed=seed, recall=recall)
    free = segmenter.predict_without_dropout(result.photo)
    marked = example.truth(result.photo.size)
    truth, near = marked.lesion, near_lesion(marked.lesion).astype(np.uint8)
    if marked.ignored is not None:
        near[marked.ignored] = IGNORED
    mask, free_mask = marked.scored(result.mask), marked.scored(free.mask)
    counts = {
        "sampled": count_photo(result.mean, result.deviation, truth, near),
        "free": count_photo(free.mean, None, truth, near),
    }
    free_plain, free_ruled = _free_confidences(free)
    margin = result.safety_mask
    row = Observation(
        photo=example.name + example.photo.suffix,
        true_pixels=_area(truth),
        predicted_pixels=_area(mask),
        dice=Overlap().add(mask, truth).dice,
        confidence=result.confidence,
        needs_review=result.needs_review,
        unfit=result.unfit,
        reasons="; ".join(result.reasons),
        mean_uncertainty=float(result.deviation.mean()),
        margin_pixels=np.nan if margin is None else _area(marked.scored(margin)),
        margin_recall=np.nan if margin is None else _area(margin & truth) / max(1, _area(truth)),
        samples=result.samples,
        free_predicted_pixels=_area(free_mask),
        free_dice=Overlap().add(free_mask, truth).dice,
        free_confidence=free_plain,
        free_ruled_confidence=free_ruled,
        **unfit_when_spoiled(segmenter, result.photo.pixels),
    )
    return row, counts


def unfit_when_spoiled(model: Segmenter | Classifier, pixels: NDArray[np.uint8]) -> dict[str, bool]:
    copies = spoil(pixels).items()
    return {f"unfit_when_{name}": model.predict(copy, samples=1).unfit for name, copy in copies}


def spoil(pixels: NDArray[np.uint8]) -> dict[str, NDArray[np.uint8]]:
    """Ruined copies of a square photo, which no model should trust."""
    blur = ImageFilter.GaussianBlur(BLUR_SIGMA * len(pixels))
    return {
        "blurred": np.asarray(Image.fromarray(pixels).filter(blur)),
        "darkened": pixels // DARKENING,
        "blank": np.full_like(pixels, pixels.mean(axis=(0, 1))),
    }


def _free_confidences(free: Segmentation) -> tuple[float, float]:
    """The soft Dice, plain and under the rules of `confidence` that need no sampling.

    From the raw probabilities, which rank photos better than the calibrated ones do.
    """
    peak = float(free.monte_carlo.mean.max())
    plain = soft_dice(free.monte_carlo.mean) if peak > THRESHOLD else 1 - peak
    return plain, free.confidence if free.unfit or peak <= THRESHOLD else plain


def _area(mask: Mask) -> int:
    return int(np.count_nonzero(mask))
