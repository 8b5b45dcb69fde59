"""Building and compiling the network that a recipe names."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import keras

from convert.run_folder import MODEL_NAME
from edge_runtime import EdgeBayesError
from train.data.batches import Batches
from train.devices import choose_strategy
from train.earlier_run import EarlierRun
from train.models.blueprint import HEAD, Blueprint
from train.models.encoder import peak_steps
from train.models.pretrained import Source, load_pretrained
from train.optimizers import OPTIMIZERS


def build_network(
    batches: Batches, weights: Path | None = None, start: EarlierRun | None = None
) -> keras.Model:
    """Return the seeded, compiled network for `batches`.

    It begins with the weights of `start`'s model, or else with the pretrained ones, of which
    `weights` may be a copy.
    """
    recipe, spec = batches.recipe, batches.recipe.spec
    pretrained = None
    if recipe.pretrained and spec.repository and not start:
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
        if start:
            _take_weights(model, start, same_labels=start.run.labels == batches.labels)
        compile_network(model, batches)
    return model


def compile_network(model: keras.Model, batches: Batches) -> None:
    """Give `model` a new optimizer, whose steps suit the present size of each of its filters."""
    recipe = batches.recipe
    pace = recipe.spec.pretrained_pace / recipe.learning_rate
    scales = {path: pace * step for path, step in peak_steps(model).items()}
    with model.distribute_strategy.scope():
        model.compile(OPTIMIZERS[recipe.optimizer](scales), batches.loss, jit_compile=False)
        model.optimizer.build(model.trainable_variables)


def _take_weights(model: keras.Model, start: EarlierRun, *, same_labels: bool) -> None:
    """Copy them in the layers' order, since formats 1 to 3 left layers without lasting names."""
    path = start.folder / MODEL_NAME
    try:
        saved = keras.saving.load_model(path, compile=False)
        own, theirs = ([layer for layer in each.layers if layer.weights] for each in (model, saved))
        if not same_labels:  # The head, which comes last, must then start anew.
            own = [layer for layer in own if not layer.name.startswith(HEAD)]
        for layer, source in zip(own, theirs, strict=same_labels):
            layer.set_weights(source.get_weights())
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise EdgeBayesError(
            f"{path}: is damaged, or is not today's {model.name} network; train without --from"
        ) from error


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the layers that are made in the block. Keras takes their seeds from `random`."""
    state = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(state)
