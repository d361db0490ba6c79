"""Scene plans: plain JSON that says all that a renderer needs, in terms that belong to no renderer.

World and subject axes are right-handed, in metres, with y up. The subject's origin is on the floor at the middle of
the way that it travels, with z straight ahead of it and x toward its left. Cameras have OpenCV axes.
"""

from typing import Literal

from pydantic import Field

from rushes.schemas.section import Section

Family = Literal[
    "center",
    "rand",
    "rand_input",
    "double",
    "orbit",
    "helix_in",
    "s_curve_dolly",
    "zoom_out",
    "orbit_ascend",
    "parabola_dive",
    "pan_left_right",
    "rotate_left_right",
    "wide_arc",
]
"""DepthDirector's twelve kinds of camera move, under its names, and arcs out to 90 degrees."""

Vector = tuple[float, float, float]
Pose = tuple[float, float, float, float, float, float, float, float, float, float, float, float]
"""The top three rows of a 4x4 rigid transform, row by row."""


class AnimationEntry(Section):
    name: str
    speed_heights_per_s: float = 0
    """How fast it carries the character forward, in body heights."""


class CharacterEntry(Section):
    name: str
    height_range_m: tuple[float, float]
    animations: list[AnimationEntry]


class EnvironmentEntry(Section):
    name: str
    """Scenes with the same name stay in one split."""
    is_indoor: bool


class Catalogue(Section):
    """What a renderer can show. The planner draws from it."""

    environments: list[EnvironmentEntry]
    characters: list[CharacterEntry]
    skies: list[str] = Field(default_factory=list)
    """Names of HDRIs."""


class Actor(Section):
    character: str
    height_m: float
    animation: str
    seed: int
    """Settles its looks, and where in the animation it starts."""
    offset_m: Vector = (0, 0, 0)
    """Of its own origin, in subject axes."""
    heading_deg: float = 0
    """About y, from the subject's z toward its x."""


class Light(Section):
    sun_azimuth_deg: float
    """Where the sun stands, about y from the world's z toward its x."""
    sun_elevation_deg: float
    cloudiness: float
    """From 0, clear, to 1, overcast."""
    sky: str | None = None
    """An HDRI, turned and used in place of the computed sky."""


class Lens(Section):
    focal_mm: float
    sensor_width_mm: float = 36


class CameraPath(Section):
    family: str
    """A `Family`, or `own:` and the name of one of the user's paths."""
    camera_to_subject: list[Pose]
    """One for each frame."""
    extent: float = 1
    """How much of its family's move it makes. Gentle spares make only the first part, more slowly."""
    easing: float = 0
    """0 at a steady speed; above 0 it slows down, below 0 it speeds up."""


class CameraSlot(Section):
    paths: list[CameraPath]
    """The wanted path, then its spares in order. A resolved plan keeps only the one that was taken."""


class Placement(Section):
    position_m: Vector
    heading_deg: float
    """About y, from the world's z toward its x."""


class ScenePlan(Section):
    version: Literal[1] = 1
    seed: int
    index: int
    width: int
    height: int
    frames: int
    fps: int
    environment: str
    environment_seed: int
    actors: list[Actor]
    """The first is the subject. A resolved plan leaves out bystanders that found no room."""
    light: Light
    lens: Lens
    cameras: list[CameraSlot]
    """The first is the source."""
    placement_seed: int
    placement: Placement | None = None
    """Where the subject stands in the world. The renderer settles it."""
