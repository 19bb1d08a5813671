"""A program that runs for as long as a case is measured, and that its trials talk to."""

from typing import Annotated

from pydantic import Field

from benchmark_ops.schema.fields import Duration, Section, Text

VARIABLES = ("port", "url")


class Server(Section):
    command: Annotated[Text, Field(min_length=1)]
    """A script that listens on 127.0.0.1 at `$port`, and stays in the foreground."""
    ready: Annotated[Text, Field(pattern=r"^/[!-~]*$")] | None = None
    """A path that answers with status 200 once it is ready. Without one, an open port will do."""
    timeout: Duration = 600
    """The longest that it may take to get ready."""
