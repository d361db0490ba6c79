"""`rushes portrait`."""

from functools import partial

from rushes.cli.building import add_footage_arguments, build_footage
from rushes.schemas.config import PortraitConfig

add_arguments = add_footage_arguments
run = partial(build_footage, PortraitConfig)
