"""What a caller can see of a value, as data that can be compared across processes. `messages` gives the format."""

from __future__ import annotations

import builtins
import collections
import dataclasses
import enum
import io
import itertools
import math
import operator
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from types import BuiltinFunctionType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

from . import archives, kinds
from .atoms import ATOMS, checksum_of, checksum_of_view, secret_spelled_by, view_of_atom
from .masks import masked
from .messages import LENGTH, MAX_ITEMS, MESSAGE, OPTIONAL, UNKNOWN, View, attribute

_MAX_CLASS_TEXT = 200
_FIRST_ITEMS = 20
_STRETCHES = 50  # of a long list, each of which gets a checksum, to show about where two lists part
_MAX_DEPTH = 40
_MAX_OBJECTS_DEEP = 4
_PARTS_OF_A_DEEP_OBJECT = 200  # far more than reading one takes, since its view is reported whole
_ATTRIBUTES_DEEP = 2
_BUILT_INS = vars(builtins)
_OURS = "__audition"  # begins each name that we put in the project's modules
_DICTS = {dict, collections.defaultdict, collections.Counter, MappingProxyType}
_FUNCTIONS = (FunctionType, BuiltinFunctionType, MethodType, ModuleType)
_DICT_VIEWS: set[type] = {type({}.keys()), type({}.values()), type({}.items())}
_Reading = tuple[str, Callable[[Any], object]]  # code that reads something from `{}`, and a function that does
_BUILT_IN_BASES: dict[Any, _Reading] = {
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


@dataclasses.dataclass
class Allowance:
    """How many parts may still be read beyond the usual: for checksums, and of deep objects. Viewers can share one."""

    parts: int


class Viewer:
    """Without `readers` it runs none of the project's code, so it is safe in the middle of a test.

    With them it uses the value as a caller would: it consumes iterators, and reads properties, `repr` and `readers`.
    """

    def __init__(
        self,
        readers: Sequence[str] | None = None,
        parts: int = 50_000,
        private: bool = False,
        allowance: Allowance | None = None,
    ) -> None:
        """Past `parts` of one value, the rest is seen by checksums. With no `allowance`, it is cut off."""
        self.is_cut = self.is_too_deep = self._is_in_checksum = False
        self.parts_seen, self._allowance = 0, allowance
        self._readers, self._parts, self._private = readers, parts, private
        self._left = self._objects_deep = 0
        # The containers that are being read, to notice a cycle. Not their ids, since `id` sets off every audit hook.
        self._path: list[object] = []
        self._read_objects: dict[int, object] = {}  # by a hash of their identity
        self._supplied: dict[type, list[dict[str, View]]] = {}  # a step may change a class, so this lasts for one value

    @property
    def saw_all(self) -> bool:
        return not (self.is_cut or self.is_too_deep)

    def of(self, value: object) -> View:
        self._left, self._objects_deep, self._path, self._read_objects = self._parts, 0, [], {}
        self._supplied = {}
        return self._view(value)

    def of_error(self, error: BaseException) -> View:
        parts: dict[str, View] = {}
        if type(error).__module__ != "builtins":
            viewer = Viewer(parts=500, allowance=self._allowance)
            public = {name: part for name, part in kinds.attributes(error).items() if kinds.is_public(name)}
            parts = {OPTIONAL + attribute(_masked_name(name)): viewer.of(part) for name, part in public.items()}
            self.is_cut |= viewer.is_cut
        if self._readers is not None or not parts:
            parts[MESSAGE] = self._read(lambda: str(error))
        if isinstance(error, SystemExit):
            parts["{}.code"] = Viewer().of(error.code)
        return _raising(error, parts)

    def _view(self, value: Any) -> View:
        kind = type(value)
        if kind is bytes and (parts := archives.parts_of(value)):
            return ["object", "bytes", {**parts, "bytes({})": view_of_atom(value)}]
        if kind in ATOMS:
            return view_of_atom(value)
        if any(value is outer for outer in self._path):
            return ["value", "cycle", "..."]
        if len(self._path) > _MAX_DEPTH:
            self.is_cut = True
            return UNKNOWN
        if self._left < 0:
            return self._checksum(value)
        self._path.append(value)
        try:
            return _adapter_for(kind)(self, value)
        finally:
            self._path.pop()

    def _sequence(self, items: Sequence[Any]) -> View:
        name = "list" if type(items) is list else "tuple"
        return self._long_list(items, name) if self._is_long(items) else self._in_order(items, name)

    def _dict(self, mapping: Mapping[Any, Any]) -> View:
        if mapping is _BUILT_INS:  # `eval` puts them in any dict that it is given, and they include our marks
            return ["value", "dict", "__builtins__"]
        return self._long_dict(mapping) if self._is_long(mapping) else self._mapping(mapping)

    def _set(self, items: Collection[Any]) -> View:
        return self._long_set(items) if self._is_long(items) else self._unordered(items)

    def _class(self, value: type) -> View:
        return ["value", "class", value.__name__]

    def _function(self, value: object) -> View:
        return ["object", "function", {}]

    def _member(self, value: enum.Enum) -> View:
        return ["value", type(value).__name__, masked(enum.Enum.__repr__(value))]

    def _pattern(self, value: re.Pattern[Any]) -> View:
        """Its `repr` cuts a long one short."""
        return ["object", "Pattern", {"{}.pattern": view_of_atom(value.pattern), "{}.flags": value.flags}]

    def _dict_view(self, value: Collection[Any]) -> View:
        return ["object", type(value).__name__, {"list({})": self._view(list(value))}]

    def _by_repr(self, value: object) -> View:
        text = view_of_atom(repr(value))  # or the view of its checksum, if it is too long
        return ["value", type(value).__name__, text] if isinstance(text, str) else text

    def _object(self, value: object) -> View:
        kind = type(value)
        if self._is_in_checksum and kinds.own_classes(kind):
            # One version may store what another computes, which only a comparison part by part can allow for.
            self.is_cut = True
            return UNKNOWN
        self._objects_deep += 1
        self.parts_seen += 10
        try:
            if self._objects_deep > _MAX_OBJECTS_DEEP and not self._may_go_deeper(value):
                return UNKNOWN
            self._read_objects[object.__hash__(value)] = value
            parts = dict(self._parts_of(value, kind))
            if kind.__module__ in _SOURCE_MODULES:
                parts = _without_place_in_source(parts)
            if kind not in self._supplied:
                self._supplied[kind] = _supplied_by(kind)
            return ["object", kind.__name__, parts, *self._supplied[kind]]
        finally:
            self._objects_deep -= 1

    def _may_go_deeper(self, value: object) -> bool:
        """Objects lead back to each other in many ways, so below the first few levels each is read only once."""
        if object.__hash__(value) in self._read_objects:
            return False
        if self._readers is not None or self._allowance is None or self._allowance.parts <= 0:
            self.is_too_deep = True
            return False
        self._allowance.parts -= _PARTS_OF_A_DEEP_OBJECT
        return True

    def _is_long(self, items: Collection[Any]) -> bool:
        return len(items) > max(self._left, MAX_ITEMS)

    def _long_list(self, items: Sequence[Any], name: str) -> View:
        parts = {LENGTH: len(items), f"{{}}[:{_FIRST_ITEMS}]": ["items", name, self._each(items[:_FIRST_ITEMS])]}
        size = math.ceil(len(items) / _STRETCHES)
        for start in range(_FIRST_ITEMS, len(items), size):
            parts[f"{{}}[{start}:{start + size}]"] = self._checksum_of_items(items[start : start + size])
        return ["object", name, parts]

    def _long_set(self, items: Collection[Any]) -> View:
        is_sortable = self._allowance is not None and ATOMS.issuperset(map(type, items))
        whole = self._checksum_of_items(sorted(items, key=repr)) if is_sortable else self._checksum(set(items))
        return ["object", "set", {LENGTH: len(items), "set({})": whole}]

    def _long_dict(self, mapping: Mapping[Any, Any]) -> View:
        return ["object", "dict", {LENGTH: len(mapping), "dict({})": self._checksum(dict(mapping))}]

    def _checksum_of_items(self, items: Sequence[Any]) -> View:
        """Plain items need no view each, which is so much quicker that it takes nothing from the allowance."""
        if self._allowance and (types := set(map(type, items))) <= ATOMS:
            self.parts_seen += len(items) // 10
            return checksum_of(items, types)
        return self._checksum(items)

    def _checksum(self, value: object) -> View:
        allowance, left, seen = self._allowance, self._left, self.parts_seen
        if allowance is None or allowance.parts <= 0:
            self.is_cut = True
            return UNKNOWN
        was_cut, self.is_cut = self.is_cut, False
        self._allowance, self._left, self._is_in_checksum = None, allowance.parts, True
        view = self._view(value)
        view = UNKNOWN if self.is_cut else checksum_of_view(view)  # where it was cut depends on the allowance
        allowance.parts -= self.parts_seen - seen
        self._allowance, self._left, self.parts_seen, self._is_in_checksum = allowance, left, seen, False
        self.is_cut |= was_cut
        return view

    def _each(self, items: Collection[Any]) -> list[View]:
        self._left -= len(items)
        self.parts_seen += len(items)
        return [self._view(item) for item in list(items)]

    def _in_order(self, items: Sequence[Any], name: str) -> View:
        return secret_spelled_by(items, name) or ["items", name, self._each(items)]

    def _unordered(self, items: Collection[Any]) -> View:
        return ["items", "set", sorted(self._each(items), key=repr)]

    def _mapping(self, mapping: Mapping[Any, Any]) -> View:
        entries = list(mapping.items())  # another thread may change it meanwhile
        entries = [(key, part) for key, part in entries if not (type(key) is str and key.startswith(_OURS))]
        by_key = {masked(repr(key)): part for key, part in entries if _is_literal(key)}
        if len(by_key) < len(entries):  # also where two keys are alike once masked
            return self._unordered(entries)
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
        return self._in_order(items, "iterator")

    def _array(self, value: Any) -> View:
        kind = type(value)
        if not value.ndim:
            return self._view(value.item())
        if value.size > self._parts + (self._allowance.parts if self._allowance else 0):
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
        if hasattr(kind, "mock_calls") or "unittest.mock" in str(kind.__module__):
            return  # what is called on it is an effect
        is_own, stored = bool(kinds.own_classes(kind)), kinds.attributes(value)
        is_used = self._readers is not None and self._objects_deep == 1
        if is_used:
            yield from self._as_tests_read_it(value, kind, stored)
        content = list(self._content(value, kind))
        yield from content
        is_container = any(code.startswith(("dict", "list", "set")) for code, _ in content)
        if is_used:
            yield from self._texts(value, str, repr)
            for name in kinds.properties(kind):
                yield OPTIONAL + attribute(name), self._read(getattr, value, name)
        elif self._readers is not None and not is_container:
            yield from self._texts(value, repr)
        if self._readers is not None and self._objects_deep > _ATTRIBUTES_DEEP:
            return  # each step of a trial pays for them, and a `repr` or the items mostly show what lies deeper
        for name, part in stored.items():
            # A library's object is followed only to plain data: beyond that lie the whole application and its caches.
            if self._private or (kinds.is_public(name) and (is_own or _is_data(part))):
                code = attribute(_masked_name(name))
                yield OPTIONAL + code if kinds.defines(kind, name) else code, self._view(part)

    def _texts(self, value: object, *functions: Callable[[object], str]) -> Iterator[tuple[str, View]]:
        for function in functions:
            if kinds.overrides(type(value), f"__{function.__name__}__"):
                yield f"{function.__name__}({{}})", self._read(function, value)

    def _as_tests_read_it(self, value: Any, kind: type, stored: dict[str, object]) -> Iterator[tuple[str, View]]:
        is_response = "status_code" in stored or kinds.defines(kind, "status_code")
        for reader in dict.fromkeys((*(_RESPONSE if is_response else ()), *(self._readers or ()))):
            name = reader.removesuffix("()")
            is_call = name != reader
            if reader in stored or (kinds.defines(kind, name) and _is_method(kind, name) is is_call):
                read = operator.methodcaller(name) if is_call else operator.attrgetter(name)
                yield f"{OPTIONAL}{{}}.{reader}", self._read(read, value)

    def _content(self, value: Any, kind: type) -> Iterator[tuple[str, View]]:
        content = _content_as_used(kind) if self._readers is not None else _content_as_stored(kind)
        if content:
            code, read = content
            yield code, self._read(read, value)

    def _read(self, read: Callable[..., object], *arguments: object) -> View:
        try:
            part = read(*arguments)
        except Exception as error:
            return _raising(error, {})
        return self._view(part)


def _raising(error: BaseException, parts: dict[str, View]) -> View:
    kind = type(error)
    is_on_purpose, ran_projects_code = kinds.is_on_purpose(error), kinds.ran_projects_code(error)
    return ["raises", kind.__name__, parts, is_on_purpose, kinds.import_of(kind), ran_projects_code]


# How each kind of value is read, by the first row that fits its class. Anything else is read as an object.
_ADAPTERS: tuple[tuple[Callable[[type], bool], Callable[[Viewer, Any], View]], ...] = (
    (lambda kind: kind is list or kind is tuple, Viewer._sequence),
    (lambda kind: issubclass(kind, tuple) and hasattr(kind, "_fields"), Viewer._sequence),
    (lambda kind: kind in _DICTS, Viewer._dict),
    (lambda kind: kind is set or kind is frozenset, Viewer._set),
    (lambda kind: issubclass(kind, type), Viewer._class),
    (lambda kind: issubclass(kind, _FUNCTIONS), Viewer._function),
    (lambda kind: issubclass(kind, enum.Enum), Viewer._member),
    (lambda kind: kind is re.Pattern, Viewer._pattern),
    (lambda kind: kind in _DICT_VIEWS, Viewer._dict_view),
    (kinds.is_plain_iterator, Viewer._iterator),
    (kinds.is_told_by_repr, Viewer._by_repr),
    (kinds.is_array, Viewer._array),
)


@kinds.once_per_class
def _adapter_for(kind: type) -> Callable[[Viewer, Any], View]:
    return next((adapter for fits, adapter in _ADAPTERS if fits(kind)), Viewer._object)


def _built_in_base(kind: type) -> type | None:
    return next((base for base in _BUILT_IN_BASES if issubclass(kind, base)), None)


@kinds.once_per_class
def _content_as_stored(kind: type) -> _Reading | None:
    """What an object holds besides its attributes, read without running any of the project's code."""
    return ("list({})", list) if kind is collections.deque else _BUILT_IN_BASES.get(_built_in_base(kind))


@kinds.once_per_class
def _content_as_used(kind: type) -> _Reading | None:
    """The same, read as a caller would."""
    base = _built_in_base(kind)
    if kinds.is_container(kind) and base not in (str, collections.OrderedDict):
        if kinds.defines(kind, "keys") and not kinds.is_xml(kind):
            return "dict({})", lambda value: {key: value[key] for key in value.keys()}  # noqa: SIM118
        is_set = base is set or (hasattr(kind, "isdisjoint") and not hasattr(kind, "__getitem__"))
        return ("set({})", set) if is_set else ("list({})", list)
    if hasattr(kind, "__next__") and kinds.own_classes(kind):
        return "list({})", lambda value: list(itertools.islice(value, MAX_ITEMS))
    return _content_as_stored(kind)


def _is_method(kind: type, name: str) -> bool | None:
    """None if the class refuses to say, as it does for an attribute that only its objects may read."""
    try:
        return callable(getattr(kind, name))
    except Exception:
        return None


def _masked_name(name: str) -> str:
    """A name may be data, as a key is. One of plain words is left alone, even if some password is the same word."""
    return name if name.replace("_", "").isalpha() else masked(name)


def _without_place_in_source(parts: dict[str, View]) -> dict[str, View]:
    kept = {code: part for code, part in parts.items() if not code.endswith(_PLACE_IN_SOURCE)}
    for code in ("str({})", "repr({})"):
        if isinstance(text := kept.get(code), str):
            kept[code] = _LINE_IN_TEXT.sub("", text, count=1)
    return kept


def _supplied_by(kind: type) -> list[dict[str, View]]:
    """Every view of an object repeats these, so a class's large tables are left unread."""
    members = {name: vars(holder).get(name) for name, holder in kinds.suppliers(kind).items()}
    found = {
        attribute(name): Viewer().of(member) if _is_small_data(member) else UNKNOWN for name, member in members.items()
    }
    return [found] if found else []


def _is_literal(value: object) -> bool:
    """Whether its `repr` is code that gives it again."""
    if type(value) is float:
        return math.isfinite(value)
    if type(value) is int:
        return value.bit_length() < 10_000
    return type(value) in ATOMS or (type(value) is tuple and all(map(_is_literal, value)))


def _is_data(value: Any) -> bool:
    kind = type(value)
    if kind in {list, tuple, set, dict}:
        items = list(value.values() if isinstance(value, dict) else value)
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
