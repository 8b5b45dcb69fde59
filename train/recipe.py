"""The settings of a training run."""

from dataclasses import dataclass

from convert.run_folder import MOBILE_VIEWS, WIDE

MODELS = (*MOBILE_VIEWS, "separable", "full")
PLACEMENTS = ("both", "contracting", "expansive", "none")
SIZE_STEP = 32  # The coarsest feature map has one cell for this many pixels.
MIN_SIZE, MAX_SIZE = 64, 1024

# With neither --epochs nor --minutes, a run takes this many steps, or the paper's epochs if fewer.
# `mobile`'s steps are the cheapest, and it goes on gaining for longest.
DEFAULT_STEPS, MOBILE_STEPS, MAX_DEFAULT_EPOCHS = 6000, 15_000, 300
# No option sets these, so a resumed run keeps its own.
TUNED = ("dropout_rate", "learning_rate", "batch")
DROPOUT_RATES, LEARNING_RATES = {"mobile": 1 / 6, WIDE: 0.2}, {"mobile": 0.01, WIDE: 6e-3}
PAPERS_DROPOUT_RATE, UNET_LEARNING_RATE = 0.5, 1e-3


@dataclass(frozen=True, kw_only=True)
class Recipe:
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

    @property
    def drops_contracting(self) -> bool:
        return self.dropout_in in {"both", "contracting"}

    @property
    def drops_expansive(self) -> bool:
        return self.dropout_in in {"both", "expansive"}

    @property
    def crop(self) -> int:
        """The side of the training windows: five eighths of the photo, and 128 if there is room."""
        return min(self.size, max(128, round(self.size * 5 / 8 / SIZE_STEP) * SIZE_STEP))

    def total_steps(self, steps_per_epoch: int) -> int | None:
        """None if the clock alone ends the run."""
        if self.epochs:
            return self.epochs * steps_per_epoch
        steps = MOBILE_STEPS if self.model == "mobile" else DEFAULT_STEPS
        return None if self.minutes else min(steps, MAX_DEFAULT_EPOCHS * steps_per_epoch)


def make_recipe(
    model: str = "mobile",
    *,
    size: int = 256,
    dropout_in: str | None = None,
    from_scratch: bool = False,
    epochs: int | None = None,
    minutes: float | None = None,
    seed: int = 0,
) -> Recipe:
    """A recipe with `model`'s own defaults filled in."""
    mobile = model in MOBILE_VIEWS
    return Recipe(
        model=model,
        size=size,
        dropout_in=dropout_in or ("expansive" if mobile else "both"),
        dropout_rate=DROPOUT_RATES.get(model, PAPERS_DROPOUT_RATE),
        pretrained=mobile and not from_scratch,
        learning_rate=LEARNING_RATES.get(model, UNET_LEARNING_RATE),
        epochs=epochs,
        minutes=minutes,
        seed=seed,
    )
