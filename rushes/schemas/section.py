"""The base of every config section and record."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """Immutable, and strict about keys, so that a typing error cannot pass for a default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
