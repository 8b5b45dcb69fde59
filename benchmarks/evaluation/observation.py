"""Running a model on one labelled photo, and noting all that the measures need."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from benchmarks.evaluation.overlap import Overlap
from benchmarks.evaluation.pixel_counts import IGNORED, Counts, Mask, count_photo, near_lesion
from benchmarks.evaluation.scorer import photo_name
from edge_runtime import Classifier, Segmentation, Segmenter
from edge_runtime.data.dataset import Example
from edge_runtime.model import SampleCount
from edge_runtime.sampling.monte_carlo import THRESHOLD, soft_dice

BLUR_SIGMA = 4 / 256  # As a share of the photo's side.
DARKENING = 6
# The keys of the two methods in evaluation.json. The baseline is one pass with dropout off.
SAMPLED, BASELINE = "sampled", "free"


@dataclass(frozen=True, slots=True)
class Observation:
    """One row of photos.csv. `baseline_` values come from one pass with dropout off."""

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
    baseline_predicted_pixels: int
    baseline_dice: float
    baseline_confidence: float
    baseline_ruled_confidence: float
    unfit_when_blurred: bool
    unfit_when_darkened: bool
    unfit_when_blank: bool
    samples: int
    top_probability: float
    baseline_top_probability: float


def observe(
    segmenter: Segmenter, example: Example, *, samples: SampleCount, seed: int, recall: float
) -> tuple[Observation, dict[str, Counts]]:
    """Return the photo's row, and its pixel counts for each of the two methods."""
    result = segmenter.predict(example.photo, samples=samples, seed=seed, recall=recall)
    baseline = segmenter.predict_without_dropout(result.photo)
    marked = example.truth(result.photo.size)
    truth, near = marked.lesion, near_lesion(marked.lesion).astype(np.uint8)
    if marked.ignored is not None:
        near[marked.ignored] = IGNORED
    mask, baseline_mask = marked.scored(result.mask), marked.scored(baseline.mask)
    counts = {
        SAMPLED: count_photo(result.mean, result.deviation, truth, near),
        BASELINE: count_photo(baseline.mean, None, truth, near),
    }
    baseline_plain, baseline_ruled = _baseline_confidences(baseline)
    margin = result.safety_mask
    row = Observation(
        photo=photo_name(example),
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
        baseline_predicted_pixels=_area(baseline_mask),
        baseline_dice=Overlap().add(baseline_mask, truth).dice,
        baseline_confidence=baseline_plain,
        baseline_ruled_confidence=baseline_ruled,
        top_probability=float(result.mean.max()),
        baseline_top_probability=float(baseline.mean.max()),
        **unfit_when_spoiled(segmenter, result.photo.pixels),
    )
    return row, counts


def unfit_when_spoiled(model: Segmenter | Classifier, pixels: NDArray[np.uint8]) -> dict[str, bool]:
    copies = spoil(pixels).items()
    return {f"unfit_when_{name}": model.predict(copy, samples=1).unfit for name, copy in copies}


def spoil(pixels: NDArray[np.uint8]) -> dict[str, NDArray[np.uint8]]:
    """Return ruined copies of a square photo, which no model should trust."""
    blur = ImageFilter.GaussianBlur(BLUR_SIGMA * len(pixels))
    return {
        "blurred": np.asarray(Image.fromarray(pixels).filter(blur)),
        "darkened": pixels // DARKENING,
        "blank": np.full_like(pixels, pixels.mean(axis=(0, 1))),
    }


def _baseline_confidences(baseline: Segmentation) -> tuple[float, float]:
    """Return the soft Dice, plain and under the rules of `confidence` that need no sampling.

    It is that of the raw probabilities, which rank photos better than the calibrated ones.
    """
    peak = float(baseline.monte_carlo.mean.max())
    plain = soft_dice(baseline.monte_carlo.mean) if peak > THRESHOLD else 1 - peak
    return plain, baseline.confidence if baseline.unfit or peak <= THRESHOLD else plain


def _area(mask: Mask) -> int:
    return int(np.count_nonzero(mask))
