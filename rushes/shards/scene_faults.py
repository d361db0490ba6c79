"""What `verify` checks in a `multicam` dataset, beyond what it checks in any."""

from collections.abc import Iterator

import numpy as np

from rushes.media.lossless import read_grey_frames
from rushes.schemas.conventions import PLAN_MEMBER
from rushes.schemas.scene_members import MASK, WARPED_COLOUR, camera_member, scene_members
from rushes.shards.dataset import Dataset, StoredSample

RIGID_TOLERANCE = 1e-4


def split_faults(dataset: Dataset) -> Iterator[str]:
    assigned = dataset.manifest.environment_splits or {}
    shard_splits = {shard.path: shard.split for shard in dataset.manifest.shards}
    for row in dataset.index.select(["key", "environment", "split", "shard"]).to_pylist():
        if not row["split"] == shard_splits[row["shard"]] == assigned.get(row["environment"]):
            yield f"{row['key']} is not in the split of its environment, {row['environment']}"


def scene_faults(sample: StoredSample, members: list[str]) -> Iterator[str]:
    row, metadata = sample.row, sample.metadata()
    expected = scene_members(row["cameras"], warped_rgb=camera_member(1, WARPED_COLOUR) in members)
    if members != sorted([*expected, PLAN_MEMBER, "json", "txt"]):
        yield f"its members are not those of {row['cameras']} cameras"
    if not 0 < metadata["depth_near_m"] < metadata["depth_far_m"]:
        yield "its depth range is empty"
    for member in (name for name in members if name.endswith("mkv")):
        bits = 8 if member.endswith(MASK) else 16
        if 8 * read_grey_frames(sample.read(member), []).itemsize != bits:
            yield f"{member} is not {bits}-bit"
    plan = sample.plan()
    if plan.environment != row["environment"] or [slot.paths[0].family for slot in plan.cameras] != row["families"]:
        yield f"{PLAN_MEMBER} is of another scene"

    intrinsics, poses = sample.cameras()
    counts = (row["cameras"], row["frames"])
    if intrinsics.shape != (*counts, 3, 3) or poses.shape != (*counts, 4, 4):
        yield f"cameras.npz does not hold {counts[0]} cameras of {counts[1]} frames"
    elif not (np.isfinite(intrinsics).all() and np.isfinite(poses).all() and (intrinsics[..., 0, 0] > 0).all()):
        yield "cameras.npz holds numbers that are not finite, or a focal length that is not positive"
    else:
        rotations = poses[..., :3, :3]
        is_orthonormal = np.allclose(rotations @ np.swapaxes(rotations, -1, -2), np.eye(3), atol=RIGID_TOLERANCE)
        if not is_orthonormal or (np.linalg.det(rotations) < 0).any():
            yield "cameras.npz holds a pose that scales or mirrors"
