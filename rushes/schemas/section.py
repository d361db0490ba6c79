"""The base of every config section and record."""

from pydantic import BaseModel, BeforeValidator, ConfigDict

CommaSeparated = BeforeValidator(
    lambda value: [name.strip() for name in value.split(",") if name.strip()] if isinstance(value, str) else value
)


class Section(BaseModel):
    """Immutable, and strict about keys, so that a typing error cannot pass for a default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
