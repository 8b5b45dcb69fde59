"""Every model that can be trained, with its builder, its defaults and how it is sampled.

Importing this module loads no TensorFlow, so builders are named here and imported on use.
"""

from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from convert.run_folder import Sampling
from edge_runtime.errors import EdgeBayesError
from edge_runtime.model_file import CLASSIFICATION, SEGMENTATION

if TYPE_CHECKING:
    from train.models.blueprint import Blueprint

DEFAULT_MODEL = "mobile"
MOBILENET = "timm/mobilenetv2_100.ra_in1k"
EFFICIENTNET_WEIGHTS = {
    "efficientnet-b0": "timm/efficientnet_b0.ra_in1k",
    "efficientnet-b1": "timm/efficientnet_b1.ft_in1k",
    "efficientnet-b2": "timm/efficientnet_b2.ra_in1k",
    "efficientnet-b3": "timm/efficientnet_b3.ra2_in1k",
    "efficientnet-b4": "timm/efficientnet_b4.ra2_in1k",
    "efficientnet-b5": "timm/efficientnet_b5.sw_in12k_ft_in1k",
}
# With 100 samples, calibrating a model that runs whole for each one would take an hour.
SLOW_SAMPLING = Sampling(flips=1, calibration_samples=16, samples_per_run=1)


@dataclass(frozen=True, kw_only=True)
class ModelSpec:
    """One model's entry. The defaults are those of the papers' models."""

    task: str
    name: str
    builder: str
    """The function in this package that takes a `Blueprint` and returns the Keras model."""
    repository: str | None = None
    """Where on the Hugging Face Hub its pretrained weights are, if it has any."""
    dropout_in: str
    dropout_rate: float = 0.5
    optimizer: str = "adam"
    learning_rate: float = 1e-3
    pretrained_pace: float = 1.0
    """A factor on the steps that a folded, pretrained encoder takes."""
    label_smoothing: float = 0.0
    batch: int = 16
    steps: int = 6000
    sampling: Sampling = SLOW_SAMPLING

    def build(self, blueprint: "Blueprint") -> Any:
        return resolve_name(f"{__package__}.{self.builder}")(blueprint)


_MOBILE = ModelSpec(
    task=SEGMENTATION,
    name="mobile",
    builder="mobile:build_mobile",
    repository=MOBILENET,
    dropout_in="expansive",
    dropout_rate=1 / 6,
    optimizer="muon",
    learning_rate=0.01,
    steps=10_000,
    sampling=Sampling(flips=2, calibration_samples=100, samples_per_run=1),
)
MODELS = (
    _MOBILE,
    replace(
        _MOBILE,
        name="mobile-wide",
        builder="mobile:build_wide",
        dropout_rate=0.2,
        optimizer="adam",
        learning_rate=6e-3,
        steps=6000,
        sampling=Sampling(flips=4, calibration_samples=100, samples_per_run=1),
    ),
    ModelSpec(
        task=SEGMENTATION, name="separable", builder="unet:build_separable", dropout_in="both"
    ),
    ModelSpec(task=SEGMENTATION, name="full", builder="unet:build_full", dropout_in="both"),
    ModelSpec(
        task=CLASSIFICATION,
        name="mobile",
        builder="classifier:build_classifier",
        repository=MOBILENET,
        dropout_in="head",
        optimizer="muon",
        learning_rate=2e-3,
        pretrained_pace=0.5,
        label_smoothing=0.05,
        batch=32,
        steps=5000,
        sampling=Sampling(flips=1, calibration_samples=100, samples_per_run=25),
    ),
    *(
        ModelSpec(
            task=CLASSIFICATION,
            name=name,
            builder="efficientnet:build_efficientnet",
            repository=repository,
            dropout_in="branches and head",
            optimizer="rmsprop",
        )
        for name, repository in EFFICIENTNET_WEIGHTS.items()
    ),
)


def model_names(task: str | None = None) -> list[str]:
    """List the models for `task`, or for any task."""
    return list(dict.fromkeys(spec.name for spec in MODELS if task in (None, spec.task)))


def find_model(task: str, name: str) -> ModelSpec:
    for spec in MODELS:
        if (spec.task, spec.name) == (task, name):
            return spec
    raise EdgeBayesError(f"{name} is not a model for {task}: {', '.join(model_names(task))}")
