"""Tests of the effects that leave nothing to read afterwards. Each listens while the steps run."""

import re
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from audition.behaviour import steps as program
from audition.guest.audition_guest.behaviour.messages import END_OF_BLOCK, MASK, View
from audition.guest.audition_guest.behaviour.subjects import LOGGED, QUERIES, SENT, WARNED

_MASKED = re.compile(f"{MASK}[^\u203a]*\u203a?")
_LINES_CHECKED = 2
_IS_A_QUERY = "startswith(('SELECT', 'INSERT', 'UPDATE', 'DELETE'))"  # and no savepoint, which the count leaves out


class EffectTest(NamedTuple):
    body: str
    imports: tuple[str, ...] = ()


def effect_test(
    subject: str, steps: Sequence[str], view: View, rivals: Sequence[View], database_library: str
) -> EffectTest | None:
    """One that passes for this view of the whole effect, and fails for its rivals. None if there is no such test."""
    if not (code := program.joined(steps)):  # the call itself could only be described
        return None
    if subject == QUERIES:
        is_the_cheapest = all(view[2] < rival[2] for rival in rivals)  # nobody wants a test that demands more
        return _of_queries(steps, view[2], database_library) if is_the_cheapest else None
    if subject == LOGGED and (lines := _on_lines("caplog.text", *map(_without_levels, (view, *rivals)))):
        return EffectTest(f"with caplog.at_level('DEBUG'):\n{textwrap.indent(code, '    ')}\n{lines}")
    if subject == WARNED and (lines := _on_lines("warned", *(each[2] for each in (view, *rivals)))):
        listening = "with warnings.catch_warnings(record=True) as caught:\n    warnings.simplefilter('always')"
        warned = "warned = ' '.join(f'{each.category.__name__}: {each.message}' for each in caught)"
        return EffectTest(f"{listening}\n{textwrap.indent(code, '    ')}\n{warned}\n{lines}", ("import warnings",))
    return _of_signal(code, view, rivals) if subject.startswith(SENT) else None


def _without_levels(log: View) -> list[str]:
    return [line.partition(" ")[2] for line in log[2]]


def _on_lines(text: str, lines: Sequence[str], *rivals: Sequence[str]) -> str:
    """Assertions that the `text` has what only these lines say, and lacks what only a rival's say."""

    def only_in(some: Sequence[str], others: Sequence[str]) -> list[str]:
        pieces = (max(_MASKED.split(line), key=len) for line in some)
        return [piece for piece in pieces if piece and not any(piece in other for other in others)][:_LINES_CHECKED]

    assertions = []
    for rival in rivals:
        ours, theirs = only_in(lines, rival), only_in(rival, lines)
        if not (ours or theirs):
            return ""
        assertions += [f"assert {piece!r} in {text}" for piece in ours]
        assertions += [f"assert {piece!r} not in {text}" for piece in theirs]
    return "\n".join(dict.fromkeys(assertions))


def _of_signal(code: str, view: View, rivals: Sequence[View]) -> EffectTest | None:
    """A signal holds its receivers weakly, so this one goes with the test."""
    statement = next((each[3] for each in (view, *rivals) if each[3:] and each[3]), None)
    if statement is None or any(len(rival[2]) == len(view[2]) for rival in rivals):
        return None
    receiver = "sent = []\ndef receive(*args, **kwargs):\n    sent.append(kwargs)"
    body = f"{receiver}\n{statement.split()[-1]}.connect(receive)\n{code}\nassert len(sent) == {len(view[2])}"
    return EffectTest(body, (statement,))


def _of_queries(steps: Sequence[str], most: int, library: str) -> EffectTest | None:
    """The steps before the last only set it up."""
    *set_up, last = steps
    while last == END_OF_BLOCK:
        *set_up, last = set_up
    last = program.indented(last)
    if library == "django":
        imports = ("from django.db import connection", "from django.test.utils import CaptureQueriesContext")
        counting = f"with CaptureQueriesContext(connection) as captured:\n    {last}"
        listing = f"queries = [query['sql'] for query in captured if query['sql'].{_IS_A_QUERY}]"
    elif library == "sqlalchemy":
        imports = ("from sqlalchemy import event", "from sqlalchemy.engine import Engine")
        listener = "Engine, 'before_cursor_execute', note"
        counting = (
            "statements = []\ndef note(connection, cursor, statement, *rest):\n    statements.append(statement)\n"
            f"event.listen({listener})\ntry:\n    {last}\nfinally:\n    event.remove({listener})"
        )
        listing = f"queries = [statement for statement in statements if statement.upper().{_IS_A_QUERY}]"
    else:
        return None
    return EffectTest(program.joined([*set_up, counting, listing, f"assert len(queries) <= {most}"]), imports)
