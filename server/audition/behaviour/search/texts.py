"""New texts from known ones."""

import random
import re
from collections.abc import Callable, Sequence
from typing import Any

from audition.behaviour.search import patterns
from audition.behaviour.search.hints import Hints

_ALPHABETS = ("abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789")
# Where the methods of `str` and the classes of `re` part ways: blanks, line ends, signs, and other scripts.
AWKWARD = (*" \n\t_-+.,:/\\\"'=#%*0", "\r\n", "\r", "\x0c", "\u00e9", "\u00df", "\u00b2", "\u0663", "\u4e2d")
_PIECES = re.compile(r"[^\W_]+|.", re.S)
_LONGEST = 2_000


def rearranged(items: list[Any], new: Callable[[], Any], chance: random.Random) -> list[Any]:
    """The items with one added, replaced, repeated or removed; or shuffled, cut, or made anew."""
    start, end = sorted(chance.randint(0, len(items)) for _ in range(2))
    at = chance.randint(0, len(items))
    ways: tuple[Callable[[], list[Any]], ...] = (
        lambda: [new() for _ in range(chance.randint(1, 6))],
        lambda: [*items[:at], new(), *items[at:]],
        lambda: [*items[:at], new(), *items[at:]],
        lambda: [*items[:at], new(), *items[at + 1 :]],
        lambda: [*items[:at], new(), *items[at + 1 :]],
        lambda: [*items[: at + 1], *items[at:]],
        lambda: items[:at] + items[at + 1 :],
        lambda: items[start:end],
        lambda: chance.sample(items, len(items)),
    )
    return chance.choice(ways if items else ways[:1])()


class Texts:
    def __init__(self, hints: Hints, chance: random.Random, tries_unusual: bool) -> None:
        """Without `tries_unusual`, new texts have only the kinds of character that known texts and the code have."""
        self._hints, self._chance, self._tries_unusual = hints, chance, tries_unusual

    def varied(self, text: str, known: Sequence[str], number: Callable[[int], float]) -> str:
        pick, roll = self._chance.choice, self._chance.random
        others = [other for other in known if other] or [text or "a"]
        if (numerals := list(re.finditer(r"[0-9]{1,15}", text))) and roll() < 0.2:
            found = pick(numerals)
            numeral = pick(
                (str(abs(int(number(int(found[0]))))).zfill(len(found[0]) * (found[0][0] == "0")),) * 4
                + (f"0{found[0]}", found[0] * 2)
                + ("0",) * 2 * self._tries_unusual  # where `if n` and `if n is not None` part
            )
            return text[: found.start()] + numeral + text[found.end() :]
        if "\n" in text.strip() and roll() < 0.6:
            return "".join(rearranged(text.splitlines(True), lambda: pick(pick(others).splitlines(True)), self._chance))
        if self._hints.patterns and roll() < 0.2:
            return self._put(text, patterns.sample(pick(self._hints.patterns), self._chance), whole=0.6)
        if self._tries_unusual and roll() < 0.25:
            return self._put(text, pick(AWKWARD)) if roll() < 0.8 else self._stretched(text)
        if roll() < 0.2:
            return self._put(text, pick(self._hints.texts), whole=0.25)
        if roll() < 0.1:
            return pick(
                (text.swapcase(), text.title(), text.upper(), text.lower(), text + text[::-1], text + pick(others), "")
            )
        if len(pieces := _PIECES.findall(text)) > 1 and roll() < 0.5:
            if " " in text and roll() < 0.6:
                return " ".join(rearranged(text.split(" "), lambda: pick(pick(others).split(" ")), self._chance))
            return "".join(rearranged(pieces, lambda: pick(_PIECES.findall(pick(others))), self._chance))
        return "".join(rearranged(list(text), lambda: self._character_like(pick(pick(others))), self._chance))

    def _character_like(self, like: str) -> str:
        pick = self._chance.choice
        kin = next((letters for letters in _ALPHABETS if like in letters), like)
        return pick((like, like, like, pick(kin), pick(kin), like.swapcase(), pick(pick(self._hints.texts)), " "))

    def _put(self, text: str, piece: str, whole: float = 0.05) -> str:
        """Put `piece` at an end of the text, inside it, or in place of a word, a character or the whole."""
        if self._chance.random() < whole or not text:
            return piece
        at, word = self._chance.randrange(len(text)), self._chance.choice(list(_PIECES.finditer(text)))
        spans = ((len(text), len(text)), (len(text) - 1, len(text)), (0, 0), (at, at), (at, at + 1), word.span())
        start, end = self._chance.choice((spans[0], *spans))
        return text[:start] + piece + text[end:]

    def _stretched(self, text: str) -> str:
        """Bring the text to about a length that the code names, by repeating a part of it."""
        length = int(self._chance.choice([*self._hints.numbers, 20, 300])) + self._chance.choice((-1, 0, 1, 2))
        start, end = sorted(self._chance.randint(0, len(text)) for _ in range(2))
        part = self._chance.choice((text[start:end], text[start : start + 1])) or "a"
        missing = min(length, _LONGEST) - len(text)
        return text[:start] + (part * missing)[:missing] + text[start:] if missing > 0 else text[: max(length, 0)]
