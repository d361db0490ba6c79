"""Small datasets, written without the builders. Every picture says which sample, signal and frame it is."""

import hashlib
import json
import tarfile
import zlib
from io import BytesIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rushes.geometry.depth_codes import encode_depth
from rushes.media.lossless import GreyEncoder
from rushes.media.picture import RGB_TO_YUV, Picture
from rushes.media.writer import write_clip, write_full_chroma_clip
from rushes.schemas.manifest import Manifest, ShardEntry
from rushes.schemas.tables import MANIFEST_METADATA_KEY
from rushes.schemas.track import Track

NORMALS = 9
"""In a mark, in place of a camera."""
NEAR_M, FAR_M = 0.05, 1000.0


def marked(sample, camera, frame, size):
    """Three bands of eight black or white bars: three bytes."""
    bits = np.unpackbits(np.array([[sample], [camera], [frame]], np.uint8), axis=1)
    width, height = size
    return np.dstack([bits[np.ix_(np.arange(height) * 3 // height, np.arange(width) * 8 // width)] * 255] * 3)


def marks(pictures):
    """(..., 3): sample, camera and frame."""
    pictures = np.asarray(pictures)
    height, width = pictures.shape[-3:-1]
    rows, columns = (np.arange(3) * 2 + 1) * height // 6, (np.arange(8) * 2 + 1) * width // 16
    return np.packbits(pictures[..., rows[:, None], columns, 1] > 127, axis=-1)[..., 0].astype(int)


def clip_key(number):
    return f"source{number:03d}_0000000"


def portraits(root, lengths, size=(32, 32), per_shard=3, columns=None):
    """A clip of each length. `size` may be a list, and `columns` adds or replaces index columns."""
    root.mkdir(parents=True, exist_ok=True)
    samples, scratch = [], root / "scratch"
    for number, frames in enumerate(lengths):
        size_px = size[number] if isinstance(size, list) else size
        members = {"mp4": _mp4(scratch, number, 0, frames, size_px)}
        normals = (marked(number, NORMALS, frame, size_px) for frame in range(frames))
        planes = ((rgb @ RGB_TO_YUV[:, :3].T + RGB_TO_YUV[:, 3]).round().astype(np.uint8) for rgb in normals)
        write_full_chroma_clip(scratch, (np.ascontiguousarray(yuv.transpose(2, 0, 1)) for yuv in planes), size_px, 19)
        members["normal.mp4"] = scratch.read_bytes()
        _track(frames, size_px).save(scratch)
        row = {"key": clip_key(number), "frames": frames, "width": size_px[0], "height": size_px[1]}
        samples.append((row, members | {"track.npz": scratch.read_bytes()}))
    scratch.unlink()
    return publish(root, "portrait", samples, per_shard, columns)


def scenes(root, count=2, cameras=3, frames=9, size=(64, 40), per_shard=1, columns=None):
    root.mkdir(parents=True, exist_ok=True)
    samples, scratch = [], root / "scratch"
    encoders = {bits: GreyEncoder(size, bits, 30) for bits in (8, 16)}
    for number in range(count):
        members = {}
        for camera in range(cameras):
            members[f"cam{camera:02d}.mp4"] = _mp4(scratch, number, camera, frames, size)
            depth_m, mask = warp_of(camera, frames, size)
            codes = encode_depth(depth_m, NEAR_M, FAR_M)
            greys = {"depth": codes} | ({"warp": codes, "mask": mask * np.uint8(255)} if camera else {})
            for kind, values in greys.items():
                with encoders[8 * values.itemsize].open(scratch) as write:
                    for picture in values:
                        write(picture)
                members[f"cam{camera:02d}.{kind}.mkv"] = scratch.read_bytes()
        intrinsics = np.tile([[50.0, 0, size[0] / 2], [0, 50, size[1] / 2], [0, 0, 1]], (cameras, frames, 1, 1))
        poses = np.tile(np.eye(4), (cameras, frames, 1, 1))
        poses[..., 0, 3], poses[..., 1, 3], poses[..., 2, 3] = number, np.arange(cameras)[:, None], np.arange(frames)
        np.savez(npz := BytesIO(), intrinsics=intrinsics, camera_to_world=poses)
        row = {"key": f"scene{number:03d}", "frames": frames, "width": size[0], "height": size[1], "fps": 25}
        row |= {"cameras": cameras, "depth_near_m": NEAR_M, "depth_far_m": FAR_M}
        samples.append((row, members | {"cameras.npz": npz.getvalue()}))
    scratch.unlink()
    return publish(root, "multicam", samples, per_shard, columns)


def warp_of(camera, frames, size):
    """A slope that recedes, with a hole, and a moving band that the source did not see."""
    frame, row, column = np.indices((frames, size[1], size[0]))
    depth_m = np.where((row < 9) & (column < 9), 0, 1 + camera + 0.2 * frame + 0.05 * column + 0.02 * row)
    return depth_m.astype(np.float32), (depth_m > 0) & (abs(column - 3 * frame - 20) > 2)


def publish(root, kind, samples, per_shard, columns=None):
    """`samples` are pairs of a row and its members."""
    (root / "shards").mkdir(parents=True, exist_ok=True)
    rows, shards = [], []
    for first in range(0, len(samples), per_shard):
        path = f"shards/train-{len(shards):06d}.tar"
        with tarfile.open(root / path, "w", format=tarfile.USTAR_FORMAT) as tar:
            for number, (row, members) in enumerate(samples[first : first + per_shard], first):
                row = {"split": "train", "caption": f"Take {number}" + "." * (number % 4), "shard": path} | row
                row |= {name: values[number] for name, values in (columns or {}).items()}
                facts = {name: value for name, value in row.items() if name != "shard"}
                members, spans = members | {"txt": row["caption"].encode(), "json": json.dumps(facts).encode()}, []
                for name, content in sorted(members.items()):
                    header = tarfile.TarInfo(f"{row['key']}.{name}")
                    header.size = len(content)
                    place = {"offset": tar.offset + tarfile.BLOCKSIZE, "size": len(content)}
                    spans.append({"name": name, "crc32": zlib.crc32(content)} | place)
                    tar.addfile(header, BytesIO(content))
                rows.append(row | {"members": spans, "digest": hashlib.sha256(b"".join(members.values())).hexdigest()})
        content, count = (root / path).read_bytes(), min(per_shard, len(samples) - first)
        digest = hashlib.sha256(content).hexdigest()
        shards.append(ShardEntry(path=path, split="train", samples=count, size_bytes=len(content), sha256=digest))
    facts = {"config": {}, "packages": {}, "models": {}, "splits": {}, "next_shard_number": len(shards)}
    manifest = Manifest(kind=kind, members=sorted(members), shards=shards, **facts).model_dump_json()
    (root / "dataset.json").write_text(manifest)
    table = pa.Table.from_pylist(rows).replace_schema_metadata({MANIFEST_METADATA_KEY: manifest})
    pq.write_table(table, root / "index.parquet")
    return root


def change_index(root, change):
    table = pq.read_table(root / "index.parquet")
    pq.write_table(change(table).replace_schema_metadata(table.schema.metadata), root / "index.parquet")


def multiply(root, count):
    """An index of `count` samples, which share the bytes of those that there are."""
    keys = pa.array([f"{number:016x}_0000000" for number in range(count)])

    def repeated(table):
        table = table.take(np.arange(count) % len(table))
        return table.set_column(table.column_names.index("key"), "key", keys)

    change_index(root, repeated)
    return root


def overwrite(path, offset, content=b"\x5a" * 40):
    with path.open("rb+") as file:
        file.seek(offset)
        file.write(content)


def damage(root, key, member):
    (row,) = (row for row in pq.read_table(root / "index.parquet").to_pylist() if row["key"] == key)
    (span,) = (span for span in row["members"] if span["name"] == member)
    overwrite(root / row["shard"], span["offset"] + span["size"] // 2, b"\x5a" * (span["size"] // 2))


def _mp4(scratch, sample, camera, frames, size):
    write_clip(scratch, (Picture.from_rgb(marked(sample, camera, frame, size)) for frame in range(frames)), size, 18)
    return scratch.read_bytes()


def _track(frames, size):
    counting = np.arange(frames, dtype=np.float32)
    return Track(
        head_model="none",
        identity=np.zeros(2),
        expression=counting[:, None],
        neck=np.zeros((frames, 3)),
        head_to_camera=np.tile(np.eye(4), (frames, 1, 1)),
        intrinsics=np.tile([[50.0, 0, size[0] / 2], [0, 50, size[1] / 2], [0, 0, 1]], (frames, 1, 1)),
        image_size_px=np.array(size, float),
        confidence=np.ones(frames),
        landmarks_px=np.tile(np.array(size) / 2, (frames, 68, 1)),
    )


def contents(batch):
    """For each item: its key, and a checksum of each of its tensors."""
    tensors = [value for name, value in sorted(batch.items()) if hasattr(value, "numpy") and name != "stand_in"]
    return [
        [key, *(zlib.crc32(tensor[place].float().numpy().tobytes()) for tensor in tensors)]
        for place, key in enumerate(batch["key"])
    ]
