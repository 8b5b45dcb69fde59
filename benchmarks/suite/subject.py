"""A trained run under test, with its files and the photos to time it on."""

import subprocess
import sysconfig
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from convert.photo_choice import choose_photos
from convert.run_folder import MODEL_NAME, read_finished_run
from edge_runtime.data.dataset import list_examples
from edge_runtime.files import file_hash
from edge_runtime.image.io import load_photo

COMMAND = Path(sysconfig.get_path("scripts"), "edgebayes")


@dataclass(frozen=True)
class Subject:
    folder: Path
    out: Path

    @cached_property
    def run(self):
        return read_finished_run(self.folder)

    @property
    def labels(self):
        data = "synthetic" if self.run.synthetic else self.data.name
        return {"data": data, "model": self.run.network}

    @property
    def data(self):
        """The folder with train/ and val/."""
        return Path(self.run.data).parent

    @cached_property
    def examples(self):
        return list_examples(self.data / "val", self.run.task)

    @cached_property
    def pixels(self):
        size = self.run.recipe["size"]
        return np.stack([load_photo(example.photo, size).pixels for example in self.examples])

    @cached_property
    def keras_model(self):
        import keras

        return keras.saving.load_model(self.folder / MODEL_NAME, compile=False)

    def converted(self, precision="int8"):
        """The file that `edgebayes convert` makes of the run. It is kept for the next time."""
        path = self._path(precision)
        if not path.exists():
            command = [COMMAND, "convert", self.folder, "--out", path, "--precision", precision]
            subprocess.run(command, check=True)
        return path

    def resized(self, size, precision="int8"):
        """The same weights at another input size, barely calibrated: for timing only."""
        from convert.export import export_model

        path = self._path(f"{precision}-{size}")
        if not path.exists():
            photos, options = self.photos(size), {"student": False, "calibration_samples": 2}
            export_model(self.keras_model, path, precision, photos, flips=self.run.flips, **options)
        return path

    def photos(self, size):
        return choose_photos(self.run, None, size, most=16)

    def _path(self, kind):
        weights = file_hash(self.folder / MODEL_NAME)[:8]
        return self.out / f"{self.run.network}-{weights}-{kind}.tflite"
