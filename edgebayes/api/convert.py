"""`edgebayes.convert`: from a run or a Keras model to a verified model file."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from convert.options import (
    DEFAULT_PRECISION,
    OwnModelKeywords,
    check_precision,
    tflite_path,
)
from convert.run_folder import read_finished_run
from convert.startup import start_tensorflow
from edge_runtime.data.options import DataKeywords, DataOptions
from edge_runtime.errors import OptionError
from edge_runtime.model_file import Metadata
from edge_runtime.ownership import Outputs

if TYPE_CHECKING:
    import keras

SHOWN_ERRORS = ("mask", "label", "mean", "deviation")
SHOWN_SCORES = ("Dice", "accuracy")
KERAS_ENDINGS = (".keras", ".h5", ".hdf5")

log = logging.getLogger("edgebayes")


class KerasKeywords(OwnModelKeywords, DataKeywords, total=False):
    """The keywords that only a Keras model takes, since a run has stored its own."""


@dataclass(frozen=True, repr=False)
class ConvertedModel:
    """A model file that has passed its checks. Pass it wherever a path is expected."""

    path: Path
    file_bytes: int
    metadata: Metadata

    @property
    def errors(self) -> dict[str, float]:
        """The errors against Keras that were measured before the file was written."""
        measured = self.metadata.conversion.items()
        return {key.removesuffix("_error"): v for key, v in measured if key.endswith("_error")}

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        kind = f"{self.metadata.task}, {self.metadata.precision}"
        return f"<ConvertedModel {self.path}: {kind}, {self.file_bytes / 1e6:.2f} MB>"

    def __str__(self) -> str:
        training, conversion = self.metadata.training, self.metadata.conversion
        errors = (f"{name} {self.errors[name]:.1%}" for name in SHOWN_ERRORS if name in self.errors)
        lines = [
            f"Wrote {self.path} ({self.file_bytes / 1e6:.2f} MB). "
            f"Error against Keras: {', '.join(errors)}"
        ]
        for name in SHOWN_SCORES:
            if (score := training.get(f"held_out_{name.lower()}")) is not None:
                lines.append(f"Its {name} on the held-out photos is {score:.3f}")
        if side := getattr(self.metadata.calibration, "speck_side", 0):
            lines.append(f"It removes specks of up to {side}x{side} cells of its map from outlines")
        if overlap := training.get("overlapping_photos"):
            lines.append(f"Left out {overlap} photos that repeat a patient or a picture of train/")
        if slow := conversion.get("slow_ops"):
            lines.append(f"XNNPACK does not take its {', '.join(slow)}, which slows it down")
        return "\n".join(lines)


def convert(
    source: "str | os.PathLike[str] | keras.Model",
    out: str | os.PathLike[str],
    *,
    precision: str = DEFAULT_PRECISION,
    data: str | os.PathLike[str] | None = None,
    **keras_options: Unpack[KerasKeywords],
) -> ConvertedModel:
    """Turn a trained run, or your own Keras model, into one verified and calibrated .tflite file.

    Args:
        source: A run folder or what `train` returned; or a `.keras` file or a Keras model.
        out: The file to write. It must end in `.tflite`.
        precision: "int8", "float16" or "float32".
        data: For a run, its photos if they have moved. For a Keras model, labelled photos that
            it was not trained on.

    These describe a Keras model, which also takes the keywords that say how to read `data`:
        input_range: What black and white become. The default is (0, 255).
        mean: Then subtracted from red, green and blue.
        std: Then what they are divided by.
        bgr: Whether the model takes blue first, as OpenCV reads photos.
        size: The side of its input, for a model that takes any.
        model_output: Which of several outputs to use, by name or by number from 0.
        channel: The channel of a segmenter's output that is lesion, from 0.
        labels: A classifier's labels in the order of its outputs. The default is alphabetical.
        plausible: A CSV file of the labels that can occur at each anatomical site.

    Example:
        model = edgebayes.convert("run", out="model.tflite")
        edgebayes.Segmenter(model).predict("photo.jpg")
    """
    path = tflite_path(out)
    check_precision(precision)
    if _is_keras(source):
        metadata = _convert_keras(source, path, precision, data, dict(keras_options))
    elif keras_options:
        raise OptionError(
            f"a run folder takes only out, precision and data; got {', '.join(keras_options)}"
        )
    else:
        metadata = _convert_run(Path(source), path, precision, Path(data) if data else None)
    return ConvertedModel(path, path.stat().st_size, metadata)


def _is_keras(source: Any) -> bool:
    if not isinstance(source, str | os.PathLike):
        return True
    path = Path(source)
    return path.is_file() or (path.suffix in KERAS_ENDINGS and not path.is_dir())


def _convert_run(folder: Path, out: Path, precision: str, data: Path | None) -> Metadata:
    run, outputs = read_finished_run(folder), Outputs(out.parent, "convert")
    outputs.require_free(out.name)
    start_tensorflow()
    from convert.export import export_run

    log.info("Converting %s to %s, checking and calibrating it", folder, precision)
    with outputs.writing(out.name) as partial:
        return export_run(folder, run, partial, precision, data)


def _convert_keras(
    model: Any,
    out: Path,
    precision: str,
    data: str | os.PathLike[str] | None,
    keywords: dict[str, Any],
) -> Metadata:
    if not data:
        raise OptionError("a Keras model needs --data, with photos that it was not trained on")
    names = keywords.keys() & DataKeywords.__annotations__.keys()
    data_options = DataOptions.from_keywords(**{name: keywords.pop(name) for name in names})
    start_tensorflow()
    from convert.keras_model import convert_model

    return convert_model(
        model, data, out, precision=precision, data_options=data_options, **keywords
    )
