"""The command line. Nothing heavy is imported until a command runs, so help is immediate."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import rushes
from rushes.schemas.errors import RushesError, UsageError

EXIT_CODES = "Exit status: 0 finished, with any rejected inputs listed; 1 failed, or no sample came out; 2 bad usage."


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        from rushes.cli import commands

        return commands.run(options)
    except (RushesError, OSError) as error:
        print(f"rushes: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        print("rushes: stopped. Run the same command again to go on.", file=sys.stderr)
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="rushes", description="Build training sets for controllable video diffusion.", epilog=EXIT_CODES
    )
    parser.add_argument("--version", action="version", version=f"rushes {rushes.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    for name, summary in {
        "portrait": "Turn footage into 25 fps face clips with 3D tracks, normal maps and captions.",
        "clips": "Turn any footage into centre-cropped 25 fps clips.",
        "multicam": "Render scenes from several cameras at once, with depth, warped depth, masks and captions.",
        "demo": "Build small DIR/portrait and DIR/multicam sets from generated input. Needs no files.",
    }.items():
        builder = add(name, summary)
        builder.epilog = f"Running a command again resumes it. {EXIT_CODES}"
        if name in ("portrait", "clips"):
            builder.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="a video file or a folder")
        builder.add_argument("-o", "--output", required=True, type=Path, metavar="DIR", help="the dataset's folder")
        if name == "multicam":
            builder.add_argument("--scenes", type=_at_least_one, metavar="N", help="how many (default: 10)")
            builder.add_argument("--seed", type=int, metavar="S", help="settles every scene (default: 0)")
            builder.add_argument("--renderer", choices=["gl", "unreal"], help="OpenGL (default), or an Unreal project")
            builder.add_argument("--assets", type=Path, metavar="DIR", help="your glTF characters, props and HDRIs")
        _add_config_arguments(builder)
        builder.add_argument("--runner", choices=["local"], default="local", help="where the stages run")
        builder.add_argument("--workers", type=_at_least_one, metavar="N", help="processes (default: one per core)")
        builder.add_argument("--dry-run", action="store_true", help="check options and list the work; write nothing")

    verify = add("verify", "Check a dataset's checksums, index and samples. Exits with 1 on damage.")
    verify.add_argument("folder", type=Path, metavar="DIR")
    verify.add_argument("--decode", action="store_true", help="also decode every frame")
    doctor = add("doctor", "Check what is installed, and say how to mend what is not. Exits with 1 on a fault.")
    _add_config_arguments(doctor)
    doctor.add_argument("--calibrate", action="store_true", help="also render a known scene in Unreal and measure it")
    add("options", "List every option of --set and --config.")
    return parser


def _add_config_arguments(command: argparse.ArgumentParser) -> None:
    command.add_argument("--config", type=Path, metavar="FILE.yaml", help="options; see `rushes options`")
    command.add_argument(
        "--set", action="append", default=[], metavar="SECTION.KEY=VALUE", help="one option; may be repeated"
    )


def _at_least_one(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)
