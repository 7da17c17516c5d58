"""Where results that look alike differ."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from audition.present.escape import one_line
from audition.python.text import same_start

_PIECES = re.compile(r"\w{1,12}|.")  # whole words are marked, but not the whole of a long id
_MAX_LENGTH = 2_000


class Contrast(NamedTuple):
    """A result on one line, around the part that tells it from the most similar of the others."""

    before: str
    differing: str
    after: str

    @property
    def text(self) -> str:
        return "".join(self)

    def brief(self, limit: int) -> str:
        """If it must be cut, the differing part stays."""
        if len(self.text) <= limit:
            return self.text
        context = max(limit // 4, (limit - len(self.differing)) // 2, limit - len(self.differing + self.after) - 1)
        start = self.before if len(self.before) <= context else f"…{self.before[-context:]}"
        return one_line(start + self.differing + self.after, limit)


def contrasted(results: Sequence[str]) -> list[Contrast]:
    pieces = [_PIECES.findall(one_line(result, _MAX_LENGTH)) for result in results]
    return [
        min(
            (_against(result, other) for other in pieces if other != result),
            key=lambda contrast: len(contrast.differing),
            default=Contrast("".join(result), "", ""),
        )
        for result in pieces
    ]


def _against(result: list[str], other: list[str]) -> Contrast:
    start = same_start(result, other)
    end = len(result) - same_start(result[start:][::-1], other[start:][::-1])
    return Contrast("".join(result[:start]), "".join(result[start:end]), "".join(result[end:]))
