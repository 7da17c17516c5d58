"""Which variables hold something that must not be shown, and which parts of their values."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple
from urllib.parse import unquote

_SECRET_NAME = re.compile(
    r"secret|passw|passphrase|credential|(key|token|auth|salt|cookie)(?![a-z])|(?<![a-z])(pass|pw|pin)(?![a-z])|_pwd",
    re.I,
)
# In code, unlike in the environment, most keys are those of a dict or a cache.
_PLAIN_KEY = re.compile(r"(?!.*(api|secret|private|access|signing|encryption|licen[cs]e|master|auth)).*key", re.I)
# These describe the machine, the shell or the build. Their values turn up in ordinary output.
_WELL_KNOWN_NAME = re.compile(
    r"(LANG|LANGUAGE|TZ|USER|USERNAME|LOGNAME|HOST|HOSTNAME|DISPLAY|EDITOR|VISUAL|PAGER|LESS|LS_COLORS|PS\d|.*PATH)"
    r"|(LC|XDG|CONDA|PYENV|VIRTUAL|GITHUB|RUNNER|GIT|PYTEST|AUDITION)_.*|(TERM|PYTHON).*|.*_VERSION"
)
_WORD = r"(?:[A-Z]?[a-z]{1,15}|[A-Z]{1,15})"
_WORDS_OR_NUMBER = re.compile(rf"[\W_]*(?:{_WORD}(?:[._]{_WORD})*|[\d.,]+)[\W_]*")  # `production`, `app.settings`
_STAND_IN = re.compile(r"true|false|none|null|test|testing|root|user|admin|secret|password|postgres|changeme", re.I)
_PASSWORD_INSIDE = re.compile(
    r"://[^\s/:@]*:(?P<in_url>[^\s/]+)@|(?:passw(?:or)?d|pwd|secret|token|key)[\"']?\s*[=:]\s*[\"']?(?P<named>[^\s\"'&;,]+)",
    re.I,
)
_TOKEN = re.compile(r"[\w+=-]{12,}")
_RUN_OF_ALPHANUMERICS = re.compile(r"[A-Za-z\d]{8,}")
_CHANGE_OF_KIND = re.compile(r"(?<=\d)[A-Za-z]|(?<=[A-Za-z])\d|(?<=[a-z])[A-Z]")
# As in a `.env` file, and in TOML, INI, YAML, JSON or Python.
_ASSIGNMENT = re.compile(
    r"""(?:^|[{,])[ \t]*(?:export +)?["']?([\w-]+)["']? *[=:] *(?:"([^"]*)"|'([^']*)'|([^{\n]*?)(?: +#.*)?\r?$)""", re.M
)
SHORTEST = 4  # characters
_SHORTEST_NUMBER = 6  # a shorter one is more likely a limit or a number of seconds
_SHORTEST_UNDER_ANY_NAME = 8


class Secret(NamedTuple):
    name: str  # the variable's, with a slice if it is a part of the value
    text: str
    is_key: bool  # so that a piece of it is secret too. A piece of a URL, such as `https://`, is not


def secrets_in(variables: Mapping[str, str]) -> Iterator[Secret]:
    """Any value is taken for a secret, unless it is plainly ordinary."""
    for name, value in sorted(variables.items(), key=lambda item: (not _SECRET_NAME.search(item[0]), item[0])):
        is_path = value.startswith(("/", "~/", "./"))
        if _SECRET_NAME.search(name):
            if _could_be_a_password(value) and value.lower() not in name.lower():
                yield Secret(name, value, is_key=not ("://" in value or is_path))
        elif is_path or _WELL_KNOWN_NAME.fullmatch(name):
            continue
        elif len(value) >= _SHORTEST_UNDER_ANY_NAME and not is_ordinary(value):
            yield Secret(name, value, is_key=False)
        yield from _parts_of(name, value)


def is_credential(name: str) -> bool:
    """Whether a parameter or an attribute is named like a secret."""
    return bool(_SECRET_NAME.search(name)) and not _PLAIN_KEY.fullmatch(name)


def variables_in(settings: str) -> dict[str, str]:
    return {name: "".join(value) for name, *value in _ASSIGNMENT.findall(settings)}


def is_ordinary(text: str) -> bool:
    return _WORDS_OR_NUMBER.fullmatch(text) is not None


def _parts_of(name: str, value: str) -> Iterator[Secret]:
    """Code takes a URL or a JSON document apart, so what is secret in it must be known by itself too."""
    passwords = [found.span(found.lastgroup or 0) for found in _PASSWORD_INSIDE.finditer(value)]
    tokens = [found.span() for found in _TOKEN.finditer(value) if _looks_random(found[0])]
    for start, end in (*passwords, *tokens):
        part = value[start:end]
        if _could_be_a_password(part):
            label = name if part == value else f"{name}[{start}:{end}]"
            yield Secret(label, part, is_key=True)
            yield Secret(f"{label} unquoted", unquote(part), is_key=True)


def _could_be_a_password(text: str) -> bool:
    shortest = _SHORTEST_NUMBER if text.isdecimal() else SHORTEST
    return len(text.strip()) >= shortest and not _STAND_IN.fullmatch(text)


def _looks_random(text: str) -> bool:
    return any(len(_CHANGE_OF_KIND.findall(run)) >= 3 for run in _RUN_OF_ALPHANUMERICS.findall(text))
