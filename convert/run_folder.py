"""The run folder, which `train` writes and `convert` reads, and the migrations of its formats."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, TypedDict

from edge_runtime import EdgeBayesError
from edge_runtime.data.groups import Identity
from edge_runtime.files import write_json
from edge_runtime.model_file import CLASSIFICATION, SEGMENTATION

# Format 4 may gain keys that a reader can do without, and a reader passes over those it lacks.
FORMAT_VERSION = 4
RUN_NAME, MODEL_NAME, IDENTITIES_NAME = "run.json", "model.keras", "photos-seen.json"
MEASURES = {SEGMENTATION: "dice", CLASSIFICATION: "accuracy"}


@dataclass(frozen=True)
class Sampling:
    """How a converted model is sampled."""

    flips: int
    """How many mirror images of a photo, itself included, share its samples."""
    calibration_samples: int
    samples_per_run: int
    """How many samples one run of the graph draws together."""


# Formats 1 to 3 left these to the code: a model's sampling, optimizer and default number of steps.
UNSTATED = {
    (SEGMENTATION, "mobile"): (Sampling(2, 100, 1), "adam", 15_000),
    (SEGMENTATION, "mobile-wide"): (Sampling(4, 100, 1), "adam", 6000),
    (CLASSIFICATION, "mobile"): (Sampling(1, 100, 25), "muon", 5000),
}
UNSTATED_FOR_OTHERS = {
    SEGMENTATION: (Sampling(1, 16, 1), "adam", 6000),
    CLASSIFICATION: (Sampling(1, 16, 1), "rmsprop", 6000),
}


class HeldOut(TypedDict):
    sha256: str
    """The hash of the photo's file."""
    group: int
    """It is equal for the photos of one patient, and for copies of one photo."""


@dataclass(kw_only=True)
class Run:
    format_version: int = FORMAT_VERSION
    recipe: dict[str, Any]
    sampling: Sampling
    data: str
    """The folder of the split that was trained on."""
    data_digest: str
    synthetic: bool
    photos: int
    held_out: dict[str, HeldOut]
    """The photos that chose the best model, by name. They also calibrate it."""
    left_out: list[str] = field(default_factory=list)
    """The photos of a cross-validation's test fold, which take no part."""
    labels: list[str] = field(default_factory=list)
    """A classifier's labels, in the order of its logits."""
    plausible: dict[str, list[str]] = field(default_factory=dict)
    """For each anatomical site, the labels that can occur there."""
    data_options: dict[str, Any] = field(default_factory=dict)
    """How the photos and their annotations were read."""
    fingerprint: dict[str, Any] | None = None
    """It recognises the labelled photos as a set, and identifies none of them."""
    unlabelled_digest: str | None = None
    """The hash of the unlabelled photos that were used, in the order of the teacher's labels."""
    unlabelled_photos: int = 0
    """How many unlabelled photos the teacher labelled for training."""
    started_from: str | None = None
    """The hash of the earlier model that training continued from."""
    history: list[dict[str, float]] = field(default_factory=list)
    finished: bool = False

    @property
    def task(self) -> str:
        return self.recipe["task"]

    @property
    def measure(self) -> str:
        """The score on the held-out photos that `history` holds, besides their loss."""
        return MEASURES[self.task]

    @property
    def best(self) -> dict[str, float]:
        """The entry of `history` whose weights were kept."""
        return min(self.history, key=lambda entry: entry["validation_loss"])

    def public(self) -> dict[str, Any]:
        """Return what may travel inside a model: nothing that names a file or a patient."""
        return {
            **self.recipe,
            "synthetic": self.synthetic,
            "photos": self.photos,
            "fingerprint": self.fingerprint,
            "unlabelled_photos": self.unlabelled_photos,
            "continued": self.started_from is not None,
            "held_out_photos": len(self.held_out),
            "steps": self.history[-1]["step"],
            f"held_out_{self.measure}": round(self.best[self.measure], 4),
        }


def network_named(model: str, format_version: int) -> str:
    """Return today's name for a model. In format 1, `mobile` stands for the wide network."""
    return "mobile-wide" if (model, format_version) == ("mobile", 1) else model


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
        content = content if "sampling" in content else _migrated(content)
        if content["recipe"]["task"] not in MEASURES:
            raise ValueError("unknown task")
        content["sampling"] = Sampling(**content["sampling"])
        content["data_options"] = content.get("marking", {})
        return Run(
            **{each.name: content[each.name] for each in fields(Run) if each.name in content}
        )
    except (KeyError, TypeError, ValueError) as error:
        raise EdgeBayesError(f"{path}: is damaged, or was not written by edgebayes") from error


def read_finished_run(folder: Path) -> Run:
    run = read_run(folder)
    if not run.finished:
        raise EdgeBayesError(f"{folder}: training has not finished; repeat its command to resume")
    return run


def write_identities(folder: Path, photos: Iterable[Identity]) -> None:
    write_json(folder / IDENTITIES_NAME, [photo.to_json() for photo in dict.fromkeys(photos)])


def read_identities(folder: Path) -> list[Identity] | None:
    """Return every photo that the model learned from or held out, or None if that is not known."""
    path = folder / IDENTITIES_NAME
    try:
        return (
            list(map(Identity.from_json, json.loads(path.read_bytes()))) if path.exists() else None
        )
    except (KeyError, TypeError, ValueError) as error:
        raise EdgeBayesError(f"{path}: is damaged, or was not written by edgebayes") from error


def _migrated(content: dict[str, Any]) -> dict[str, Any]:
    """Fill in what formats 1 to 3 do not state. The version stays: it says how DATA was read."""
    recipe = {"task": SEGMENTATION, "prior_weight": 0.0, "holdout": None} | content["recipe"]
    task, model = recipe["task"], network_named(recipe["model"], content["format_version"])
    sampling, optimizer, steps = UNSTATED.get((task, model), UNSTATED_FOR_OTHERS[task])
    recipe |= {"model": model, "optimizer": optimizer, "default_steps": steps}
    return content | {"recipe": recipe, "sampling": asdict(sampling)}
