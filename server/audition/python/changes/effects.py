"""Whether a statement that was added to a module can change what the module's older code does."""

import ast
import builtins
from collections.abc import Iterable, Sequence

from audition.python.changes.fixtures import is_autouse
from audition.python.changes.imports import ImportedName
from audition.python.changes.matching import shares_its_name
from audition.python.changes.mentions import mentioned
from audition.python.definitions import Definition, Kind
from audition.python.nodes import last_name

# Decorators and calls that only make a value. Any other may register something, or change some state.
_ONLY_MAKE_A_VALUE = frozenset(
    """
    abstractmethod asynccontextmanager cache cached_property classmethod contextmanager dataclass deleter final fixture
    lru_cache overload override property runtime_checkable setter singledispatch singledispatchmethod staticmethod
    total_ordering unique wraps
    bool bytearray bytes dict enumerate float frozenset int len list max min object range reversed round set sorted str
    sum tuple zip format join lower maketrans split strip upper items keys values get getenv
    ContextVar Counter Decimal Enum Fraction Lock MappingProxyType NamedTuple NewType OrderedDict ParamSpec Path RLock
    Struct TypeVar TypedDict auto compile date datetime defaultdict deque dirname field getLogger namedtuple partial
    resolve timedelta
    """.split()  # noqa: SIM905
)
_READ_BY_PYTHON_OR_PYTEST = ("__all__", "__getattr__", "__dir__", "__path__", "pytest", "collect_ignore")
_LOOK_UP_NAMES = frozenset({"getattr", "hasattr", "dir", "vars"})


class OlderCode:
    """The part of a module that a record knows: `used` is its statements and the functions that ran."""

    def __init__(self, known: Sequence[tuple[Definition, ImportedName | None]], used: Sequence[Definition]) -> None:
        self._meanings = {(found.owner, name.bound, name.meaning) for found, name in known if name}
        self._bound = {(found.owner, name.bound) for found, name in known if name}
        self._bound |= {
            (found.owner, n) for found, name in known if not name and found.binds_by_itself for n in found.bound
        }
        self._classes = {found.name + ".": found for found, _ in known if found.kind is Kind.CLASS}
        self._has_star_import = any(name and name.name == "*" for _, name in known)
        self._used = [node for found in used for node in found.own_syntax]

    def is_affected_by(self, new: Definition, imported: ImportedName | None) -> bool:
        if imported:
            if (new.owner, imported.bound, imported.meaning) in self._meanings:
                return False
            return imported.name == "*" or imported.source == "__future__" or self._is_taken(imported.bound, new)
        if new.binds_by_itself and not shares_its_name(new) and any(self._is_taken(name, new) for name in new.bound):
            return True
        if new.owner and new.owner not in self._classes:  # a new class's fields and methods act on that class
            return new.kind is Kind.OTHER
        return self._has_an_effect(new)

    def _is_taken(self, name: str, new: Definition) -> bool:
        if (new.owner, name) in self._bound:
            return True
        if not new.owner:
            is_builtin = hasattr(builtins, name) and not name.startswith("_")
            may_come_from_star = self._has_star_import and name in mentioned(*self._used)
            return is_builtin or may_come_from_star or name.startswith(_READ_BY_PYTHON_OR_PYTEST)
        if new.owner not in self._classes:
            return False
        # Python calls a special method implicitly. A base class, or code that looks names up, may call any other.
        is_special = name.startswith("__") and name.endswith("__")
        return is_special or self._is_extended(new.owner) or not _LOOK_UP_NAMES.isdisjoint(mentioned(*self._used))

    def _is_extended(self, owner: str) -> bool:
        """Whether the class has a base or a decorator, which can give it members and can read those that it has."""
        node = self._classes[owner].nodes[0]
        return isinstance(node, ast.ClassDef) and bool(node.bases or node.keywords or node.decorator_list)

    def _has_an_effect(self, new: Definition) -> bool:
        # In a dataclass or an enum, an assignment adds a field or a member.
        adds_a_field = new.kind is Kind.ASSIGNMENT and bool(new.owner) and self._is_extended(new.owner)
        return adds_a_field or has_an_effect(new)


def has_an_effect(found: Definition) -> bool:
    """Whether running this statement may do more than give its own names a value."""
    if found.kind is Kind.CLAUSE:
        return found.header[0] in ("with", "for", "while") or _acts(found.own_syntax)
    if function := found.function:
        return is_autouse(found) or _acts(function.decorator_list, are_called=True) or _acts([function.args])
    if isinstance(node := found.nodes[0], ast.ClassDef) and found.kind is Kind.CLASS:
        return _acts(node.decorator_list, are_called=True)
    if found.kind is Kind.ASSIGNMENT:
        return _acts(found.nodes)
    return found.kind is Kind.OTHER and type(node).__name__ != "TypeAlias"


def _acts(nodes: Iterable[ast.AST], are_called: bool = False) -> bool:
    stack = list(nodes)
    if are_called and any(last_name(node) not in _ONLY_MAKE_A_VALUE for node in stack):
        return True
    while stack:
        node = stack.pop()
        if isinstance(node, ast.Call) and last_name(node) not in _ONLY_MAKE_A_VALUE:
            return True
        if isinstance(node, ast.NamedExpr):
            return True
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            return True
        stack += () if isinstance(node, ast.Lambda) else ast.iter_child_nodes(node)
    return False
