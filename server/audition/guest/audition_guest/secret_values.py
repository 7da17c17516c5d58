"""Hide the values of variables in a text. Audition and the guest both do so, before they clip it.

Each mask says which variable it stands for, which part of it and in which encoding. So two texts that differ still
differ once they are masked.
"""

from __future__ import annotations

import base64
import functools
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple
from urllib.parse import quote, quote_plus

from . import channel
from .secret_names import SHORTEST, is_ordinary, secrets_in, variables_in
from .unpatched import exists, open_file, path

_OPENING, _CLOSING = "\u2039$", "\u203a"
_WHOLE_VARIABLE = re.compile(rf"{re.escape(_OPENING)}(\w+){_CLOSING}")
_SHORTEST_PIECE = 8
_ELLIPSIS = "..."  # with which pytest and `reprlib` replace the middle of a long value


class _Form(NamedTuple):
    """One way in which a secret may be written."""

    name: str
    text: str
    is_key: bool
    is_word: bool  # so that it may well be a part of some other word


class Secrets:
    def __init__(self, variables: Mapping[str, str], private_files: Iterable[str] = ()) -> None:
        """`private_files` are `.env` files and other local settings, from which the project may load more."""
        secrets = list(secrets_in(variables))
        for file in filter(exists, private_files):
            with open_file(file, encoding="utf-8", errors="replace") as opened:
                found = list(secrets_in(variables_in(opened.read())))
            if ".env" not in path.basename(file):  # such a file has much else, so only what looks like a key counts
                found = [secret for secret in found if secret.is_key]
            secrets += [secret._replace(name=f"{secret.name} of {path.basename(file)}") for secret in found]
        forms: dict[str, _Form] = {}
        for name, text, is_key in secrets:
            for encoding, encoded in _encodings(text):
                is_word = not encoding and len(text) < _SHORTEST_PIECE
                earlier = forms.get(encoded, _Form(name + encoding, encoded, is_key, is_word))
                forms[encoded] = earlier._replace(is_key=is_key or earlier.is_key)
            if is_key:  # the search tries a list in a text's place. A piece of such a list is like any other list
                listed = repr(list(text))[1:-1]
                forms.setdefault(listed, _Form(f"{name} as a list", listed, is_key=False, is_word=False))
        self.numbers = {int(text) for text in forms if re.fullmatch(r"[1-9][0-9]{5,30}", text)}
        # For every few characters in a row, the forms that have them, and where they first do.
        self._places: dict[str, dict[_Form, int]] = {}
        for form in forms.values():
            for offset in range(len(form.text) - SHORTEST + 1):
                self._places.setdefault(form.text[offset : offset + SHORTEST], {}).setdefault(form, offset)

    def hide(self, text: str) -> str:
        if not self._places:
            return text
        starts = [at for at in range(len(text) - SHORTEST + 1) if text[at : at + SHORTEST] in self._places]
        pieces, done = [], 0
        for start in starts:
            if start >= done and (found := max(self._matches(text, start), key=_best, default=None)):
                length, mask = found
                pieces += [text[done:start], mask]
                done = start + length
        return "".join(pieces) + text[done:]

    def _matches(self, text: str, start: int) -> Iterator[tuple[int, str]]:
        """The length and the mask of each secret, or piece of one, that begins there."""
        for form, offset in self._places[text[start : start + SHORTEST]].items():
            piece = _shared_start(form.text[offset:], text[start : start + len(form.text)])
            end = start + len(piece)
            if piece == form.text:
                if not (form.is_word and _is_inside_a_word(text, start, end)):
                    yield len(piece), f"{_OPENING}{form.name}{_CLOSING}"
                continue
            is_its_start = offset == 0 and text.startswith(_ELLIPSIS, end)
            is_its_end = form.text.endswith(piece) and text.endswith(_ELLIPSIS, 0, start)
            is_telling = form.is_key and len(piece) >= _SHORTEST_PIECE and not is_ordinary(piece)
            if is_its_start or is_its_end or is_telling:
                yield len(piece), f"{_OPENING}{form.name}[{offset}:{offset + len(piece)}]{_CLOSING}"


@functools.cache
def of_this_process() -> Secrets:
    """For the guest. What a test itself puts into a variable is no secret."""
    return Secrets(channel.STARTING_VARIABLES, channel.read("private_files.json") if channel.FOLDER else ())


def hidden(text: str) -> str:
    """For the guest."""
    return of_this_process().hide(text)


def as_code(text: str) -> str | None:
    """An expression for the text, which reads each hidden variable through `os`. None if it has any other mask."""
    pieces = _WHOLE_VARIABLE.split(text)  # texts and names by turns
    if any(_OPENING[0] in piece for piece in pieces):
        return None
    if len(pieces) == 1:
        return repr(text)
    if len(pieces) == 3 and not (pieces[0] or pieces[2]):
        return f"os.environ[{pieces[1]!r}]"
    parts = (f"{{os.environ[{piece!r}]}}" if place % 2 else _in_f_string(piece) for place, piece in enumerate(pieces))
    return f'f"{"".join(parts)}"'


def _in_f_string(text: str) -> str:
    escaped = "".join(repr(character)[1:-1] for character in text)
    return escaped.replace('"', '\\"').replace("{", "{{").replace("}", "}}")


def _best(match: tuple[int, str]) -> tuple[int, int]:
    """The longest match, and then the plainest mask."""
    length, mask = match
    return length, -len(mask)


def _shared_start(one: str, other: str) -> str:
    unlike = (place for place, (ours, theirs) in enumerate(zip(one, other)) if ours != theirs)
    return one[: next(unlike, len(other))]


def _is_inside_a_word(text: str, start: int, end: int) -> bool:
    before = "" if text.endswith(("\\n", "\\t"), 0, start) else text[start - 1 : start]
    return before.isalpha() or text[end : end + 1].isalpha()


def _encodings(text: str) -> Iterator[tuple[str, str]]:
    data = text.encode("utf-8", "replace")
    yield "", text
    yield " stripped", text.strip()
    yield " as repr", repr(text)[1:-1]
    yield " as bytes", repr(data)[2:-1]
    yield " as JSON", json.dumps(text)[1:-1]
    yield " in a URL", quote(data, safe="")
    yield " in a path", quote(data)
    yield " in a form", quote_plus(data)
    yield " in hex", data.hex()
    if not is_ordinary(text):
        yield " in upper case", text.upper()
        yield " in lower case", text.lower()
    # Base64 writes three bytes at a time, so what precedes the secret, such as `user:`, shifts it in one of three ways.
    for shift in range(3):
        # The characters at either end have bits of the neighbours too.
        own = slice((shift * 8 + 5) // 6, (shift + len(data)) * 8 // 6)
        shifted = f"+{shift}" if shift else ""
        yield f" in base64{shifted}", base64.b64encode(bytes(shift) + data).decode()[own]
        yield f" in base64url{shifted}", base64.urlsafe_b64encode(bytes(shift) + data).decode()[own]
