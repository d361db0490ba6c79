"""Options that choose among finished clips."""

from rushes.schemas.section import Section


class SelectionConfig(Section):
    """Which clips go into the dataset."""


class FootageSplitsConfig(Section):
    """Which are held out."""
