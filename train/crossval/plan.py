"""The plan of a cross-validation: its settings, its variants and its folds."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from convert.run_folder import FORMAT_VERSION
from edge_runtime import EdgeBayesError
from edge_runtime.data.options import DataOptions
from edge_runtime.files import write_json
from edge_runtime.model_file import SEGMENTATION

PLAN_NAME, SCORES_NAME = "study.json", "evaluation.json"
MAX_FOLDS = 1000


@dataclass(frozen=True)
class Variant:
    model: str | None
    """None stands for the study's classifier."""
    dropout_in: str | None
    precision: str = "float32"
    prior_weight: float = 0.0

    @property
    def run_name(self) -> str:
        """Variants that differ only in precision share one training run."""
        return f"{self.model}-{self.dropout_in}" if self.model else f"prior-{self.prior_weight:g}"


PRIORS = {f"prior-{n}": Variant(None, None, prior_weight=n) for n in (0, 5, 10, 30, 50)}
SEGMENTERS = {
    "mobile": Variant("mobile", "expansive"),
    "mobile-int8": Variant("mobile", "expansive", "int8"),
    "full": Variant("full", "both"),
    "full-none": Variant("full", "none"),
    "full-contracting": Variant("full", "contracting"),
    "full-expansive": Variant("full", "expansive"),
    "separable": Variant("separable", "both"),
}
VARIANTS = SEGMENTERS | PRIORS


@dataclass(frozen=True, kw_only=True)
class Settings:
    folds: int
    size: int
    epochs: int | None
    minutes: float | None
    from_scratch: bool
    samples: int
    seed: int
    task: str = SEGMENTATION
    model: str = "mobile"
    """The classifier that the variants `prior-N` train."""


@dataclass(frozen=True, kw_only=True)
class Study:
    """All that a worker needs in order to do a fold. The paths are absolute."""

    data: Path
    data_options: DataOptions
    out: Path
    settings: Settings
    variants: Sequence[str]
    matrix: Path | None
    weights: Path | None


def usual_variants(task: str, *, prior: bool) -> list[str]:
    if task == SEGMENTATION:
        return list(SEGMENTERS)
    return list(PRIORS) if prior else ["prior-0"]


def scores_path(out: Path, fold: int, variant: str) -> Path:
    return out / f"fold-{fold}" / variant / SCORES_NAME


def settle_plan(
    out: Path, settings: Settings, digest: str, assign: Callable[[Settings], dict[str, int]]
) -> tuple[dict[str, int], int]:
    """Save the plan, or check it against the saved one.

    Returns each photo's fold, and the run format whose model names the study uses, as saved.
    """
    path = out / PLAN_NAME
    if not path.exists():
        # Jobs that start together write the same plan, and it appears before their folders do.
        if any(out.glob("[!.]*")) and not path.exists():
            raise EdgeBayesError(f"{out}: already holds other files; choose another --out")
        plan: dict[str, Any] = {
            "settings": asdict(settings),
            "data_digest": digest,
            "fold_of": assign(settings),
        }
        write_json(path, plan | {"run_format": FORMAT_VERSION})
    try:
        plan = json.loads(path.read_bytes())
        saved = Settings(**plan["settings"])
        changed = [key for key, value in asdict(settings).items() if getattr(saved, key) != value]
        if not changed and plan["data_digest"] != digest:
            changed = ["photos or matrix"]
    except (KeyError, TypeError, ValueError) as error:
        raise EdgeBayesError(f"{path}: is damaged, or was not written by edgebayes") from error
    if changed:
        raise EdgeBayesError(
            f"{out}: holds a study with other {', '.join(changed)}; choose another --out"
        )
    return plan["fold_of"], plan.get("run_format", 1)
