"""One actor's part in a scene. The points that the host plans round and the keys that are rendered both come from here.

A clip plays from its beginning in whole frames, once for each section, and its root bone moves within the mesh. When it
starts again the mesh is moved on by the clip's travel, so a walk carries on. No offset or play rate is set, since their
units and types differ between engine versions.
"""

import math

import unreal

from . import assets
from .body import RADIUS_HEIGHTS, Body, centre_of, load_clip
from .formats import Findings, Point, Pose, Role, SampleActorJob


def sample_actor(job: SampleActorJob) -> Findings:
    performance = Performance(job["actor"], job["frames"], job["fps"])
    return {
        "centres_cm": [performance.points_cm(frame) for frame in range(job["frames"])],
        "radius_cm": RADIUS_HEIGHTS * job["actor"]["height_cm"],
    }


class Performance:
    """The actor's own axes have X ahead of it, and their origin on the floor at the middle of its way."""

    def __init__(self, role: Role, frames: int, fps: int) -> None:
        self.clip = load_clip(role["animation"])
        self.body = Body(assets.load(role["mesh"], unreal.SkeletalMesh), self.clip)
        self.scale = role["height_cm"] / self.body.height_cm
        self._frames, self._fps = frames, fps
        self._travel_cm, _ = self.body.travel(self.clip)
        self._clip_frames = max(1, round(self.clip.length_s * fps))
        # A clip that is long enough plays without starting again, with a frame to spare at each end.
        latest_start = self._clip_frames - (frames + 1 if self._clip_frames >= frames + 2 else 1)
        self._start = 1 + round(role["start_share"] * max(latest_start - 1, 0))
        ends_cm = [centre_of(self._carried(frame, self._mesh_points_cm(frame))) for frame in (0, frames - 1)]
        self._middle_cm = centre_of(ends_cm)

    def sections(self) -> list[tuple[int, int]]:
        """The first frame of each play of the clip, and the frame after its last."""
        starts = range(-self._start, self._frames + 1, self._clip_frames)
        return [(start, start + self._clip_frames) for start in starts]

    def points_cm(self, frame: int) -> list[Point]:
        """In the actor's own axes."""
        return [self._in_own_axes(point) for point in self._carried(frame, self._mesh_points_cm(frame))]

    def mesh_pose(self, frame: int, location_cm: list[float], yaw_deg: float) -> Pose:
        """Where the mesh is in the world, if the actor's own axes stand at `location_cm` and `yaw_deg`."""
        (origin,) = self._carried(frame, [(0, 0, 0)])
        offset_cm = _turned(self._in_own_axes(origin), yaw_deg)
        return [*(at + by for at, by in zip(location_cm, offset_cm)), 0, yaw_deg - self.body.facing_deg, 0]

    def _mesh_points_cm(self, frame: int) -> list[Point]:
        return self.body.points_cm(self.clip, (frame + self._start) % self._clip_frames / self._fps)

    def _carried(self, frame: int, points: list[Point]) -> list[Point]:
        plays = (frame + self._start) // self._clip_frames
        return [(x + plays * self._travel_cm[0], y + plays * self._travel_cm[1], z) for x, y, z in points]

    def _in_own_axes(self, point: Point) -> Point:
        x, y, z = _turned(
            (point[0] - self._middle_cm[0], point[1] - self._middle_cm[1], point[2]), -self.body.facing_deg
        )
        return self.scale * x, self.scale * y, self.scale * z


def _turned(point: Point, yaw_deg: float) -> Point:
    cos, sin = math.cos(math.radians(yaw_deg)), math.sin(math.radians(yaw_deg))
    return cos * point[0] - sin * point[1], sin * point[0] + cos * point[1], point[2]
