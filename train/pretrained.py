"""Getting the ImageNet weights of `mobile`'s encoder."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file

from edge_runtime.errors import EdgeBayesError, cause_of

REPOSITORY, FILE_NAME = "timm/mobilenetv2_100.ra_in1k", "model.safetensors"
NORM_EPSILON = 1e-5
IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)
ALTERNATIVES = (
    f"Give --weights with a copy of {FILE_NAME} from huggingface.co/{REPOSITORY}, "
    "or train without it with --from-scratch"
)

Array = NDArray[np.float32]


@dataclass(frozen=True)
class Pretrained:
    path: Path
    tensors: dict[str, Array]

    def folded(self, conv: str, norm: str, shape: tuple[int, ...]) -> tuple[Array, Array]:
        """Kernel and bias of a convolution with its batch normalization multiplied in.

        The kernel has timm's layout, `shape`: (out, in, height, width). The first one is made to
        take pixels of -1 to 1 in place of ImageNet's scaling.
        """
        kernel = self._tensor(f"{conv}.weight", shape)
        gamma, beta, mean, variance = (
            self._tensor(f"{norm}.{part}", shape[:1])
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        gain = gamma / np.sqrt(variance + NORM_EPSILON)
        kernel, bias = kernel * gain[:, None, None, None], beta - gain * mean
        if conv == "conv_stem":
            bias = bias + kernel.sum(axis=(2, 3)) @ ((0.5 - IMAGENET_MEAN) / IMAGENET_DEVIATION)
            kernel = kernel * (0.5 / IMAGENET_DEVIATION)[:, None, None]
        return kernel, bias

    def _tensor(self, name: str, shape: tuple[int, ...]) -> Array:
        if name not in self.tensors or self.tensors[name].shape != shape:
            raise EdgeBayesError(
                f"{self.path}: not timm's mobilenetv2_100 (no {name} of shape {shape}). "
                + ALTERNATIVES
            )
        return self.tensors[name].astype(np.float32)


def load_pretrained(path: Path | None) -> Pretrained:
    """Read `path`, or else the Hugging Face cache, which is filled by a download if need be."""
    try:
        path = path or Path(hf_hub_download(REPOSITORY, FILE_NAME))
    except Exception as error:  # The client raises its own errors and its HTTP library's.
        cause = cause_of(error).splitlines()[0].rstrip(".")
        raise EdgeBayesError(
            f"could not download the pretrained encoder ({cause}). {ALTERNATIVES}"
        ) from error
    try:
        return Pretrained(path, load_file(path))
    except (OSError, SafetensorError, TypeError) as error:
        raise EdgeBayesError(
            f"{path}: cannot be read as safetensors ({cause_of(error)}). {ALTERNATIVES}"
        ) from error
