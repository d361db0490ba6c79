"""Each metric of pictures and cameras, against a value worked out another way."""

import os
import sys
from itertools import pairwise
from types import ModuleType

import numpy as np
import pytest
import torch
import torchvision
from scipy.linalg import sqrtm
from scipy.spatial.transform import Rotation
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from torchvision import transforms

from rushes.geometry.rotations import rigid_transforms
from rushes.schemas.errors import RushesError
from rushes.schemas.evaluation import WeightsConfig
from rushes.trainers.metrics import weights
from rushes.trainers.metrics.appearance import Consistency
from rushes.trainers.metrics.cameras import camera_errors, read_cameras
from rushes.trainers.metrics.distributions import Frechet
from rushes.trainers.metrics.estimator import Frames, Opening
from tests.evaluation_kit import moving, noisy, scored, values_of, write_pictures

CPU = torch.device("cpu")


def write_pair(folder, real, made, name="a"):
    write_pictures(folder / "real" / name, real)
    write_pictures(folder / "made" / name, made)


def channels_first(frames):
    return torch.from_numpy(frames).permute(0, 3, 1, 2)


def frechet_of_few(one, other):
    """Without any matrix root: the trace of the root is the sum of the singular values of the deviations' product."""
    one, other = np.asarray(one, np.float64), np.asarray(other, np.float64)
    first, second = ((side - side.mean(axis=0)) / np.sqrt(len(side) - 1) for side in (one, other))
    spread = (first**2).sum() + (second**2).sum() - 2 * np.linalg.norm(first @ second.T, "nuc")
    return ((one.mean(axis=0) - other.mean(axis=0)) ** 2).sum() + spread


def with_lively_weights(network):
    """PyTorch's own start lets the signal die away in a deep network."""
    torch.manual_seed(0)
    for values in network.parameters():
        if values.ndim > 1:
            torch.nn.init.kaiming_normal_(values)
    return network.eval().requires_grad_(False)


def test_psnr_and_ssim_are_scikit_images_without_the_first_frame(tmp_path):
    expected = []
    for seed, frames in enumerate((12, 3)):
        real = moving(seed, frames)
        made = np.concatenate([real[:1], noisy(real[1:], 5 + 10 * seed)])
        write_pair(tmp_path, real, made, f"v{seed}")
        wang = {"channel_axis": 2, "gaussian_weights": True, "use_sample_covariance": False}
        pairs = zip(real[1:], made[1:], strict=True)
        expected.append(np.mean([(peak_signal_noise_ratio(*p), structural_similarity(*p, **wang)) for p in pairs], 0))
    report = scored(tmp_path, "psnr,ssim")
    found = [[score.value for score in video.scores.values()] for video in report.videos]
    assert np.allclose(found, expected, atol=1e-4)
    assert np.allclose(list(values_of(report).values()), np.mean(expected, axis=0), atol=1e-4)
    assert (report.metrics["psnr"].videos, report.metrics["psnr"].scored) == (2, 13)


def test_lpips_is_torchmetrics_own_with_the_same_backbone(tmp_path, monkeypatch):
    from torchmetrics.functional.image import learned_perceptual_image_patch_similarity, lpips

    features = with_lively_weights(torchvision.models.alexnet().features)
    torch.save({f"features.{name}": values for name, values in features.state_dict().items()}, tmp_path / "alex.pth")
    real = moving(0, 3, (64, 64))
    write_pair(tmp_path, real, made := noisy(real, 20))
    report = scored(tmp_path, "lpips", "metrics.lpips_network=alex", f"weights.alexnet={tmp_path}/alex.pth")
    monkeypatch.setattr(lpips, "_get_tv_model_features", lambda net, pretrained: features)
    expected = learned_perceptual_image_patch_similarity(*(channels_first(v[1:]) / 127.5 - 1 for v in (made, real)))
    assert expected > 0.001 and values_of(report)["lpips"] == pytest.approx(float(expected), rel=1e-4)


