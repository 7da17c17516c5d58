"""Texts that a regular expression matches, or very nearly does. They lean to the edges of what it allows."""

import functools
import importlib
import random
import re
import warnings
from typing import Any

# Python's own reading of a pattern. No library that samples patterns can be told to favour their edges.
_parser: Any = importlib.import_module("re._parser")
_CATEGORIES = {"DIGIT": "0123456789019\u0663", "WORD": "abzAZ09_\u00e9", "SPACE": "  \t\n"}
_ANY = "ab1 .-/"
_LONGEST_REPEAT = 300


def sample(pattern: str, chance: random.Random) -> str:
    """Empty for a text that is no pattern."""
    return _sequence(_parsed(pattern), chance, {})


@functools.lru_cache(maxsize=256)
def _parsed(pattern: str) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return _parser.parse(pattern, re.VERBOSE if "\n" in pattern else 0)
        except (re.error, OverflowError, RecursionError):
            return ()


def _sequence(parts: Any, chance: random.Random, groups: dict[int, str]) -> str:
    return "".join(_part(str(kind), content, chance, groups) for kind, content in parts)[:2_000]


def _part(kind: str, content: Any, chance: random.Random, groups: dict[int, str]) -> str:
    match kind:
        case "LITERAL":
            return chr(content)
        case "RANGE":
            return chr(chance.choice((*content, chance.randint(*content)))).encode(errors="ignore").decode()
        case "CATEGORY":
            return chance.choice(_CATEGORIES.get(str(content).removeprefix("CATEGORY_"), _ANY))
        case "IN" if str(content[0][0]) != "NEGATE":
            return _sequence([chance.choice(content)], chance, groups)
        case "ANY" | "NOT_LITERAL" | "IN":
            return chance.choice(_ANY)
        case "BRANCH":
            return _sequence(chance.choice(content[1]), chance, groups)
        case "SUBPATTERN":
            groups[content[0]] = _sequence(content[-1], chance, groups)
            return groups[content[0]]
        case "GROUPREF":
            return groups.get(content, "")
        case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
            least, most, inside = content
            edges = (least, most, most + 1) if most <= _LONGEST_REPEAT and chance.random() < 0.25 else ()
            count = chance.choice(edges or (least, min(least + 1, most), min(least + chance.randint(1, 3), most)))
            return "".join(_sequence(inside, chance, groups) for _ in range(min(count, _LONGEST_REPEAT)))
    return ""
