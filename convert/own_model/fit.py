"""Checking on labelled photos that a model is fed and read as its author meant.

A wrong scaling, channel or order of labels converts without fault and predicts nonsense. So the
usual alternatives are scored too, and one that fits clearly better is named.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from shlex import quote
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from convert.errors import CheckFailed
from convert.graph.rewrite import MaskedNetwork
from convert.options import OwnModelOptions, Preprocessing
from convert.own_model.alignment import require_no_offset, require_whole_photo
from convert.photo_choice import ConversionPhotos
from convert.scores import LabelScorer, MaskScorer, Scorer
from edge_runtime import EdgeBayesError
from edge_runtime.model_file import CLASSIFICATION, SEGMENTATION
from edge_runtime.sampling.moments import Map

# Plain pixels, and what Keras's applications call the modes "tf", "torch" and "caffe".
SCALINGS = (
    Preprocessing(),
    Preprocessing((0, 1)),
    Preprocessing((-1, 1)),
    Preprocessing((0, 1), (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    Preprocessing(mean=(123.68, 116.779, 103.939)),
)
SCREENED_PHOTOS = 32  # All alternatives are tried on this many, and the best one on all.
LEAST_GAIN, CERTAINTY = 0.05, 0.99
ADVICE = "check --input-range, --mean, --std, --bgr, and how it was trained"

Reading = Callable[[NDArray[np.uint8]], Map]
"""One way to feed and read a model: from photos to logits."""


class OwnModel(ABC):
    """The checks of a user's model for one task."""

    task: ClassVar[str]
    scorer: ClassVar[type[Scorer]]

    def __init__(self, network: MaskedNetwork) -> None:
        self.network = network

    def check(self, photos: ConversionPhotos) -> dict[str, float]:
        """Return the model's score on the held-out photos, or raise if it must not be written."""
        self._require_logits(photos)
        scorer = self.scorer(photos)
        logits = self.network.deterministic_logits(scorer.pixels)
        self._require_best_reading(photos, scorer, logits)
        self._require_alignment(photos, logits)
        scorer.require_better_than_trivial(logits, ADVICE)
        return scorer.summary(logits)

    @property
    @abstractmethod
    def calibration_samples(self) -> int:
        """How many samples to calibrate with, given what each one costs."""

    @abstractmethod
    def _other_outputs(self, photos: ConversionPhotos) -> dict[str, Reading]:
        """Return other ways to read the output, by the options that choose them."""

    @abstractmethod
    def _require_alignment(self, photos: ConversionPhotos, logits: Map) -> None:
        """Raise CheckFailed if the output does not lie on the photo."""

    def _require_logits(self, photos: ConversionPhotos) -> None:
        if self.network.activation:
            return
        values = np.asarray(self.network.all_channels(photos.fitted[:8].astype(np.float32)))
        if values.min() >= 0 and values.max() <= 1:
            raise CheckFailed(
                "it gives only values from 0 to 1, but does not end in a sigmoid or a softmax. "
                "End it in one or in logits, and check its input's scaling"
            )

    def _require_best_reading(self, photos: ConversionPhotos, scorer: Scorer, logits: Map) -> None:
        own = scorer.tally(logits)
        if own.score > 1 - LEAST_GAIN:
            return
        readings: dict[str, Reading] = {
            str(each): partial(self.network.deterministic_logits, preprocessing=each)
            for scaling in (self.network.preprocessing, *SCALINGS)
            for each in (replace(scaling, bgr=False), replace(scaling, bgr=True))
            if each != self.network.preprocessing
        }
        readings |= self._other_outputs(photos)
        few = self.scorer(photos, SCREENED_PHOTOS)
        option = max(readings, key=lambda name: few.tally(readings[name](few.pixels)).score)
        best = scorer.tally(readings[option](scorer.pixels))
        if best.beats(own, LEAST_GAIN, CERTAINTY):
            raise CheckFailed(
                f"its {scorer.measure} on the held-out photos is {own.score:.3f} as given, but "
                f"{best.score:.3f} with {option}; convert it with that"
            )


