"""The calibration's measurements, on frames from the stand-in's ray caster with one fault planted at a time."""

import re

import cv2
import numpy as np
import OpenEXR
import pytest

from rushes.rendering.planning.poses import scene_cameras
from rushes.rendering.unreal.calibration import measure
from rushes.rendering.unreal.calibration_scene import calibration_plan, expected_view, plate_shapes
from rushes.rendering.unreal.filming import render_job
from rushes.schemas.unreal_config import UnrealConfig
from tests.test_unreal_frames import DEPTH, texts, write
from tests.unreal_standin.pictures import View, take_picture
from tests.unreal_standin.solids import Solid

PLAN = calibration_plan()
SIZE = PLAN.width, PLAN.height
ACROSS, DOWN = np.meshgrid(*((np.arange(side) + 0.5 - side / 2) / (PLAN.width * 20 / 36) for side in SIZE))
RAY_LENGTHS = np.sqrt(1 + ACROSS**2 + DOWN**2)


def same(value):
    return value


def blurred(plane):
    return cv2.GaussianBlur(plane, (0, 0), 1.5)


def film(folder, colour=None, depth=None, header=None):
    """Each layer, and the header, takes its own faults."""
    plates = [
        Solid("box", np.array(shape["pose"][:3]), np.array(shape["size_cm"]) / 2, colour=shape["colour"], lit=False)
        for shape in plate_shapes()
    ]

    def posed(keys, frame, lag=0, pose=same, **_):
        return pose(np.array([np.interp(frame - lag, range(len(keys)), channel) for channel in np.transpose(keys)]))

    def shoot(layer, keys, frame, focal_mm=20, jitters=((0, 0),), pixels=same, **faults):
        x, y, z, pitch, yaw, roll = posed(keys, frame, **faults)
        view = View(np.array([x, y, z]), (roll, pitch, yaw), focal_mm, (36, 27))
        return pixels(np.mean([take_picture(plates, view, SIZE, jitter, False)[layer] for jitter in jitters], axis=0))

    header = header or {}
    for camera, keys in enumerate(render_job(PLAN, UnrealConfig(), folder)["cameras"]):
        for frame in range(PLAN.frames):
            recorded = texts(posed(keys, frame, **header), sensorHeight=27, focalLength=header.get("focal_mm", 20))
            for layer, channels in {
                "colour": dict(zip("RGB", shoot(0, keys, frame, **colour or {}).astype(np.float16), strict=True)),
                "depth": {f"{DEPTH}.R": shoot(1, keys, frame, **depth or {}).astype(np.float32)},
            }.items():
                file = folder / f"cam{camera:02d}/{layer}.{frame:04d}.exr"
                write(file, recorded, channels, compression=OpenEXR.RLE_COMPRESSION)
    return measure(folder)


def both(**faults):
    return {"colour": faults, "depth": faults}


def in_both(check, words):
    return {f"colour {check}": words, f"depth {check}": words}


def test_every_plate_is_whole_and_apart_in_every_picture():
    for pose in scene_cameras(PLAN)[1].reshape(-1, 4, 4):
        plates = expected_view(PLAN, pose)[1]
        assert np.bincount(plates.ravel(), minlength=13).min() > 400
        assert np.count_nonzero(plates[8:-8, 8:-8]) == np.count_nonzero(plates)
        for near, far in ((plates[4:], plates[:-4]), (plates[:, 4:], plates[:, :-4])):
            assert ((near == far) | (near == 0) | (far == 0)).all()


SAMPLES = ((-0.25, 0.25), (0.25, -0.25))
JITTERS = np.random.default_rng(0).normal(0, 0.47, (4, 2))
CASES = {
    "sound": ({"colour": {"jitters": SAMPLES}}, {}),
    "radial": ({"depth": {"pixels": lambda cm: cm * RAY_LENGTHS}}, {"depth kind": "radial"}),
    "half a pixel": ({"depth": {"jitters": [(0.5, 0.5)]}}, {"depth pixel centres": r"-0\.[45]\d px right, -0\.[45]"}),
    "roll reversed": (
        both(pose=lambda pose: pose * [1, 1, 1, 1, 1, -1]),
        in_both("cameras", "for the rolled camera; the turned, pitched and rolled camera$"),
    ),
    "colour late": ({"colour": {"lag": 1}}, {"colour timing": r"(0\.9[89]|1\.0[012]) frames late"}),
}
SLOWER_CASES = {
    "sound and soft": ({"colour": {"pixels": lambda rgb: np.stack([blurred(plane) for plane in rgb])}}, {}),
    "sound with 8 samples": ({"colour": {"jitters": [*JITTERS, *-JITTERS]}}, {}),
    "millimetres": ({"depth": {"pixels": lambda cm: cm * 10}}, {"depth unit": "one unit is 0.1 cm"}),
    "half float": (
        {"depth": {"pixels": lambda cm: np.where(cm < 6e4, cm.clip(max=6e4).astype(np.float16), np.inf)}},
        {"depth precision": "half float"},
    ),
    "near sky": ({"depth": {"pixels": lambda cm: cm.clip(max=2e5)}}, {"sky depth": "200000"}),
    "curved": ({"depth": {"pixels": lambda cm: np.where(cm < 1e7, cm**0.8, cm)}}, {"depth kind": "neither"}),
    "slightly off": ({"depth": {"pixels": lambda cm: cm + 0.2}}, {"depth values": r"0\.0[67]\d+%"}),
    "blended": ({"depth": {"jitters": SAMPLES}}, {"depth outlines": "are lost"}),
    "depth half early": ({"depth": {"lag": -0.5}}, {"depth timing": r"0\.(4[89]|5[012]) frames early"}),
    "all late": (
        {**both(lag=1), "header": {"lag": 1}},
        {"recorded poses": "runs 1 late", **in_both("timing", "frames late")},
    ),
    "longer lens": (
        {**both(focal_mm=20.2), "header": {"focal_mm": 20.2}},
        {"recorded lens": "20.2", **in_both("lens", r"\+(0\.9|1\.0)\d%")},
    ),
    "pitch off": (
        both(pose=lambda pose: pose + np.eye(6)[3] * 0.5 * (pose[3] > 5)),
        in_both("cameras", "for the pitched camera$"),
    ),
    "upside down": ({"colour": {"pixels": lambda rgb: rgb[:, ::-1].copy()}}, {"colour cameras": "no camera shows"}),
    "encoded twice": ({"colour": {"pixels": lambda rgb: rgb ** (1 / 2.2)}}, {"colour encoding": "at 18[01]"}),
    "black": ({"colour": {"pixels": np.zeros_like}}, {"colour encoding": "at 0", "colour cameras": "blank"}),
    "no depth": ({"depth": {"pixels": np.zeros_like}}, {"depth kind": "no depth", "depth cameras": "blank"}),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", [*CASES, *(pytest.param(case, marks=pytest.mark.full) for case in SLOWER_CASES)])
def test_a_fault_is_named_and_nothing_else_is_blamed(tmp_path, case):
    faults, expected = (CASES | SLOWER_CASES)[case]
    findings = film(tmp_path, **faults)
    failed = {finding.name: finding.found for finding in findings if not finding.is_sound}
    assert failed.keys() == expected.keys(), failed
    for name, words in expected.items():
        assert re.search(words, failed[name]), failed
    assert all(finding.advice for finding in findings)
    assert expected or len(findings) == 17
