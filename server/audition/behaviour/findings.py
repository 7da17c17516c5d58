"""A parting as words to read and as tests to keep."""

import ast
import math
import re
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from audition.behaviour import steps as program
from audition.behaviour.differences import (
    LONG_TEXT,
    Access,
    Path,
    at,
    differences,
    first_difference,
    is_steady,
    kind_of,
)
from audition.behaviour.effect_tests import effect_test
from audition.behaviour.frames import Frame, borrowed_fixture
from audition.behaviour.harm import Harm, harm_of
from audition.behaviour.literals import attribute_name, is_plain, shown
from audition.behaviour.partings import Parting
from audition.guest.audition_guest.behaviour.messages import (
    LENGTH,
    MASK,
    MAX_ITEMS,
    MESSAGE,
    OPTIONAL,
    PART_IMPORTS,
    View,
)
from audition.model.agreement import Check, Finding, Kind, Result

_MAX_SHOWN = 300
_CONTEXT = 20  # characters that are kept at each end of a stretch that is left out
_MAX_TEST = 6_000
_ONLY_A_NAME = re.compile(r"(self\.)?\w+")  # what is left of an assertion, and does nothing
_ISLICE = "from itertools import islice"


def finding(steps: Sequence[str], parting: Parting, frame: Frame, raising: Collection[int] = ()) -> Finding:
    """The last step is the code of the parting's subject. The `raising` steps before it raise in every version."""
    *before, last = map(program.with_arguments_spread, steps)
    imports = {step for step in before if program.is_import(step)}
    before = [
        program.suppressed(step) if place in raising else step for place, step in enumerate(before) if _is_shown(step)
    ]
    if raising:
        imports.add("import contextlib")
    is_expression = program.is_expression(last)
    code = _reading(last, parting.path, [runs[0] for runs in parting.runs if runs], imports) if is_expression else last
    views, results = parting.views, list[Result]()
    firsts = list(dict.fromkeys(side for side in parting.sides if side is not None))
    for first in firsts:
        view, others, needed = views[first], [side for side in firsts if side != first], set(imports)
        rivals = [views[side] for side in others]
        is_usable = is_steady([at(run, parting.path) for run in parting.runs[first]])
        if not program.is_description(last):
            lines = list(_assertions(code, view, rivals, is_usable, is_expression, needed))
            body = program.joined([*before, *lines]) if lines else ""
        else:
            whole, *of_rivals = (parting.runs[side][0] for side in (first, *others))
            body, more = effect_test(parting.subject, before, whole, of_rivals, frame.database_library) or ("", ())
            needed.update(more)
        text = _said(view, rivals, is_usable) if is_expression or view is not None else "no error"
        twins = sum(result.shown.partition(" (variant ")[0] == text for result in results)
        members = tuple(place for place, side in enumerate(parting.sides) if side == first)
        harm = harm_of(parting, results[0].programs[0], first) if results else Harm(Kind.RESULT)
        text = f"{text} (variant {twins + 1})" if twins else text
        results.append(Result(text, members, _check(frame, body, needed), harm.kind, harm.is_minor))
    return Finding(program.joined([*before, code])[:_MAX_TEST], tuple(results), legend=frame.legend)


def call_in_words(steps: Sequence[str]) -> str:
    """As a finding shows its steps: without their imports."""
    shown_steps = (program.with_arguments_spread(step) for step in steps if _is_shown(step))
    return program.joined(list(shown_steps))[:_MAX_TEST]


def _is_shown(step: str) -> bool:
    return not (program.is_import(step) or borrowed_fixture(step) or _ONLY_A_NAME.fullmatch(step))


def _check(frame: Frame, body: str, imports: set[str]) -> Check | None:
    if frame.check is None or not body or len(body) > _MAX_TEST or MASK in body:
        return None
    if "os.environ[" in body:  # in place of a secret
        imports = {*imports, "import os"}
    return replace(frame.check, body=body, imports=tuple(sorted({*frame.check.imports, *imports})))


