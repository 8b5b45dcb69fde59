"""Fitting a segmenter's calibration, on its own outputs for photos that it was not trained on."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, log_expit

from benchmarks.evaluation.overlap import Overlap
from convert.calibration.held_out import Outputs
from convert.calibration.ood import fit_photo_checks
from convert.calibration.specks import choose_speck_side
from convert.photo_choice import ConversionPhotos
from edge_runtime.calibration import THRESHOLD_GRID, MaskCalibration, scale_temperature
from edge_runtime.image.resize import resize_map
from edge_runtime.image.specks import without_specks
from edge_runtime.sampling.interpreter import Sampler
from edge_runtime.sampling.moments import Map, logit, sigmoid
from edge_runtime.sampling.monte_carlo import THRESHOLD, confidence_features

# A handful of photos moves the weights of the confidence features only a little from these.
USUAL_WEIGHTS = np.array([-0.5, 0.2, 0.35, 0.2])
PRIOR_STRENGTH = 0.5
# About this share of ordinary photos is flagged for review, unless the threshold leaves this range.
REVIEWED_SHARE, CONFIDENCE_RANGE = 0.14, (0.5, 0.9)


def calibrate(
    sampler: Sampler, photos: ConversionPhotos, outputs: Sequence[Outputs]
) -> MaskCalibration:
    """Fit a segmenter's calibration to its `outputs` for `photos.held_out`.

    The specks go first, so that all else, the safety margin's promise included, is fitted to the
    maps that the runtime will give.
    """
    means = [each.target.mean for each in outputs]
    shares = np.stack([_on_grid(truth.lesion, means[0]) for truth in photos.truth])
    scored = (truth.scored(np.ones_like(truth.lesion)) for truth in photos.truth)
    labelled = np.stack([_on_grid(mask, means[0]) > 0.5 for mask in scored])
    speck_side = choose_speck_side(means, shares, labelled)
    means = [without_specks(mean, speck_side) for mean in means]
    single_passes = [without_specks(sigmoid(each.target.logits), speck_side) for each in outputs]
    temperature = fit_temperature(np.stack(means)[labelled], shares[labelled])

    outlined, empty, missed = [], [], {}
    for index, (mean, truth) in enumerate(zip(means, photos.truth, strict=True)):
        mask = truth.lesion
        probability = resize_map(scale_temperature(mean, temperature), mask.shape[::-1])
        dice = Overlap().add(truth.scored(probability > THRESHOLD), mask).dice
        if mean.max() > THRESHOLD:
            outlined.append((confidence_features(mean, outputs[index].mask_counts), dice))
        else:
            empty.append(dice)
        if mask.any():
            missed[index] = np.searchsorted(np.sort(probability[mask]), THRESHOLD_GRID) / mask.sum()

    weights = fit_dice_weights(outlined)
    expected = [expit(features @ weights) for features, _ in outlined] or [0.0]
    distribution, limits = fit_photo_checks(sampler, photos, [each.features for each in outputs])
    by_patient = _mean_by_patient(missed, photos.patients)
    return MaskCalibration(
        photos=len(means),
        samples=outputs[0].samples,
        temperature=temperature,
        temperature_without_dropout=fit_temperature(
            np.stack(single_passes)[labelled], shares[labelled]
        ),
        dice_weights=weights.tolist(),
        # One imagined photo of each kind keeps a few lucky ones from reading as certainty.
        healthy_share=(sum(empty) + 1) / (len(empty) + 2),
        min_confidence=float(np.quantile(expected, REVIEWED_SHARE).clip(*CONFIDENCE_RANGE)),
        speck_side=speck_side,
        feature_distribution=distribution,
        limits=limits,
        patients=len(by_patient),
        missed_shares=(np.sum(by_patient, axis=0) / len(by_patient)).round(6).tolist(),
    )


def fit_temperature(probability: Map, truth: Map) -> float:
    """Return the temperature that gives the pixels the highest likelihood of `truth`, 0 to 1."""
    bins = np.rint(logit(probability).ravel() * 50).astype(np.int32)
    logits = np.arange(bins.min(), bins.max() + 1) / 50
    count, lesion = (np.bincount(bins - bins.min(), weights) for weights in (None, truth.ravel()))

    def loss(temperature: float) -> float:
        scaled = logits / temperature
        return -float(lesion @ log_expit(scaled) + (count - lesion) @ log_expit(-scaled))

    return float(minimize_scalar(loss, bounds=(0.5, 5), method="bounded").x)


def fit_dice_weights(outlined: Sequence[tuple[Map, float]]) -> NDArray[np.float64]:
    """Fit a logistic regression of Dice on the confidence features, with no negative slope."""
    features = np.array([row for row, _ in outlined]).reshape(-1, len(USUAL_WEIGHTS))
    scores = np.array([score for _, score in outlined])

    def loss(weights: NDArray[np.float64]) -> float:
        logits = features @ weights
        likelihood = scores @ log_expit(logits) + (1 - scores) @ log_expit(-logits)
        return float(PRIOR_STRENGTH * np.square(weights - USUAL_WEIGHTS).sum() - likelihood)

    return minimize(
        loss,
        USUAL_WEIGHTS,
        bounds=[(None, None)] + [(0, None)] * (features.shape[1] - 1),
    ).x


def _on_grid(mask: NDArray[np.bool_], grid: Map) -> Map:
    return resize_map(mask.astype(np.float32), grid.shape[::-1])


def _mean_by_patient(rows: dict[int, np.ndarray], patients: Sequence[int]) -> list[np.ndarray]:
    """Average each patient's rows, since conformal risk control needs independent ones."""
    grouped: dict[int, list[np.ndarray]] = {}
    for index, row in rows.items():
        grouped.setdefault(patients[index], []).append(row)
    return [np.mean(group, axis=0) for group in grouped.values()]
