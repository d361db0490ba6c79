"""A Level Sequence's tracks, sections and keys. Times are held in display frames; a range leaves out its end."""

from __future__ import annotations

import bisect
import math

from ..engine import engine
from .core import FrameNumber
from .strict import Array, Class, Name, Object, Property, StructBase, declare_enum

MovieSceneKeyInterpolation = declare_enum("MovieSceneKeyInterpolation", "AUTO USER BREAK LINEAR CONSTANT SMART_AUTO")
TimeUnit = declare_enum("MovieSceneTimeUnit" if engine.is_5_6 else "SequenceTimeUnit", "DISPLAY_RATE TICK_RESOLUTION")
TICKS_PER_S = 24000


class MovieSceneScriptingChannel(Object):
    pass


class NumberChannel(MovieSceneScriptingChannel):
    """Not a name of the engine's: what its float and double channels have in common."""

    def __init__(self, outer=None, name="None", default=None):
        super().__init__(outer, name)
        self._default, self._times, self._keys = default, [], []

    def add_key(
        self,
        time: FrameNumber,
        new_value: float,
        sub_frame: float = 0.0,
        time_unit=TimeUnit.DISPLAY_RATE,
        interpolation: MovieSceneKeyInterpolation = MovieSceneKeyInterpolation.AUTO,
    ):
        if not isinstance(time_unit, TimeUnit):
            raise TypeError(f"add_key: Cannot nativize '{type(time_unit).__name__}' as '{TimeUnit.__name__}'")
        frame = time.value + sub_frame
        if time_unit is TimeUnit.TICK_RESOLUTION:
            frame *= self._outer._sequence._fps / TICKS_PER_S
        place = bisect.bisect_right(self._times, frame)
        self._times.insert(place, frame)
        self._keys.insert(place, (new_value, interpolation.name))

    def set_default(self, default_value: float):
        self._default = default_value

    def get_num_keys(self):
        return len(self._keys)

    def _at(self, frame):
        times, keys = self._times, self._keys
        after = bisect.bisect_right(times, frame)
        if after in (0, len(keys)):
            return keys[max(after - 1, 0)][0] if keys else self._default
        (first, mode), (second, _) = keys[after - 1 : after + 1]
        span = times[after] - times[after - 1]
        share = (frame - times[after - 1]) / span
        if mode in ("CONSTANT", "LINEAR"):
            return first + (second - first) * share * (mode == "LINEAR")
        bend = (1 - share) * self._slope(after - 1) - share * self._slope(after)
        return first + (second - first) * share**2 * (3 - 2 * share) + span * share * (1 - share) * bend

    def _slope(self, key):
        """Automatic tangents are flat at the ends, so the motion eases in and out."""
        if key in (0, len(self._keys) - 1):
            return 0.0
        return (self._keys[key + 1][0] - self._keys[key - 1][0]) / (self._times[key + 1] - self._times[key - 1])


class MovieSceneScriptingDoubleChannel(NumberChannel):
    pass


class MovieSceneScriptingFloatChannel(NumberChannel):
    pass


class MovieSceneSection(Object):
    """A new section is empty, so it does nothing until it is given a range."""

    _start = _end = 0
    _channels = ()

    @property
    def _sequence(self):
        return self._outer._outer

    def _covers(self, frame):
        return self._start <= frame < self._end

    def set_range(self, start_frame: int, end_frame: int):
        if start_frame > end_frame:
            raise RuntimeError("SectionExtensions: Invalid range specified")
        self._start, self._end = start_frame, end_frame

    def set_range_seconds(self, start_time: float, end_time: float):
        self._start, self._end = start_time * self._sequence._fps, end_time * self._sequence._fps

    def set_start_frame(self, start_frame: int):
        self._start = start_frame

    def set_end_frame(self, end_frame: int):
        self._end = end_frame

    def set_start_frame_bounded(self, is_bounded: bool):
        self._start = self._sequence._start if is_bounded else -math.inf

    def set_end_frame_bounded(self, is_bounded: bool):
        self._end = self._sequence._end if is_bounded else math.inf

    def get_all_channels(self) -> Array[MovieSceneScriptingChannel]:
        return self._channels

    def get_channels_by_type(self, channel_type: Class) -> Array[MovieSceneScriptingChannel]:
        return [channel for channel in self._channels if isinstance(channel, channel_type._type)]


