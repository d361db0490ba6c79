"""What Pixel3DMM writes, as a track of the pictures that it was given."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rushes.geometry.rotations import rigid_transforms, rotation_matrices, rotation_vectors, transform_points
from rushes.preprocessing.head.flame import JAW_AND_EYES, NECK, FlameModel, load_flame
from rushes.preprocessing.head.flame_files import FlameFiles
from rushes.preprocessing.tracking.failure import TrackFailure, blaming
from rushes.preprocessing.tracking.flame_fit import OPENGL_TO_OPENCV, FlameFit, track_of
from rushes.preprocessing.tracking.pixel3dmm.checkout import CROP_FILE
from rushes.schemas.arrays import Floats, Ints
from rushes.schemas.track import Track
from rushes.schemas.track_config import FlameVersion
from rushes.storage.pickles import array_of, read_torch_file

SIZES = {
    "flame": {"shape": 300, "exp": 100, "eyelids": 2, "eyes": 12, "jaw": 6, "neck": 6, "R": 6, "t": 3},
    "camera": {"R_base_0": 9, "t_base_0": 3, "fl": 1, "pp": 2},
}
MAX_MESH_ERROR_M = 0.0005
"""It multiplies matrices with 10 bits of precision."""
CONFIDENCE_WITHOUT_LANDMARKS = 0.8
"""Where its detector doubts a face it saves no landmarks, and nothing then guides the eyelids or the gaze."""


@dataclass(frozen=True)
class Results:
    output: Path
    """Holds `checkpoint` and `mesh`."""
    preprocessed: Path
    """Holds the crop file."""

    def frame_numbers(self) -> Ints:
        return _numbers_in(self.output / "checkpoint", "frame")

    def track(self, numbers: Ints, size_px: tuple[int, int], flame: FlameFiles, version: FlameVersion | None) -> Track:
        frames = [_read_frame(self.output / "checkpoint" / f"{number:05d}.frame") for number in numbers]
        values = {name: np.stack([frame[name] for frame in frames]) for name in frames[0]}
        with blaming(self.output):
            fit = self._fit(values, numbers, size_px)
        # Its files do not name the model. Only with FLAME 2023 does it leave the jaw's joint exactly at rest.
        version = version or ("flame-2020" if fit.expression[:, JAW_AND_EYES][:, :3].any() else "flame-2023-no-jaw")
        model = load_flame(flame.model_name(version), flame)
        self._check_against_meshes(fit, model, numbers.tolist())
        return track_of(fit, model)

    def _fit(self, values: dict[str, Floats], numbers: Ints, size_px: tuple[int, int]) -> FlameFit:
        count = len(numbers)
        if (values["shape"] != values["shape"][0]).any():
            raise ValueError("its frames have different head shapes, so they come from more than one run")
        joints = _rotations(np.hstack([values["neck"], values["jaw"], values["eyes"]]).reshape(count, 4, 6))
        poses = rotation_vectors(joints).reshape(count, -1)
        flame_to_world = rigid_transforms(_rotations(values["R"]), values["t"])
        world_to_camera = rigid_transforms(values["R_base_0"].reshape(count, 3, 3), values["t_base_0"])
        # The camera of its renderer, whose pixel centres lie at +0.5 as ours do. Its projection of single points
        # lands one pixel to the left of this, but the normal, UV and silhouette images are fitted through this one.
        side_px = values["img_size"][:, :1]
        in_crop = np.tile(np.eye(3), (count, 1, 1))
        in_crop[:, [0, 1], [0, 1]] = values["fl"]
        in_crop[:, :2, 2] = (side_px / 2 + 0.5) * (1 + values["pp"]) / side_px
        return FlameFit(
            identity=values["shape"][0],
            expression=np.hstack([values["exp"], poses[:, 3:], values["eyelids"]]),
            neck_pose=poses[:, :3],
            flame_to_camera=OPENGL_TO_OPENCV @ world_to_camera @ flame_to_world,
            intrinsics=self._crop_to_picture(size_px) @ in_crop,
            size_px=size_px,
            confidence=np.where(self._has_landmarks(numbers), 1, CONFIDENCE_WITHOUT_LANDMARKS),
        )

    def _crop_to_picture(self, size_px: tuple[int, int]) -> Floats:
        """From shares of its crop to pixels. Its bounds may lie outside the picture, and are NumPy slices."""
        with blaming(file := self.preprocessed / CROP_FILE):
            top, bottom, left, right = map(int, np.load(file, allow_pickle=False))
            columns, rows = range(size_px[0])[left:right], range(size_px[1])[top:bottom]
            if not (columns and rows) or right > size_px[0] + 1 or bottom > size_px[1] + 1:
                raise ValueError(f"its crop does not lie in a picture of {size_px[0]}x{size_px[1]}")
        return np.array([[len(columns), 0, columns[0]], [0, len(rows), rows[0]], [0, 0, 1]], float)

    def _has_landmarks(self, numbers: Ints) -> Floats:
        folder = self.preprocessed / "PIPnet_landmarks"  # Its delete_preprocessing removes them all.
        return np.isin(numbers, _numbers_in(folder, "npy") if folder.exists() else numbers).astype(float)

    def _check_against_meshes(self, fit: FlameFit, model: FlameModel, numbers: Sequence[int]) -> None:
        """Our FLAME must give the vertices that its FLAME gave."""
        head = model.head(fit.identity, with_eyelids=True)
        for row in sorted({0, len(numbers) // 2, len(numbers) - 1}):
            if (file := self.output / "mesh" / f"{numbers[row]:05d}.ply").exists():
                expression, pose = fit.expression[row : row + 1], fit.neck_pose[row : row + 1]
                to_flame = rigid_transforms(rotation_matrices(pose), head.joints(expression)[:, NECK])
                with blaming(file):
                    ours = transform_points(to_flame, head.posed(expression, -pose))[0]
                    error_m = np.linalg.norm(_ply_vertices(file.read_bytes()) - ours, axis=1).max()
                    if not error_m <= MAX_MESH_ERROR_M:
                        raise ValueError(
                            f"{model.name} comes {1000 * error_m:.1f} mm from this mesh. It was fitted with another "
                            "FLAME (see track.flame_version), or by a changed Pixel3DMM"
                        )


def _read_frame(file: Path) -> dict[str, Floats]:
    with blaming(file):
        content = read_torch_file(file.read_bytes())
        wanted = [((group, name), size) for group, sizes in SIZES.items() for name, size in sizes.items()]
        frame = {}
        for keys, size in [*wanted, (("img_size",), 2)]:
            frame[keys[-1]] = values = array_of(content, *keys).astype(float).ravel()
            if len(values) != size:
                raise ValueError(f"its {'/'.join(keys)} is not {size} numbers")
            if not np.isfinite(values).all():
                raise TrackFailure("diverged", f"Pixel3DMM's {'/'.join(keys)} is not finite in frame {file.stem}")
        return frame


def _rotations(six: Floats) -> Floats:
    """From the first two rows, which an optimiser has left neither of unit length nor square to each other."""
    rows = [six[..., :3], np.cross(six[..., :3], six[..., 3:])]
    matrices = np.stack([rows[0], np.cross(rows[1], rows[0]), rows[1]], axis=-2)
    lengths = np.linalg.norm(matrices, axis=-1, keepdims=True)
    if not lengths.all():
        raise ValueError("one of its rotations has parallel rows")
    return np.asarray(matrices / lengths)


def _ply_vertices(data: bytes) -> Floats:
    header, _, body = data.partition(b"end_header\n")
    layout = rb"binary_little_endian.*element vertex (\d+)\n(?:property float [xyz]\n){3}element"
    if not (found := re.search(layout, header, re.DOTALL)):
        raise ValueError("it is not a binary PLY file of plain vertices")
    return np.frombuffer(body, "<f4", 3 * int(found[1])).reshape(-1, 3)


def _numbers_in(folder: Path, suffix: str) -> Ints:
    matches = (re.fullmatch(rf"(\d{{5}})\.{suffix}", path.name) for path in folder.iterdir())
    return np.array(sorted(int(match[1]) for match in matches if match), int)
