"""Views as text: exactly, where Python has a literal for one, and otherwise roughly."""

import ast
import math
from collections.abc import Iterator

from audition.behaviour.differences import LONG_TEXT
from audition.guest.audition_guest.behaviour.messages import ATTRIBUTE, LENGTH, MASK, MESSAGE, OPTIONAL, View
from audition.guest.audition_guest.secret_values import as_code

_BRACKETS = {"list": "[]", "iterator": "[]", "tuple": "()", "set": "{}"}
_PARTS_SHOWN = 3


def is_plain(view: View, is_outermost: bool = True) -> bool:
    """Whether `shown` gives code that equals the value, or for an outermost iterator the list of its items."""
    match view:
        case ["items", name, items]:
            return (name != "iterator" or is_outermost) and all(is_plain(item, False) for item in items)
        case ["dict", _, parts]:
            return all(MASK not in key and is_plain(part, False) for key, part in parts.items())
        case ["value", "bytes" | "complex", str(text)]:
            return MASK not in text
        case str(text):
            return as_code(text) is not None
        case float():
            return is_outermost or not math.isnan(view)
    return not isinstance(view, list)


def is_short_and_plain(view: View) -> bool:
    return is_plain(view) and len(shown(view)) <= LONG_TEXT


def shown(view: View) -> str:
    match view:
        case ["cost", "queries", count, repeats]:
            total = "1 query" if count == 1 else f"{count:,} queries"
            return f"{total}, the same one {repeats:,} times" if repeats > 1 else total
        case ["cost", "seconds", seconds]:
            return f"{float(f'{1000 * seconds:.2g}'):g} ms"
        case ["items", _, sent, str()]:  # a signal
            times = f"sent {len(sent):,} times" if len(sent) > 1 else "sent"
            return f"{times} with {', '.join(map(shown, sent))}" if sent else "not sent"
        case ["items", name, items]:
            opening, closing = tuple(_BRACKETS[name])
            comma = "," if name == "tuple" and len(items) == 1 else ""
            return f"{opening}{', '.join(map(shown, items))}{comma}{closing}" if items or name != "set" else "set()"
        case ["dict", _, parts]:
            return f"{{{', '.join(f'{key}: {shown(part)}' for key, part in parts.items())}}}"
        case ["value", _, text]:
            return str(text)
        case ["object", name, parts, *_]:
            return _object(name, parts)
        case ["raises", name, *_]:
            return f"raises {name}"
        case [kind, *_]:
            return {"hangs": "does not end", "unchanged": "no change"}.get(kind, "...")
        case str(text):
            return as_code(text) or repr(text)
        case float() if not math.isfinite(view):
            return f"float('{view}')"
    return repr(view)


def error_in_words(error: View) -> str:
    """`KeyError: 'RATE'`"""
    message = error[2].get(MESSAGE)
    first_line = message.strip().partition("\n")[0][:LONG_TEXT] if isinstance(message, str) else ""
    return f"{error[1]}: {first_line}" if first_line else str(error[1])


def objects_in(view: View) -> Iterator[tuple[str, bool]]:
    """The class of the object, or of each that the container holds, and whether anything of it was seen."""
    match view:
        case ["object", name, parts, *_]:
            yield name, bool(parts)
        case ["items", _, items]:
            yield from (found for item in items if isinstance(item, list) for found in objects_in(item))
        case ["dict", _, parts]:
            yield from (found for part in parts.values() if isinstance(part, list) for found in objects_in(part))


def attribute_name(code: str) -> str:
    """From the code that reads it."""
    plain, odd = ATTRIBUTE
    return str(ast.literal_eval(code[len(odd) : -1])) if code.startswith(odd) else code.removeprefix(plain)


def _object(name: str, parts: dict[str, View]) -> str:
    if LENGTH in parts:
        return f"<a {name} of {parts[LENGTH]:,} items>"
    if isinstance(text := parts.get("repr({})"), str) and MASK not in text:
        return text
    named = [(code.removeprefix(OPTIONAL), part) for code, part in parts.items() if is_short_and_plain(part)]
    if content := [shown(part) for code, part in named if not code.startswith(ATTRIBUTE)]:
        return f"{name}({content[0]})"
    return f"<{' '.join((name, *(f'{attribute_name(code)}={shown(part)}' for code, part in named[:_PARTS_SHOWN])))}>"
