"""What was learnt while decoding each packet, kept until its frame comes out, some packets later."""

from collections import deque
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

import av

from rushes.media.container import INDEXED_CONTAINERS, TRANSPORT_STREAM
from rushes.media.packets import Packet
from rushes.media.timing import REORDER_DEPTH

HOLE = bytes(64)
STEADY_PACKETS = 25


class Note(NamedTuple):
    is_damaged: bool
    """Damage since the last key frame may show in the frame."""
    follows_loss: bool
    pixel_aspect: Fraction | None


class PacketNotes:
    def __init__(self, stream: av.VideoStream) -> None:
        self._decoder = stream.codec_context
        # A broadcast changes its pixels' shape between programmes, but a container that states another prevails.
        stated = stream.sample_aspect_ratio
        self._stated_aspect = None if stated == self._decoder.sample_aspect_ratio else stated
        self._by_stamp: dict[int | None, Note] = {}
        self._last_decoded = self._last_shown = Note(False, False, stated)
        self._has_lost_frames = False
        self._pads_with_zeros = None if self._decoder.name in ("h264", "hevc") else True
        self._has_lengths = stream.container.format.name in INDEXED_CONTAINERS
        self._is_transport_stream = stream.container.format.name == TRANSPORT_STREAM
        self._recent_dts: deque[int] = deque(maxlen=STEADY_PACKETS)

    def add(self, packet: Packet, has_failed: bool) -> None:
        """In decoding order, once the decoder has had the packet."""
        is_bad = has_failed or packet.is_corrupt or self._has_hole(packet)
        is_bad |= self._misses_a_beat(packet)
        self._has_lost_frames |= is_bad
        is_damaged = is_bad or (self._last_decoded.is_damaged and not packet.is_keyframe)
        aspect = self._stated_aspect or self._decoder.sample_aspect_ratio
        self._last_decoded = self._by_stamp[packet.pts] = Note(is_damaged, is_bad, aspect)
        if len(self._by_stamp) > 4 * REORDER_DEPTH:
            del self._by_stamp[next(iter(self._by_stamp))]

    def of(self, frame: av.VideoFrame) -> Note:
        """In display order."""
        note = self._by_stamp.pop(frame.pts, self._last_decoded)
        # The bad packet's frame may be yet to come, and those shown before it may have been predicted from it.
        is_suspect = self._has_lost_frames or self._last_shown.is_damaged
        is_damaged = frame.is_corrupt or note.is_damaged or (is_suspect and not frame.key_frame)
        self._last_shown = Note(is_damaged, is_damaged or is_suspect, note.pixel_aspect)
        self._has_lost_frames = False
        return self._last_shown

    def _has_hole(self, packet: Packet) -> bool:
        """As an unfinished download leaves. These codecs never code zeros, unless they pad from the first packet on."""
        if self._pads_with_zeros:
            return False
        content = bytes(packet)
        # Zeros at the end, or up to a start code, are padding.
        after_zeros = content.partition(HOLE)[2].lstrip(b"\0")
        has_hole = after_zeros[:1] not in (b"", b"\1") or (self._has_lengths and content.startswith(bytes(4)))
        if self._pads_with_zeros is None:
            self._pads_with_zeros = has_hole
        return has_hole and not self._pads_with_zeros

    def _misses_a_beat(self, packet: Packet) -> bool:
        """A transport stream can lose whole frames without a trace, other than a gap in its steady timestamps."""
        if not self._is_transport_stream or packet.dts is None:
            return False
        self._recent_dts.append(packet.dts)
        if len(self._recent_dts) < STEADY_PACKETS:
            return False
        *steps, last = (later - earlier for earlier, later in pairwise(self._recent_dts))
        return last > 1.9 * min(steps) and max(steps) < 1.1 * min(steps) and not packet.is_keyframe
