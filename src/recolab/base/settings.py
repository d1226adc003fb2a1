"""The base of every typed schema for `conf/`."""

from pydantic import BaseModel, ConfigDict


class Settings(BaseModel):
    """Frozen, and a key that the schema does not know is an error."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, defer_build=True, coerce_numbers_to_str=True
    )
