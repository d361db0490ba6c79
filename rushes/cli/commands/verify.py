"""`rushes verify`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(command: ArgumentParser) -> None:
    command.add_argument("folder", type=Path, metavar="DIR")
    command.add_argument("--decode", action="store_true", help="also decode every frame")


def run(options: Namespace) -> int:
    from rushes.shards.dataset import open_dataset
    from rushes.shards.verify import verify

    if faults := verify(options.folder, options.decode):
        advice = "To have a shard made again, delete it and run the command that built it."
        print(*faults, f"{options.folder} is damaged: {len(faults)} fault(s). {advice}", sep="\n")
        return 1
    dataset = open_dataset(options.folder)
    print(f"{options.folder} is sound: {len(dataset)} samples in {len(dataset.manifest.shards)} shard(s).")
    return 0
