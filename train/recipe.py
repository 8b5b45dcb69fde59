"""The settings of a training run."""

from dataclasses import dataclass, replace

from convert.run_folder import MOBILE_FLIPS, WIDE
from edge_runtime import EdgeBayesError
from edge_runtime.model_file import CLASSIFICATION, SEGMENTATION

EFFICIENTNETS = tuple(f"efficientnet-b{number}" for number in range(6))
MODELS = {
    SEGMENTATION: (*MOBILE_FLIPS, "separable", "full"),
    CLASSIFICATION: ("mobile", *EFFICIENTNETS),
}
PLACEMENTS = ("both", "contracting", "expansive", "none")
SIZES = {SEGMENTATION: 256, CLASSIFICATION: 160}
SIZE_STEP = 32  # The coarsest feature map has one cell for this many pixels.
MIN_SIZE, MAX_SIZE = 64, 1024

# With neither --epochs nor --minutes, a run takes this many steps, or the paper's epochs if fewer.
# `mobile`'s steps are the cheapest, and it goes on gaining for longest.
DEFAULT_STEPS, MOBILE_STEPS, MAX_DEFAULT_EPOCHS = 6000, 15_000, 300
CLASSIFIER_STEPS = 5000
# No option sets these, so a resumed run keeps its own.
TUNED = ("dropout_rate", "learning_rate", "batch")
DROPOUT_RATES, LEARNING_RATES = {"mobile": 1 / 6, WIDE: 0.2}, {"mobile": 0.01, WIDE: 6e-3}
PAPERS_DROPOUT_RATE, PAPERS_LEARNING_RATE = 0.5, 1e-3
HEAD_LEARNING_RATE, CLASSIFIER_BATCH = 2e-3, 32
PRIOR_WEIGHT = 30.0


@dataclass(frozen=True, kw_only=True)
class Recipe:
    task: str = SEGMENTATION
    model: str
    size: int
    dropout_in: str
    dropout_rate: float
    pretrained: bool
    learning_rate: float
    batch: int = 16
    epochs: int | None
    minutes: float | None
    seed: int
    prior_weight: float = 0.0
    """Of the penalty on labels that are implausible at a photo's site."""

    @property
    def drops_contracting(self) -> bool:
        return self.dropout_in in {"both", "contracting"}

    @property
    def drops_expansive(self) -> bool:
        return self.dropout_in in {"both", "expansive"}

    @property
    def crop(self) -> int:
        """The side of the training windows: most of the photo, and 128 if there is room."""
        share = 4 / 5 if self.task == CLASSIFICATION else 5 / 8
        return min(self.size, max(128, round(self.size * share / SIZE_STEP) * SIZE_STEP))

    def total_steps(self, steps_per_epoch: int) -> int | None:
        """None if the clock alone ends the run."""
        if self.epochs:
            return self.epochs * steps_per_epoch
        mobile_steps = CLASSIFIER_STEPS if self.task == CLASSIFICATION else MOBILE_STEPS
        steps = mobile_steps if self.model == "mobile" else DEFAULT_STEPS
        return None if self.minutes else min(steps, MAX_DEFAULT_EPOCHS * steps_per_epoch)


def make_recipe(
    model: str = "mobile",
    *,
    task: str = SEGMENTATION,
    size: int | None = None,
    dropout_in: str | None = None,
    from_scratch: bool = False,
    epochs: int | None = None,
    minutes: float | None = None,
    seed: int = 0,
    prior_weight: float = 0.0,
) -> Recipe:
    """A recipe with `model`'s own defaults filled in."""
    if model not in MODELS[task]:
        raise EdgeBayesError(f"{model} is not a model for {task}: {', '.join(MODELS[task])}")
    mobile = model in MOBILE_FLIPS
    recipe = Recipe(
        task=task,
        model=model,
        size=size or SIZES[task],
        dropout_in=dropout_in or ("expansive" if mobile else "both"),
        dropout_rate=DROPOUT_RATES.get(model, PAPERS_DROPOUT_RATE),
        pretrained=(mobile or model in EFFICIENTNETS) and not from_scratch,
        learning_rate=LEARNING_RATES.get(model, PAPERS_LEARNING_RATE),
        epochs=epochs,
        minutes=minutes,
        seed=seed,
        prior_weight=prior_weight,
    )
    if task == SEGMENTATION:
        return recipe
    if dropout_in:
        raise EdgeBayesError("--dropout-in is for segmentation only")
    return replace(
        recipe,
        dropout_in="head" if mobile else "branches and head",
        dropout_rate=PAPERS_DROPOUT_RATE,
        learning_rate=HEAD_LEARNING_RATE if mobile else PAPERS_LEARNING_RATE,
        batch=CLASSIFIER_BATCH if mobile else recipe.batch,
    )
