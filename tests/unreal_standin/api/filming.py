"""One Movie Render Queue job: samples each frame as the settings say, and writes it as the engine names it."""

import re
from pathlib import Path

import numpy as np
import OpenEXR

from ..engine import engine
from ..pictures import take_picture
from ..solids import angles_of, axes_of
from . import render_settings as settings
from .cameras import CineCameraActor
from .content import DEPTH_MATERIAL
from .evaluation import Playback

LARGEST_HALF = 65504.0
COMPRESSION = {"NONE": "NO", "PIZ": "PIZ", "ZIP": "ZIP", "DWAA": "DWAA", "DWAB": "DWAB"}


class Filming:
    def __init__(self, job, sequence, world):
        self.job, self.sequence, self.world = job, sequence, world
        self.playback = Playback(sequence, world)
        config = self.config = job.get_configuration()
        self.output = config._or_default(settings.MoviePipelineOutputSetting)
        self.sampling = config._or_default(settings.MoviePipelineAntiAliasingSetting)
        self.deferred = config._or_default(settings.MoviePipelineDeferredPassBase)
        self.exr = config._or_default(settings.MoviePipelineImageSequenceOutput_EXR)
        self.passes = [each for each in self.deferred.additional_post_process_materials if each.enabled]
        self.has_depth = any(map(_is_depth, self.passes))
        self.place = f"{self.output.output_directory.path}/{self.output.file_name_format}"

    def frames(self):
        """Writes one frame a step."""
        frames = self._frames()
        variables = self.config._or_default(settings.MoviePipelineConsoleVariableSetting)._variables
        engine.records.add(
            "render",
            folder=self.output.output_directory.path,
            level=self.world._package,
            frames=len(frames),
            depth=self.has_depth,
            samples=self.sampling.spatial_sample_count * self.sampling.temporal_sample_count,
            warm_up_frames=self.sampling.engine_warm_up_count,
            console_variables=variables,
        )
        needed = {settings.MoviePipelineDeferredPassBase, settings.MoviePipelineImageSequenceOutput_EXR}
        if not needed <= set(self.config._settings):
            engine.log("LogMovieRenderPipeline", "The job has no render pass or no output format.", "Warning")
            return
        chances = ("crash", "hang", "missing_frames", "half_depth" if self.has_depth else "black_frame")
        faults = {fault for fault in chances if engine.records.strikes(fault, self.place)}
        for number, (frame, shot_start, camera) in enumerate(frames):
            yield
            is_middle = number == len(frames) // 2
            if is_middle and "crash" in faults:
                engine.crash()
            if is_middle and "hang" in faults:
                engine.hang()
            if number >= len(frames) // 2 and "missing_frames" in faults:
                engine.log("LogImageWriteQueue", f"Failed to write frame {frame} to disk.", "Error")
                continue
            colour, depth, view = self._sample(frame, camera)
            colour *= not (is_middle and "black_frame" in faults)
            tokens = self._tokens(frame, number, frame - shot_start, camera)
            self._write(self._layers(colour, depth, "half_depth" in faults), view, tokens)

    def _frames(self):
        shots = self.playback.shots()
        if self.output.use_custom_playback_range:
            first, last = self.output.custom_start_frame, self.output.custom_end_frame
            shots = [(max(start, first), min(end, last), camera) for start, end, camera in shots]
        handle, step = self.output.handle_frame_count, self.output.output_frame_step
        return [
            (frame, start, camera)
            for start, end, camera in shots
            for frame in range(start - handle, end + handle, step)
        ]

    def _sample(self, frame, camera):
        """Depth is averaged over the samples just as colour is, which smears it across edges."""
        count, moments = self.sampling.spatial_sample_count, self._moments(frame, camera)
        anti_aliased = not (self.sampling.override_anti_aliasing and self.sampling.anti_aliasing_method.value == 0)
        if count == 1 and (len(moments) > 1 or (anti_aliased and not self.deferred.disable_multisample_effects)):
            count = 2
        angles = 2 * np.pi * (np.arange(count) / count + 1 / 8)
        jitters = 0.35 * (count > 1) * np.stack([np.cos(angles), np.sin(angles)], axis=1)
        size, pictures = self.output.output_resolution.to_tuple(), []
        for moment in moments:
            solids, view = self.playback.solids(moment), self.playback.view(camera, moment)
            pictures += [take_picture(solids, view, size, jitter, self.playback.has_sky) for jitter in jitters]
        colours, depths = zip(*pictures, strict=True)
        return sum(colours) / len(pictures), sum(depths) / len(pictures), view

    def _moments(self, frame, camera):
        """Temporal samples are spread over the time that the shutter is open."""
        open_share, count = 0.5, self.sampling.temporal_sample_count
        if isinstance(camera, CineCameraActor):
            post_process = camera.camera_component.post_process_settings
            open_share = post_process.motion_blur_amount if post_process.override_motion_blur_amount else open_share
        timing = self.config._or_default(settings.MoviePipelineCameraSetting).shutter_timing
        return frame + open_share * ((np.arange(count) + 0.5) / count - timing.value / 2)

    def _layers(self, colour, depth, force_half):
        opaque = np.ones_like(depth)
        layers = {"FinalImage": np.array([*colour, opaque], np.float16)}
        for each in self.passes:
            is_32_bit = each.high_precision_output if engine.is_5_6 else self.deferred.use32_bit_post_process_materials
            values = np.array([depth if _is_depth(each) else opaque / 2] * 3 + [opaque], np.float32)
            if force_half or not is_32_bit:
                values = np.minimum(values, LARGEST_HALF).astype(np.float16)
            if each.material:
                layers["FinalImage" + ((engine.is_5_6 and each.name) or each.material.get_name())] = values
        return layers

    def _tokens(self, frame, number, frame_in_shot, camera):
        def padded(value):
            return f"{value + self.output.frame_number_offset:0{self.output.zero_pad_frame_numbers}d}"

        return {
            "project_dir": str(engine.project.parent),
            "sequence_name": self.sequence.get_name(),
            "level_name": self.world.get_name(),
            "job_name": self.job.job_name,
            "camera_name": camera.get_actor_label() if camera else "",
            "frame_number": padded(frame),
            "frame_number_shot": padded(frame),
            "frame_number_rel": padded(number),
            "frame_number_shot_rel": padded(frame_in_shot),
        }

    def _write(self, layers, view, tokens):
        place = self.place if "{frame_number" in self.place else self.place + ".{frame_number}"
        compression = getattr(OpenEXR, f"{COMPRESSION[self.exr.compression.name]}_COMPRESSION")
        header = {"compression": compression, "type": OpenEXR.scanlineimage}
        if self.exr.multilayer:
            header |= _camera_header(view, self.sequence.get_name())
            files = {"": {"" if name == "FinalImage" else f"{name}.": values for name, values in layers.items()}}
        else:
            place += ".{render_pass}" * (len(layers) > 1 and "{render_pass}" not in place)
            files = {name: {"": values} for name, values in layers.items()}
        for render_pass, planes in files.items():
            known = tokens | {"render_pass": render_pass}
            path = Path(re.sub(r"\{(\w+)\}", lambda token, known=known: known.get(token[1], token[0]), place) + ".exr")
            if path.exists() and not self.output.override_existing_output:
                path = path.with_stem(path.stem + "(2)")
            path.parent.mkdir(parents=True, exist_ok=True)
            channels = {
                prefix + letter: plane
                for prefix, values in planes.items()
                for letter, plane in zip("RGBA", values, strict=True)
            }
            OpenEXR.File(dict(header), channels).write(str(path))


def _is_depth(post_process_pass):
    return post_process_pass.material is not None and post_process_pass.material._package == DEPTH_MATERIAL


def _camera_header(view, sequence_name):
    """Numbers are written as text with at most six decimals."""
    numbers = {
        **{f"curPos/{axis}": value for axis, value in zip("xyz", view.location, strict=True)},
        **dict(zip(("curRot/roll", "curRot/pitch", "curRot/yaw"), angles_of(axes_of(*view.rotator)), strict=True)),
        "FinalImage/focalLength": view.focal_mm,
        "FinalImage/fov": np.degrees(2 * np.arctan(view.sensor_mm[0] / 2 / view.focal_mm)),
        "FinalImage/sensorWidth": view.sensor_mm[0],
        "FinalImage/sensorHeight": view.sensor_mm[1],
    }
    texts = {f"unreal/camera/{key}": re.sub(r"(?<=\d)0+$", "", f"{value:f}") for key, value in numbers.items()}
    return texts | {"unreal/build": engine.full_version, "unreal/sequenceName": sequence_name}
