"""Building and compiling the model that a recipe names."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import keras

from convert.run_folder import MOBILE_FLIPS
from edge_runtime.model_file import CLASSIFICATION
from train.data.batches import Batch
from train.devices import choose_strategy
from train.losses import classification_loss, segmentation_loss
from train.models.classifier import LABEL_SMOOTHING, build_mobile_classifier
from train.models.efficientnet import build_efficientnet
from train.models.mobile import build_mobile
from train.models.pretrained import load_pretrained
from train.models.unet import build_unet
from train.optimizers import ScaledAdam, ScaledMuon
from train.recipe import EFFICIENTNETS, Recipe


def build_model(
    recipe: Recipe, weights: Path | None, batches: Iterator[Batch], classes: int = 0
) -> keras.Model:
    """Seeded and compiled. `batches` guide a segmenter's pruning; `classes` is a classifier's."""
    keras.utils.set_random_seed(recipe.seed)
    pretrained = load_pretrained(weights, recipe.model) if recipe.pretrained else None
    classifier = recipe.task == CLASSIFICATION
    scales: dict[str, Any] = {}
    with choose_strategy().scope():
        if recipe.model in EFFICIENTNETS:
            model = build_efficientnet(recipe.model, classes, recipe.dropout_rate, pretrained)
        elif classifier:
            model, scales = build_mobile_classifier(recipe, classes, pretrained)
        elif recipe.model in MOBILE_FLIPS:
            model, scales = build_mobile(recipe, pretrained, batches)
        else:
            model = build_unet(recipe)
        smoothing = 0 if recipe.model in EFFICIENTNETS else LABEL_SMOOTHING
        scaled = ScaledMuon if classifier else ScaledAdam
        model.compile(
            keras.optimizers.RMSprop() if recipe.model in EFFICIENTNETS else scaled(scales),
            partial(classification_loss, prior_weight=recipe.prior_weight, smoothing=smoothing)
            if classifier
            else segmentation_loss,
            jit_compile=False,
        )
        model.optimizer.build(model.trainable_variables)
    return model
