"""Options of the runners."""

from rushes.schemas.section import Section


class RunnerConfig(Section):
    """Where and how stages run. None of it changes a result, so none is recorded in a dataset."""
