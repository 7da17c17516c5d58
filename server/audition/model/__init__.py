"""Frozen values that the other packages pass to each other."""

import hashlib

import msgspec


class Value(msgspec.Struct, frozen=True):
    """Immutable, comparable, and stored as JSON. A field added later needs a default, so that older runs still open."""


def digest(content: str | bytes) -> str:
    """SHA-256 in hex; text is taken as UTF-8."""
    return hashlib.sha256(content.encode(errors="replace") if isinstance(content, str) else content).hexdigest()
