"""The names of a multi-camera sample's members."""

CAMERAS_MEMBER = "cameras.npz"
COLOUR, DEPTH, WARP, MASK, WARPED_COLOUR = "mp4", "depth.mkv", "warp.mkv", "mask.mkv", "warp.mp4"


def camera_member(camera: int, kind: str) -> str:
    return f"cam{camera:02d}.{kind}"


def camera_kinds(camera: int, warped_rgb: bool) -> list[str]:
    """The videos that a camera has. Camera 0 is the source."""
    if camera == 0:
        return [COLOUR, DEPTH]
    return [COLOUR, DEPTH, WARP, MASK, *([WARPED_COLOUR] if warped_rgb else [])]


def scene_members(cameras: int, warped_rgb: bool) -> list[str]:
    """In shard order, without `txt` and `json`."""
    videos = [camera_member(camera, kind) for camera in range(cameras) for kind in camera_kinds(camera, warped_rgb)]
    return [*videos, CAMERAS_MEMBER]
