"""What a training run is asked to do, and whether a run folder holds that very job."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from convert.run_folder import RUN_NAME, HeldOut, Run, network_named, read_run
from edge_runtime import EdgeBayesError
from edge_runtime.data.fingerprint import fingerprint
from edge_runtime.data.groups import Identity
from edge_runtime.files import require_empty, sweep
from train.data.dataset import PhotoSet
from train.data.split import hold_out
from train.data.synthetic import is_synthetic
from train.data.unlabelled import UnlabelledPhotos, usable
from train.earlier_run import EarlierRun
from train.recipe import TUNED, Recipe


@dataclass(frozen=True)
class Job:
    photos: PhotoSet
    recipe: Recipe
    plausible: dict[str, list[str]] = field(default_factory=dict)
    """For a classifier, the labels that can occur at each anatomical site."""
    left_out: Sequence[int] = ()
    """The indices of the photos that take no part, in training or later in conversion."""
    unlabelled: UnlabelledPhotos | None = None
    test_photos: Sequence[Identity] = ()
    """The photos of DATA's other splits, whose patients must stay out of `unlabelled`."""
    start: EarlierRun | None = None
    weights: Path | None = None
    """A copy of the encoder's pretrained weights, in place of the download."""
    teacher_weights: Path | None = None

    @property
    def used(self) -> NDArray[np.intp]:
        return np.setdiff1d(np.arange(len(self.photos.names)), self.left_out)


def open_run(job: Job, folder: Path) -> tuple[Run, UnlabelledPhotos | None]:
    """Return the run of `job` in `folder`, or a new one, and the unlabelled photos that it uses."""
    if not (folder / RUN_NAME).exists():
        require_empty(folder)
        run = _new_run(job)
        if unlabelled := _usable_unlabelled(job, run):
            run.unlabelled_digest = unlabelled.digest()
            run.unlabelled_photos = len(unlabelled.pixels)
        return run, unlabelled
    run = read_run(folder)
    if difference := _difference(run, job):
        raise EdgeBayesError(f"{folder}: {difference}; choose another --out")
    # Patients that were stated since, or new test photos, change which of them may be used.
    unlabelled = _usable_unlabelled(job, run)
    if run.unlabelled_digest != (unlabelled.digest() if unlabelled else None):
        raise EdgeBayesError(
            f"{folder}: was trained with other unlabelled photos; choose another --out"
        )
    sweep(folder)
    return run, unlabelled


def _usable_unlabelled(job: Job, run: Run) -> UnlabelledPhotos | None:
    if job.unlabelled is None:
        return None
    fitted, unseen = list[Identity](), list(job.test_photos)
    kept_out = {*run.held_out, *run.left_out}
    for name, identity in zip(job.photos.names, job.photos.identities, strict=True):
        (unseen if name in kept_out else fitted).append(identity)
    kept = usable(job.unlabelled, fitted, unseen)
    return kept if kept.identities else None


def _new_run(job: Job) -> Run:
    photos, recipe, used = job.photos, job.recipe, job.used
    seen = job.start.seen(photos) if job.start else None
    held_out: dict[str, HeldOut] = {
        photos.names[i]: {"sha256": photos.identities[i].sha256, "group": int(photos.groups[i])}
        for i in used[hold_out(photos, used, recipe.seed, recipe.holdout, seen)]
    }
    return Run(
        recipe=asdict(recipe),
        sampling=recipe.spec.sampling,
        data=str(photos.folder.resolve()),
        data_digest=photos.digest(),
        data_options=asdict(photos.data_options),
        fingerprint=dict(fingerprint([photos.identities[index] for index in used])),
        synthetic=_any_synthetic(photos),
        photos=len(used),
        held_out=held_out,
        left_out=[photos.names[index] for index in job.left_out],
        labels=[label for label in photos.labels if label],
        plausible=job.plausible,
        started_from=job.start.digest if job.start else None,
    )


def _any_synthetic(photos: PhotoSet) -> bool:
    """Look in each folder that holds photos, since `photos.folder` may be all of DATA."""
    folders = {folder for example in photos.examples for folder in example.photo.parents}
    below = (folder for folder in folders if folder.is_relative_to(photos.folder))
    return any(map(is_synthetic, [photos.folder, *below]))


def _difference(run: Run, job: Job) -> str | None:
    """Say why `run` is not of `job`. Its held-out photos stay, since grouping rules may change."""
    asked = asdict(job.recipe) | {"model": network_named(job.recipe.model, run.format_version)}
    if changes := [
        f"{key} {run.recipe[key]} rather than {value}"
        for key, value in asked.items()
        if key not in TUNED and run.recipe[key] != value
    ]:
        return f"holds a run with {', '.join(changes)}"
    if not _has_photos(run, job.photos):
        return "was trained on other photos, masks or labels"
    if run.plausible != job.plausible:
        return "was trained with another matrix"
    if run.started_from != (job.start.digest if job.start else None):
        return "was started with another --from"
    return None


def _has_photos(run: Run, photos: PhotoSet) -> bool:
    """Return whether `run` was trained on `photos`, as its own format read them."""
    if run.data_digest == photos.digest():
        return True
    if run.format_version < 4 and run.data_digest in photos.earlier_digests():
        return True
    # Formats 1 and 2 took their digest without colour profiles, so compare the files instead.
    files = dict(zip(photos.names, (each.sha256 for each in photos.identities), strict=True))
    return (
        run.format_version < 3
        and photos.converted
        and run.photos + len(run.left_out) == len(files)
        and all(files.get(name) == saved["sha256"] for name, saved in run.held_out.items())
    )
