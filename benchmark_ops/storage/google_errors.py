"""How long Google's clients may try, and what their failures become."""

from collections.abc import Iterator
from contextlib import contextmanager

from google.api_core.exceptions import GoogleAPIError
from google.auth.exceptions import GoogleAuthError
from google.cloud.storage.exceptions import DataCorruption
from requests import RequestException

from benchmark_ops.errors import Unavailable

# Google's clients retry what is worth retrying. This is how long they may go on.
RETRY_SECONDS = 120
CALL_SECONDS = 60  # without a byte from the other side
_FAULTS = (GoogleAPIError, GoogleAuthError, DataCorruption, RequestException, TimeoutError)


@contextmanager
def as_unavailable(address: str) -> Iterator[None]:
    try:
        yield
    except _FAULTS as error:
        raise Unavailable(f"{address}: {str(error) or 'timed out'}") from None
