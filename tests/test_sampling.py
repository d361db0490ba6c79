"""The sampler, against values worked out from the papers' equations."""

import numpy as np
import pytest
import torch
from diffusers import FlowMatchEulerDiscreteScheduler
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file

from rushes.schemas.errors import RushesError, UsageError
from rushes.schemas.sampling_config import SamplingConfig
from rushes.trainers.flow import sigma_schedule
from rushes.trainers.models.stored import read_record
from rushes.trainers.sampling import generator as generator_module
from rushes.trainers.sampling.generator import Generator
from rushes.trainers.sampling.solver import GuidedVelocity, branch_weights, denoise
from rushes.trainers.sampling.windows import stitched, windows_of
from tests.tiny_training import random_example, tiny_config, tiny_model, tiny_weights
from tests.tiny_wan import other_tiny_wan, tiny_wan

QUICK, SMALL = SamplingConfig(steps=2), {"width_px": 32, "height_px": 32}


def pictures(count, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (count, 32, 32, 3), np.uint8)


@pytest.fixture(scope="module")
def vids_weights(tmp_path_factory):
    return tiny_weights(tmp_path_factory.mktemp("vids"), "vids", frames=13, **SMALL)


@pytest.fixture(scope="module")
def vids(vids_weights):
    return Generator.load(vids_weights, "cpu")


@pytest.fixture(scope="module")
def director(tmp_path_factory):
    return Generator.load(tiny_weights(tmp_path_factory.mktemp("director"), "depthdirector", **SMALL).parent, "cpu")


@pytest.fixture
def denoised(monkeypatch):
    """Each window's prefix, clean frames and result."""
    calls = []

    def spy(velocity, noise, sampling, prefix, clean_frames, on_step):
        calls.append((prefix, clean_frames, denoise(velocity, noise, sampling, prefix, clean_frames, on_step)))
        return calls[-1][-1]

    monkeypatch.setattr(generator_module, "denoise", spy)
    return calls


@pytest.mark.parametrize(("at_once", "batches"), [(4, [4]), (3, [3, 1])])
@torch.no_grad()
def test_guidance_is_the_papers_equation_in_one_batch(at_once, batches):
    model = tiny_model(tiny_config("vids"), is_trained=True)
    noisy, full, empty_text = random_example(model)
    no_text = full | {"text": empty_text}
    no_control = no_text | {"normals": 0 * full["normals"]}
    nothing = no_control | {"reference": 0 * full["reference"]}
    u, i, ig, igp = (model(noisy, torch.tensor([0.6]), torch.zeros(1), c) for c in (nothing, no_control, no_text, full))
    sizes = []
    model.register_forward_hook(lambda *call: sizes.append(len(call[2])))
    found = GuidedVelocity(model, full, empty_text, SamplingConfig(branches_at_once=at_once))(noisy, 0.6, 0)
    torch.testing.assert_close(found, u + 2.0 * (i - u) + 1.5 * (ig - i) + 6.0 * (igp - ig), atol=1e-4, rtol=1e-4)
    assert sizes == batches
    assert branch_weights([2, 1.5, 6]) == [-1, 0.5, -4.5, 6]


@torch.no_grad()
def test_depthdirector_runs_one_branch_unless_guided():
    model = tiny_model(tiny_config("depthdirector"), is_trained=True)
    noisy, full, empty_text = random_example(model)
    bare, told = (model(noisy, torch.tensor([0.6]), torch.ones(1), c) for c in (full | {"text": empty_text}, full))
    assert torch.equal(GuidedVelocity(model, full, empty_text, QUICK)(noisy, 0.6, 1), told)
    guided = GuidedVelocity(model, full, empty_text, SamplingConfig(text_guidance=5))(noisy, 0.6, 1)
    torch.testing.assert_close(guided, bare + 5 * (told - bare), atol=1e-4, rtol=1e-4)


