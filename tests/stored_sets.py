"""Small builds, and what they leave on a disk or in a store."""

import pytest

import rushes
from rushes.schemas.location import location_of
from rushes.storage import objects
from tests.footage import SMALL, scenery, write_video
from tests.s3_server import fresh_store

SETTINGS = SMALL | {"caption": {"backend": "none"}, "shards": {"max_samples": 2}}


def write_footage(folder):
    """Three files of two clips each, one of 2.4 s and one of 2.2 s."""
    for seed in range(3):
        write_video(folder / f"{seed}.mp4", scenery(seed, 60) + scenery(seed + 10, 55))
    return folder


def work_done(inputs, output, kind=rushes.ClipsConfig, **settings):
    """Builds. Gives the number of tasks that each stage did not reuse."""
    summary = rushes.build(inputs, output, kind.model_validate(SETTINGS | settings), workers=1)
    return {name: stage.done - stage.reused for name, stage in summary.stages.items() if stage.done > stage.reused}


def published(folder):
    root = location_of(folder)
    return {name: objects.read_bytes(root / name) for name in objects.listing(root) if not name.startswith("work/")}


def shard_stamps(folder):
    return objects.listing(location_of(folder) / "shards")


def samples_of(folder):
    return {
        sample.key: {span["name"]: sample.read(span["name"]) for span in sample.row["members"]}
        for sample in rushes.open_dataset(folder)
    }


def copied(source, destination):
    source, destination = location_of(source), location_of(destination)
    for name in objects.listing(source):
        objects.write_bytes(destination / name, objects.read_bytes(source / name))
    return destination


def flip_a_byte(place, offset=None):
    content = bytearray(objects.read_bytes(place))
    content[len(content) // 8 if offset is None else offset] ^= 1
    objects.write_bytes(place, bytes(content))


@pytest.fixture(params=["disk", pytest.param("s3", marks=pytest.mark.full)])
def anywhere(request, tmp_path):
    """An output that does not exist yet."""
    if request.param == "disk":
        yield tmp_path / "out"
    else:
        with fresh_store() as store:
            yield location_of(store.url)
