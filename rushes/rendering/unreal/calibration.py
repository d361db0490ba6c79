"""Rendering a scene of known geometry, to learn whether an engine's depth and cameras are what we take them for."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from rushes.rendering.planning.poses import scene_cameras
from rushes.rendering.unreal import calibration_scene as scene
from rushes.rendering.unreal.calibration_fit import MAX_SCATTER_PX, fit_alignment, offsets_px, plate_centres_px
from rushes.rendering.unreal.exr_camera import lens_fault, pose_fault
from rushes.rendering.unreal.exr_frames import (
    LAYERS,
    SKY_CM,
    Layer,
    RawFrames,
    depth_in_metres,
    has_half_precision,
    srgb_pixels,
)
from rushes.rendering.unreal.filming import render_job
from rushes.rendering.unreal.session import EditorSession
from rushes.schemas.arrays import Bools, Floats
from rushes.schemas.finding import Finding
from rushes.schemas.scene_plan import ScenePlan
from rushes.schemas.unreal_config import UnrealConfig

MAX_DEPTH_ERROR = 2e-4
"""Relative. Half floats are out by up to 5e-4."""
MAX_SHIFT_PX = 0.15
MAX_ZOOM = 0.002
MAX_LAG_FRAMES = 0.05
MAX_BLENDED_SHARE = 0.002
MAX_LOST_SHARE = 0.1
GREY_LEVELS = (85, 150)
"""It is 118 in sRGB, 181 if encoded twice, and 46 if not at all."""
MIN_CONTRAST = 0.005
"""Linear, between the plates and the background."""
ENGINE_DIFFERS = "No option of rushes mends this. Do not build with this engine; report its version with this output."


def calibrate(editor: EditorSession, config: UnrealConfig, folder: Path) -> list[Finding]:
    job = render_job(scene.calibration_plan(), config, folder)
    del job["level"], job["actors"]
    editor.ask(job | {"kind": "calibrate", "shapes": scene.plate_shapes()}, watched=folder)
    return measure(folder)


def measure(folder: Path) -> list[Finding]:
    """Frames that cannot be read at all raise what they would in a batch."""
    plan = scene.calibration_plan()
    raw, paths = RawFrames(folder, plan), scene_cameras(plan)[1]
    pictures = list(np.ndindex(paths.shape[:2]))
    expected_m, plates = zip(*(scene.expected_view(plan, paths[each]) for each in pictures), strict=True)
    stored_cm = [raw.unchecked_pixels(camera, "depth", frame)[0] for camera, frame in pictures]
    depths_m = [depth_in_metres(depth_cm) for depth_cm in stored_cm]
    greens = [raw.unchecked_pixels(camera, "colour", frame)[1].astype(np.float32) for camera, frame in pictures]
    coverages: dict[Layer, list[Floats]] = {
        "colour": [_coverage(green) for green in greens],
        # Against the picture's own background, which need not have been taken for sky.
        "depth": [1.0 - np.isclose(depth_m, np.median(depth_m), rtol=0.01) for depth_m in depths_m],
    }
    expected_px = [plate_centres_px(each) for each in plates]
    precision = _precision(stored_cm)
    findings = [
        precision,
        *([_sky(stored_cm[0])] if precision.is_sound else []),  # Half floats cannot hold the sky's value.
        *_depth_model(depths_m[0], expected_m[0], coverages["depth"][0] > 0, plan),
        _encoding(greens[0]),
        *_headers(raw, plan, paths),
        *(finding for layer in LAYERS for finding in _positions(layer, coverages[layer], expected_px, plan)),
    ]
    # Any fault above would show again in these, and hide its cause.
    if all(finding.is_sound for finding in findings):
        findings += _depth_values(depths_m, list(expected_m))
    return findings


def _coverage(linear: Floats) -> Floats:
    """How much of each pixel is plate, to which linear light is proportional."""
    background, plate = np.percentile(linear, [50, 99])
    return np.asarray(np.clip((linear - background) / max(plate - background, MIN_CONTRAST), 0, 1))


def _encoding(linear: Floats) -> Finding:
    level, (low, high) = np.percentile(srgb_pixels([linear]), 99), GREY_LEVELS
    found = f"middle grey comes out at {level:.0f} of 255 (limits {low} and {high})"
    advice = "Colour must be linear after the tone curve. Check the project's OpenColorIO, HDR and exposure settings."
    return Finding("colour encoding", bool(low <= level <= high), found, advice)


def _precision(stored_cm: list[Floats]) -> Finding:
    is_half = any(has_half_precision(depth_cm) for depth_cm in stored_cm)
    advice = (
        "The engine ignored the request for 32 bits. Try r.PostProcessingColorFormat: 1 in unreal.console_variables."
    )
    return Finding("depth precision", not is_half, "half float" if is_half else "32-bit", advice)


def _sky(depth_cm: Floats) -> Finding:
    sky_cm = np.sort(depth_cm, axis=None)[depth_cm.size // 2]
    is_sky = not depth_in_metres(np.array([sky_cm]))[0]
    found = f"stored as {sky_cm:g}" + ("" if is_sky else f", which is under {SKY_CM:g} and passes for a surface")
    return Finding("sky depth", is_sky, found, ENGINE_DIFFERS)


def _depth_model(depth_m: Floats, expected_m: Floats, is_plate: Bools, plan: ScenePlan) -> Iterator[Finding]:
    """From the level camera, to which each plate has one planar depth however the picture is shifted."""
    inside = (expected_m > 0) & (depth_m > 0) & cv2.erode(is_plate.astype(np.uint8), np.ones((3, 3))).astype(bool)
    if not inside.any():
        yield Finding("depth kind", False, "there is no depth where the plates should be", ENGINE_DIFFERS)
        return
    planar = depth_m[inside] / expected_m[inside]
    ratios = {"planar": planar, "radial": planar / np.linalg.norm(scene.pixel_rays(plan)[inside], axis=-1)}
    spreads = {kind: float(np.median(np.abs(each / np.median(each) - 1))) for kind, each in ratios.items()}
    kind = min(spreads, key=lambda each: spreads[each])
    if spreads[kind] > 0.005:
        advice = "A tone curve or another effect may reach the depth layer. Clear unreal.console_variables and retry."
        yield Finding("depth kind", False, "neither planar nor radial: it is not proportional to distance", advice)
        return
    found = "planar" if kind == "planar" else "radial: measured along each ray, not along the camera's axis"
    yield Finding("depth kind", kind == "planar", found, ENGINE_DIFFERS)
    scale = float(np.median(ratios[kind]))
    yield Finding("depth unit", abs(scale - 1) <= 0.001, f"one unit is {1 / scale:.5g} cm", ENGINE_DIFFERS)


def _headers(raw: RawFrames, plan: ScenePlan, paths: Floats) -> Iterator[Finding]:
    lens = pose = None
    for camera, name in enumerate(scene.CAMERAS):
        # The first frame comes last, since a lag cannot be told from it.
        for layer, frame in ((layer, frame) for layer in LAYERS for frame in (*range(1, plan.frames), 0)):
            recorded = raw.recorded_camera(camera, layer, frame)
            lens = lens or lens_fault(recorded, plan)
            if not pose and (fault := pose_fault(recorded, paths[camera], frame)):
                pose = f"in {layer} frame {frame} of the {name} camera, {fault}"
    advice = "Look for overscan, or a plugin that changes cameras, in the project's Movie Render Queue defaults."
    yield Finding("recorded lens", not lens, lens or "as planned in every header", advice)
    yield Finding("recorded poses", not pose, pose or "as planned in every header", ENGINE_DIFFERS)


def _positions(layer: Layer, coverages: list[Floats], expected: list[Floats], plan: ScenePlan) -> Iterator[Finding]:
    velocities_px = scene.plate_velocities_px(plan)
    offsets = np.reshape(list(map(offsets_px, coverages, expected)), velocities_px.shape)
    fit = fit_alignment(offsets, np.reshape(expected, offsets.shape), velocities_px)
    if fit is None:
        found = "no camera shows the plates where they stand" if np.any(coverages) else "the pictures are blank"
        yield Finding(f"{layer} cameras", False, found, ENGINE_DIFFERS)
        return
    is_timely = abs(fit.lag_frames) <= MAX_LAG_FRAMES
    frames = np.arange(plan.frames) if is_timely else np.arange(1, plan.frames - 1)
    wrong = [
        f"the {name} camera" + ("" if is_off.all() else f" in frame {frames[is_off][0]}")
        for name, is_off in zip(scene.CAMERAS, fit.scatter_px[:, frames] > MAX_SCATTER_PX, strict=True)
        if is_off.any()
    ]
    found = f"all {len(scene.CAMERAS)} agree, to {fit.scatter_px[:, frames].max():.2f} px (limit {MAX_SCATTER_PX})"
    found = f"the plates are out of place for {'; '.join(wrong)}" if wrong else found
    yield Finding(f"{layer} cameras", not wrong, found, ENGINE_DIFFERS)
    found = f"focal length out by {fit.zoom:+z.2%} (limit {MAX_ZOOM:.1%})"
    advice = "Turn off lens distortion, Panini projection (r.Upscale.Panini.D: 0) and overscan."
    yield Finding(f"{layer} lens", abs(fit.zoom) <= MAX_ZOOM, found, advice)
    found = f"{fit.shift_px[0]:+z.2f} px right, {fit.shift_px[1]:+z.2f} px down (limit {MAX_SHIFT_PX})"
    advice = "Set r.ScreenPercentage: 100 in unreal.console_variables, and leave anti-aliasing out of them."
    yield Finding(f"{layer} pixel centres", bool(np.abs(fit.shift_px).max() <= MAX_SHIFT_PX), found, advice)
    found = f"{abs(fit.lag_frames):.2f} frames {'late' if fit.lag_frames > 0 else 'early'} (limit {MAX_LAG_FRAMES})"
    yield Finding(f"{layer} timing", is_timely, found, ENGINE_DIFFERS)


def _depth_values(depths_m: list[Floats], expected_m: list[Floats]) -> Iterator[Finding]:
    errors = []
    for depth_m, wanted_m in zip(depths_m, expected_m, strict=True):
        # A pixel at an outline may fall on either side of it, but must be on the plate or in the sky.
        nearby_m = cv2.dilate(wanted_m, np.ones((3, 3)))
        is_inside = cv2.erode(wanted_m, np.ones((3, 3))) > 0
        is_outline = ~is_inside & (depth_m > 0)
        is_blended = np.abs(depth_m - nearby_m)[is_outline] > 0.01 * nearby_m[is_outline]
        # Blended with the sky's huge value, an outline pixel is lost altogether.
        is_lost = (depth_m == 0)[~is_inside & (wanted_m > 0)]
        errors.append((np.abs(depth_m[is_inside] / wanted_m[is_inside] - 1).max(), is_blended.mean(), is_lost.mean()))
    worst, (blended, lost) = np.max(errors, axis=0)[0], np.mean(errors, axis=0)[1:]
    found = f"out by at most {worst:.4%}, from 3 to 900 m (limit {MAX_DEPTH_ERROR:.2%})"
    yield Finding("depth values", bool(worst <= MAX_DEPTH_ERROR), found, ENGINE_DIFFERS)
    found = f"{blended:.1%} of outline pixels lie between surfaces, and {lost:.1%} are lost"
    advice = "Depth is being anti-aliased. Remove anti-aliasing and screen percentage from unreal.console_variables."
    yield Finding("depth outlines", bool(blended <= MAX_BLENDED_SHARE and lost <= MAX_LOST_SHARE), found, advice)
