"""The training loop, paced by steps, by the clock, or by whichever runs out first."""

import math
import sys
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from tqdm import tqdm

from convert.inference import logits_of
from convert.run_folder import MEASURES
from edge_runtime import EdgeBayesError
from train.checkpoint import State, get_weights
from train.data.batches import Batches
from train.devices import train_step
from train.optimizers import schedule

VALIDATIONS = 25  # Spread evenly over the run, but at least an epoch apart.
SAVE_SECONDS = 30.0
MIN_TIME_SHARE = 0.25  # The teacher leaves the network at least this much of --minutes.
BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed} spent, {remaining} left{postfix}"


def fit(
    model: Any, batches: Batches, held_out: NDArray[np.intp], state: State, save: Callable[[], None]
) -> None:
    """Train the compiled `model` on from `state`, updating it and calling `save` now and then."""
    recipe = batches.recipe
    steps = recipe.total_steps(batches.steps_per_epoch)
    seconds = 60 * (recipe.minutes or math.inf)
    seconds = max(seconds - state.teacher_seconds, MIN_TIME_SHARE * seconds)
    started, saved = time.monotonic() - state.seconds, time.monotonic()

    forward = tf.function(model, autograph=False)

    def progress_at(step: int) -> float:
        return min(1.0, max(step / steps, state.seconds / seconds)) if step else 0.0

    def progress() -> float:
        return progress_at(state.step)

    bar = progress_bar("Training", progress())
    with bar, closing(batches.starting_at(state.step, progress_at)) as stream:
        while progress() < 1:
            model.optimizer.learning_rate = recipe.learning_rate * schedule(progress())
            loss = train_step(model, *next(stream))
            if not math.isfinite(loss):
                raise EdgeBayesError(f"training diverged at step {state.step}; try another --seed")
            state.recent_losses.append(loss)
            state.step += 1
            state.seconds = time.monotonic() - started

            validated = state.history[-1]["progress"] if state.history else 0.0
            due = int(progress() * VALIDATIONS) > int(validated * VALIDATIONS)
            if progress() == 1 or (due and len(state.recent_losses) >= batches.steps_per_epoch):
                entry = _record(model, forward, batches, held_out, state, progress())
                measure = MEASURES[recipe.task]
                note = f"epoch {entry['epoch']:.0f}, held-out {measure} {entry[measure]:.3f}"
                bar.set_postfix_str(note, False)
            bar.update(progress() - bar.n)
            if time.monotonic() - saved >= SAVE_SECONDS:
                save()
                saved = time.monotonic()


def progress_bar(title: str, progress: float = 0) -> Any:
    """Return a bar that runs from 0 to 1. Into a log file, it writes a line now and then."""
    return tqdm(
        desc=title,
        total=1.0,
        initial=progress,
        bar_format=BAR,
        smoothing=0.02,
        miniters=0,
        mininterval=0.5 if sys.stderr.isatty() else SAVE_SECONDS,
    )


def _record(
    model: Any,
    forward: Any,
    batches: Batches,
    held_out: NDArray[np.intp],
    state: State,
    progress: float,
) -> dict[str, float]:
    """Validate, add the entry to the history, and keep the weights if they are the best so far."""
    loss, score = batches.score(logits_of(forward, batches.photos.pixels[held_out]), held_out)
    if all(loss < entry["validation_loss"] for entry in state.history):
        state.best_weights = get_weights(model)
    entry = {
        "step": state.step,
        "epoch": state.step / batches.steps_per_epoch,
        "progress": progress,
        "seconds": state.seconds,
        "loss": float(np.mean(state.recent_losses)),
        "validation_loss": loss,
        MEASURES[batches.recipe.task]: score,
    }
    state.history.append(entry)
    state.recent_losses = []
    return entry
