"""The two models and their loss, against the base model and the papers' equations."""

import math

import numpy as np
import pytest
import torch
from diffusers import WanTransformer3DModel
from torch.utils.flop_counter import FlopCounterMode

from rushes.schemas.errors import SetupError
from rushes.schemas.train_config import CONFIGS, FlowConfig
from rushes.trainers.flow import bell_weight
from rushes.trainers.models.building import adapted
from rushes.trainers.models.flops import forward_flops, training_flops
from rushes.trainers.training.configs import shipped_configs, train_config
from rushes.trainers.training.objective import Draw, draw, losses
from rushes.trainers.wan.architectures import TRANSFORMERS
from tests.tiny_training import METHODS, random_example, tiny_config, tiny_model
from tests.tiny_wan import TINY_2_1, TINY_2_2, other_tiny_wan, tiny_wan

SIGMA, NONE, ONE = torch.tensor([0.7]), torch.tensor([0]), torch.tensor([1])


def base_of(name):
    return WanTransformer3DModel.from_pretrained(tiny_wan(name) / "transformer")


@pytest.mark.parametrize("lora_rank", ["null", "4"])
def test_untrained_vids_is_the_base_model(lora_rank):
    model = tiny_model(tiny_config("vids", f"model.lora_rank={lora_rank}"))
    noisy, conditions, _ = random_example(model)
    expected = base_of(TINY_2_1)(noisy, 1000 * SIGMA, conditions["text"]).sample
    assert expected.abs().mean() > 0.1
    assert torch.equal(model(noisy, SIGMA, NONE, conditions), expected)


def test_vids_is_one_wider_convolution_over_joined_channels():
    model = tiny_model(tiny_config("vids"), is_trained=True)
    noisy, conditions, _ = random_example(model)
    weights = {name.removeprefix("transformer."): values for name, values in model.state_dict().items()}
    parts = [weights.pop(f"patch_embedding.{part}.weight") for part in ("base", "added")]
    weights |= {"patch_embedding.weight": torch.cat(parts, 1)}
    weights["patch_embedding.bias"] = weights.pop("patch_embedding.base.bias")
    wide = WanTransformer3DModel(**TRANSFORMERS[TINY_2_1] | {"in_channels": 12})
    wide.load_state_dict(weights)
    channels = torch.cat([noisy, conditions["reference"].repeat(1, 1, 3, 1, 1), conditions["normals"]], 1)
    expected = wide(channels, 1000 * SIGMA, conditions["text"]).sample
    torch.testing.assert_close(model(noisy, SIGMA, NONE, conditions), expected)


def test_untrained_depthdirector_is_the_base_model_on_target_then_source():
    model = tiny_model(tiny_config("depthdirector"))
    noisy, conditions, _ = random_example(model)
    timesteps = torch.tensor([[0.0] * 6 + [700.0] * 30])  # Six tokens a frame. Only the target's first is clean.
    both = base_of(TINY_2_2)(torch.cat([noisy, conditions["source"]], 2), timesteps, conditions["text"]).sample
    torch.testing.assert_close(model(noisy, SIGMA, ONE, conditions), both[:, :, :3])


@pytest.mark.parametrize("view_width", [0, 8])
def test_the_view_is_added_to_the_targets_tokens_alone(view_width):
    model = tiny_model(tiny_config("depthdirector", f"model.view_width={view_width}"), is_trained=True)
    noisy, conditions, _ = random_example(model)
    patches = model.transformer.patch_embedding
    target, source = patches(model.inputs(noisy, conditions)).chunk(2, dim=2)
    view = patches.added(torch.cat([conditions["warp"], conditions["mask"]], 1))
    assert view.abs().mean() > 0.01
    torch.testing.assert_close(target, patches.base(noisy) + view)
    torch.testing.assert_close(source, patches.base(conditions["source"]))


