"""What each command does with its parsed arguments."""

from argparse import Namespace

from rushes.schemas.config import ClipsConfig, PortraitConfig
from rushes.schemas.config_loading import load_config
from rushes.schemas.errors import RushesError


def run(options: Namespace) -> int:
    if options.command == "options":
        from rushes.cli.option_reference import option_reference

        print(option_reference(), end="")
        return 0
    return _verify(options) if options.command == "verify" else _build(options)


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
    from rushes.cli.display import showing_progress
    from rushes.cli.summary_text import preview_text, summary_text
    from rushes.pipelines.build import build
    from rushes.pipelines.demo import build_demo
    from rushes.pipelines.preview import preview

    config = load_config(ClipsConfig if options.command == "clips" else PortraitConfig, options.config, options.set)
    is_demo = options.command == "demo"
    if options.dry_run:
        demo_plan = f"Would render a talking head and build {options.output / 'portrait'} from it."
        print(demo_plan if is_demo else preview_text(preview(options.inputs, options.output, config)))
        return 0
    with showing_progress() as progress:
        if is_demo and isinstance(config, PortraitConfig):
            summary = build_demo(options.output, config, options.workers, progress)
        else:
            summary = build(options.inputs, options.output, config, options.workers, progress)
    print(summary_text(summary))
    if not summary.samples:
        raise RushesError("no sample came out; the reasons are above")
    return 0