class Runs:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["code", "torchscript", "text", "other network", "absent"])
def test_weights_that_are_not_the_networks_give_no_figure(tmp_path, kind):
    file = tmp_path / "weights.pt"
    if kind == "code":
        torch.save({"weight": Runs(tmp_path / "ran")}, file)
    elif kind == "torchscript":
        torch.jit.script(torch.nn.Linear(1, 1)).save(file)
    elif kind == "text":
        file.write_text("<html>Not found</html>")
    elif kind == "other network":
        torch.save(torch.nn.Linear(1, 1).state_dict(), file)
    write_pair(tmp_path, moving(0, 3), moving(1, 3))
    options = [f"weights.{name}={file}" for name in ("inception", "i3d", "arcface")]
    report = scored(tmp_path, "psnr,fid,fvd,csim", *options)
    assert report.metrics.pop("psnr").value and not (tmp_path / "ran").exists()
    assert all(metric.value is None and str(file) in metric.not_computed for metric in report.metrics.values())


def test_a_hub_that_cannot_be_reached_gives_no_figure(tmp_path, monkeypatch):
    def refuse(*arguments):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *arguments: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    write_pair(tmp_path, moving(0, 3), moving(1, 3))
    metrics = scored(tmp_path, "lpips,subject_consistency,background_consistency").metrics
    for metric, option in zip(metrics.values(), ("vgg", "dino", "clip"), strict=True):
        assert metric.value is None and f"weights.{option}=FILE" in metric.not_computed


def test_the_frechet_distance_is_scipys():
    random = np.random.default_rng(0)
    one, other = (random.normal(shift, 1, (60, 6)) @ random.normal(size=(6, 6)) for shift in (0, 1))
    distance = Frechet(6)
    for rows in np.array_split(np.arange(60), 7):
        distance.count(torch.from_numpy(one[rows]), torch.from_numpy(other[rows]))
    first, second = np.cov(one.T), np.cov(other.T)
    expected = ((one.mean(0) - other.mean(0)) ** 2).sum() + np.trace(first + second - 2 * sqrtm(first @ second).real)
    assert distance.of_the_set().value == pytest.approx(expected) == frechet_of_few(one, other)


@pytest.mark.full
def test_fid_is_of_inceptions_features_after_the_first_frames(tmp_path, monkeypatch):
    from torch_fidelity.feature_extractor_inceptionv3 import FeatureExtractorInceptionV3

    with monkeypatch.context() as patch:
        patch.setattr(FeatureExtractorInceptionV3, "load_state_dict", lambda *arguments: None)
        torch.save({}, file := tmp_path / "inception.pth")
        inception = with_lively_weights(FeatureExtractorInceptionV3("test", ["2048"], file))
    torch.save(inception.state_dict(), file)
    write_pair(tmp_path, real := moving(0, 4), made := noisy(moving(1, 4), 20))
    report = scored(tmp_path, "fid", f"weights.inception={file}")
    expected = frechet_of_few(*(inception(channels_first(frames[1:]))[0] for frames in (real, made)))
    assert values_of(report)["fid"] == pytest.approx(expected, rel=1e-3) and "3 samples for 2048" in report.notes[-1]


@pytest.mark.full
def test_fvd_is_of_whole_runs_that_stay_within_a_video(tmp_path):
    from cdfvd.third_party.i3d.pytorch_i3d import InceptionI3d
    from cdfvd.third_party.i3d.utils import preprocess_i3d

    torch.save((i3d := with_lively_weights(InceptionI3d())).state_dict(), tmp_path / "i3d.pt")
    write_pair(tmp_path, moving(2, 9), moving(3, 9), "a")
    write_pair(tmp_path, real := moving(0, 35), made := noisy(moving(1, 35), 20), "b")
    fvd = scored(tmp_path, "fvd", f"weights.i3d={tmp_path}/i3d.pt").metrics["fvd"]
    logits = (i3d(preprocess_i3d(np.stack([frames[1:17], frames[17:33]]))) for frames in (real, made))
    assert (fvd.videos, fvd.scored) == (1, 2) and fvd.value == pytest.approx(frechet_of_few(*logits), rel=1e-3)


