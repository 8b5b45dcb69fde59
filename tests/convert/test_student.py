"""The student, on a teacher whose samples are known exactly."""

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import expit

from convert.calibration.student import DistillationTarget, distil
from edge_runtime.sampling.interpreter import DEVIATION, LOGITS, MEAN, open_interpreter


def target(rng):
    """Sampling shifts these logits, and spreads them more where they change quickly."""
    logits = gaussian_filter(rng.normal(size=(32, 32)), 3)
    logits *= 4 / logits.std()
    spread = 0.5 + 0.7 * np.hypot(*np.gradient(logits))
    samples = expit(logits - 0.7 + spread * rng.normal(size=(400, 1, 1)))
    return DistillationTarget(*np.float32([logits, samples.mean(0), samples.std(0)]))


def test_on_new_photos_the_student_is_far_nearer_to_sampling_than_a_plain_pass():
    rng = np.random.default_rng(0)
    student = open_interpreter(distil([target(rng) for _ in range(60)])).get_signature_runner()
    logits, mean, deviation = np.stack([target(rng) for _ in range(20)], axis=1)
    guesses = [student(**{LOGITS: each[None, :, :, None]}) for each in logits]

    def error(name, true):
        return np.linalg.norm(np.squeeze([guess[name] for guess in guesses]) - true)

    assert error(MEAN, mean) < 0.3 * np.linalg.norm(expit(logits) - mean)
    assert error(DEVIATION, deviation) < 0.25 * np.linalg.norm(deviation)
