"""What a caller can see of a value, as data that can be compared across processes. `messages` gives the format."""

from __future__ import annotations

import collections
import enum
import io
import itertools
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from types import BuiltinFunctionType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

from . import archives, kinds
from .atoms import ATOMS, checksum_of, view_of_atom
from .masks import masked
from .messages import MAX_ITEMS, MESSAGE, OPTIONAL, UNKNOWN, View

_MAX_CLASS_TEXT = 200
_FIRST_ITEMS = 20
_MAX_DEPTH = 40
_MAX_OBJECTS_DEEP = 4
_ATTRIBUTES_DEEP = 2
_NAMED = (type, FunctionType, BuiltinFunctionType, MethodType, ModuleType)
_DICT_VIEWS: set[type] = {type({}.keys()), type({}.values()), type({}.items())}
_BUILT_IN: dict[Any, tuple[str, Callable[[Any], object]]] = {
    collections.OrderedDict: ("list({}.items())", lambda value: list(collections.OrderedDict.items(value))),
    dict: ("dict({})", lambda value: dict(dict.items(value))),
    list: ("list({})", lambda value: list(list.__iter__(value))),
    tuple: ("list({})", lambda value: list(tuple.__iter__(value))),
    set: ("set({})", lambda value: set(set.__iter__(value))),
    str: ("str({})", str.__str__),
    int: ("int({})", int.__int__),
    float: ("float({})", float.__float__),
    BaseException: ("{}.args", lambda value: value.args),
    io.StringIO: ("{}.getvalue()", io.StringIO.getvalue),
    io.BytesIO: ("{}.getvalue()", io.BytesIO.getvalue),
}
# What a client gets from a web view, however a framework names it.
_RESPONSE = ("status_code", "content", "data", "body", "location", "headers", "cookies")
# A warning, a log record or a frame says where in the source it arose, which any refactoring changes.
_SOURCE_MODULES = ("warnings", "_py_warnings", "logging", "traceback")
_PLACE_IN_SOURCE = ("lineno", "colno", ".funcName", ".line")
# Their texts repeat the line's number, in these forms. The rest of such a text is what was reported, and is compared.
_LINE_IN_TEXT = re.compile(r"(?<=lineno : )\d+|(?<=\.py, )\d+(?=, )|(?<=, line )\d+( in [\w<>]+(?=>))?")


