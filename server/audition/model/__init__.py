"""Frozen values that the other packages pass to each other."""

import hashlib
from datetime import UTC, datetime

import msgspec


class Value(msgspec.Struct, frozen=True):
    """Immutable and comparable. Those that a `Run` holds are also stored: see `storage/runs/codec.py`."""


def digest(content: str | bytes) -> str:
    """SHA-256 in hex; text is taken as UTF-8."""
    return hashlib.sha256(content.encode(errors="replace") if isinstance(content, str) else content).hexdigest()


def now() -> str:
    """ISO 8601 in UTC, which sorts as text."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
