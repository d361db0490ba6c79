"""Options for reading corpora and lists."""

from fractions import Fraction
from typing import Annotated

from pydantic import BeforeValidator, Field, field_validator

from rushes.schemas.section import CommaSeparated, Section

NERSEMBLE_CENTRE = "222200037"
NERSEMBLE_CAMERAS = (
    *("222200042", "222200044", "222200046", "222200040", "222200036", "222200048", "220700191", "222200041"),
    *(NERSEMBLE_CENTRE, "222200038", "222200047", "222200043", "222200049", "222200039", "222200045", "221501007"),
)
MAX_FRAME_RATE = 1000


def rate_of(value: object) -> float:
    """From a number, or a ratio such as `30000/1001`."""
    numerator, _, denominator = str(value).partition("/")
    try:
        rate = float(Fraction(float(numerator)) / int(denominator or 1))
    except (ValueError, ArithmeticError):
        raise ValueError(f"{value!r} is not a frame rate, such as 25 or 30000/1001") from None
    if not 0 < rate <= MAX_FRAME_RATE:
        raise ValueError(f"a frame rate must be above 0 and at most {MAX_FRAME_RATE}, which {value} is not")
    return rate


def _names_of(value: object) -> object:
    """YAML reads a serial as a number."""
    if isinstance(value, int):
        return str(value)
    return [str(name) for name in value] if isinstance(value, list | tuple) else value


class CorpusConfig(Section):
    """What to take from the inputs."""

    recognise: bool = Field(
        default=True, description="Read HDTF, VFHQ, NeRSemble and CelebV by their layout. Else all are plain videos."
    )
    frame_rate: Annotated[float, BeforeValidator(rate_of)] | None = Field(
        default=None, description="The rate of frame folders whose corpus or list gives none, such as `30000/1001`."
    )
    cameras: Annotated[tuple[str, ...], CommaSeparated, BeforeValidator(_names_of)] = Field(
        default=("centre",), description="NeRSemble's cameras to take: serials, `centre` or `all`."
    )
    retime: bool = Field(
        default=True,
        description="Read NeRSemble's videos at 73 fps though they state another rate. Not for converted copies.",
    )
    correct_colour: bool = Field(default=True, description="Apply NeRSemble's colour calibration.")
    vfhq_test_folder: str | None = Field(
        default=None, description="The name of the folder of VFHQ's test split, if not `VFHQ-Test` or `test`."
    )
    captions: bool = Field(default=True, description="Use the captions that a list or CelebV-Text brings.")
    ignore_columns: Annotated[tuple[str, ...], CommaSeparated] = Field(
        default=(), description="Columns of lists to leave unread, and not to take for typing errors."
    )

    @field_validator("cameras")
    @classmethod
    def _are_cameras(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        names = tuple(name.lower().removeprefix("cam_").replace("center", "centre") for name in names)
        for name in names or ("",):
            if name not in ("centre", "all", *NERSEMBLE_CAMERAS):
                raise ValueError(
                    f"there is no camera {name!r}. Choose centre, all, or from {', '.join(NERSEMBLE_CAMERAS)}"
                )
        return names

    @property
    def serials(self) -> set[str]:
        return {NERSEMBLE_CENTRE if name == "centre" else name for name in self.cameras} - {"all"}

    def takes_camera(self, serial: str) -> bool:
        return "all" in self.cameras or serial in self.serials
