"""The options of a conversion. They can be checked without loading TensorFlow."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from edge_runtime.errors import OptionError
from edge_runtime.model import within
from edge_runtime.model_file import PRECISIONS

DEFAULT_PRECISION = "int8"
DEFAULT_SIZE, SIZE_RANGE = 256, (16, 1024)
MOST_CHANNELS = 4096


class OwnModelKeywords(TypedDict, total=False):
    """The keywords that describe a user's own Keras model. `edgebayes.convert` explains each."""

    input_range: Sequence[float]
    mean: Sequence[float]
    std: Sequence[float]
    bgr: bool
    size: int | None
    model_output: int | str | None
    channel: int | None
    labels: Sequence[str]
    plausible: str | os.PathLike[str] | None


@dataclass(frozen=True)
class Preprocessing:
    """How RGB pixels of 0 to 255 become a model's input. The steps are in the fields' order."""

    input_range: Sequence[float] = (0, 255)
    mean: Sequence[float] = (0, 0, 0)
    std: Sequence[float] = (1, 1, 1)
    bgr: bool = False

    def __post_init__(self) -> None:
        for name, count in {"input_range": 2, "mean": 3, "std": 3}.items():
            values = tuple(map(float, getattr(self, name)))
            if len(values) != count or not all(map(math.isfinite, values)):
                raise OptionError(f"{name} must be {count} finite numbers; got {values}")
            object.__setattr__(self, name, values)
        if self.input_range[0] >= self.input_range[1]:
            raise OptionError(f"input_range must rise; got {self.input_range}")
        if min(self.std) <= 0:
            raise OptionError(f"std must be above 0; got {self.std}")

    def __str__(self) -> str:
        """Return the command's options that give this preprocessing."""
        options = []
        for name in ("input_range", "mean", "std"):
            values = getattr(self, name)
            if name == "input_range" or values != getattr(Preprocessing, name):
                options += [f"--{name.replace('_', '-')}", *(f"{value:g}" for value in values)]
        return " ".join([*options, "--bgr"] if self.bgr else options)


@dataclass(frozen=True)
class OwnModelOptions:
    """What a user has said about their own Keras model."""

    preprocessing: Preprocessing
    size: int | None
    model_output: int | str | None
    channel: int | None
    labels: tuple[str, ...]
    plausible: Path | None

    @classmethod
    def from_keywords(cls, keywords: OwnModelKeywords) -> "OwnModelOptions":
        """Return the options, or raise OptionError for a bad one."""
        if unknown := keywords.keys() - OwnModelKeywords.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        size, channel = keywords.get("size"), keywords.get("channel")
        labels, plausible = keywords.get("labels", ()), keywords.get("plausible")
        if isinstance(labels, str) or len(set(labels)) != len(labels):
            raise OptionError(f"labels must be a list of different names; got {labels!r}")
        return cls(
            preprocessing=Preprocessing(
                keywords.get("input_range", Preprocessing.input_range),
                keywords.get("mean", Preprocessing.mean),
                keywords.get("std", Preprocessing.std),
                bool(keywords.get("bgr")),
            ),
            size=None if size is None else within("size", size, *SIZE_RANGE),
            model_output=keywords.get("model_output"),
            channel=None if channel is None else within("channel", channel, 0, MOST_CHANNELS),
            labels=tuple(labels),
            plausible=Path(plausible) if plausible else None,
        )


def check_precision(precision: str) -> None:
    if precision not in PRECISIONS:
        raise OptionError(f"precision must be one of {', '.join(PRECISIONS)}; got {precision!r}")


def tflite_path(out: str | os.PathLike[str]) -> Path:
    """Return `out` as a path, if it can name a model file."""
    if Path(out).suffix.lower() != ".tflite":
        raise OptionError(f"out must end in .tflite; got {os.fspath(out)!r}")
    return Path(out)
