"""What a Level Sequence shows at a moment, worked out from the keys and sections that a script set."""

from dataclasses import replace

import numpy as np

from ..pictures import View
from . import tracks
from .actors import Actor, Light, SkeletalMeshActor, placed
from .cameras import CineCameraActor


class Playback:
    def __init__(self, sequence, world):
        self.sequence, self.has_sky = sequence, world._has_sky
        # Transient actors are not copied into the world that plays.
        self.actors = [actor for actor in world._actors if not actor._transient]
        self.actors += [binding.target for binding in sequence._bindings if binding.is_spawnable]
        self.tracks = {actor: [] for actor in self.actors}
        for binding in sequence._bindings:
            actor = binding.target if isinstance(binding.target, Actor) else binding.parent and binding.parent.target
            if actor in self.tracks:
                self.tracks[actor] += [(binding.target, track) for track in binding.tracks]
        self.is_lit = any(isinstance(actor, Light) and actor.light_component.intensity > 0 for actor in self.actors)
        self.keyed = [actor for actor in self.actors if self.tracks[actor]]
        still = (actor for actor in self.actors if not self.tracks[actor])
        self.still_solids = [solid for actor in still for solid in placed(actor._own_solids(), actor._placement)]

    def shots(self):
        """(first frame, end frame, camera actor or None) for each camera cut within the playback range."""
        start, end = self.sequence._start, self.sequence._end
        cut_tracks = (track for track in self.sequence._tracks if isinstance(track, tracks.MovieSceneCameraCutTrack))
        cuts = sorted((cut for track in cut_tracks for cut in track._sections), key=lambda cut: cut._start)
        shots = []
        for cut in cuts:
            binding = cut.get_editor_property("camera_binding_id")._binding
            camera = binding.target if binding and binding.target in self.tracks else None
            shots.append((round(max(start, cut._start)), round(min(end, cut._end)), camera))
        return [shot for shot in shots if shot[0] < shot[1]] if cuts else [(round(start), round(end), None)]

    def solids(self, frame):
        solids = list(self.still_solids)
        for actor in self.keyed:
            own = actor._own_solids()
            playing = self._sections(actor, tracks.MovieSceneSkeletalAnimationTrack, frame)
            if own and playing and isinstance(actor, SkeletalMeshActor) and (clip := playing[-1].params.animation):
                own = actor.skeletal_mesh_component.skeletal_mesh_asset._solids(clip, playing[-1]._clip_time_s(frame))
            solids += placed(own, self._placement(actor, frame))
        return solids if self.is_lit else [replace(solid, colour=(0, 0, 0)) if solid.lit else solid for solid in solids]

    def view(self, camera, frame):
        if not isinstance(camera, CineCameraActor):  # The player's own view, 90 degrees wide.
            return View(np.array([0.0, 0.0, 92.0]), (0.0, 0.0, 0.0), 18.0, (36.0, 20.25), keeps_aspect=False)
        lens = camera.camera_component
        focal_mm = lens.current_focal_length
        for section in self._sections(camera, tracks.MovieSceneFloatTrack, frame, target=lens):
            if section._outer._property_path == "CurrentFocalLength":
                focal_mm = lens._clamped(section._channels[0]._at(frame) or focal_mm)
        placement = self._placement(camera, frame)
        return View(
            np.array(placement[:3]),
            tuple(placement[3:6]),
            focal_mm,
            (lens.filmback.sensor_width, lens.filmback.sensor_height),
            lens.custom_near_clipping_plane if lens.override_custom_near_clipping_plane else 10.0,
            lens.constrain_aspect_ratio,
        )

    def _sections(self, actor, kind, frame, target=None):
        fitting = (track for bound, track in self.tracks[actor] if isinstance(track, kind) and target in (None, bound))
        return [section for track in fitting for section in track._sections if section._covers(frame)]

    def _placement(self, actor, frame):
        """A channel without keys gives its default, not the actor's value; overlapping sections are averaged."""
        sections = self._sections(actor, tracks.MovieScene3DTransformTrack, frame, target=actor)
        if not sections:
            return actor._placement
        return np.mean([[channel._at(frame) for channel in section._channels] for section in sections], axis=0)
