"""Building and compiling the network that a recipe names."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import keras

from train.data.batches import Batches
from train.devices import choose_strategy
from train.models.blueprint import Blueprint
from train.models.encoder import peak_steps
from train.models.pretrained import Source, load_pretrained
from train.optimizers import OPTIMIZERS


def build_network(batches: Batches, weights: Path | None = None) -> keras.Model:
    """Return the seeded, compiled network for `batches`. `weights` stands in for a download."""
    recipe, spec = batches.recipe, batches.recipe.spec
    pretrained = None
    if recipe.pretrained and spec.repository:
        pretrained = load_pretrained(Source(spec.repository), weights)
    blueprint = Blueprint(
        name=recipe.model,
        dropout_in=recipe.dropout_in,
        dropout_rate=recipe.dropout_rate,
        labels=len(batches.labels),
        folded=recipe.pretrained,
        pretrained=pretrained,
        batches=map(batches.at, range(recipe.default_steps)),
    )
    with seeded(recipe.seed), choose_strategy().scope():
        model = spec.build(blueprint)
        pace = spec.pretrained_pace / recipe.learning_rate
        scales = {path: pace * step for path, step in peak_steps(model).items()}
        model.compile(OPTIMIZERS[recipe.optimizer](scales), batches.loss, jit_compile=False)
        model.optimizer.build(model.trainable_variables)
    return model


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the layers that are made in the block. Keras takes their seeds from `random`."""
    state = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(state)
