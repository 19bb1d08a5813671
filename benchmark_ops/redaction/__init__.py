"""Keeps secrets out of everything that is stored or shown."""

from benchmark_ops.redaction.credentials import WITHHELD, without_credentials
from benchmark_ops.redaction.names import ALSO_WITHHOLD, is_credential, is_secret
from benchmark_ops.redaction.recording import comparable_variables, is_recorded, recorded_variables
from benchmark_ops.redaction.scrubbing import (
    LONGEST_FRAGMENT,
    after_cut,
    before_cut,
    credentials_in,
    in_each_text,
    last_part,
    remember,
    scrub,
    secrets_in,
    shortened,
    withhold,
    withhold_labels,
    without,
)

__all__ = [
    "ALSO_WITHHOLD",
    "LONGEST_FRAGMENT",
    "WITHHELD",
    "after_cut",
    "before_cut",
    "comparable_variables",
    "credentials_in",
    "in_each_text",
    "is_credential",
    "is_recorded",
    "is_secret",
    "last_part",
    "recorded_variables",
    "remember",
    "scrub",
    "secrets_in",
    "shortened",
    "withhold",
    "withhold_labels",
    "without",
    "without_credentials",
]
