"""What the commands that make videos share."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from rushes.cli.arguments import add_config_arguments
from rushes.cli.wording import printable
from rushes.schemas.config_loading import ConfigT, load_config


def add_generation_arguments(command: ArgumentParser, method: str) -> None:
    command.epilog = "Exit status: 0 finished; 1 failed; 2 bad usage."
    command.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="OUT.mp4",
        help="its conditions go beside it (default: named after the inputs)",
    )
    command.add_argument(
        "--checkpoint",
        type=Path,
        metavar="RUN",
        help=f"a run of `rushes train {method}`, or its weights; without one, only the conditions are written",
    )
    command.add_argument("--conditions-only", action="store_true", help="with a checkpoint's settings, but no sampling")
    command.add_argument("--prompt", metavar="TEXT", help="in place of the VLM's")
    command.add_argument("--overwrite", action="store_true", help="replace an earlier result")
    add_config_arguments(command)


def generation_config(kind: type[ConfigT], options: Namespace, *assignments: str) -> ConfigT:
    overwrite = ["output.overwrite=true"] if options.overwrite else []
    return load_config(kind, options.config, [*options.set, *assignments, *overwrite])


def print_result(video: Path | None, frames: int, prompt: str, *conditions: Path) -> None:
    if video:
        print(printable(f"Wrote {video}: {frames} frames."), printable(f"Prompt: {prompt}"), sep="\n")
    else:
        print(f"Wrote the conditions for {frames} frames. A checkpoint turns them into a video.")
    print("Conditions:", *(printable(str(path)) for path in conditions), sep="\n  ")
