"""Getting pretrained weights, as they are published on the Hugging Face Hub."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import SafetensorError
from safetensors.numpy import load_file

from edge_runtime.errors import EdgeBayesError, cause_of
from train.models.blocks import TOP_WIDTH, WHOLE, Array, BlockWeights, Filter, list_blocks

FILE_NAME = "model.safetensors"
NORM_EPSILON = 1e-5
IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)
# These take pixels of 0 to 255 to what a network trained on ImageNet expects.
IMAGENET_SCALE, IMAGENET_OFFSET = 1 / 255 / IMAGENET_DEVIATION, -IMAGENET_MEAN / IMAGENET_DEVIATION


@dataclass(frozen=True)
class Source:
    """Where a network's weights are published, and how the user can do without the download."""

    repository: str
    role: str = "encoder"
    file_option: str = "--weights"
    way_around: str = "train without it with --from-scratch"

    @property
    def advice(self) -> str:
        return (
            f"Give {self.file_option} with a copy of {FILE_NAME} from "
            f"huggingface.co/{self.repository}, or {self.way_around}"
        )


@dataclass(frozen=True)
class Pretrained:
    """Methods take shapes in PyTorch's layout, (out, in, height, width), and return Keras's."""

    path: Path
    source: Source
    tensors: dict[str, Array]

    def blocks(self) -> list[BlockWeights]:
        """Return the weights of all MobileNetV2's blocks, for pixels of -1 to 1."""
        weights, width = [], 3
        for block in list_blocks(WHOLE):
            name, hidden = block.name, block.hidden
            timm = [(f"{name}.conv_pw", f"{name}.bn1"), (f"{name}.conv_dw", f"{name}.bn2")]
            timm += [(f"{name}.conv_pwl", f"{name}.bn3")]
            shapes = [(hidden, width, 1, 1), (hidden, 1, 3, 3), (block.width, hidden, 1, 1)]
            if block.stage == 0:
                timm = [("conv_stem", "bn1"), (f"{name}.conv_dw", f"{name}.bn1")]
                timm += [(f"{name}.conv_pw", f"{name}.bn2")]
                shapes[0] = hidden, width, 3, 3
            pairs = zip(timm, shapes, strict=True)
            weights.append(BlockWeights(*(self._folded(*names, shape) for names, shape in pairs)))
            width = block.width
        return weights

    def top(self) -> Filter:
        """Return MobileNetV2's last convolution."""
        return self._folded("conv_head", "bn2", (TOP_WIDTH, list_blocks(WHOLE)[-1].width, 1, 1))

    def kernel(self, conv: str, shape: tuple[int, ...]) -> Array:
        order = (2, 3, 0, 1) if shape[1] == 1 else (2, 3, 1, 0)
        return self.tensor(f"{conv}.weight", shape).transpose(order)

    def norm(self, name: str, channels: int) -> list[Array]:
        parts = ("weight", "bias", "running_mean", "running_var")
        return [self.tensor(f"{name}.{part}", (channels,)) for part in parts]

    def tensor(self, name: str, shape: tuple[int, ...]) -> Array:
        if name not in self.tensors or self.tensors[name].shape != shape:
            raise EdgeBayesError(
                f"{self.path}: not the weights of {self.source.repository} "
                f"(no {name} of shape {shape}). {self.source.advice}"
            )
        return self.tensors[name].astype(np.float32)

    def _folded(self, conv: str, norm: str, shape: tuple[int, ...]) -> Filter:
        kernel, (gamma, beta, mean, variance) = self.kernel(conv, shape), self.norm(norm, shape[0])
        gain = gamma / np.sqrt(variance + NORM_EPSILON)
        kernel, bias = kernel * (gain[:, None] if shape[1] == 1 else gain), beta - gain * mean
        if conv == "conv_stem":
            bias = bias + ((0.5 - IMAGENET_MEAN) / IMAGENET_DEVIATION) @ kernel.sum(axis=(0, 1))
            kernel = kernel * (0.5 / IMAGENET_DEVIATION)[:, None]
        return Filter(kernel, bias)


def load_pretrained(source: Source, path: Path | None = None) -> Pretrained:
    """Read `path`, or else the Hugging Face cache, which is filled by a download if need be."""
    try:
        path = path or Path(hf_hub_download(source.repository, FILE_NAME))
    except Exception as error:  # The client raises its own errors and its HTTP library's.
        cause = cause_of(error).splitlines()[0].rstrip(".")
        raise EdgeBayesError(
            f"could not download the pretrained {source.role} ({cause}). {source.advice}"
        ) from error
    try:
        return Pretrained(path, source, load_file(path))
    except (OSError, SafetensorError, TypeError) as error:
        raise EdgeBayesError(
            f"{path}: cannot be read as safetensors ({cause_of(error)}). {source.advice}"
        ) from error