def test_steps_are_those_of_diffusers_euler_scheduler():
    assert sigma_schedule(4, 5) == pytest.approx([1, 15 / 16, 5 / 6, 5 / 8, 0])
    scheduler, noise = FlowMatchEulerDiscreteScheduler(shift=5), torch.randn(1, 2, 3, 2, 2)
    scheduler.set_timesteps(sigmas=np.arange(50, 0, -1) / 50)
    expected = noise
    for timestep in scheduler.timesteps:
        expected = scheduler.step(expected.sin() + timestep / 1000, timestep, expected).prev_sample
    torch.testing.assert_close(denoise(lambda x, sigma, _: x.sin() + sigma, noise, SamplingConfig()), expected)


def test_the_true_velocity_leads_to_the_video_and_the_prefix_stays_fixed():
    (video, noise), prefix, seen = torch.randn(2, 1, 2, 4, 2, 2), torch.randn(1, 2, 2, 2, 2), []

    def velocity(latents, sigma, clean_frames):
        seen.append((latents, sigma))
        return (latents - video) / sigma

    made = denoise(velocity, noise, SamplingConfig(steps=5), prefix, clean_frames=1)
    assert torch.equal(made[:, :, :2], prefix)
    torch.testing.assert_close(made[:, :, 2:], video[:, :, 2:])
    for latents, sigma in seen:
        assert torch.equal(latents[:, :, 0], prefix[:, :, 0])
        torch.testing.assert_close(latents[:, :, 1], (1 - sigma) * prefix[:, :, 1] + sigma * noise[:, :, 1])


@pytest.mark.parametrize(
    ("frames", "starts"), [(1, [0]), (49, [0]), (50, [0, 1]), (89, [0, 40]), (100, [0, 40, 51]), (129, [0, 40, 80])]
)
def test_windows_stride_and_the_last_ends_with_the_video(frames, starts):
    assert windows_of(frames, 49, 9) == [range(start, min(start + 49, frames)) for start in starts]


def test_windows_are_blended_linearly_over_their_actual_overlap():
    levels, overlaps = iter([0, 100, 200]), []

    def make(window, overlap):
        overlaps.append(None if overlap is None else overlap.ravel().tolist())
        return np.full((len(window), 1, 1, 1), next(levels), np.uint8)

    frames = np.ravel(list(stitched(windows_of(11, 5, 1), make))).tolist()  # 0-4, 4-8 and 6-10
    assert frames == [0, 0, 0, 0, 50, 100, 125, 150, 175, 200, 200]
    assert overlaps == [None, [0], [100] * 3]


@given(st.integers(1, 200), st.integers(1, 12), st.integers(0, 11))
def test_each_frame_comes_once_and_in_its_place(frames, latents, overlap_latents):
    windows = windows_of(frames, 4 * latents + 1, 4 * min(overlap_latents, latents - 1) + 1)

    def make(window, overlap):
        assert overlap is None or overlap.ravel().tolist() == list(window[: len(overlap)]) != []
        return np.array(window, np.uint8).reshape(-1, 1, 1, 1)

    assert np.ravel(list(stitched(windows, make))).tolist() == list(range(frames))


def test_a_long_portrait_continues_from_its_own_decoded_frames(vids, denoised):
    (reference,), control, steps = pictures(1, 1), pictures(24), []
    sampling = SamplingConfig(steps=2, overlap_frames=5)  # Windows 0-12, 8-20 and 11-23.
    frames = np.array(list(vids.animate(reference, control, "A", sampling, lambda *step: steps.append(step))))
    assert frames.shape == control.shape and np.array_equal(frames[0], reference)
    assert steps == [(done, 6) for done in range(1, 7)]
    first, second, last = (vids.vae.decode(made) for _, _, made in denoised)
    assert denoised[0][0] is None
    assert torch.equal(denoised[1][0], vids.vae.encode(first[:, 8:13]))
    assert torch.equal(denoised[2][0], vids.vae.encode(second[:, 3:12]))  # 9 of the 10 shared frames are whole latents.
    for prefix, clean_frames, made in denoised[1:]:
        assert torch.equal(made[:, :, : prefix.shape[2]], prefix) and clean_frames >= prefix.shape[2]
    assert np.array_equal(frames[1:8], first[0, 1:8]) and np.array_equal(frames[21:], last[0, 10:])
    assert np.abs(frames[8] - (5 / 6 * first[0, 8] + 1 / 6 * second[0, 0]).numpy()).max() <= 0.51


