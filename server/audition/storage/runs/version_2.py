"""Read a run of version 2, in which each of a review's functions held its own differences."""

from collections.abc import Iterator
from typing import Any

import msgspec

from audition.model.agreement import CANDIDATE, CURRENT

Fields = dict[str, Any]


def from_version_2(content: bytes) -> bytes:
    """The same run, as version 3 stores it."""
    run = msgspec.json.decode(content, type=Fields)
    for review in filter(None, (candidate.get("review") for candidate in run.get("candidates", ()))):
        functions = review.get("functions", ())
        review["differences"] = _numbered([each for function in functions for each in _differences_in(function)])
        for function in functions:
            function["reason"] = function.pop("cause", "code")
    if agreement := run.get("agreement"):
        agreement["differences"] = {name: _numbered(some) for name, some in agreement.get("differences", {}).items()}
        agreement["disagreements"] = _numbered(agreement.get("disagreements", []), "q")
    return msgspec.json.encode(run | {"format": 3})


def _differences_in(function: Fields) -> Iterator[Fields]:
    for found in function.pop("differences", ()):
        yield {
            "call": found["call"],
            "current": found["results"][CURRENT],
            "candidate": found["results"][CANDIDATE],
            "checks": found.get("checks", {}),
            "function": function["target"],
            "shown_by": function.get("shown_by", []),
            "caught_by": function.get("caught_by", []),
            "is_minor": function.get("is_indirect", False),  # the decision was asked for under another function
        }


def _numbered(asked: list[Fields], letter: str = "d") -> list[Fields]:
    return [fields | {"id": f"{letter}{number}"} for number, fields in enumerate(asked, 1)]
