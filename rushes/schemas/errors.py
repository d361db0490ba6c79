"""Errors whose message is meant for the user, and is shown without a traceback."""


class RushesError(Exception):
    """The command failed (exit 1)."""


class UsageError(RushesError):
    """The command line or the config is wrong (exit 2)."""


class SetupError(RushesError):
    """A package, model or device is missing. Never the fault of an input."""


class DatasetError(RushesError):
    """A folder is not a dataset that this release can read."""
