"""A seed in another time zone, or with an environment variable that the compared code may read."""

import ast
import re
from collections.abc import Iterator, Sequence

from audition.behaviour.compared import Compared
from audition.behaviour.steps import Steps
from audition.behaviour.variables import with_helpers
from audition.model.turns import in_turns
from audition.python.changes.mentions import mentioned, strings_in
from audition.python.locate import Module
from audition.python.nodes import FunctionNode, last_name

_MOST_VARIABLES = _MOST_TEXTS = 4
_ENVIRONMENT = ("from os import environ", "from unittest.mock import patch")
_ZONES = ("EST5EDT", "JST-9")  # west and east of Greenwich. These names need no database of zones
# One step, so that no variation can lose the line that puts the zone back.
_TIME_ZONE = """@contextmanager
def time_zone(name):
    try:
        with patch.dict(environ, TZ=name):
            tzset()
            yield
    finally:
        tzset()"""
_FOR_TIME_ZONE = (*_ENVIRONMENT, "from contextlib import contextmanager", "from time import tzset", _TIME_ZONE)


def other_surroundings(compared: Compared) -> list[Steps]:
    """Steps to put before a seed's. Which of them matter is only guessed here; running them tells."""
    functions, texts = set[str](), list[str]()
    for version in range(len(compared.modules)):
        for _, module, function in compared.located(version):
            helpers = [helper for helper in with_helpers(module, function) if helper.text not in functions]
            functions.update(helper.text for helper in helpers)
            texts += _texts_in([helper.syntax for helper in helpers], module)
    code = "".join(functions).lower()
    has_times = re.search(r"time|(?<!up)(?<!vali)(?<!candi)date|utc", code)
    zones = [(*_FOR_TIME_ZONE, f"with time_zone({zone!r}):") for zone in _ZONES if has_times]
    return list(in_turns((zones, _variables(list(dict.fromkeys(texts)), reads_any="env" in code))))


def _variables(texts: Sequence[str], reads_any: bool) -> Iterator[Steps]:
    """A text in capitals may name a variable, even where a helper in another module is what reads it."""
    names = [text for text in texts if text.isupper() and (reads_any or "_" in text)][:_MOST_VARIABLES]
    values = ["1", "", *[text for text in texts if text not in names][:_MOST_TEXTS]]
    return ((*_ENVIRONMENT, f"with patch.dict(environ, {name}={value!r}):") for value in values for name in names)


def _texts_in(functions: Sequence[FunctionNode], module: Module) -> list[str]:
    """Those that are one word, in the functions and in the constants that they name."""
    names = mentioned(*functions)
    constants = (
        node.value
        for node in module.syntax.body
        if isinstance(node, ast.Assign) and last_name(node.targets[0]) in names
    )
    return [text for node in (*functions, *constants) for text in strings_in(node) if text.isidentifier()]
