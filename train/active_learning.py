"""Choosing the unlabelled photos whose labels would teach a model most."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_runtime import Classification, Segmentation
from edge_runtime.image.quality import UNFAMILIAR

MAX_CANDIDATES = 3000  # Only the most uncertain photos are compared with each other.


@dataclass(frozen=True)
class Candidate:
    uncertainty: float
    """The error to expect, 0 to 1: one minus the Dice, or the chance of a wrong label."""
    features: NDArray[np.float32]
    """The encoder's channel means, by which photos are alike."""


def assess(result: Segmentation | Classification) -> Candidate | None:
    """Return None for a blurred or badly exposed photo. An unfamiliar one has much to teach."""
    if result.unfit and result.reasons != [UNFAMILIAR]:
        return None
    if isinstance(result, Classification):
        return Candidate(1 - float(result.mean.max()), result.features)
    samples = result.monte_carlo
    return Candidate(1 - result.calibration.confidence(samples), samples.features)


def choose(candidates: list[Candidate], patients: list[int], count: int) -> list[int]:
    """Return the places of up to `count` photos that are both uncertain and varied, best first.

    This is greedy facility location. Each pick is the photo that resembles the most uncertainty
    which no earlier pick resembles more. No patient gets a second pick before all have one.
    """
    uncertainty = np.array([each.uncertainty for each in candidates], np.float32)
    pool = np.argsort(-uncertainty, kind="stable")[: max(count, MAX_CANDIDATES)]
    weights, patient_of = uncertainty[pool], np.asarray(patients)[pool]
    features = np.stack([candidates[place].features for place in pool])
    features = (features - features.mean(axis=0)) / (features.std(axis=0) + 1e-6)
    features /= np.linalg.norm(features, axis=1, keepdims=True) + 1e-6
    similarity = features @ features.T

    covered, picks_of_patient = np.zeros(len(pool), np.float32), np.zeros(len(pool))
    chosen = []
    for _ in range(min(count, len(pool))):
        # Its own uncertainty counts too, since a sure photo among unsure ones teaches little.
        gains = np.maximum(similarity - covered, 0) @ weights * weights
        best = int(np.where(picks_of_patient == picks_of_patient.min(), gains, -1).argmax())
        chosen.append(int(pool[best]))
        covered = np.maximum(covered, similarity[best])
        picks_of_patient += patient_of == patient_of[best]
        picks_of_patient[best] = np.inf
    return chosen
