"""Peak memory of a `portrait` worker, and time per second of footage, for 4K and for ever longer files.

Usage: python -m benchmarks.memory TALKING_HEAD_VIDEO [LONGEST_MINUTES]
The video is scaled and looped with ffmpeg. It should be one close-up of at least 15 s, to fill the window.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import rushes
from benchmarks.speed import RUN, quietly, verdict

MAX_WORKER_GB = 1.5
SOURCE_S = 30
# The picture's height and the close-up's within it. A small face needs the most memory: its region is not reduced.
SHAPES = {"4K close": (2160, 2160), "4K wide": (2160, 540), "1080p": (1080, 1080), "720p": (720, 720)}


def measure(label, video, output):
    """A process's record of its peak covers its children: it is that of the largest one."""
    # Two workers, so that the one at work also decodes ahead on the other's core.
    job = subprocess.Popen(
        [RUN, "portrait", video, "-o", output, "--workers", "2", "--set", "caption.backend=none"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(job.pid, 0)
    assert status == 0
    dataset = rushes.open_dataset(output)
    kept_s = sum(dataset.index["frames"].to_pylist()) / 25
    total_s = kept_s + sum(row["end_s"] - row["start_s"] for row in dataset.rejects().to_pylist())
    peak_gb = usage.ru_maxrss * 1024 / 1e9
    print(
        f"{label:<9}{total_s / 60:6.1f} min: {peak_gb:.2f} GB ({verdict(peak_gb < MAX_WORKER_GB)}), "
        f"{(usage.ru_utime + usage.ru_stime) / total_s:.2f} CPU s a second, keeping {kept_s / total_s:.1%}",
        flush=True,
    )


def main(source, longest_minutes="60"):
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for label, (height, subject_height) in SHAPES.items():
            video = scratch / f"{label}.mp4"
            shape = f"scale=-2:{subject_height},pad={height * 16 // 9}:{height}:-1:-1"
            loop = ("-stream_loop", -1, "-i", source, "-t", SOURCE_S)
            quietly("ffmpeg", *loop, "-vf", shape, "-preset", "superfast", video)
            measure(label, video, scratch / label)
        for minutes in (float(longest_minutes) / 10, float(longest_minutes)):
            long = scratch / f"{minutes}.mp4"
            quietly("ffmpeg", "-stream_loop", -1, "-i", video, "-t", minutes * 60, "-c", "copy", long)
            measure(label, long, scratch / f"{minutes}-out")


if __name__ == "__main__":
    main(*sys.argv[1:])
