"""A tiny Wan, saved with the quirks of the published folders, against diffusers' own pipeline."""

import json
import shutil

import pytest
import torch

from rushes.schemas.sampling_config import SamplingConfig
from rushes.trainers.models.building import load_model
from rushes.trainers.sampling.solver import GuidedVelocity, denoise
from rushes.trainers.wan.files import size_multiple_px
from rushes.trainers.wan.text import TextEncoder
from rushes.trainers.wan.vae import Vae
from tests.tiny_training import tiny_config
from tests.tiny_wan import tiny_wan

PROMPT = "A  man &amp; his\ndog."


def change_config(part, change):
    (part / "config.json").write_text(json.dumps(change(json.loads((part / "config.json").read_text()))))


@pytest.fixture
def published(tmp_path):
    """The text encoder is in several files and calls its embedding untied. The autoencoder gives no scale factors."""
    folder = shutil.copytree(tiny_wan(), tmp_path / "wan")
    shutil.rmtree(folder / "text_encoder")
    TextEncoder.load(str(tiny_wan())).encoder.save_pretrained(folder / "text_encoder", max_shard_size="4KB")
    assert len(list(folder.glob("text_encoder/*.safetensors"))) > 1
    change_config(folder / "text_encoder", lambda config: config | {"tie_word_embeddings": False})
    change_config(folder / "vae", lambda config: {name: config[name] for name in config if "scale_factor" not in name})
    return str(folder)


@pytest.mark.full
def test_untrained_vids_makes_the_video_that_wans_pipeline_makes(published):
    from diffusers import FlowMatchEulerDiscreteScheduler, WanPipeline, WanTransformer3DModel

    sampling, text_encoder, vae = SamplingConfig(steps=3), TextEncoder.load(published), Vae.load(published)
    assert size_multiple_px(published) == vae.size_multiple_px == 16
    noise, control = torch.randn(2, 1, vae.channels, 2, 4, 4, generator=torch.Generator().manual_seed(0))
    text, empty_text = text_encoder.embed_padded([PROMPT, ""]).chunk(2)
    model = load_model(tiny_config("vids"), published, torch.float32, for_training=False)
    conditions = {"reference": control[:, :, :1], "normals": control, "text": text}
    ours = vae.decode(denoise(GuidedVelocity(model, conditions, empty_text, sampling), noise, sampling))

    class Euler(FlowMatchEulerDiscreteScheduler):
        def set_timesteps(self, steps, device):
            super().set_timesteps(sigmas=[1 - step / steps for step in range(steps)], device=device)

    original = TextEncoder.load(str(tiny_wan()))
    pipeline = WanPipeline(
        tokenizer=original.tokenizer,
        text_encoder=original.encoder,
        vae=vae.autoencoder,
        transformer=WanTransformer3DModel.from_pretrained(published, subfolder="transformer"),
        scheduler=Euler(shift=sampling.shift),
    )
    size = {"height": 32, "width": 32, "num_frames": 5}
    theirs = pipeline(PROMPT, **size, num_inference_steps=sampling.steps, guidance_scale=6, latents=noise).frames
    assert ours.float().std() > 5 and abs(ours.numpy() - 255 * theirs).mean() < 0.5
