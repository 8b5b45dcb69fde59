"""Fitting a classifier's calibration, on its own outputs for photos that it was not trained on."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from tqdm import tqdm

from convert.fit_limits import fit_fitness
from convert.photo_choice import Photos
from edge_runtime.calibration import CUTS, LabelCalibration
from edge_runtime.draws import draw_logits
from edge_runtime.moments import softmax
from edge_runtime.sampler import Sampler

TEMPERATURES = (0.5, 10)


def calibrate_labels(sampler: Sampler, photos: Photos, samples: int) -> LabelCalibration:
    held_out = tqdm(photos.held_out, "Calibrating", leave=False, disable=None)
    outputs = [draw_logits(sampler, pixels, samples, seed=0) for pixels in held_out]
    logits, classes = np.stack([each[0] for each in outputs]), np.array(photos.classes)
    temperature = fit_label_temperature(logits, classes)
    familiarity, limits = fit_fitness(sampler, photos, [each[1] for each in outputs])
    truths = _true_probabilities(logits, classes, temperature)
    return LabelCalibration(
        photos=len(logits),
        samples=logits.shape[1],
        temperature=temperature,
        familiarity=familiarity,
        limits=limits,
        lesion_patients=len(set(photos.patients)),
        missed_shares=missed_shares(truths, photos.patients).round(6).tolist(),
    )


def fit_label_temperature(logits: NDArray[np.float32], classes: NDArray[np.intp]) -> float:
    """The one that gives the labels the highest likelihood. `logits` are (N, samples, labels)."""

    def loss(temperature: float) -> float:
        return -float(np.log(_true_probabilities(logits, classes, temperature)).mean())

    return float(minimize_scalar(loss, bounds=TEMPERATURES, method="bounded").x)


def missed_shares(truths: NDArray[np.float64], patients: Sequence[int]) -> NDArray[np.float64]:
    """For each of CUTS, how often the true label's probability lay below it.

    Hard lesions get photographed more often, so the share of photos and the mean share per patient
    differ. The larger one keeps the promise for both.
    """
    missed = truths[:, None] < CUTS
    _, patient_of, sizes = np.unique(patients, return_inverse=True, return_counts=True)
    return np.maximum(missed.mean(axis=0), np.average(missed, 0, 1 / sizes[patient_of]))


def _true_probabilities(
    logits: NDArray[np.float32], classes: NDArray[np.intp], temperature: float
) -> NDArray[np.float64]:
    return softmax(logits, temperature).mean(axis=1)[np.arange(len(classes)), classes]
