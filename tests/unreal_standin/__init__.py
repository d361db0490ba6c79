"""A stand-in for the Unreal editor: a process that runs our real scripts against a strict `unreal` module.

It imports nothing from `rushes`, so that a mistake in our axes or units cannot cancel itself out.
"""

from .installation import ANIMATIONS, CHARACTERS, LEVELS, StandIn

__all__ = ["ANIMATIONS", "CHARACTERS", "LEVELS", "StandIn"]