@pytest.mark.parametrize("has_first_frame", [True, False])
def test_consistency_of_features_that_turn_steadily(has_first_frame):
    def embed(levels):
        angles = levels[:, 0, 0, 0] * 0.4
        return 3 * torch.stack([angles.cos(), angles.sin()], dim=1)

    def run(start, end):
        return Frames(np.arange(start, end, dtype=np.uint8).reshape(-1, 1, 1, 1), CPU)

    consistency = Consistency("turning", embed, "")
    consistency.begin(Opening(None, None, run(0, 1) if has_first_frame else None))
    for start, end in pairwise([1, 4, 7] if has_first_frame else [0, 1, 4, 7]):
        consistency.add(run(start, end), None)
    expected = (np.cos(0.4) + np.maximum(np.cos(0.4 * np.arange(1, 7)), 0).mean()) / 2
    assert consistency.end()["turning"].value == pytest.approx(expected, abs=1e-6)


def test_musiq_gets_what_vbench_gives_it(tmp_path, monkeypatch):
    class Musiq(torch.nn.Module):
        def __init__(self, pretrained):
            super().__init__()
            assert pretrained is False
            self.gain = torch.nn.Parameter(torch.zeros(1))

        def forward(self, pictures):
            assert not self.training and pictures.shape[1:] == (3, 16, 512)
            return self.gain * pictures.mean(dim=(1, 2, 3))[:, None]

    for name in ("pyiqa", "pyiqa.archs", "pyiqa.archs.musiq_arch"):
        monkeypatch.setitem(sys.modules, name, module := ModuleType(name))
    module.MUSIQ = Musiq
    torch.save({"module.gain": torch.tensor([100.0])}, tmp_path / "musiq.pth")
    frames = [np.full((32, 1024, 3), level, np.uint8) for level in (255, 51, 102)]
    write_pair(tmp_path, frames, frames)
    assert values_of(scored(tmp_path, "musiq", f"weights.musiq={tmp_path}/musiq.pth"))["musiq"] == pytest.approx(30)


@pytest.mark.full
def test_the_hubs_networks_give_vbenchs_figures_and_rank_videos(tmp_path):
    import open_clip
    import timm
    from skimage import data

    try:
        files = {name: str(weights.Weights.find(name, WeightsConfig()).path) for name in weights.ON_THE_HUB}
    except weights.NotComputedError as error:
        pytest.skip(str(error))
    photo = data.astronaut()[::2, ::2]
    steady = np.stack([np.roll(photo, step, axis=1) for step in range(3)])
    write_pair(tmp_path, steady, noisy(steady, 1), "a_steady")
    write_pair(tmp_path, steady, wild := noisy(np.stack([np.rot90(photo, n) for n in range(3)]), 40), "b_wild")
    good, bad = scored(tmp_path, "lpips,subject_consistency,background_consistency,clip_iqa").videos
    good, bad = ({name: score.value for name, score in video.scores.items()} for video in (good, bad))
    assert good["lpips"] < 0.05 and bad["lpips"] > 0.5 and good["clip_iqa"] > bad["clip_iqa"]

    dino = timm.create_model("vit_base_patch16_224.dino", checkpoint_path=files["dino"], num_classes=0).eval()
    clip = open_clip.create_model("ViT-B-32-quickgelu", files["clip"]).eval()
    for name, embed, interpolation, levels in (
        ("subject_consistency", dino, "bilinear", (timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD)),
        (
            "background_consistency",
            clip.encode_image,
            "bicubic",
            (timm.data.OPENAI_CLIP_MEAN, timm.data.OPENAI_CLIP_STD),
        ),
    ):
        resize = transforms.Resize(224, transforms.InterpolationMode(interpolation), antialias=False)
        with torch.no_grad():
            features = embed(transforms.Normalize(*levels)(resize(channels_first(wild)) / 255))
        cosines = torch.cosine_similarity(features[[0, 0, 1, 0]], features[[1, 1, 2, 2]])
        assert bad[name] == pytest.approx(float(cosines.mean()), abs=1e-4) and good[name] > 0.97 > bad[name]


def path_of(frames=5, turn_rad=0.0, heading_rad=0.0):
    """A straight move, on which the camera turns steadily."""
    steps = np.arange(frames)[:, None]
    rotations = Rotation.from_rotvec(steps * [0, turn_rad, 0]).as_matrix()
    return rigid_transforms(rotations, steps * [np.cos(heading_rad), 0, np.sin(heading_rad)])


