"""From loaded photos to a finished run folder, starting or resuming as needed."""

from dataclasses import asdict
from pathlib import Path

import keras
import numpy as np
from numpy.typing import NDArray

from convert.run_folder import (
    FORMAT_VERSION,
    MODEL_NAME,
    RUN_NAME,
    HeldOut,
    Run,
    network_named,
    read_run,
    write_run,
)
from edge_runtime import EdgeBayesError
from edge_runtime.files import file_hash, replacing, require_empty, sweep
from edge_runtime.model_file import CLASSIFICATION
from train.checkpoint import CHECKPOINT_NAME, State, load_checkpoint, save_checkpoint, set_weights
from train.curves import CURVES_NAME, draw_curves
from train.data.batches import BATCHES
from train.data.dataset import PhotoSet
from train.data.split import hold_out
from train.data.synthetic import is_synthetic
from train.loop import fit
from train.models.encoder import stop_stochastic_depth
from train.network import build_network
from train.recipe import TUNED, Recipe


def train_run(
    photos: PhotoSet,
    folder: Path,
    recipe: Recipe,
    weights: Path | None = None,
    left_out: NDArray[np.bool_] | None = None,
    plausible: dict[str, list[str]] | None = None,
) -> Run:
    """Train into `folder`. A finished run with the same data and recipe is returned as it is.

    The photos marked in `left_out` take no part, in training or later in conversion.
    `plausible` gives a classifier the labels that can occur at each site.
    """
    earlier = _earlier_run(folder, recipe)
    unused = np.flatnonzero([] if left_out is None else left_out)
    used = np.setdiff1d(np.arange(len(photos.names)), unused)
    run = Run(
        format_version=earlier.format_version if earlier else FORMAT_VERSION,
        recipe=earlier.recipe if earlier else asdict(recipe),
        sampling=earlier.sampling if earlier else recipe.spec.sampling,
        data=str(photos.folder.resolve()),
        data_digest=photos.digest(),
        synthetic=is_synthetic(photos.folder),
        photos=len(used),
        # The rules for grouping are not part of the format, so a run keeps its own choice.
        held_out=earlier.held_out if earlier else _held_out(photos, used, recipe.seed),
        left_out=[photos.names[index] for index in unused],
        labels=photos.labels if recipe.task == CLASSIFICATION else [],
        plausible=plausible or {},
        data_options=asdict(photos.data_options),
    )
    if earlier:
        if earlier.data_digest != run.data_digest and not _only_profiles_differ(earlier, photos):
            raise EdgeBayesError(
                f"{folder}: was trained on other photos, masks or labels; choose another --out"
            )
        if earlier.plausible != run.plausible:
            raise EdgeBayesError(f"{folder}: was trained with another matrix; choose another --out")
        sweep(folder)
        if earlier.finished:
            (folder / CHECKPOINT_NAME).unlink(missing_ok=True)
            return earlier

    held_out = np.flatnonzero([name in run.held_out for name in photos.names])
    recipe, fitted = Recipe(**run.recipe), np.setdiff1d(used, held_out)
    batches = BATCHES[recipe.task](photos, fitted, recipe, run.plausible)
    model = build_network(batches, weights)
    checkpoint = folder / CHECKPOINT_NAME
    state = load_checkpoint(checkpoint, model) if checkpoint.exists() else State()
    run.history = state.history
    write_run(folder, run)

    def report() -> None:
        if run.history:
            draw_curves(folder / CURVES_NAME, run)
        write_run(folder, run)

    def save() -> None:
        save_checkpoint(checkpoint, model, state)
        report()

    fit(model, batches.for_network(model), held_out, state, save)

    set_weights(model, state.best_weights)
    stop_stochastic_depth(model)
    with replacing(folder / MODEL_NAME) as partial:
        # Without the optimizer, the file needs nothing but Keras to load.
        keras.Model(model.input, model.output, name=model.name).save(partial)
    run.finished = True
    report()
    checkpoint.unlink(missing_ok=True)
    return run


def _held_out(photos: PhotoSet, used: NDArray[np.intp], seed: int) -> dict[str, HeldOut]:
    return {
        photos.names[i]: {
            "sha256": file_hash(photos.examples[i].photo),
            "group": int(photos.groups[i]),
        }
        for i in used[hold_out(photos, used, seed)]
    }


def _only_profiles_differ(earlier: Run, photos: PhotoSet) -> bool:
    """Formats 1 and 2 took their digest of pixels without colour profiles. Their files must do."""
    files = {example.name: example.photo for example in photos.examples}
    return (
        earlier.format_version < 3
        and photos.converted
        and earlier.photos + len(earlier.left_out) == len(files)
        and all(
            name in files and file_hash(files[name]) == saved["sha256"]
            for name, saved in earlier.held_out.items()
        )
    )


def _earlier_run(folder: Path, recipe: Recipe) -> Run | None:
    if not (folder / RUN_NAME).exists():
        require_empty(folder)
        return None
    run = read_run(folder)
    asked = asdict(recipe) | {"model": network_named(recipe.model, run.format_version)}
    changes = [
        f"{key} {run.recipe[key]} rather than {value}"
        for key, value in asked.items()
        if key not in TUNED and run.recipe[key] != value
    ]
    if changes:
        raise EdgeBayesError(
            f"{folder}: holds a run with {', '.join(changes)}; choose another --out"
        )
    return run
