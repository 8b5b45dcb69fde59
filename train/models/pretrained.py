"""Getting ImageNet weights, as timm publishes them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import SafetensorError
from safetensors.numpy import load_file

from edge_runtime.errors import EdgeBayesError, cause_of
from train.models.blocks import TOP_WIDTH, WHOLE, Array, BlockWeights, Filter, list_blocks

MOBILENET, FILE_NAME = "timm/mobilenetv2_100.ra_in1k", "model.safetensors"
REPOSITORIES = {
    "efficientnet-b0": "timm/efficientnet_b0.ra_in1k",
    "efficientnet-b1": "timm/efficientnet_b1.ft_in1k",
    "efficientnet-b2": "timm/efficientnet_b2.ra_in1k",
    "efficientnet-b3": "timm/efficientnet_b3.ra2_in1k",
    "efficientnet-b4": "timm/efficientnet_b4.ra2_in1k",
    "efficientnet-b5": "timm/efficientnet_b5.sw_in12k_ft_in1k",
}
NORM_EPSILON = 1e-5
IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


@dataclass(frozen=True)
class Pretrained:
    """Shapes are in timm's layout, (out, in, height, width); kernels come back in Keras's."""

    path: Path
    repository: str
    tensors: dict[str, Array]

    def blocks(self) -> list[BlockWeights]:
        """The weights of all MobileNetV2's blocks, for pixels of -1 to 1."""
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
        """MobileNetV2's last convolution."""
        return self._folded("conv_head", "bn2", (TOP_WIDTH, list_blocks(WHOLE)[-1].width, 1, 1))

    def kernel(self, conv: str, shape: tuple[int, ...]) -> Array:
        order = (2, 3, 0, 1) if shape[1] == 1 else (2, 3, 1, 0)
        return self.tensor(f"{conv}.weight", shape).transpose(order)

    def norm(self, name: str, channels: int) -> list[Array]:
        parts = ("weight", "bias", "running_mean", "running_var")
        return [self.tensor(f"{name}.{part}", (channels,)) for part in parts]

    def tensor(self, name: str, shape: tuple[int, ...]) -> Array:
        if name not in self.tensors or self.tensors[name].shape != shape:
            network = self.repository.removeprefix("timm/").partition(".")[0]
            raise EdgeBayesError(
                f"{self.path}: not timm's {network} (no {name} of shape {shape}). "
                + _alternatives(self.repository)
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


def load_pretrained(path: Path | None, model: str = "mobile") -> Pretrained:
    """Read `path`, or else the Hugging Face cache, which is filled by a download if need be."""
    repository = REPOSITORIES.get(model, MOBILENET)
    advice = _alternatives(repository)
    try:
        path = path or Path(hf_hub_download(repository, FILE_NAME))
    except Exception as error:  # The client raises its own errors and its HTTP library's.
        cause = cause_of(error).splitlines()[0].rstrip(".")
        raise EdgeBayesError(
            f"could not download the pretrained encoder ({cause}). {advice}"
        ) from error
    try:
        return Pretrained(path, repository, load_file(path))
    except (OSError, SafetensorError, TypeError) as error:
        raise EdgeBayesError(
            f"{path}: cannot be read as safetensors ({cause_of(error)}). {advice}"
        ) from error


def _alternatives(repository: str) -> str:
    return (
        f"Give --weights with a copy of {FILE_NAME} from huggingface.co/{repository}, "
        "or train without it with --from-scratch"
    )