@pytest.mark.parametrize(
    ("method", "switches", "signals"),
    [
        ("vids", [], {"reference", "normals"}),
        ("vids", ["model.control=uv", "model.base=tiny-2.2"], {"reference", "uv"}),
        ("depthdirector", [], {"warp", "mask", "source"}),
        ("depthdirector", ["model.base=tiny-2.1", "model.view=rgb"], {"warped_video", "mask", "source"}),
        ("depthdirector", ["model.content_stream=false"], {"warp", "mask"}),
    ],
)
def test_every_condition_matters_and_every_trained_weight_gets_a_gradient(method, switches, signals):
    model = tiny_model(tiny_config(method, *switches), is_trained=True)
    noisy, conditions, _ = random_example(model)
    assert set(conditions) == signals | {"text"}
    velocity = model(noisy, SIGMA, NONE, conditions)
    for name, other in random_example(model, seed=1).conditions.items():
        assert not torch.allclose(model(noisy, SIGMA, NONE, conditions | {name: other}), velocity, atol=1e-4), name
    velocity.square().mean().backward()
    assert [name for name, weights in model.trained().items() if not weights.grad.any()] == []


@pytest.mark.parametrize("method", METHODS)
def test_bfloat16_is_close_and_keeps_timesteps_and_trained_weights_exact(method):
    exact, rounded = (
        tiny_model(tiny_config(method, f"system.precision={name}"), True) for name in ("float32", "bfloat16")
    )
    noisy, conditions, _ = random_example(exact)
    times = []
    for model in (exact, rounded):
        model.transformer.condition_embedder.time_embedder.register_forward_hook(lambda *call: times.append(call[2]))
    expected, found = (model(noisy, torch.tensor([0.9871]), ONE, conditions) for model in (exact, rounded))
    assert 0 < (found - expected).norm() / expected.norm() < 0.03
    assert torch.equal(*times)
    assert {weights.dtype for weights in rounded.trained().values()} == {torch.float32}


def test_the_loss_is_the_weighted_error_of_the_velocity_on_noisy_frames():
    example = random_example(tiny_model(tiny_config("vids")))
    clean, noise, seen = example.latents, torch.randn_like(example.latents), {}

    def velocity_of(noisy, sigma, clean_frames, conditions):
        seen.update(conditions, noisy=noisy, sigma=sigma)
        return noise - clean + torch.tensor([100.0, 1, 3]).view(3, 1, 1)

    (loss,) = losses(velocity_of, [example], [Draw(0.25, 2, ("normals", "text"), 1, noise)])
    assert loss.item() == pytest.approx(2 * (1 + 9) / 2)
    assert torch.equal(seen["noisy"][:, :, 0], clean[:, :, 0])
    torch.testing.assert_close(seen["noisy"][:, :, 1:], (0.75 * clean + 0.25 * noise)[:, :, 1:])
    assert not seen["normals"].any() and torch.equal(seen["text"], example.empty_text)
    assert torch.equal(seen["reference"], example.conditions["reference"])


def test_conditions_are_dropped_independently_a_tenth_of_the_time():
    model, latents = tiny_model(tiny_config("vids")), torch.zeros(1, 1, 4, 1, 1)
    draws = [draw(model, latents, FlowConfig(), step, place) for step in range(500) for place in range(8)]
    dropped = np.array([[name in one.dropped for name in ("reference", "normals", "text")] for one in draws])
    assert dropped.mean(0) == pytest.approx([0.1] * 3, abs=0.015)
    assert (dropped[:, 0] & dropped[:, 1]).mean() == pytest.approx(0.01, abs=0.005)
    assert np.median([one.sigma for one in draws]) == pytest.approx(5 / 6, abs=0.01)
    assert np.mean([one.weight for one in draws]) == pytest.approx(1, abs=0.03)
    assert np.bincount([one.clean_frames for one in draws]) / 4000 == pytest.approx([0.9, *[0.1 / 3] * 3], abs=0.012)


def test_timestep_weights_are_a_bell_from_zero_with_a_mean_of_one():
    levels = np.arange(1000, 0, -1) / 1000
    sigmas = 5 * levels / (1 + 4 * levels)
    bell = np.exp(-2 * (sigmas - 0.5) ** 2)
    expected = (bell - bell.min()) / (bell - bell.min()).mean()
    assert [bell_weight(sigma, 5) for sigma in sigmas] == pytest.approx(expected, abs=1e-9)


