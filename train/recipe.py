"""The settings of a training run."""

from dataclasses import dataclass

MODELS = ("mobile", "separable", "full")
PLACEMENTS = ("both", "contracting", "expansive", "none")
SIZE_STEP = 32  # The coarsest feature map has one cell for this many pixels.
MIN_SIZE, MAX_SIZE = 64, 1024

# With neither --epochs nor --minutes, a run takes this many steps, or the paper's epochs if fewer.
DEFAULT_STEPS, MAX_DEFAULT_EPOCHS = 6000, 300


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
        return None if self.minutes else min(DEFAULT_STEPS, MAX_DEFAULT_EPOCHS * steps_per_epoch)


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
    mobile = model == "mobile"
    return Recipe(
        model=model,
        size=size,
        dropout_in=dropout_in or ("expansive" if mobile else "both"),
        dropout_rate=0.2 if mobile else 0.5,
        pretrained=mobile and not from_scratch,
        learning_rate=6e-3 if mobile else 1e-3,
        epochs=epochs,
        minutes=minutes,
        seed=seed,
    )
