"""A seed in another time zone, or with an environment variable that the compared code may read."""

import ast
import re
from collections.abc import Iterator, Sequence

from audition.behaviour.compared import Compared
from audition.behaviour.search.hosts import Host
from audition.behaviour.steps import Steps
from audition.behaviour.variables import with_helpers
from audition.model.agreement import Trial
from audition.model.turns import in_turns
from audition.python.changes.mentions import mentioned, strings_in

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


def in_other_surroundings(compared: Compared, host: Host) -> Iterator[Trial]:
    """Which surroundings matter is only guessed here. Running the trials tells."""
    code = list(_code_of(compared))
    return (host.with_steps(*setting, *host.steps) for setting in in_turns((_zones(code), _variables(code))))


def _zones(code: Sequence[ast.AST]) -> Iterator[Steps]:
    if any(re.search(r"(?i)time|(?<!up)(?<!vali)date|utc", ast.unparse(node)) for node in code):
        yield from ((*_FOR_TIME_ZONE, f"with time_zone({zone!r}):") for zone in _ZONES)


def _variables(code: Sequence[ast.AST]) -> Iterator[Steps]:
    """A text in capitals may name a variable, even where a helper in another module is what reads it."""
    texts = list(dict.fromkeys(text for node in code for text in strings_in(node) if text.isidentifier()))
    reads_any = any(re.search(r"(?i)env", ast.unparse(node)) for node in code)
    names = [text for text in texts if text.isupper() and (reads_any or "_" in text)][:_MOST_VARIABLES]
    values = ["1", "", *[text for text in texts if text not in names][:_MOST_TEXTS]]
    return ((*_ENVIRONMENT, f"with patch.dict(environ, {name}={value!r}):") for value in values for name in names)


def _code_of(compared: Compared) -> Iterator[ast.AST]:
    """The functions in every version, with their helpers and the constants that those name."""
    for version in range(len(compared.modules)):
        for _, module, function in compared.located(version):
            functions = [helper.syntax for helper in with_helpers(module, function)]
            names = mentioned(*functions)
            yield from functions
            for node in module.syntax.body:
                match node:
                    case ast.Assign([ast.Name(name)], ast.Constant() as value) if name in names:
                        yield value