def full_size(config):
    with torch.device("meta"):
        transformer = WanTransformer3DModel(**TRANSFORMERS[config.model.base])
        base_count = transformer.num_parameters()
        return adapted(transformer, config, config.model.base == "wan2.2-5b", torch.float32), base_count


@pytest.mark.parametrize(
    ("method", "name", "base_count", "trained_count", "shape"),
    [
        ("vids", "8xh100", 1_418_996_800, 1_418_996_800 + 32 * 4 * 1536, (16, 13, 64, 64)),
        (
            *("depthdirector", "8xa100", 4_999_787_712),
            30 * 32 * (8 * 2 * 3072 + 2 * (3072 + 14336)) + 1024 * (97 + 2 * 1025) + 3072 * 4097,
            (48, 21, 44, 80),
        ),
        (
            *("depthdirector", "1.3b", 1_418_996_800),
            30 * 32 * (8 * 2 * 1536 + 2 * (1536 + 8960)) + 1024 * (33 + 2 * 1025) + 1536 * 4097,
            (16, 21, 60, 104),
        ),
    ],
)
def test_the_real_models_build_and_run_on_the_meta_device(method, name, base_count, trained_count, shape):
    model, found_count = full_size(train_config(method, name))
    assert found_count == base_count
    assert sum(weights.numel() for weights in model.trained().values()) == trained_count
    expected_flops = sum(forward_flops(model, shape[1:])) * 2 / 30
    del model.transformer.blocks[2:]  # They are all alike, and slow even here.
    with torch.device("meta"), torch.no_grad(), FlopCounterMode(display=False) as counter:
        conditions = {name: torch.empty(1, *shape) for name in model.signals} | {"text": torch.empty(1, 512, 4096)}
        if "reference" in conditions:
            conditions["reference"] = conditions["reference"][:, :, :1]
        assert model(torch.empty(1, *shape), torch.empty(1), torch.empty(1), conditions).shape == (1, *shape)
    in_blocks = [sum(counts.values()) for part, counts in counter.get_flop_counts().items() if "blocks" in part]
    assert 2 * max(in_blocks) == pytest.approx(expected_flops, rel=0.02)
    if method == "vids":
        assert math.isclose(training_flops(model, shape[1:]), 203e12, rel_tol=0.02)


def test_shipped_configs_hold_the_papers_settings():
    for name in ("8xh100", "8xa100"):
        vids, director = (train_config(method, name) for method in METHODS)
        assert (vids.model.base, vids.model.lora_rank, vids.data.batch_size) == ("wan2.1-1.3b", None, 8)
        assert [vids.optimiser.rate_at(step) for step in (0, 49_999, 50_000, 99_999)] == [8e-5, 8e-5, 2e-5, 2e-5]
        assert (director.model.base, director.model.lora_rank, director.data.frames) == ("wan2.2-5b", 32, 81)
        assert director.optimiser.rate_at(60_000) == 1e-4
    for method, kind in CONFIGS.items():
        assert train_config(method, "8xh100").model_copy(update={"system": kind().system}) == kind()
        assert all(isinstance(train_config(method, name), kind) for name in shipped_configs(method))


def test_a_base_with_missing_or_pickled_weights_is_refused(tmp_path):
    from safetensors.torch import load_file, save_file

    folder = other_tiny_wan(tmp_path)
    path, config = (
        folder / "transformer/diffusion_pytorch_model.safetensors",
        tiny_config("vids", f"model.base={folder}"),
    )
    weights = {name: values.clone() for name, values in load_file(path).items() if name != "proj_out.bias"}
    save_file(weights, path)
    with pytest.raises(SetupError, match=r"lacks proj_out\.bias"):
        tiny_model(config)
    path.unlink()
    torch.save(weights, path.with_suffix(".bin"))
    with pytest.raises(SetupError, match="Pickled weights are never loaded"):
        tiny_model(config)