def _reading(code: str, path: Path, views: list[View], imports: set[str]) -> str:
    """Code for what is at `path` in the value of `code`."""
    if program.is_description(code):  # which cannot be parsed
        return _reading("_described", path, views, imports).replace("_described", code, 1)
    for access in (*path, None):
        lengths = [len(view[2]) for view in views if kind_of(view) == "items iterator"]
        if lengths and all(
            kind_of(view).startswith(("items iterator", "raises", "hangs", "unknown")) for view in views
        ):
            imports.update([_ISLICE] * (MAX_ITEMS in lengths))
            code = f"list(islice({code}, {MAX_ITEMS}))" if MAX_ITEMS in lengths else f"list({code})"
        if access:
            imports.update(*(own for start, own in PART_IMPORTS.items() if str(access.what).startswith(start)))
            code, views = _accessed(code, access), [at(view, (access,)) for view in views]
    return code


def _accessed(code: str, access: Access) -> str:
    value, what = code if program.is_tight(code) else f"({code})", str(access.what).removeprefix(OPTIONAL)
    match access.how:
        case "item" | "key":
            return f"{value}[{what}]"
        case "part":
            return what.replace("{}", value if what.startswith("{}") else code, 1)
        case "length":
            return f"len({code})"
        case "has key":
            return f"{what} in {value}"
        case "has part":
            return f"hasattr({code}, {attribute_name(what)!r})"
        case "contains":
            return f"{access.what!r} in {value}"


def _said(view: View, rivals: list[View], is_usable: bool) -> str:
    kind, text = kind_of(view), shown(view)
    if kind.startswith("raises") and (detail := _telling_part(view, rivals) or next(_unlike_parts(view, rivals), ())):
        name = (
            "" if detail[0].what == MESSAGE else _reading("error", detail, [view], set()).removeprefix("error.") + "="
        )
        text += f"({name}{shown(at(view, detail[:1] if not name else detail))})"
    elif kind == "items iterator" and any(kind_of(rival).startswith(("items l", "items t")) for rival in rivals):
        text = f"an iterator of {text}"
    elif kind.startswith("object") and any(shown(rival) == text and kind_of(rival) != kind for rival in rivals):
        text = f"{text}, of type {view[1]}"
    elif not is_usable and any(kind_of(rival) == kind for rival in rivals):
        text = f"{text}, which varies from call to call"
    if len(text) > LONG_TEXT:
        text = _from_where_it_differs(text, [shown(rival) for rival in rivals])
    return text if len(text) <= _MAX_SHOWN else f"{text[:_MAX_SHOWN]}..."


def _from_where_it_differs(text: str, rivals: list[str]) -> str:
    """Two pages or large sets may be alike for longer than any screen shows."""
    shared = max((first_difference(text, rival) for rival in rivals if rival != text), default=0)
    return f"{text[:_CONTEXT]} ... {text[shared - _CONTEXT :]}" if shared > 3 * _CONTEXT else text


def _unlike_parts(error: View, rivals: list[View]) -> Iterator[Path]:
    """What tells an exception from another of the same type."""
    return (path for rival in rivals if kind_of(rival) == kind_of(error) for path in differences([error], [rival]))


def _telling_part(error: View, rivals: list[View]) -> Path:
    """The first such part that can be written as code."""
    return next((path for path in _unlike_parts(error, rivals) if is_plain(at(error, path))), ())


