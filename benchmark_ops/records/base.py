"""What every record has in common."""

from pydantic import BaseModel, ConfigDict, JsonValue

# Every stored file carries this. Raise it when an older reader would misread a newer file.
FORMAT = 1

Params = dict[str, JsonValue]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Stored(Record):
    """A record that is a file of its own."""

    format: int = FORMAT
