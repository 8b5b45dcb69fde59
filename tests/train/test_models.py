import keras
import numpy as np
import pytest
from huggingface_hub import constants
from safetensors.numpy import save_file

from edge_runtime import EdgeBayesError
from train.pretrained import IMAGENET_DEVIATION, IMAGENET_MEAN, load_pretrained
from train.recipe import make_recipe
from train.training import build_model


@pytest.fixture(scope="module")
def pretrained(unavailable):
    try:
        return load_pretrained(None)
    except EdgeBayesError as error:
        unavailable(str(error))


@pytest.mark.parametrize("name, weights", [("full", 4.37e6), ("separable", 855e3)])
def test_the_papers_models_have_its_sizes(name, weights):
    model = build_model(make_recipe(name))
    kernels = sum(np.prod(w.shape) for w in model.weights if "kernel" in w.name)
    assert kernels == pytest.approx(weights, rel=0.005)
    assert [x.rate for x in model.layers if isinstance(x, keras.layers.Dropout)] == [0.5] * 8


@pytest.mark.parametrize("name", ["mobile", "separable"])
def test_no_dropout_when_asked(name):
    model = build_model(make_recipe(name, dropout_in="none", from_scratch=True))
    assert not any(isinstance(layer, keras.layers.Dropout) for layer in model.layers)


def test_the_folded_encoder_computes_what_timm_defines(pretrained, pixels):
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

    model = build_model(make_recipe(), pretrained.path)
    actual = keras.Model(model.input, model.get_layer("blocks_1_0_conv_pwl").output)(images)
    # The photo is padded with mid grey rather than ImageNet's mean, which shows at two borders.
    np.testing.assert_allclose(actual[:, 2:, 2:], expected[:, 2:, 2:], atol=5e-3)


def test_a_pretrained_model_learns_and_converts(pretrained, cli, data, tmp_path):
    cli("train", data, "--out", tmp_path, "--size", 64, "--epochs", 25)
    assert "Wrote" in cli("convert", tmp_path, "--out", tmp_path / "m.tflite").stdout
    saved, fresh = keras.saving.load_model(tmp_path / "model.keras"), build_model(make_recipe())
    for name, frozen in {"conv_stem": True, "blocks_4_0_conv_dw": False}.items():
        kernels = [model.get_layer(name).kernel.numpy() for model in (saved, fresh)]
        assert np.array_equal(*kernels) == frozen


def test_no_download_means_no_silent_fallback(cli, data, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    result = cli("train", data, "--out", tmp_path / "run", status=1)
    assert "could not download" in result.stderr
    assert "--from-scratch" in result.stderr
    assert not (tmp_path / "run").exists()


def test_a_wrong_weights_file_is_named(tmp_path):
    save_file({"conv_stem.weight": np.zeros(3, np.float32)}, tmp_path / "other.safetensors")
    (tmp_path / "text.safetensors").write_text("hello")
    for name in ("other", "text", "gone"):
        with pytest.raises(EdgeBayesError, match=f"{name}.safetensors: .*--from-scratch"):
            build_model(make_recipe(), tmp_path / f"{name}.safetensors")
