"""The settings of a training run."""

import math
from dataclasses import dataclass

from edge_runtime.errors import OptionError
from edge_runtime.model import promised, within
from edge_runtime.model_file import CLASSIFICATION, SEGMENTATION
from train.models.registry import DEFAULT_MODEL, ModelSpec, find_model, model_names

SIZE_STEP = 32  # The coarsest feature map has one cell for this many pixels.
MIN_SIZE, MAX_SIZE, MIN_CROP = 64, 1024, 128
MAX_SEED, MAX_EPOCHS = 2**31 - 1, 1_000_000
MAX_DEFAULT_EPOCHS = 300  # The first paper trains for this many.
PRIOR_WEIGHT = 30.0
PLACEMENTS = ("both", "contracting", "expansive", "none")
# No option sets these, so a resumed run keeps its own.
TUNED = ("dropout_rate", "optimizer", "learning_rate", "batch", "default_steps")


@dataclass(frozen=True)
class TaskDefaults:
    size: int
    crop_share: float
    """The side of a training crop, as a share of the photo's."""
    placements: tuple[str, ...]
    """Where the user may ask for dropout."""


TASKS = {
    SEGMENTATION: TaskDefaults(size=256, crop_share=5 / 8, placements=PLACEMENTS),
    CLASSIFICATION: TaskDefaults(size=160, crop_share=4 / 5, placements=()),
}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    task: str
    model: str
    size: int
    dropout_in: str
    dropout_rate: float
    pretrained: bool
    optimizer: str
    learning_rate: float
    batch: int
    default_steps: int
    """The length of a run that has neither `epochs` nor `minutes`."""
    epochs: int | None
    minutes: float | None
    seed: int
    holdout: float | None
    """The share of the patients to hold out, if the user has set it."""
    prior_weight: float
    """The weight of the penalty on labels that are implausible at a photo's site."""

    @property
    def spec(self) -> ModelSpec:
        return find_model(self.task, self.model)

    @property
    def crop(self) -> int:
        """The side of the training crops in pixels."""
        cells = round(self.size * TASKS[self.task].crop_share / SIZE_STEP)
        return min(self.size, max(MIN_CROP, cells * SIZE_STEP))

    def total_steps(self, steps_per_epoch: int) -> float:
        """Return the length of the run, which is infinite if the clock alone ends it."""
        if self.epochs:
            return self.epochs * steps_per_epoch
        if self.minutes:
            return math.inf
        return min(self.default_steps, MAX_DEFAULT_EPOCHS * steps_per_epoch)


def make_recipe(
    model: str = DEFAULT_MODEL,
    *,
    task: str = SEGMENTATION,
    size: int | None = None,
    dropout_in: str | None = None,
    from_scratch: bool = False,
    epochs: int | None = None,
    minutes: float | None = None,
    seed: int = 0,
    holdout: float | None = None,
    prior_weight: float = 0.0,
) -> Recipe:
    """Check the user's options, and fill in `model`'s own defaults."""
    spec, defaults = find_model(task, model), TASKS[task]
    size = within("--size", defaults.size if size is None else size, MIN_SIZE, MAX_SIZE)
    if size % SIZE_STEP:
        raise OptionError(f"--size must be a multiple of {SIZE_STEP}; got {size}")
    if dropout_in is not None and dropout_in not in defaults.placements:
        raise OptionError(f"--dropout-in is {' or '.join(PLACEMENTS)}, for segmentation only")
    if minutes is not None and not 0 < minutes < math.inf:
        raise OptionError(f"--minutes must be a finite number above 0; got {minutes!r}")
    if not 0 <= prior_weight < math.inf:
        raise OptionError(f"--prior-weight must be a finite number from 0; got {prior_weight!r}")
    return Recipe(
        task=task,
        model=model,
        size=size,
        dropout_in=dropout_in or spec.dropout_in,
        dropout_rate=spec.dropout_rate,
        pretrained=spec.repository is not None and not from_scratch,
        optimizer=spec.optimizer,
        learning_rate=spec.learning_rate,
        batch=spec.batch,
        default_steps=spec.steps,
        epochs=None if epochs is None else within("--epochs", epochs, 1, MAX_EPOCHS),
        minutes=minutes,
        seed=within("--seed", seed, 0, MAX_SEED),
        holdout=None if holdout is None else promised("--holdout", holdout),
        prior_weight=prior_weight,
    )


def stated_task(task: str | None, model: str, *, site_prior: bool) -> str | None:
    """Return the task that the options ask for or imply, or None if DATA must tell."""
    if task not in (None, *TASKS):
        raise OptionError(f"--task must be {' or '.join(TASKS)}; got {task!r}")
    if model not in model_names():
        raise OptionError(f"--model must be one of {', '.join(model_names())}; got {model!r}")
    if not site_prior and model in model_names(SEGMENTATION):
        return task
    if task == SEGMENTATION:
        raise OptionError("--plausible and EfficientNet are for classification only")
    return CLASSIFICATION
