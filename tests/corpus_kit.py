"""Small corpora in the layouts of the real ones."""

import json

import numpy as np

from rushes.preprocessing.sources import find_sources
from rushes.schemas.corpus_config import CorpusConfig

CENTRE, SIDE = "222200037", "222200042"
CLIP = "Clip+-1Jouc19Ixo+P0+C1+F100-160"
WORLD_TO_CAMERA = [[0, -1, 0, 0.1], [1, 0, 0, 0.2], [0, 0, 1, 1.0], [0, 0, 0, 1]]
INTRINSICS = [[8000, 0, 1100], [0, 8000, 1604], [0, 0, 1]]


def put(path, content=None):
    """Listing decodes nothing, so any bytes will do for footage. Each file's are its own."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        np.save(path, content)
    elif isinstance(content, bytes):
        path.write_bytes(content)
    else:
        path.write_text(json.dumps(content) if isinstance(content, dict) else content or str(path), encoding="utf-8")
    return path


def put_frames(folder, numbers=range(6), name="{:08d}.png"):
    for number in numbers:
        put(folder / name.format(number))
    return folder


def found_in(*inputs, work=None, **options):
    return find_sources(inputs, CorpusConfig(**options), work)


def by_name(found):
    return {source.labels.name: source for source in found.sources}


def put_hdtf_annotations(folder, times, crops, height):
    put(folder / "WDA_video_url.txt", "AdaLovelace0 https://www.youtube.com/watch?v=abcdefghijk&t=6s\n")
    put(folder / "WDA_annotion_time.txt", f"AdaLovelace0.mp4 {times}\n")
    put(folder / "WDA_resolution.txt", f"AdaLovelace0.mp4 {height}\n")
    put(folder / "WDA_crop_wh.txt", "".join(f"AdaLovelace0_{index}.mp4 {crop}\n" for index, crop in crops.items()))


def put_vfhq_meta(folder, name=CLIP, rate=30, height=1080, crop="600 100 1400 900"):
    header = (
        f"Video : {name.split('+')[1]}\nH : {height}\nW : 1920\nFPS : {rate}\n\n\nFRAME INDEX X0 Y0 X1 Y1 [Landmarks]\n"
    )
    return put(folder / f"{name}.txt", f"{header}00000101 0 700 200 300 400 1 2 3 4 5 6 7 8 9 10\nCROP_BBOX : {crop}\n")


def camera_params():
    return {"intrinsics": INTRINSICS, "world_2_cam": {CENTRE: WORLD_TO_CAMERA, SIDE: np.eye(4).tolist()}}


def celebv_clip(youtube_id="M2Ohb0FAaJU", start=1.0, end=4.0, box=(0.1, 0.7, 0.3, 0.8), unit="sec"):
    return {
        "ytb_id": youtube_id,
        "duration": {f"start_{unit}": start, f"end_{unit}": end},
        "bbox": dict(zip(("top", "bottom", "left", "right"), box, strict=True)),
    }
