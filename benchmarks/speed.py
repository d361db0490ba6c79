"""Whole commands beside the PySceneDetect + ffmpeg chain, in turns, on the same files. Needs ffmpeg on PATH.

Usage: python -m benchmarks.speed VIDEO_DIR [ROUNDS]
"""

import resource
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from pathlib import Path
from statistics import median

import av
import numpy as np

import rushes
from rushes.media.container import open_container
from rushes.media.source_video import SourceVideo
from rushes.pipelines.runners import default_workers
from rushes.preprocessing.segmenting.framing import CentreFramer
from rushes.schemas.config import VideoConfig

CLIPS_SPEEDUP = 2.0
PORTRAIT_SPEEDUP = 1.0
MAX_PSNR_LOSS_DB = 0.3
MAX_SIZE_RATIO = 1.6
MAX_HELP_S = 0.5
RUN = str(Path(__file__).parents[1] / "run")
FILTERS = "fps=25,crop=ih:ih,scale=512:512"
# Joined files share shots. Dropping those as duplicates would leave less to pack.
PORTRAIT_OPTIONS = ("--set=caption.backend=none", "--set=selection.drop_duplicates=false")


def quietly(*command):
    subprocess.run([str(word) for word in command], check=True, capture_output=True)


def chain(videos, output, encoder="-preset veryfast -crf 18"):
    def cut(video):
        arguments = f"-map 0:v:0 -vf {FILTERS} -c:v libx264 {encoder}"
        scenedetect = Path(sys.executable).with_name("scenedetect")
        quietly(scenedetect, "-i", video, "-o", output, "detect-adaptive", "split-video", "-a", arguments)

    with ThreadPoolExecutor(default_workers()) as pool:
        list(pool.map(cut, videos))


def timed(action):
    """Wall and CPU seconds."""

    def clocks():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return np.array([time.perf_counter(), usage.ru_utime + usage.ru_stime])

    before = clocks()
    action()
    return clocks() - before


def lumas(video):
    with av.open(video) as container:
        for frame in container.decode(video=0):
            yield frame.to_ndarray()[: frame.height].astype(np.float32)


def squared_errors(coded, exact):
    return [((a - b) ** 2).mean() for a, b in zip(coded, exact, strict=True)]


def chain_errors(videos, coded, scratch):
    """Against the same chain with a lossless encoder."""
    chain(videos, scratch / "lossless", "-preset ultrafast -qp 0")
    pairs = ((clip, scratch / "lossless" / clip.name) for clip in sorted(coded.iterdir()))
    return [error for clip, exact in pairs for error in squared_errors(lumas(clip), lumas(exact))]


def our_errors(videos, dataset, scratch):
    """Against ffmpeg's own resampling of each whole file, so a frame out of place would show too."""
    errors = []
    for video in videos:
        raw = scratch / "exact.yuv"
        quietly("ffmpeg", "-y", "-i", video, "-vf", FILTERS, "-pix_fmt", "yuv420p", raw)
        exact = np.memmap(raw, np.uint8, "r").reshape(-1, 768, 512)[:, :512]
        for sample in (sample for sample in dataset if Path(sample.row["source"]).name == video.name):
            start = round(sample.row["start_s"] * 25)
            errors += squared_errors(lumas(BytesIO(sample.read("mp4"))), exact[start : start + sample.row["frames"]])
    return errors


def our_encoder_errors(dataset):
    """Against the pictures that went into the encoder. Only this is fair where ffmpeg leaves colour or shape wrong."""
    errors = []
    for source in sorted(set(dataset.index["source"].to_pylist())):
        framer = CentreFramer(VideoConfig())
        with open_container(Path(source)) as container:
            exact = [framer.keep(tick.picture, None).picture.y for tick in SourceVideo(container).ticks()]
        for sample in (sample for sample in dataset if sample.row["source"] == source):
            start = round(sample.row["start_s"] * 25)
            errors += squared_errors(lumas(BytesIO(sample.read("mp4"))), exact[start : start + sample.row["frames"]])
    return errors


def psnr_db(errors):
    return 10 * np.log10(255**2 / np.mean(errors))


def verdict(is_met):
    return "met" if is_met else "MISSED"


def report_speed(times, scratch):
    for name, rounds in times.items():
        wall_s, cpu_s = np.median(rounds, axis=0)
        print(f"{name:<9}{wall_s:6.1f} s wall {cpu_s:6.1f} s CPU; rounds:", *(f"{wall:.1f}" for wall, _ in rounds))
    for name, target in (("clips", CLIPS_SPEEDUP), ("portrait", PORTRAIT_SPEEDUP)):
        speedup = median(theirs[0] / ours[0] for theirs, ours in zip(times["chain"], times[name], strict=True))
        dataset = rushes.open_dataset(scratch / name)
        kept_s = sum(dataset.index["frames"].to_pylist()) / 25
        lost_s = sum(row["end_s"] - row["start_s"] for row in dataset.rejects().to_pylist())
        print(
            f"{name}: {speedup:.2f} times the chain's speed (target {target}, {verdict(speedup >= target)}), "
            f"keeping {kept_s / (kept_s + lost_s):.1%} of {kept_s + lost_s:.0f} s"
        )


def report_quality(videos, scratch):
    dataset = rushes.open_dataset(scratch / "clips")
    ours, theirs = our_errors(videos, dataset, scratch), chain_errors(videos, scratch / "chain", scratch)
    for reference, errors in (("ffmpeg's resampling", ours), ("its own pictures", our_encoder_errors(dataset))):
        is_met = psnr_db(theirs) - psnr_db(errors) <= MAX_PSNR_LOSS_DB
        print(f"luma PSNR to {reference}: {psnr_db(errors):.2f} dB against {psnr_db(theirs):.2f} ({verdict(is_met)})")
    our_bytes = sum(len(sample.read("mp4")) for sample in dataset) / len(ours)
    ratio = our_bytes / (sum(clip.stat().st_size for clip in (scratch / "chain").iterdir()) / len(theirs))
    print(
        f"size: {our_bytes / 1000:.2f} kB a frame, {ratio:.2f} times the chain's ({verdict(ratio <= MAX_SIZE_RATIO)})"
    )


def main(folder, rounds="3"):
    videos = sorted(Path(folder).glob("*.mp4"))
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        commands = {
            "chain": lambda: chain(videos, scratch / "chain"),
            # The chain keeps black bars, and the pictures are compared with its own.
            "clips": lambda: quietly(RUN, "clips", folder, "-o", scratch / "clips", "--set", "video.remove_bars=false"),
            "portrait": lambda: quietly(RUN, "portrait", folder, "-o", scratch / "portrait", *PORTRAIT_OPTIONS),
        }
        quietly(RUN, "demo", "-o", scratch / "warm-up", "--set", "caption.backend=none")
        times = {name: [] for name in commands}
        for _ in range(int(rounds)):
            for name, command in commands.items():
                shutil.rmtree(scratch / name, ignore_errors=True)
                times[name].append(timed(command))
        report_speed(times, scratch)
        report_quality(videos, scratch)
    help_s = median(timed(lambda: quietly(RUN, "--help"))[0] for _ in range(5))
    print(f"--help: {help_s:.2f} s ({verdict(help_s < MAX_HELP_S)})")


if __name__ == "__main__":
    main(*sys.argv[1:])
