"""Options for reading corpora and lists."""

from rushes.schemas.section import Section


class CorpusConfig(Section):
    """What to take from the inputs."""
