"""Getting the ImageNet weights of `mobile`'s encoder."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import SafetensorError
from safetensors.numpy import load_file

from edge_runtime.errors import EdgeBayesError, cause_of
from train.blocks import WHOLE, Array, BlockWeights, Filter, list_blocks

REPOSITORY, FILE_NAME = "timm/mobilenetv2_100.ra_in1k", "model.safetensors"
NORM_EPSILON = 1e-5
IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)
ALTERNATIVES = (
    f"Give --weights with a copy of {FILE_NAME} from huggingface.co/{REPOSITORY}, "
    "or train without it with --from-scratch"
)


@dataclass(frozen=True)
class Pretrained:
    path: Path
    tensors: dict[str, Array]

    def blocks(self) -> list[BlockWeights]:
        """The weights of the whole network's blocks, for pixels of -1 to 1."""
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

    def _folded(self, conv: str, norm: str, shape: tuple[int, ...]) -> Filter:
        """`shape` is the kernel's in timm's layout: (out, in, height, width)."""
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
        return Filter(kernel.transpose((2, 3, 0, 1) if shape[1] == 1 else (2, 3, 1, 0)), bias)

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