class MovieScene3DTransformSection(MovieSceneSection):
    def __init__(self, outer=None, name="None"):
        super().__init__(outer, name)
        # Rotation.X, Y and Z are roll, pitch and yaw.
        self._channels = [
            MovieSceneScriptingDoubleChannel(self, f"{group}.{axis}", float(group == "Scale"))
            for group in ("Location", "Rotation", "Scale")
            for axis in "XYZ"
        ]


class MovieSceneFloatSection(MovieSceneSection):
    def __init__(self, outer=None, name="None"):
        super().__init__(outer, name)
        self._channels = [MovieSceneScriptingFloatChannel(self)]


if engine.is_5_6:

    class MovieSceneTimeWarpVariant(StructBase):
        _rate = 1.0

        def __init__(self, fixed_play_rate=0.0):
            super().__init__()
            self.set_fixed_play_rate(fixed_play_rate)

        def set_fixed_play_rate(self, fixed_play_rate: float):
            self._rate = fixed_play_rate

        def to_fixed_play_rate(self):
            return self._rate


class MovieSceneSkeletalAnimationParams(StructBase):
    animation = Property("AnimSequenceBase")
    first_loop_start_frame_offset = Property("FrameNumber", ())
    start_frame_offset = Property("FrameNumber", ())
    end_frame_offset = Property("FrameNumber", ())
    play_rate = Property("MovieSceneTimeWarpVariant", (1.0,)) if engine.is_5_6 else Property("float32", 1.0)
    skip_anim_notifiers = Property("bool", False)
    force_custom_mode = Property("bool", False)


class MovieSceneSkeletalAnimationSection(MovieSceneSection):
    params = Property("MovieSceneSkeletalAnimationParams", ())

    def _clip_time_s(self, frame):
        """Offsets are in ticks, and a clip shorter than its section loops."""
        params, clip = self.params, self.params.animation
        rate = params.play_rate.to_fixed_play_rate() if engine.is_5_6 else params.play_rate
        first, start, end = (offset.value / TICKS_PER_S for offset in params.to_tuple()[1:4])
        played_s = (frame - self._start) / self._sequence._fps * rate * clip.get_editor_property("rate_scale")
        return start + (first + played_s) % (clip.sequence_length - start - end)


class MovieSceneObjectBindingID(StructBase):
    _binding = None


class MovieSceneCameraCutSection(MovieSceneSection):
    camera_binding_id = Property("MovieSceneObjectBindingID", (), attribute=False)

    def set_camera_binding_id(self, camera_binding_id: MovieSceneObjectBindingID):
        self.set_editor_property("camera_binding_id", camera_binding_id)


class MovieSceneTrack(Object):
    _sections = ()

    def add_section(self):
        self._sections = (*self._sections, self._section_type(self))
        return self._sections[-1]

    def get_sections(self) -> Array[MovieSceneSection]:
        return self._sections


class MovieScenePropertyTrack(MovieSceneTrack):
    _property_path = ""

    def set_property_name_and_path(self, property_name: Name, property_path: str):
        self._property_path = property_path


class MovieScene3DTransformTrack(MovieScenePropertyTrack):
    _section_type = MovieScene3DTransformSection


class MovieSceneFloatTrack(MovieScenePropertyTrack):
    _section_type = MovieSceneFloatSection


class MovieSceneSkeletalAnimationTrack(MovieSceneTrack):
    _section_type = MovieSceneSkeletalAnimationSection


class MovieSceneCameraCutTrack(MovieSceneTrack):
    _section_type = MovieSceneCameraCutSection
