"""What a zip or gzip archive holds, such as a spreadsheet's XML.

An archive's own bytes hold the time, and noise in compressed bytes hides any difference beside it.
"""

from __future__ import annotations

import contextlib
import zlib
from collections.abc import Iterator
from io import BytesIO
from zipfile import ZipFile

from .atoms import view_of_atom
from .masks import masked
from .messages import GZIP, ZIP, View

_MAX_BYTES, _MAX_MEMBERS = 2_000_000, 200
_ZIP_START, _GZIP_START = b"PK\x03\x04", b"\x1f\x8b\x08"
_GZIP_FORMAT = 16 + zlib.MAX_WBITS


def parts_of(data: bytes) -> dict[str, View]:
    """By the code that reads each. Nothing for other bytes, or for an archive that is broken, encrypted or large."""
    if data.startswith((_ZIP_START, _GZIP_START)):
        with contextlib.suppress(Exception):  # `zipfile` has many errors, and the bytes are compared in any case
            return dict(_in_zip(data) if data.startswith(_ZIP_START) else _in_gzip(data))
    return {}


def _in_zip(data: bytes) -> Iterator[tuple[str, View]]:
    with ZipFile(BytesIO(data)) as archive:
        members = archive.infolist()
        if len(members) <= _MAX_MEMBERS and sum(member.file_size for member in members) <= _MAX_BYTES:
            yield f"{ZIP}.namelist()", ["items", "list", list(map(view_of_atom, archive.namelist()))]
            yield from (_as_text(f"{ZIP}.read({masked(name)!r})", archive.read(name)) for name in archive.namelist())


def _in_gzip(data: bytes) -> Iterator[tuple[str, View]]:
    reader = zlib.decompressobj(_GZIP_FORMAT)
    content = reader.decompress(data, _MAX_BYTES)
    if reader.eof and not reader.unused_data:
        yield _as_text(GZIP, content)


def _as_text(code: str, content: bytes) -> tuple[str, View]:
    """Noise is masked word by word, which only a text has."""
    try:
        return f"{code}.decode()", view_of_atom(content.decode())
    except UnicodeDecodeError:
        return code, view_of_atom(content)
