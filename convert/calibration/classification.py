"""Fitting a classifier's calibration, on its own outputs for photos that it was not trained on."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from tqdm import tqdm

from convert.calibration.ood import fit_photo_checks
from convert.photo_choice import ConversionPhotos
from edge_runtime.calibration import THRESHOLD_GRID, LabelCalibration
from edge_runtime.sampling.interpreter import Sampler
from edge_runtime.sampling.moments import softmax
from edge_runtime.sampling.monte_carlo import sample_logits

TEMPERATURES = (0.5, 10)


def calibrate_labels(sampler: Sampler, photos: ConversionPhotos, samples: int) -> LabelCalibration:
    """Fit the temperature, the conformal threshold and the checks of a photo's quality."""
    held_out = tqdm(photos.held_out, "Calibrating", leave=False, disable=None)
    outputs = [sample_logits(sampler, pixels, samples, seed=0) for pixels in held_out]
    logits, classes = np.stack([each[0] for each in outputs]), np.array(photos.classes)
    temperature = fit_label_temperature(logits, classes)
    feature_distribution, limits = fit_photo_checks(sampler, photos, [each[1] for each in outputs])
    truths = _true_probabilities(logits, classes, temperature)
    return LabelCalibration(
        photos=len(logits),
        samples=logits.shape[1],
        temperature=temperature,
        feature_distribution=feature_distribution,
        limits=limits,
        patients=len(set(photos.patients)),
        missed_shares=missed_shares(truths, photos.patients).round(6).tolist(),
    )


def fit_label_temperature(logits: NDArray[np.float32], classes: NDArray[np.intp]) -> float:
    """Return the temperature of the highest likelihood, for `logits` (N, samples, labels)."""

    def loss(temperature: float) -> float:
        return -float(np.log(_true_probabilities(logits, classes, temperature)).mean())

    return float(minimize_scalar(loss, bounds=TEMPERATURES, method="bounded").x)


def missed_shares(truths: NDArray[np.float64], patients: Sequence[int]) -> NDArray[np.float64]:
    """Return for each of THRESHOLD_GRID how often the true label's probability lay below it.

    Hard lesions get photographed more often, so the share of photos and the mean share per patient
    differ. The promise holds by patient. Taking the larger of the two shares also brings the
    coverage by photo closer to it.
    """
    missed = truths[:, None] < THRESHOLD_GRID
    _, patient_of, sizes = np.unique(patients, return_inverse=True, return_counts=True)
    return np.maximum(missed.mean(axis=0), np.average(missed, 0, 1 / sizes[patient_of]))


def _true_probabilities(
    logits: NDArray[np.float32], classes: NDArray[np.intp], temperature: float
) -> NDArray[np.float64]:
    return softmax(logits, temperature).mean(axis=1)[np.arange(len(classes)), classes]
