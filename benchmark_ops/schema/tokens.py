"""The lengths of a language model's prompt and reply."""

from typing import Annotated

from pydantic import Field

MOST_TOKENS = 1_000_000
PROMPT_TOKENS = 128
OUTPUT_TOKENS = 32

Tokens = Annotated[int, Field(ge=1, le=MOST_TOKENS)]