def _assertions(
    code: str, view: View, rivals: list[View], is_usable: bool, is_expression: bool, imports: set[str]
) -> Iterator[str]:
    """Lines that pass for this view, and fail for its rivals. None if there are no such lines."""
    kind = kind_of(view)
    others = [kind_of(rival) for rival in rivals if not kind_of(rival).startswith(("raises", "hangs"))]
    if kind.startswith("raises"):
        yield from _raising(code, view, rivals, imports)
    elif kind in ("hangs", "unchanged"):
        return
    elif not is_expression:
        yield code
    elif is_plain(view) and is_usable and not (kind == "items iterator" and set(others) - {kind}):
        # A Decimal equals a float, and an OrderedDict a dict.
        if view is not None and any(other.startswith(("value", "object")) and other != kind for other in others):
            yield from (f"result = {code}", f"assert type(result).__name__ in {_type_names(view)}")
            code = "result"
        yield _equality(code, view, imports)
    elif kind == "value spelled":
        return
    elif kind.startswith("value") and is_usable and view[1] not in ("class", "digest", "cycle"):
        yield from _on_text(f"repr({code})", view[2], [rival[2] for rival in rivals if kind_of(rival) == kind])
    elif kind == "text" and is_usable and set(others) == {kind}:
        yield from _on_text(code, view, [rival for rival in rivals if kind_of(rival) == kind])
    elif kind == "value class":
        yield f"assert ({code}).__name__ == {view[2]!r}"
    elif kind.startswith("object") and LENGTH in view[2] and kind not in others:
        yield f"assert len({code}) == {view[2][LENGTH]}"
    elif kind in others:
        return
    elif kind.endswith("iterator"):
        imports.add("from collections.abc import Iterator")
        yield f"assert isinstance({code}, Iterator)"
    else:
        yield (
            f"assert callable({code})"
            if kind == "object function"
            else f"assert type({code}).__name__ in {_type_names(view)}"
        )


def _on_text(code: str, text: str, rivals: list[str]) -> Iterator[str]:
    """A text with a mask in it cannot be written out, but may be told from its rivals by what stands around that."""
    value = code if program.is_tight(code) else f"({code})"
    if is_plain(text):
        yield f"assert {value} == {shown(text)}"
        return
    for rival in rivals:
        match next(differences([text], [rival]), ()):
            case (Access("contains", str(piece)),):
                yield f"assert {piece!r} {'in' if piece in text else 'not in'} {value}"
            case _ if is_plain(rival):
                yield f"assert {value} != {shown(rival)}"


def _type_names(view: View) -> tuple[str, ...]:
    name = view[1] if isinstance(view, list) else type(view).__name__
    numbers = ("bool", "int", "float")
    kin = {**dict.fromkeys(numbers, numbers), "dict": ("dict", "defaultdict", "Counter"), "set": ("set", "frozenset")}
    return kin.get(name, (name,))


def _raising(code: str, error: View, rivals: list[View], imports: set[str]) -> Iterator[str]:
    name, statement = error[4]
    imports.update(filter(None, ("import pytest", statement)))
    detail = _telling_part(error, rivals)
    if not detail and kind_of(error) in map(kind_of, rivals):  # a test of the type alone would pass for that rival too
        return
    # A rival's exception may be a subclass of this one.
    is_exact = any(kind_of(rival).startswith("raises") and rival[1] != error[1] for rival in rivals)
    yield f"with pytest.raises({name}){' as caught' * bool(detail or is_exact)}:\n    {program.indented(code)}"
    if is_exact:
        yield f"assert caught.type is {name}" if name == error[1] else f"assert caught.typename == {error[1]!r}"
    if detail:
        yield _equality(_reading("caught.value", detail, [error], imports), at(error, detail), imports)


def _equality(code: str, view: View, imports: set[str]) -> str:
    if isinstance(view, bool) and isinstance(getattr(program.parsed(code), "value", None), ast.Compare):
        return f"assert {code}" if view else f"assert not ({code})"
    code = code if program.is_tight(code) else f"({code})"
    if view is None:
        return f"assert {code} is None"
    content = view[2] if isinstance(view, list) and view[0] != "value" and view[1] != "set" else [view]
    parts = list(content.values() if isinstance(content, dict) else content)
    is_rough = any(isinstance(part, float) and (math.isnan(part) or float(f"{part:.6g}") != part) for part in parts)
    if is_rough and not any(isinstance(part, list) for part in parts):
        imports.add("import pytest")
        with_nan = ", nan_ok=True" * ("nan" in shown(view))
        return f"assert {code} == pytest.approx({shown(view)}, rel=1e-9, abs=1e-9{with_nan})"
    return f"assert {code} == {shown(view)}"