class Viewer:
    """Without `readers` it runs none of the project's code, so it is safe in the middle of a test.

    With them it uses the value as a caller would: it consumes iterators, and reads properties, `repr` and `readers`.
    """

    def __init__(
        self, readers: Sequence[str] | None = None, parts: int = 50_000, private: bool = False, sums_up: bool = True
    ) -> None:
        """Once `parts` of one value have been read, a long list is cut short, or with `sums_up` given a checksum."""
        self.is_cut, self.parts_seen, self._sums_up = False, 0, sums_up
        self._readers, self._parts, self._private = readers, parts, private
        self._left = self._objects_deep = 0
        # The containers that are being read, to notice a cycle. Not their ids, since `id` sets off every audit hook.
        self._path: list[object] = []

    def of(self, value: object) -> View:
        self._left, self._objects_deep, self._path = self._parts, 0, []
        return self._view(value)

    def of_error(self, error: BaseException) -> View:
        parts: dict[str, View] = {}
        if type(error).__module__ != "builtins":
            own = kinds.attributes(error).items()
            parts = {f"{OPTIONAL}{{}}.{name}": Viewer(parts=500).of(part) for name, part in own if name[0] != "_"}
        if self._readers is not None or not parts:
            parts[MESSAGE] = self._read(lambda: str(error))
        if isinstance(error, SystemExit):
            parts["{}.code"] = Viewer().of(error.code)
        return ["raises", type(error).__name__, parts, kinds.is_on_purpose(error), kinds.import_of(type(error))]

    def _view(self, value: Any) -> View:
        kind = type(value)
        if kind is bytes and (parts := archives.parts_of(value)):
            return ["object", "bytes", {**parts, "bytes({})": view_of_atom(value)}]
        if kind in ATOMS:
            return view_of_atom(value)
        if any(value is outer for outer in self._path):
            return ["value", "cycle", "..."]
        if self._left < 0 or len(self._path) > _MAX_DEPTH:
            self.is_cut = True
            return UNKNOWN
        self._path.append(value)
        try:
            return self._inside(value, kind)
        finally:
            self._path.pop()

    def _inside(self, value: Any, kind: type) -> View:
        if kind is list or kind is tuple or (issubclass(kind, tuple) and hasattr(kind, "_fields")):
            return ["items", "list" if kind is list else "tuple", self._each(value)]
        if kind in {dict, collections.defaultdict, collections.Counter, MappingProxyType}:
            return self._mapping(value)
        if kind is set or kind is frozenset:
            return ["items", "set", self._unordered(value)]
        if issubclass(kind, _NAMED):
            is_class = issubclass(kind, type)
            return ["value", "class", value.__name__] if is_class else ["object", "function", {}]
        if issubclass(kind, enum.Enum):
            return ["value", kind.__name__, enum.Enum.__repr__(value)]
        if kind is re.Pattern:  # its `repr` cuts a long one short
            return ["object", "Pattern", {"{}.pattern": view_of_atom(value.pattern), "{}.flags": value.flags}]
        if kind in _DICT_VIEWS:
            return ["object", kind.__name__, {"list({})": self._view(list(value))}]
        if hasattr(kind, "__next__") and not (issubclass(kind, io.IOBase) or kinds.own_classes(kind)):
            return self._iterator(value)
        if kinds.is_told_by_repr(kind):
            text = view_of_atom(repr(value))  # or the view of its checksum, if it is too long
            return ["value", kind.__name__, text] if isinstance(text, str) else text
        if kinds.is_array(kind):
            return self._table(value, kind)
        self._objects_deep += 1
        self.parts_seen += 10
        try:
            if self._objects_deep > _MAX_OBJECTS_DEEP:
                return UNKNOWN
            parts = dict(self._parts_of(value, kind))
            if kind.__module__ in _SOURCE_MODULES:
                parts = _without_place_in_source(parts)
            return ["object", kind.__name__, parts, *_supplied_by(kind)]
        finally:
            self._objects_deep -= 1

    def _each(self, items: Collection[Any]) -> list[View]:
        self._left -= len(items)
        if self._left >= 0 or len(items) <= MAX_ITEMS:
            self.parts_seen += len(items)
            return [self._view(item) for item in list(items)]
        first = [self._view(item) for item in list(itertools.islice(items, _FIRST_ITEMS))]
        self.parts_seen += len(items) // 10 * self._sums_up
        if self._sums_up and (types := set(map(type, items))) <= ATOMS:
            return [*first, checksum_of(items, types)]
        self.is_cut = True
        return [*first, len(items)]

    def _unordered(self, items: Collection[Any]) -> list[View]:
        is_large = len(items) > max(self._left, MAX_ITEMS)  # then which items come first must not be left to chance
        if is_large and not (self._sums_up and ATOMS.issuperset(map(type, items))):
            self.is_cut = True
            return [len(items)]
        return self._each(sorted(items, key=repr)) if is_large else sorted(self._each(items), key=repr)

    def _mapping(self, mapping: Mapping[Any, Any]) -> View:
        has_plain_keys = len(mapping) <= max(self._left, MAX_ITEMS) and all(map(_is_literal, mapping))
        by_key = {masked(repr(key)): part for key, part in list(mapping.items())} if has_plain_keys else {}
        if len(by_key) < len(mapping):  # also where two keys are alike once masked
            return ["items", "set", self._unordered(mapping.items())]
        self._left -= len(mapping)
        self.parts_seen += len(mapping)
        return ["dict", "dict", {key: self._view(part) for key, part in by_key.items()}]

    def _iterator(self, iterator: Iterator[Any]) -> View:
        if self._readers is None:
            return ["object", "iterator", {}]
        items: list[Any] = []
        try:
            items.extend(itertools.islice(iterator, MAX_ITEMS))
        except Exception as error:
            return self.of_error(error)
        return ["items", "iterator", self._each(items)]

    def _table(self, value: Any, kind: type) -> View:
        if not value.ndim:
            return self._view(value.item())
        if value.size > self._parts:
            self.is_cut = True
            return ["object", kind.__name__, {"{}.shape": self._view(value.shape)}]
        if kind.__name__ == "DataFrame":
            return ["object", kind.__name__, {"{}.to_dict('split')": self._read(lambda: value.to_dict("split"))}]
        parts = {"{}.tolist()": self._read(lambda: value.tolist())}
        if kind.__name__ == "Series":  # `to_dict()` would lose its order, and the values of a repeated label
            parts["{}.index.tolist()"] = self._read(lambda: value.index.tolist())
        return ["object", kind.__name__, parts]

    def _parts_of(self, value: Any, kind: type) -> Iterator[tuple[str, View]]:
        """The object's parts, each with the code that reads it. The likeliest to interest a person come first."""
        if hasattr(kind, "mock_calls") or "unittest.mock" in kind.__module__:
            return  # what is called on it is an effect
        is_own, stored = bool(kinds.own_classes(kind)), kinds.attributes(value)
        is_used = self._readers is not None and self._objects_deep == 1
        if is_used:
            yield from self._as_tests_read_it(value, kind, stored)
        content = list(self._content(value, kind))
        yield from content
        is_container = any(code.startswith(("dict", "list", "set")) for code, _ in content)
        if self._readers is not None:
            for function in (str, repr) if is_used else () if is_container else (repr,):
                if kinds.overrides(kind, f"__{function.__name__}__"):
                    yield f"{function.__name__}({{}})", self._read(lambda: function(value))  # noqa: B023
        for name in kinds.properties(kind) if is_used else ():
            yield f"{OPTIONAL}{{}}.{name}", self._read(lambda: getattr(value, name))  # noqa: B023
        # Each step of a trial pays for this, and an object's `repr` or its items mostly show what lies deeper.
        for name, part in stored.items() if self._readers is None or self._objects_deep <= _ATTRIBUTES_DEEP else ():
            # A library's object is followed only to plain data: beyond that lie the whole application and its caches.
            if self._private or (name[0] != "_" and (is_own or _is_data(part))):
                yield f"{OPTIONAL * kinds.defines(kind, name)}{{}}.{name}", self._view(part)

    def _as_tests_read_it(self, value: Any, kind: type, stored: dict[str, object]) -> Iterator[tuple[str, View]]:
        is_response = "status_code" in stored or kinds.defines(kind, "status_code")
        for reader in dict.fromkeys((*(_RESPONSE if is_response else ()), *(self._readers or ()))):
            name = reader.removesuffix("()")
            is_method = self._read(lambda: callable(getattr(kind, name))) if kinds.defines(kind, name) else None  # noqa: B023
            if reader in stored or is_method is (name != reader):
                read = (lambda: getattr(value, name)()) if name != reader else (lambda: getattr(value, name))  # noqa: B023
                yield f"{OPTIONAL}{{}}.{reader}", self._read(read)

    def _content(self, value: Any, kind: type) -> Iterator[tuple[str, View]]:
        base = next((base for base in _BUILT_IN if issubclass(kind, base)), None)
        is_container = kinds.is_container(kind) and base not in (str, collections.OrderedDict)
        if kind is collections.deque or (self._readers is not None and is_container):
            if kinds.defines(kind, "keys") and not kinds.is_xml(kind):
                yield "dict({})", self._read(lambda: {key: value[key] for key in value.keys()})  # noqa: SIM118
            elif base is set or hasattr(kind, "isdisjoint") > hasattr(kind, "__getitem__"):
                yield "set({})", self._read(lambda: set(value))
            else:
                yield "list({})", self._read(lambda: list(value))
        elif self._readers is not None and hasattr(kind, "__next__") and kinds.own_classes(kind):
            yield "list({})", self._read(lambda: list(itertools.islice(value, MAX_ITEMS)))
        elif base:
            code, read = _BUILT_IN[base]
            yield code, self._read(lambda: read(value))

    def _read(self, read: Callable[[], object]) -> View:
        try:
            part = read()
        except Exception as error:
            return ["raises", type(error).__name__, {}, kinds.is_on_purpose(error), kinds.import_of(type(error))]
        return self._view(part)


