"""Short names for stored things."""

import hashlib
import json


def canonical_json(value: object) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def short_digest(value: object) -> str:
    """Return 16 hex digits that are the same for equal JSON data. Stored names depend on them."""
    return hashlib.sha256(canonical_json(value).encode()).hexdigest()[:16]
