"""From any decoded frame to an upright, square-pixel BT.709 picture."""

from fractions import Fraction
from typing import cast

import av
import numpy as np
from av.filter import Graph
from av.sidedata.sidedata import Type as SideDataType
from av.video.reformatter import ColorRange, ColorTrc

from rushes.media.container import BadVideoError
from rushes.media.picture import Picture

Filter = tuple[str, str]

# FFmpeg's AVColorSpace numbers, by their names in its filters.
MATRIX_NAMES = {1: "bt709", 4: "fcc", 5: "bt470bg", 6: "smpte170m", 7: "smpte240m", 9: "bt2020nc"}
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

    def __init__(self, pixel_aspect: Fraction | None) -> None:
        self._pixel_aspect = pixel_aspect or Fraction(1)
        self._layout: tuple[object, ...] = ()
        self._graph: Graph | None = None

    def __call__(self, frame: av.VideoFrame) -> Picture:
        layout = (frame.width, frame.height, frame.format.name, frame.colorspace, frame.color_range)
        if layout != self._layout:
            self._layout = layout
            filters = self._filters_for(frame)
            self._graph = _graph_of(frame, filters) if filters else None
        if self._graph:
            self._graph.push(frame)
            frame = cast(av.VideoFrame, self._graph.pull())
        return Picture.from_frame(frame)

    def _filters_for(self, frame: av.VideoFrame) -> list[Filter]:
        if frame.color_trc in (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67):
            raise BadVideoError("unsupported", "HDR video (PQ or HLG): tone-map it to BT.709 first")
        width = round(frame.width * self._pixel_aspect) & ~1
        height = frame.height & ~1
        filters = []
        if width < frame.width - 1 or width > frame.width:
            filters.append(("scale", f"{width}:{height}:flags=bicubic"))
        elif frame.width % 2 or frame.height % 2:
            filters.append(("crop", f"{width}:{height}:0:0"))

        is_rgb = frame.format.is_rgb or frame.format.has_palette
        if frame.format.name != "yuv420p" or frame.color_range == ColorRange.JPEG:
            to_bt709 = ":out_color_matrix=bt709" if is_rgb else ""
            filters += [("scale", f"flags=bicubic+accurate_rnd:out_range=tv{to_bt709}"), ("format", "yuv420p")]
        # Players take untagged video for BT.709 if it is HD, and for BT.601 otherwise.
        untagged = "bt709" if frame.width >= 1280 or frame.height > 576 else "smpte170m"
        matrix = MATRIX_NAMES.get(frame.colorspace, untagged)
        if matrix != "bt709" and not is_rgb:
            gamut = "iall=bt2020" if matrix == "bt2020nc" else "iall=bt709:fast=1"
            filters.append(("colorspace", f"all=bt709:range=tv:irange=tv:ispace={matrix}:{gamut}:format=yuv420p"))
        return filters + ORIENTATION_FILTERS.get(_orientation(frame), [])


def _orientation(frame: av.VideoFrame) -> tuple[int, ...]:
    side_data = frame.side_data.get(SideDataType.DISPLAYMATRIX)
    if side_data is None:
        return (1, 0, 0, 1)
    linear_part = np.frombuffer(side_data, np.int32)[[0, 1, 3, 4]] / 65536
    return tuple(int(value) for value in np.round(linear_part / max(np.abs(linear_part).max(), 1e-9)))


def _graph_of(frame: av.VideoFrame, filters: list[Filter]) -> Graph:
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
