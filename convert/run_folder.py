"""The run folder, which `train` writes and `convert` reads."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypedDict

from edge_runtime import EdgeBayesError
from edge_runtime.files import write_json
from edge_runtime.model_file import CLASSIFICATION, SEGMENTATION

FORMAT_VERSION = 3
RUN_NAME, MODEL_NAME = "run.json", "model.keras"
WIDE = "mobile-wide"
# The models with a pretrained encoder, and how many mirror images of a photo share their samples.
MOBILE_FLIPS = {"mobile": 2, WIDE: 4}
MEASURES = {SEGMENTATION: "dice", CLASSIFICATION: "accuracy"}


class HeldOut(TypedDict):
    sha256: str
    """Of the photo's file."""
    group: int
    """Equal for the photos of one patient, and for copies of one photo."""


@dataclass(kw_only=True)
class Run:
    format_version: int = FORMAT_VERSION
    recipe: dict[str, Any]
    data: str
    """The folder of the split that was trained on."""
    data_digest: str
    synthetic: bool
    photos: int
    held_out: dict[str, HeldOut]
    """By name, the photos that chose the best model; they also calibrate it."""
    left_out: list[str] = field(default_factory=list)
    """The photos of a cross-validation's test fold, which take no part."""
    labels: list[str] = field(default_factory=list)
    """A classifier's, in the order of its logits."""
    plausible: dict[str, list[str]] = field(default_factory=dict)
    """For each anatomical site, the labels that can occur there."""
    data_options: dict[str, Any] = field(default_factory=dict)
    """How the outlines were read."""
    history: list[dict[str, float]] = field(default_factory=list)
    finished: bool = False

    @property
    def task(self) -> str:
        return CLASSIFICATION if self.labels else SEGMENTATION

    @property
    def measure(self) -> str:
        """What `history` holds of the held-out photos, besides their loss."""
        return MEASURES[self.task]

    @property
    def network(self) -> str:
        return network_named(self.recipe["model"], self.format_version)

    @property
    def flips(self) -> int:
        return 1 if self.labels else MOBILE_FLIPS.get(self.network, 1)

    @property
    def best(self) -> dict[str, float]:
        """The entry of `history` whose weights were kept."""
        return min(self.history, key=lambda entry: entry["validation_loss"])

    def public(self) -> dict[str, Any]:
        """What may travel inside a model: nothing that names a file or a patient."""
        return {
            **self.recipe,
            "model": self.network,
            "synthetic": self.synthetic,
            "photos": self.photos,
            "held_out_photos": len(self.held_out),
            "steps": self.history[-1]["step"],
            f"held_out_{self.measure}": round(self.best[self.measure], 4),
        }


def network_named(model: str, format_version: int) -> str:
    """In format 1, `mobile` stands for the wide network."""
    return WIDE if (model, format_version) == ("mobile", 1) else model


def write_run(folder: Path, run: Run) -> None:
    content = asdict(run)
    content["marking"] = content.pop("data_options")
    write_json(folder / RUN_NAME, content)


def read_run(folder: Path) -> Run:
    path = folder / RUN_NAME
    if not path.is_file():
        raise EdgeBayesError(
            f"{folder}: not a run folder made by `edgebayes train` (no {RUN_NAME})"
        )
    try:
        content = json.loads(path.read_bytes())
        if content["format_version"] > FORMAT_VERSION:
            raise EdgeBayesError(
                f"{path}: run format {content['format_version']} is newer than this "
                f"edgebayes reads ({FORMAT_VERSION}); upgrade edgebayes"
            )
        return Run(data_options=content.pop("marking", {}), **content)
    except (KeyError, TypeError, ValueError) as error:
        raise EdgeBayesError(f"{path}: is damaged, or was not written by edgebayes") from error


def read_finished_run(folder: Path) -> Run:
    run = read_run(folder)
    if not run.finished:
        raise EdgeBayesError(f"{folder}: training has not finished; repeat its command to resume")
    return run
