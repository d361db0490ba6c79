"""`rushes clips`."""

from functools import partial

from rushes.cli.building import add_footage_arguments, build_footage
from rushes.schemas.config import ClipsConfig

add_arguments = add_footage_arguments
run = partial(build_footage, ClipsConfig)
