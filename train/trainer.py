"""From loaded photos to a finished run folder, starting or resuming as needed."""

import time
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np

from convert.run_folder import MODEL_NAME, Run, write_identities, write_run
from edge_runtime.files import replacing
from edge_runtime.model_file import CLASSIFICATION, SEGMENTATION
from train.checkpoint import CHECKPOINT_NAME, State, load_checkpoint, save_checkpoint, set_weights
from train.curves import CURVES_NAME, draw_curves
from train.data.batches import Batches, PseudoLabelled
from train.data.label_batches import LabelBatches
from train.data.mask_batches import MaskBatches
from train.job import Job, open_run
from train.loop import fit
from train.models.encoder import stop_stochastic_depth
from train.network import build_network, compile_network
from train.recipe import Recipe
from train.teacher.labelling import pseudo_label

BATCHES: dict[str, type[Batches]] = {SEGMENTATION: MaskBatches, CLASSIFICATION: LabelBatches}


def train_run(job: Job, folder: Path) -> Run:
    """Train into `folder`. A finished run with the same data and recipe is returned as it is."""
    run, unlabelled = open_run(job, folder)
    checkpoint, photos = folder / CHECKPOINT_NAME, job.photos
    if run.finished:
        checkpoint.unlink(missing_ok=True)
        return run

    held_out = np.flatnonzero([name in run.held_out for name in photos.names])
    recipe, fitted = Recipe(**run.recipe), np.setdiff1d(job.used, held_out)
    batches = BATCHES[recipe.task](photos, fitted, recipe, run.plausible)
    model = build_network(batches, job.weights, job.start)
    if run.format_version < 4 and checkpoint.exists():
        # That run was pruned on other crops, so it holds other filters than were just built.
        load_checkpoint(checkpoint, model)
        compile_network(model, batches)
    state = load_checkpoint(checkpoint, model) if checkpoint.exists() else State()
    if unlabelled:
        if state.pseudo_labels is None:
            started = time.monotonic()
            state.pseudo_labels = pseudo_label(batches, unlabelled.pixels, job.teacher_weights)
            state.teacher_seconds = time.monotonic() - started
        taught = PseudoLabelled(unlabelled.pixels, state.pseudo_labels)
        batches = replace(batches, pseudo_labelled=taught)
    run.history = state.history

    def report() -> None:
        write_run(folder, run)
        if run.history:
            draw_curves(folder / CURVES_NAME, run)

    def save() -> None:
        report()
        save_checkpoint(checkpoint, model, state)

    save()
    inherited = job.start.learned_from if job.start else []
    if inherited is not None:  # A list with gaps would pass for a whole one.
        own = [photos.identities[index] for index in job.used]
        write_identities(folder, [*own, *(unlabelled.identities if unlabelled else []), *inherited])
    fit(model, batches.for_network(model), held_out, state, save)

    set_weights(model, state.best_weights)
    stop_stochastic_depth(model)
    with replacing(folder / MODEL_NAME) as partial:
        # Without the optimizer, the file needs nothing but Keras to load.
        keras.Model(model.input, model.output, name=model.name).save(partial)
    report()
    run.finished = True
    write_run(folder, run)
    checkpoint.unlink(missing_ok=True)
    return run