def test_camera_errors_of_a_known_drift_in_any_world_and_scale():
    estimated = path_of(turn_rad=0.12, heading_rad=0.3)
    estimated[:, :3, 3] *= 7
    world = rigid_transforms(Rotation.from_rotvec([1, 2, 0.5]).as_matrix(), np.array([3, -4, 5]))
    angles, gaps = 0.02 * np.arange(5), np.arange(5) / 4 * 2 * np.sin(0.3 / 2)
    expected = {"re": angles.sum(), "te": gaps.sum(), "cammc": np.sqrt(8 * np.sin(angles / 2) ** 2 + gaps**2).sum()}
    assert camera_errors(path_of(turn_rad=0.1), world @ estimated) == pytest.approx(expected)


def test_rounding_in_a_path_that_only_turns_is_not_scaled_up():
    still = path_of(turn_rad=0.1)
    still[:, :3, 3] = 2
    jittery = still.copy()
    jittery[2, 0, 3] += 1e-7
    assert camera_errors(still, jittery) == pytest.approx({"re": 0, "te": 0, "cammc": 0}, abs=1e-9)


def test_camera_files_of_each_kind_agree(tmp_path):
    path = path_of(turn_rad=0.2, heading_rad=1)
    np.save(tmp_path / "plain.npy", path[:, :3].astype(np.float32))
    np.savez(tmp_path / "vipe.npz", data=path, inds=np.arange(5))
    np.savez(tmp_path / "ours.npz", camera_to_world=np.stack([path_of(), path]))
    lines = [" ".join(map(str, [0, 0.5, 0.9, 0.5, 0.5, 0, 0, *matrix[:3].ravel()])) for matrix in np.linalg.inv(path)]
    (tmp_path / "estate.txt").write_text("\ufeff" + "\r\n".join(["https://example.invalid/video", *lines, "", ""]))
    for file in tmp_path.iterdir():
        assert np.allclose(read_cameras(file), path, atol=1e-6), file.name


@pytest.mark.parametrize(
    ("arrays", "fault"),
    [
        ({"data": path_of(), "inds": np.arange(5) * 2}, "leaves out frames"),
        ({"camera_to_world": path_of().transpose(0, 2, 1)}, "transposed"),
        ({"camera_to_world": path_of() * [1, 1, -1, 1]}, "mirrored"),
        ({"camera_to_world": path_of() * np.nan}, "finite"),
        ({"camera_to_world": np.array([None])}, "cannot be read"),
        ({"poses": path_of()}, "neither"),
    ],
)
def test_a_bad_camera_file_is_named(tmp_path, arrays, fault):
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(RushesError, match=f"bad.npz.*{fault}"):
        read_cameras(tmp_path / "bad.npz")


def test_cameras_are_scored_from_vipes_folder(tmp_path):
    write_pictures(tmp_path / "real/a", moving(0, 9, (64, 64)))
    for name in ("a__orbit", "a__orbit.source"):
        write_pictures(tmp_path / "made" / name, moving(0, 5))
    np.savez(tmp_path / "made/a__orbit.cameras.npz", camera_to_world=np.stack([path_of(turn_rad=1), path_of()]))
    (tmp_path / "vipe/pose").mkdir(parents=True)

    def rotation_error(*options):
        return scored(tmp_path, "re", "protocol.trajectories=orbit", *options, protocol="recamera").metrics["re"]

    assert "--cameras" in rotation_error().not_computed
    np.savez(tmp_path / "vipe/pose/a__orbit.npz", data=path_of(turn_rad=0.1), inds=np.arange(5))
    assert rotation_error(f"metrics.cameras={tmp_path}/vipe").value == pytest.approx(1)
    np.savez(tmp_path / "vipe/pose/a__orbit.npz", data=path_of(4), inds=np.arange(4))
    with pytest.raises(RushesError, match=r"a__orbit\.npz has 4 cameras for 5 frames"):
        rotation_error(f"metrics.cameras={tmp_path}/vipe")
