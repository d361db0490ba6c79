"""A clip as a sample: its members, and its row of the index."""

import json
import os
from pathlib import Path
from typing import Any

from rushes.schemas.config import VideoConfig
from rushes.schemas.conventions import FPS
from rushes.schemas.records import Clip, Sample, StoredFile
from rushes.storage.files import digest_of


def path_text(path: Path | str) -> str:
    """Parquet and JSON hold only Unicode, and a file name need not be."""
    return os.fsencode(path).decode(errors="backslashreplace")


def sample_of(clip: Clip, source: Path, video: VideoConfig) -> tuple[Sample, dict[str, Any]]:
    """The row lacks only the sample's place in a shard."""
    facts = {
        "key": clip.key,
        "source_key": clip.source_key,
        "start_s": clip.start_s,
        "end_s": clip.end_s,
        "frames": clip.frames,
        "width": video.width,
        "height": video.height,
        "caption": clip.caption,
        "appearance": clip.appearance,
        "motion": clip.motion,
        "scores": clip.scores,
    }
    # Shards name only the file, so they neither change when footage moves nor show the builder's folders.
    extras = {"source": path_text(source.name), "fps": FPS, "crop": clip.crop.model_dump(), "has_sound": clip.has_sound}
    members: dict[str, StoredFile | str | None] = {
        "json": json.dumps(facts | extras, sort_keys=True),
        "txt": clip.caption,
        "mp4": clip.video,
        "normal.mp4": clip.normal_video,
        "track.npz": clip.track,
    }
    sample = Sample(key=clip.key, members={name: member for name, member in members.items() if member is not None})
    digest = digest_of({name: item if isinstance(item, str) else item.sha256 for name, item in sample.members.items()})
    return sample, facts | {"source": path_text(source), "digest": digest}
