"""From any decoded frame to an upright, square-pixel BT.709 picture."""

from fractions import Fraction
from typing import cast

import av
import numpy as np
from av.filter import Graph
from av.sidedata.sidedata import Type as SideDataType
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc

from rushes.media.container import BadVideoError, check_size
from rushes.media.picture import Picture

Filter = tuple[str, str]

# FFmpeg's AVColorSpace numbers, by their names in its filters.
MATRIX_NAMES = {1: "bt709", 4: "fcc", 5: "bt470bg", 6: "smpte170m", 7: "smpte240m", 9: "bt2020nc"}
ICTCP_SPACES = (14, 15)
# Likewise AVColorPrimaries. Those of standard-definition video are so near BT.709's that players leave them.
WIDE_PRIMARIES = {9: "bt2020", 12: "p3"}
HDR_TRANSFERS = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
# By the signs of the display matrix's a, b, c and d.
ORIENTATION_FILTERS: dict[tuple[int, ...], list[Filter]] = {
    (-1, 0, 0, 1): [("hflip", "")],
    (1, 0, 0, -1): [("vflip", "")],
    (-1, 0, 0, -1): [("hflip", ""), ("vflip", "")],
    (0, 1, -1, 0): [("transpose", "clock")],
    (0, -1, 1, 0): [("transpose", "cclock")],
    (0, 1, 1, 0): [("transpose", "cclock_flip")],
    (0, -1, -1, 0): [("transpose", "clock_flip")],
}


class Conformer:
    """Frames that already conform, as most do, pass through without a copy."""

    def __init__(self) -> None:
        self._layout: tuple[object, ...] = ()
        self._graph: Graph | None = None

    def __call__(self, frame: av.VideoFrame, pixel_aspect: Fraction | None) -> Picture:
        layout = (*layout_of(frame), frame.color_trc, frame.color_primaries, pixel_aspect)
        try:
            if layout != self._layout:
                self._layout = layout
                filters = _shape_filters(frame, pixel_aspect or Fraction(1)) + _colour_filters(frame)
                filters += ORIENTATION_FILTERS.get(_orientation(frame), [])
                self._graph = graph_of(frame, filters) if filters else None
            converted = frame
            if self._graph:
                self._graph.push(frame)
                converted = cast(av.VideoFrame, self._graph.pull())
        except (av.ArgumentError, av.error.NotImplementedError):
            raise BadVideoError("unsupported", f"cannot convert its {frame.format.name} pictures") from None
        if gamut := _gamut_to_map(frame):
            from rushes.media.tone_mapping import tone_mapped

            return tone_mapped(converted, frame.color_trc, gamut)
        return Picture.from_frame(converted)


def layout_of(frame: av.VideoFrame) -> tuple[object, ...]:
    """A filter graph serves only frames that agree in this."""
    return frame.width, frame.height, frame.format.name, frame.colorspace, frame.color_range


def _shape_filters(frame: av.VideoFrame, pixel_aspect: Fraction) -> list[Filter]:
    width, height = round(frame.width * pixel_aspect) & ~1, frame.height & ~1
    check_size(width, height)
    if width < frame.width - 1 or width > frame.width:
        return [("scale", f"{width}:{height}:flags=bicubic")]
    return [("crop", f"{width}:{height}:0:0")] if frame.width % 2 or frame.height % 2 else []


def _gamut_to_map(frame: av.VideoFrame) -> str | None:
    """The primaries of HDR and of wide-gamut video; None for any other."""
    is_hdr = frame.color_trc in HDR_TRANSFERS
    if frame.color_primaries == ColorPrimaries.UNSPECIFIED:
        return "bt2020" if is_hdr or MATRIX_NAMES.get(frame.colorspace) == "bt2020nc" else None
    return WIDE_PRIMARIES.get(frame.color_primaries, "bt709" if is_hdr else None)


def _colour_filters(frame: av.VideoFrame) -> list[Filter]:
    """What is to be tone-mapped comes out in 10 bits, with BT.2020's matrix."""
    if frame.colorspace in ICTCP_SPACES:
        raise BadVideoError("unsupported", "its colour is coded as ICtCp, as in Dolby Vision profile 5")
    if _gamut_to_map(frame):
        matrix = "" if frame.colorspace in MATRIX_NAMES else ":in_color_matrix=bt2020"
        return [("scale", f"flags=bicubic:out_range=tv{matrix}:out_color_matrix=bt2020"), ("format", "yuv420p10le")]
    filters = []
    is_rgb = frame.format.is_rgb or frame.format.has_palette
    if frame.format.name != "yuv420p" or frame.color_range == ColorRange.JPEG:
        to_bt709 = ":out_color_matrix=bt709" if is_rgb else ""
        filters += [("scale", f"flags=bicubic+accurate_rnd:out_range=tv{to_bt709}"), ("format", "yuv420p")]
    # Players take untagged video for BT.709 if it is HD, and for BT.601 otherwise.
    untagged = "bt709" if frame.width >= 1280 or frame.height > 576 else "smpte170m"
    matrix = MATRIX_NAMES.get(frame.colorspace, untagged)
    if matrix != "bt709" and not is_rgb:
        filters.append(("colorspace", f"all=bt709:range=tv:irange=tv:ispace={matrix}:iall=bt709:fast=1:format=yuv420p"))
    return filters


def _orientation(frame: av.VideoFrame) -> tuple[int, ...]:
    side_data = frame.side_data.get(SideDataType.DISPLAYMATRIX)
    if side_data is None:
        return (1, 0, 0, 1)
    linear_part = np.frombuffer(side_data, np.int32)[[0, 1, 3, 4]] / 65536
    return tuple(int(value) for value in np.round(linear_part / max(np.abs(linear_part).max(), 1e-9)))


def graph_of(frame: av.VideoFrame, filters: list[Filter]) -> Graph:
    graph = Graph()
    graph.threads = 1
    source = graph.add(
        "buffer",
        f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/1000:pixel_aspect=1/1"
        f":colorspace={frame.colorspace}:range={frame.color_range}",
    )
    nodes = [graph.add(name, arguments or None) for name, arguments in filters]
    graph.link_nodes(source, *nodes, graph.add("buffersink")).configure()
    return graph
