"""`rushes options`."""

from argparse import ArgumentParser, Namespace

from rushes.cli.option_reference import option_reference


def add_arguments(command: ArgumentParser) -> None:
    """It has none."""


def run(options: Namespace) -> int:
    print(option_reference(), end="")
    return 0
