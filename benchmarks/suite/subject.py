"""What the suite's tests share: the run under test, the size of the work, and their types."""

import sysconfig
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

import edgebayes
from convert.photo_choice import ConversionPhotos, choose_photos
from convert.run_folder import MODEL_NAME, Run, read_finished_run
from edge_runtime.data.dataset import Example, read_dataset
from edge_runtime.data.options import DataOptions
from edge_runtime.files import file_hash
from edge_runtime.image.io import load_photo

COMMAND = Path(sysconfig.get_path("scripts"), "edgebayes")

Pixels = NDArray[np.uint8]
Row = dict[str, Any]
"""One line of the suite's tables."""
Trained = Callable[[str], "Subject"]
"""The fixture that gives a run of the model with this name."""


class Measure(Protocol):
    """The fixture that times `function` once on each input, and gives its row and last result."""

    def __call__(
        self, function: Callable[[Any], Any], inputs: Sequence[Any] | Pixels, **labels: Any
    ) -> tuple[Row, Any]: ...


@dataclass(frozen=True)
class Scale:
    """How much work the suite does."""

    size: int = 256
    synthetic_size: tuple[int, int] = (320, 240)
    val_photos: int = 40
    large_size: tuple[int, int] = (4032, 3024)
    large_photos: int = 30
    many_photos: int = 1000
    rounds: int = 9
    kills: int = 7


TOY = Scale(
    size=64,
    synthetic_size=(96, 72),
    val_photos=5,
    large_size=(400, 300),
    large_photos=2,
    many_photos=3,
    rounds=1,
    kills=1,
)


@dataclass(frozen=True)
class Subject:
    """A trained run, with its converted files and the photos to time it on."""

    folder: Path
    out: Path

    @cached_property
    def run(self) -> Run:
        return read_finished_run(self.folder)

    @property
    def network(self) -> str:
        return self.run.recipe["model"]

    @property
    def labels(self) -> Row:
        data = "synthetic" if self.run.synthetic else self.data.name
        return {"data": data, "model": self.network}

    @property
    def data(self) -> Path:
        """The folder with train/ and val/."""
        return Path(self.run.data).parent

    @cached_property
    def examples(self) -> list[Example]:
        options = DataOptions.from_run(self.run.data_options)
        return read_dataset(self.data, self.run.task, options).split("val").checked()

    @cached_property
    def pixels(self) -> Pixels:
        size = self.run.recipe["size"]
        return np.stack([load_photo(example.photo, size).pixels for example in self.examples])

    @cached_property
    def keras_model(self) -> Any:
        import keras

        return keras.saving.load_model(self.folder / MODEL_NAME, compile=False)

    def converted(self, precision: str = "int8") -> Path:
        """Return the file that `edgebayes.convert` makes of the run. It is kept for next time."""
        path = self._path(precision)
        if not path.exists():
            edgebayes.convert(self.folder, out=path, precision=precision)
        return path

    def resized(self, size: int, precision: str = "int8") -> Path:
        """Return the same weights at another input size, barely calibrated: for timing only."""
        from convert.export import export_model

        path = self._path(f"{precision}-{size}")
        if not path.exists():
            export_model(
                self.keras_model,
                path,
                precision,
                self.photos(size),
                flips=self.run.sampling.flips,
                student=False,
                calibration_samples=2,
            )
        return path

    def photos(self, size: int) -> ConversionPhotos:
        return choose_photos(self.run, None, size, most=16)

    def _path(self, kind: str) -> Path:
        weights = file_hash(self.folder / MODEL_NAME)[:8]
        return self.out / f"{self.network}-{weights}-{kind}.tflite"
