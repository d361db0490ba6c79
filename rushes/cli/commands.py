"""What each command does with its parsed arguments."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from rushes.schemas.config import ClipsConfig, PortraitConfig
from rushes.schemas.config_loading import load_config
from rushes.schemas.errors import RushesError, SetupError

if TYPE_CHECKING:
    from rushes.pipelines.progress import Progress
    from rushes.pipelines.summary import Summary

MULTICAM_FLAGS = {
    "scenes": "scenes.count",
    "seed": "scenes.seed",
    "renderer": "render.backend",
    "assets": "render.assets",
}


def run(options: Namespace) -> int:
    if options.command == "options":
        from rushes.cli.option_reference import option_reference

        print(option_reference(), end="")
        return 0
    if options.command == "doctor":
        from rushes.cli.doctor import run_doctor

        return run_doctor(options)
    return {"verify": _verify, "multicam": _multicam, "demo": _demo}.get(options.command, _build)(options)


def _verify(options: Namespace) -> int:
    from rushes.shards.dataset import open_dataset
    from rushes.shards.verify import verify

    if faults := verify(options.folder, options.decode):
        advice = "To have a shard made again, delete it and run the command that built it."
        print(*faults, f"{options.folder} is damaged: {len(faults)} fault(s). {advice}", sep="\n")
        return 1
    dataset = open_dataset(options.folder)
    print(f"{options.folder} is sound: {len(dataset)} samples in {len(dataset.manifest.shards)} shard(s).")
    return 0


def _build(options: Namespace) -> int:
    from rushes.cli.summary_text import preview_text
    from rushes.pipelines.build import build
    from rushes.pipelines.preview import preview

    config = load_config(ClipsConfig if options.command == "clips" else PortraitConfig, options.config, options.set)
    if options.dry_run:
        print(preview_text(preview(options.inputs, options.output, config)))
    else:
        _report(partial(build, options.inputs, options.output, config, options.workers))
    return 0


def _multicam(options: Namespace) -> int:
    from rushes.cli.summary_text import scene_preview_text
    from rushes.pipelines.multicam import build_multicam
    from rushes.pipelines.scene_preview import preview_scenes
    from rushes.schemas.multicam_config import MulticamConfig

    given = {name: getattr(options, flag) for flag, name in MULTICAM_FLAGS.items()}
    flags = [f"{name}={value}" for name, value in given.items() if value is not None]
    config = load_config(MulticamConfig, options.config, [*options.set, *flags])
    if options.dry_run:
        print(scene_preview_text(preview_scenes(options.output, config)))
    else:
        _report(partial(build_multicam, options.output, config, options.workers))
    return 0


def _demo(options: Namespace) -> int:
    from rushes.pipelines.demo import build_demo, build_demo_scene
    from rushes.pipelines.multicam import require_renderer

    config = load_config(PortraitConfig, options.config, options.set)
    portrait, multicam = options.output / "portrait", options.output / "multicam"
    if options.dry_run:
        print(f"Would render a talking head and build {portrait} from it, then a small scene in {multicam}.")
        return 0
    _report(partial(build_demo, options.output, config, options.workers))
    try:
        require_renderer()
    except SetupError as missing:
        print(f"{multicam} was not built. {missing}")
    else:
        _report(partial(build_demo_scene, options.output, config, options.workers))
    return 0


def _report(build: Callable[["Progress"], "Summary"]) -> None:
    from rushes.cli.display import showing_progress
    from rushes.cli.summary_text import summary_text

    with showing_progress() as progress:
        summary = build(progress)
    print(summary_text(summary))
    if not summary.samples:
        raise RushesError("no sample came out; the reasons are above")