class OwnSegmenter(OwnModel):
    task = SEGMENTATION
    scorer = MaskScorer
    calibration_samples = 16

    def __init__(self, network: MaskedNetwork, options: OwnModelOptions) -> None:
        super().__init__(network)
        self._channels = network.output_shape[-1]
        if options.plausible or options.labels:
            raise EdgeBayesError("is a segmenter, so it takes no labels and no matrix of sites")
        if (options.channel or 0) >= self._channels:
            raise EdgeBayesError(
                f"has no channel {options.channel}; its output has {self._channels}, counted from 0"
            )

    def check(self, photos: ConversionPhotos) -> dict[str, float]:
        if self._channels > 2 and self.network.channel is None:
            few = MaskScorer(photos, SCREENED_PHOTOS)
            readings = self._other_outputs(photos)
            scores = {name: few.tally(read(few.pixels)).score for name, read in readings.items()}
            best = max(scores, key=scores.__getitem__)
            raise CheckFailed(
                f"its output has {self._channels} channels, so say which is lesion; {best} fits "
                f"the held-out photos best, with Dice {scores[best]:.3f}"
            )
        return super().check(photos)

    def _other_outputs(self, photos: ConversionPhotos) -> dict[str, Reading]:
        return {
            f"--channel {channel}": partial(self.network.deterministic_logits, channel=channel)
            for channel in range(self._channels)
        }

    def _require_alignment(self, photos: ConversionPhotos, logits: Map) -> None:
        require_whole_photo(self.network, photos.held_out)
        require_no_offset(MaskScorer(photos), logits)


class OwnClassifier(OwnModel):
    task = CLASSIFICATION
    scorer = LabelScorer

    def __init__(self, network: MaskedNetwork, options: OwnModelOptions) -> None:
        super().__init__(network)
        if options.channel is not None:
            raise EdgeBayesError("is a classifier, so it takes no channel")

    @property
    def calibration_samples(self) -> int:
        sizes = [np.prod(dropout.shape) for dropout in self.network.dropout_layers]
        only_in_head = max(sizes) < 4096 and len(sizes) < 4
        return 100 if only_in_head else 16

    def check(self, photos: ConversionPhotos) -> dict[str, float]:
        count = max(2, self.network.output_shape[-1])
        if len(photos.labels) != count:
            raise CheckFailed(
                f"it tells {count} labels apart, but there are {len(photos.labels)}: "
                f"{', '.join(photos.labels)}. Name them in order with --label"
            )
        return super().check(photos)

    def _other_outputs(self, photos: ConversionPhotos) -> dict[str, Reading]:
        """Return the order of labels under which the most photos are named rightly."""
        scorer, count = LabelScorer(photos), len(photos.labels)
        named = self.network.deterministic_logits(scorer.pixels).argmax(axis=1)
        confusion = np.zeros((count, count))
        np.add.at(confusion, (scorer.classes, named), 1)
        _, outputs = linear_sum_assignment(confusion + np.eye(count) / count, maximize=True)
        option = " ".join(f"--label {quote(photos.labels[i])}" for i in outputs.argsort())
        return {option: lambda pixels: self.network.deterministic_logits(pixels)[:, outputs]}

    def _require_alignment(self, photos: ConversionPhotos, logits: Map) -> None:
        """Accept any classifier, since its output has no place in the photo."""


def own_model(network: MaskedNetwork, options: OwnModelOptions) -> OwnModel:
    """Return the checks for the task that the network's output shows."""
    shape = network.output_shape
    if len(shape) == 2:
        return OwnClassifier(network, options)
    if len(shape) == 4 and shape[1] == shape[2]:
        return OwnSegmenter(network, options)
    raise EdgeBayesError(
        f"gives {shape[1:]}; expected a value for each label, or a square map with channels last"
    )