@pytest.mark.parametrize("count", [1, 3, 6])
def test_a_short_portrait_has_its_own_length_and_follows_the_seed(vids, count):
    def made(seed):
        return np.array(list(vids.animate(pictures(1)[0], pictures(count), "", SamplingConfig(steps=1, seed=seed))))

    frames = made(0)
    assert len(frames) == count and np.array_equal(frames, made(0))
    assert count == 1 or not np.array_equal(frames, made(1))


def test_a_new_camera_starts_from_the_sources_first_frame_if_it_starts_there(director, denoised):
    source, view, mask = pictures(7), pictures(7, 1), pictures(7)[..., 0] > 99
    assert np.shape(list(director.recamera(source, view, mask, "A", sampling=QUICK))) == source.shape
    assert torch.equal(denoised[0][0], director.vae.encode(torch.from_numpy(source[None, :1])))
    assert [clean for _, clean, _ in denoised] == [1, 1]
    list(director.recamera(source[:5], view[:5], mask[:5], "A", starts_at_source=False, sampling=QUICK))
    assert denoised[-1][0] is None


def test_conditions_unlike_the_training_data_are_refused(vids, director, tmp_path):
    mask = np.ones((5, 32, 32), bool)
    with pytest.raises(UsageError, match="trained at 32x32"):
        vids.animate(pictures(1)[0], np.zeros((5, 64, 64, 3), np.uint8), "")
    with pytest.raises(UsageError, match="no frames"):
        vids.animate(pictures(1)[0], pictures(0), "")
    with pytest.raises(UsageError, match="mask must be bool"):
        director.recamera(pictures(5), pictures(5), mask.astype(np.uint8), "")
    with pytest.raises(UsageError, match="5 frames, the view 4"):
        director.recamera(pictures(5), pictures(4), mask, "")
    with pytest.raises(UsageError, match="needs DepthDirector's"):
        vids.recamera(pictures(5), pictures(5), mask, "")
    with pytest.raises(UsageError, match="tracker is landmarks, not pixel3dmm"):
        vids.record.data.require(fps=25, tracker="pixel3dmm")
    recoloured = tiny_weights(tmp_path, "depthdirector", depth_colouring={"palette": "other"}, **SMALL)
    with pytest.raises(UsageError, match="depth_colouring"):
        Generator.load(recoloured, "cpu").recamera(pictures(5), pictures(5), mask, "")


def test_weights_load_on_their_own_base_alone(vids_weights, tmp_path):
    assert Generator.load(vids_weights, "cpu", base=str(tiny_wan())).record.method == "vids"
    with pytest.raises(UsageError, match="has another transformer"):
        Generator.load(vids_weights, "cpu", base=str(other_tiny_wan(tmp_path)))


def test_foreign_and_damaged_weights_are_named(vids_weights, tmp_path):
    with pytest.raises(UsageError, match="is not a run"):
        read_record(tmp_path)
    save_file({"a": torch.zeros(1)}, tmp_path / "foreign")
    with pytest.raises(UsageError, match="foreign was not written by"):
        read_record(tmp_path / "foreign")
    torch.save({"a": 1}, tmp_path / "pickled")
    (tmp_path / "cut").write_bytes(vids_weights.read_bytes()[:-100])
    for name in ("pickled", "cut"):
        with pytest.raises(RushesError, match=f"{name} is damaged, or not in safetensors"):
            Generator.load(tmp_path / name)
