"""What a model must remember of its dataset."""

from typing import Any

from rushes.geometry import depth_colours
from rushes.schemas.conventions import FPS, MULTICAM_KIND
from rushes.schemas.manifest import Manifest
from rushes.schemas.model_record import DataRecord

_TRACKER_SETTINGS = {"landmarks": ("field_of_view_deg",), "pixel3dmm": ("flame_version", "pixel3dmm_settings")}


def depth_colouring() -> dict[str, Any]:
    """Of this release."""
    return {
        "scale": "log",
        "palette": depth_colours.SPECTRAL,
        "channels": "reversed",
        "offset_m": depth_colours.OFFSET_M,
        "max_far_over_near": depth_colours.MAX_FAR_OVER_NEAR,
        "margin_heights": depth_colours.MARGIN_HEIGHTS,
    }


def data_record(manifest: Manifest, frames: int, size_px: tuple[int, int]) -> DataRecord:
    """It holds no paths, since weights are passed around."""
    config = manifest.config
    fields: dict[str, Any]
    if manifest.kind == MULTICAM_KIND:
        fields = {
            "fps": config["video"]["fps"],
            "depth_colouring": depth_colouring(),
            "warp_thickness": config["warp"]["thickness"],
        }
    else:
        track = config["track"]
        tracker = track.get("backend", "landmarks")
        unrecorded = "1" if tracker == "landmarks" else None  # The first solver's datasets do not name it.
        fields = {
            "fps": FPS,
            "tracker": tracker,
            "tracker_revision": manifest.models["tracker"].revision if "tracker" in manifest.models else unrecorded,
            "tracker_settings": {name: track[name] for name in _TRACKER_SETTINGS.get(tracker, ("flame_version",))},
            "head_model": manifest.models.get("head"),
            "face_points": manifest.models.get("face_points"),
            "crop_scale": config["face"]["crop_scale"],
        }
    return DataRecord(frames=frames, width_px=size_px[0], height_px=size_px[1], **fields)