def _without_place_in_source(parts: dict[str, View]) -> dict[str, View]:
    kept = {code: part for code, part in parts.items() if not code.endswith(_PLACE_IN_SOURCE)}
    for code in ("str({})", "repr({})"):
        if isinstance(text := kept.get(code), str):
            kept[code] = _LINE_IN_TEXT.sub("", text, count=1)
    return kept


def _supplied_by(kind: type) -> list[dict[str, View]]:
    """Every view of an object repeats these, so a class's large tables are left unread."""
    members = {name: vars(holder).get(name) for name, holder in kinds.suppliers(kind).items()}
    found = {name: Viewer().of(member) if _is_small_data(member) else UNKNOWN for name, member in members.items()}
    return [found] if found else []


def _is_literal(value: object) -> bool:
    return type(value) in ATOMS or (type(value) is tuple and all(map(_is_literal, value)))


def _is_data(value: object) -> bool:
    kind = type(value)
    if kind in {list, tuple, set, dict}:
        items: Any = value.values() if isinstance(value, dict) else value
        return all(type(item) in ATOMS or kinds.own_classes(type(item)) or _is_flat(item) for item in items)
    return kind in ATOMS or issubclass(kind, (type, BaseException)) or kinds.is_told_by_repr(kind)


def _is_small_data(value: Any) -> bool:
    kind = type(value)
    if kind in {list, tuple, set, frozenset, dict}:
        items = value.items() if kind is dict else value
        return len(value) <= _FIRST_ITEMS and all(map(_is_literal, items))
    if kind is str or kind is bytes:
        return len(value) <= _MAX_CLASS_TEXT
    return kind in ATOMS or issubclass(kind, enum.Enum) or kinds.is_told_by_repr(kind)


def _is_flat(value: object) -> bool:
    return type(value) in {list, tuple, set, dict} or kinds.is_told_by_repr(type(value))
