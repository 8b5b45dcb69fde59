import hashlib

import keras
import numpy as np
import pytest
from huggingface_hub import constants
from safetensors.numpy import save_file

from convert.graph.bias_correction import rounded
from convert.run_folder import read_run
from edge_runtime import EdgeBayesError
from train.models.blocks import WHOLE, BlockWeights, Filter, list_blocks
from train.models.encoder import for_raw_pixels
from train.models.mobile import MOBILE
from train.models.pretrained import IMAGENET_DEVIATION, IMAGENET_MEAN, Source, load_pretrained
from train.models.pruning import prune, run_block
from train.models.registry import MOBILENET
from train.recipe import make_recipe


@pytest.fixture(scope="module")
def pretrained(unavailable):
    try:
        return load_pretrained(Source(MOBILENET))
    except EdgeBayesError as error:
        unavailable(str(error))


@pytest.mark.parametrize("name, weights", [("full", 4.37e6), ("separable", 855e3)])
def test_the_papers_models_have_its_sizes(build, name, weights):
    model = build(make_recipe(name))
    kernels = sum(np.prod(w.shape) for w in model.weights if "kernel" in w.name)
    assert kernels == pytest.approx(weights, rel=0.005)
    assert [x.rate for x in model.layers if isinstance(x, keras.layers.Dropout)] == [0.5] * 8


@pytest.mark.parametrize("name", ["mobile", "separable"])
def test_no_dropout_when_asked(build, name):
    model = build(make_recipe(name, dropout_in="none", from_scratch=True))
    assert not any(isinstance(layer, keras.layers.Dropout) for layer in model.layers)


def test_the_folded_encoder_computes_what_timm_defines(build, pretrained, pixels):
    def unit(x, conv, norm, stride=1, clip=True):
        kernel = pretrained.tensors[f"{conv}.weight"]
        pad = kernel.shape[-1] // 2
        x = np.pad(x, [(0, 0), (pad, pad), (pad, pad), (0, 0)])
        if kernel.shape[1] == 1:
            x = keras.ops.depthwise_conv(x, kernel.transpose(2, 3, 0, 1), stride)
        else:
            x = keras.ops.conv(x, kernel.transpose(2, 3, 1, 0), stride)
        parts = ("weight", "bias", "running_mean", "running_var")
        gamma, beta, mean, variance = (pretrained.tensors[f"{norm}.{part}"] for part in parts)
        x = (np.asarray(x) - mean) / np.sqrt(variance + 1e-5) * gamma + beta
        return x.clip(0, 6) if clip else x

    images = pixels[:2].astype(np.float32)
    x = unit((images / 255 - IMAGENET_MEAN) / IMAGENET_DEVIATION, "conv_stem", "bn1", 2)
    x = unit(x, "blocks.0.0.conv_dw", "blocks.0.0.bn1")
    x = unit(x, "blocks.0.0.conv_pw", "blocks.0.0.bn2", clip=False)
    x = unit(x, "blocks.1.0.conv_pw", "blocks.1.0.bn1")
    x = unit(x, "blocks.1.0.conv_dw", "blocks.1.0.bn2", 2)
    expected = unit(x, "blocks.1.0.conv_pwl", "blocks.1.0.bn3", clip=False)

    model = build(make_recipe("mobile-wide"), pretrained.path)
    actual = keras.Model(model.input, model.get_layer("blocks_1_0_project").output)(images)
    # The photo is padded with mid grey rather than ImageNet's mean, which shows at two borders.
    np.testing.assert_allclose(actual[:, 2:, 2:], expected[:, 2:, 2:], atol=5e-3)


def test_a_pretrained_model_learns_and_converts(pretrained, cli, data, tmp_path):
    cli("train", data, "--out", tmp_path, "--size", 64, "--epochs", 25)
    assert "Wrote" in cli("convert", tmp_path, "--out", tmp_path / "m.tflite").stdout
    saved = keras.saving.load_model(tmp_path / "model.keras")
    for name, frozen in {"blocks_1_0_expand": True, "blocks_4_0_depthwise": False}.items():
        layer = saved.get_layer(name)
        assert np.allclose(layer.kernel, rounded(layer), rtol=1e-5) == frozen
    assert (tmp_path / "m.tflite").stat().st_size < 1e6
    assert read_run(tmp_path).best["dice"] > 0.8


def test_pruning_keeps_far_more_of_the_features_than_dropping_the_last_channels(pretrained, pixels):
    def features(blocks, weights, x):
        for block, each in zip(blocks, weights, strict=True):
            x = run_block(block, each, x)
        return x

    def cut(weights, count):
        expand, depthwise, project = weights
        return BlockWeights(
            Filter(expand.kernel[..., :count], expand.bias[:count]),
            Filter(depthwise.kernel[:, :, :count], depthwise.bias[:count]),
            Filter(project.kernel[:, :, :count], project.bias),
        )

    weights, blocks = for_raw_pixels(pretrained.blocks()), list_blocks(MOBILE.hidden)[:5]
    seen, unseen = pixels[:64].astype(np.float32), pixels[64:].astype(np.float32)
    pruned = prune(blocks, weights, [(seen, np.zeros_like(seen[..., :1]))])
    by_name = {block.name: each for block, each in zip(list_blocks(WHOLE), weights, strict=True)}
    truncated = [cut(by_name[block.name], block.hidden) for block in blocks]
    whole = features(list_blocks(WHOLE)[:6], weights[:6], unseen)
    ours, naive = (
        np.square(features(blocks, each, unseen) - whole).mean() for each in (pruned, truncated)
    )
    assert ours < 0.4 * whole.var(axis=(0, 1, 2)).mean()
    assert ours < naive / 4


@pytest.mark.parametrize("from_scratch, digest", [(False, "42c96060298d"), (True, "cbb68b5cf72d")])
def test_the_wide_model_has_the_variables_of_a_format_1_checkpoint(
    build, pretrained, from_scratch, digest
):
    model = build(make_recipe("mobile-wide", from_scratch=from_scratch))
    held = [*model.trainable_variables, *model.non_trainable_variables, *model.optimizer.variables]
    shapes = [tuple(variable.shape) for variable in held]
    assert hashlib.sha256(repr(shapes).encode()).hexdigest().startswith(digest)


def test_no_download_means_no_silent_fallback(cli, data, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    result = cli("train", data, "--out", tmp_path / "run", status=1)
    assert "could not download" in result.stderr
    assert "--from-scratch" in result.stderr
    assert not (tmp_path / "run").exists()


def test_a_wrong_weights_file_is_named(build, tmp_path):
    save_file({"conv_stem.weight": np.zeros(3, np.float32)}, tmp_path / "other.safetensors")
    (tmp_path / "text.safetensors").write_text("hello")
    for name in ("other", "text", "gone"):
        with pytest.raises(EdgeBayesError, match=f"{name}.safetensors: .*--from-scratch"):
            build(make_recipe(), tmp_path / f"{name}.safetensors")
