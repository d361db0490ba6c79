"""A folder that looks like an installed Pixel3DMM, with the stand-in behind its scripts."""

import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import yaml

import rushes
from tests import flame_standin, pixel3dmm_standin
from tests.footage import built

PREPROCESSING = "src/pixel3dmm/preprocessing"
SCRIPTS = {
    "scripts/run_cropping.py": "cropping",
    f"{PREPROCESSING}/MICA/demo.py": "mica",
    "scripts/run_facer_segmentation.py": "parsing",
    "scripts/network_inference.py": "inference",
    "scripts/track.py": "track",
}
UNREAD_FILES = (
    *("pretrained_weights/uv.ckpt", "pretrained_weights/normals.ckpt", "src/pixel3dmm/__init__.py"),
    f"{PREPROCESSING}/MICA/data/pretrained/mica.tar",
    f"{PREPROCESSING}/MICA/data/FLAME2020/FLAME_masks/FLAME_masks.pkl",
    f"{PREPROCESSING}/PIPNet/snapshots/WFLW/pip_32_16_60_r18_l2_l1_10_1_nb10/epoch59.pth",
    f"{PREPROCESSING}/PIPNet/FaceBoxesV2/weights/FaceBoxesV2.pth",
)


@dataclass(frozen=True)
class StandIn:
    root: Path

    @property
    def settings(self):
        return {"backend": "pixel3dmm", "pixel3dmm": self.root, "pixel3dmm_python": sys.executable}

    @property
    def flame_folder(self):
        return self.root / PREPROCESSING / "MICA/data"

    def expect(self, frames, head, intrinsics, **fault):
        np.savez(self.root / "truth.npz", frames=frames, **truth_of(head, intrinsics))
        (self.root / "plan.json").write_text(json.dumps(fault))
        (self.root / "calls.jsonl").write_text("")

    def calls(self):
        return [json.loads(line) for line in (self.root / "calls.jsonl").read_text().splitlines()]


def truth_of(head, intrinsics):
    rotations = np.array([[cv2.Rodrigues(turn)[0] for turn in pose] for pose in head.poses])
    return vars(head) | {
        "rotations": rotations,
        "triangles": flame_standin.flame_arrays()["f"],
        "intrinsics": intrinsics,
    }


def install(root):
    def placed(name):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        return root / name

    for name in UNREAD_FILES:
        placed(name).touch()
    for name, step in SCRIPTS.items():
        placed(name).write_text(f"from pixel3dmm.standin import main\nmain({step!r})\n")
    shutil.copyfile(pixel3dmm_standin.__file__, placed("src/pixel3dmm/standin.py"))
    placed("configs/tracking.yaml").write_text(yaml.safe_dump(pixel3dmm_standin.SETTINGS))
    placed("media/example_multi_images/00000.jpg").write_bytes(cv2.imencode(".jpg", np.zeros((32, 32, 3), "u1"))[1])
    for side, shape in zip("lr", flame_standin.eyelid_shapes(), strict=True):
        np.save(placed(f"src/pixel3dmm/tracking/flame/blendshapes/{side}_eyelid.npy"), shape.astype(float))
    standin = StandIn(root)
    flame_standin.write_model(standin.flame_folder / "FLAME2020/generic_model.pkl")
    flame_standin.write_landmarks(standin.flame_folder / "FLAME2020/landmark_embedding.npy")
    return standin


def portraits(source, output, track):
    settings = {"video": {"width": 128, "height": 128}, "segment": {"min_seconds": 1}, "face": {"min_size_px": 64}}
    return built(source, output, settings | {"track": track}, rushes.PortraitConfig, workers=1)
