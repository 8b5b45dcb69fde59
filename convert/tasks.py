"""The steps of a conversion that differ between a segmenter and a classifier."""

import math
from abc import ABC, abstractmethod
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from convert.calibration.classification import calibrate_labels
from convert.calibration.held_out import run_held_out
from convert.calibration.ood import CHANNELS
from convert.calibration.segmentation import calibrate
from convert.calibration.student import CELL, DistillationTarget, distil
from convert.graph.bias_correction import corrected_biases, label_offsets
from convert.graph.flatbuffer import graft, pack, unpack
from convert.graph.lowering import lower
from convert.graph.partition import split_at_dropout
from convert.graph.quantize import narrow_logits, set_input_ranges
from convert.graph.rewrite import MaskedNetwork, preprocess
from convert.parity import Errors, LabelParity, MaskParity, Parity
from convert.photo_choice import ConversionPhotos
from convert.scores import LabelScorer, MaskScorer, Scorer
from edge_runtime.calibration import Calibration
from edge_runtime.model_file import CLASSIFICATION, SEGMENTATION
from edge_runtime.sampling.interpreter import STUDENT, Sampler

MASK_LABELS = ("healthy", "lesion")


@dataclass(frozen=True)
class Calibrated:
    """A finished graph, and what was learned about it from the held-out photos."""

    graph: bytes
    calibration: Calibration
    labels: tuple[str, ...]
    student_errors: Errors = field(default_factory=dict)
    """Empty if the graph has no student."""


class Task(ABC):
    """Converts `network` for one task. `typical` photos (N, size, size, 3) set the int8 ranges."""

    parity: ClassVar[Parity]
    scorer: ClassVar[type[Scorer]]
    probe_below_channels: ClassVar[float]
    """If fewer channels cross the cut, the out-of-distribution score gets a probe of its own."""

    def __init__(self, network: MaskedNetwork, precision: str, typical: NDArray[np.uint8]) -> None:
        self.network, self.precision, self.typical = network, precision, typical
        self.quantized = precision == "int8"

    @abstractmethod
    def build_graph(self) -> Any:
        """Return the unpacked TFLite model, cut at its dropout layers."""

    @abstractmethod
    def calibrate(
        self, tflite: Any, photos: ConversionPhotos, samples: int, flips: int, student: bool
    ) -> Calibrated:
        """Calibrate what `build_graph` returned, and add a student if one is wanted and learns."""

    def _lower(self, offsets: NDArray[np.float32] | None = None) -> Any:
        network = self.network
        inputs = preprocess(self.typical.astype(np.float32), network.preprocessing)
        with (
            corrected_biases(network.bare, np.asarray(inputs)) if self.quantized else nullcontext()
        ):
            tflite = unpack(lower(network, self.precision, self.typical, offsets))
        if self.quantized:
            set_input_ranges(tflite, network.dropout_layers)
        return tflite


class SegmentationTask(Task):
    parity = MaskParity()
    scorer = MaskScorer
    probe_below_channels = CHANNELS

    def build_graph(self) -> Any:
        tflite = self._lower()
        if self.quantized:
            narrow_logits(tflite)
        return split_at_dropout(tflite, self.probe_below_channels)

    def calibrate(
        self, tflite: Any, photos: ConversionPhotos, samples: int, flips: int, student: bool
    ) -> Calibrated:
        graph = pack(tflite)
        sampler = Sampler(graph, self.network.dropout_layers)
        outputs = run_held_out(sampler, photos.held_out, samples, flips)
        calibration = calibrate(sampler, photos, outputs)
        if student and self.network.output_shape[1] % CELL == 0:
            taught, errors = self._with_student(tflite, [each.target for each in outputs])
            # A blank map has a relative error of 1. This is written so that NaN fails.
            if errors["mean"] < 1 and errors["deviation"] < 1:
                kept = {"student_deviation": errors["deviation"]}
                return Calibrated(taught, calibration, MASK_LABELS, kept)
        return Calibrated(graph, calibration, MASK_LABELS)

    def _with_student(self, tflite: Any, targets: list[DistillationTarget]) -> tuple[bytes, Errors]:
        """Return the graph with a student in it, and the student's errors on its targets."""
        graft(tflite, unpack(distil(targets)), STUDENT)
        graph = pack(tflite)
        sampler = Sampler(graph, self.network.dropout_layers)
        guesses = [sampler.run_student(target.logits) for target in targets]
        wanted = [(target.mean, target.deviation) for target in targets]
        return graph, self.parity.compare(guesses, wanted)


class ClassificationTask(Task):
    parity = LabelParity()
    scorer = LabelScorer
    probe_below_channels = math.inf

    def build_graph(self) -> Any:
        tflite = split_at_dropout(self._lower(), self.probe_below_channels)
        if not self.quantized:
            return tflite
        offsets = label_offsets(self.network, pack(tflite), self.typical)
        return split_at_dropout(self._lower(offsets), self.probe_below_channels)

    def calibrate(
        self, tflite: Any, photos: ConversionPhotos, samples: int, flips: int, student: bool
    ) -> Calibrated:
        graph = pack(tflite)
        sampler = Sampler(graph, self.network.dropout_layers)
        return Calibrated(graph, calibrate_labels(sampler, photos, samples), tuple(photos.labels))


TASKS: dict[str, type[Task]] = {SEGMENTATION: SegmentationTask, CLASSIFICATION: ClassificationTask}
