"""`rushes export`."""

from argparse import ArgumentParser, Namespace

from rushes.cli.arguments import at_least_one
from rushes.schemas.conventions import SPLITS
from rushes.schemas.errors import RushesError
from rushes.trainers.exports.export import FORMATS, export


def add_arguments(command: ArgumentParser) -> None:
    command.add_argument("dataset", metavar="DIR", help="the dataset's folder or URL")
    command.add_argument("-o", "--output", required=True, metavar="OUT", help="a new folder, or an earlier export")
    command.add_argument("--format", required=True, choices=FORMATS, help="whose layout")
    command.add_argument("--split", choices=SPLITS, help="which samples (default: train; hub takes all)")
    command.add_argument("--workers", type=at_least_one, metavar="N", help="threads (default: one per core, up to 8)")


def run(options: Namespace) -> int:
    exported = export(options.dataset, options.output, options.format, options.split, options.workers)
    print(f"{options.output} holds {exported.rows} {'shard(s)' if options.format == 'hub' else 'video(s)'}.")
    if exported.damaged:
        listed = "\n".join(exported.damaged)
        raise RushesError(f"left out as damaged:\n{listed}\nRun the command that built the dataset to repair it.")
    print(exported.advice)
    return 0
