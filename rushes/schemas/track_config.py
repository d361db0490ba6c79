"""Options of the track stage."""

from pydantic import Field

from rushes.schemas.section import Section


class TrackConfig(Section):
    field_of_view_deg: float = Field(
        default=18, ge=5, le=60, description="Field of view of the camera assumed for a clip."
    )
    min_confidence: float = Field(
        default=0.7, ge=0, le=1, description="A clip is rejected if the confidence of any frame is lower."
    )
    normal_quantiser: int = Field(
        default=19, ge=1, le=40, description="x264 quantiser of the normal maps. Lower is more exact."
    )
