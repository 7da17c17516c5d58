"""Which rows a piece of code changes: in any SQLite database, and in any other that Django or SQLAlchemy writes to.

Rows are compared, and never statements, since two ways of writing the same row are no difference.
Statements are only counted, as a cost.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Optional

from .. import unpatched
from . import notes, sqlite_lock
from .messages import CHANGED_ROWS

_MAX_ROWS = 2_000  # of one table
_TABLES_IN_A_QUERY = 500  # SQLite allows 2,000 columns
_WRITE = re.compile(r"\s*(?:insert\s+(?:\w+\s+)*?into|update|delete\s+from)\s+([\w.\"`]+)", re.I)
_QUERY = re.compile(r"[\s(]*(?:select|insert|update|delete|replace|with)\b", re.I)  # not a savepoint or a pragma
_connections: list[Any] = []  # to SQLite
_recording: list[Rows] = []
_hooked: set[str] = set()


class _Table(NamedTuple):
    columns: Sequence[str]
    rows: Sequence[tuple[Any, ...]]


_EMPTY = _Table((), ())
_Tables = dict[str, Optional[_Table]]  # by name. None for one that cannot be read


class _Watched(NamedTuple):
    """Some tables of one database, as they were before the code ran."""

    tables: _Tables
    writes: int | None  # how many rows the connection had changed by then, if it counts them
    database: Any
    read: Callable[[], _Tables | None]


class Rows:
    def __init__(self) -> None:
        self.is_cut = False  # a table that may have been written to was too long to be read whole
        self._watched: dict[tuple[int, str], _Watched] = {}

    @contextlib.contextmanager
    def recorded(self) -> Iterator[None]:
        _forget_unused()
        for connection in _connections:
            self.watch(connection, functools.partial(_all_tables, connection))
        _recording.append(self)
        try:
            yield
        finally:
            _recording.remove(self)

    def watch(self, database: object, read: Callable[[], _Tables | None], table: str = "") -> None:
        """`read` gives that one table, or with no name, all of them."""
        key = hash(database), table
        if key not in self._watched and (tables := read()) is not None:
            self._watched[key] = _Watched(tables, _writes_by(database), database, read)

    def changed(self, names: Mapping[str, Any]) -> Iterator[tuple[str, object]]:
        """For each table that changed, code that reads it if there is any, and the rows that came and went."""
        for earlier, writes, database, read in list(self._watched.values()):  # a thread may add one
            may_be_written = writes is None or writes != _writes_by(database)
            for name, after in (read() or {}).items():
                before = earlier.get(name, _EMPTY)  # the code may have made the table
                if before is None or after is None:
                    continue
                self.is_cut |= may_be_written and len(after.rows) == _MAX_ROWS
                if after != before:
                    rows: dict[str, object] = {"added": _only_in(after, before), "removed": _only_in(before, after)}
                    rows["uncommitted"] = _attribute(database, "in_transaction") is True
                    yield f"{_reading(name, database, names)}\n{CHANGED_ROWS}{name}>".lstrip(), rows


def _writes_by(database: Any) -> int | None:
    count = _attribute(database, "total_changes")
    return count if isinstance(count, int) else None


def _attribute(database: Any, name: str) -> object:
    try:
        with sqlite_lock.no_closing:
            return getattr(database, name)
    except Exception:  # it is no SQLite connection, or it is closed
        return None


def _only_in(table: _Table, other: _Table) -> list[dict[str, Any]]:
    unmatched = Counter(map(repr, other.rows if other.columns == table.columns else ()))
    found = []
    for row in table.rows:
        text = repr(row)
        if unmatched[text]:
            unmatched[text] -= 1
        else:
            found.append(dict(zip(table.columns, row)))
    return found


def _reading(table: str, database: object, names: Mapping[str, Any]) -> str:
    query = repr(f"select * from {table}")
    apps = getattr(sys.modules.get("django.apps"), "apps", None)
    for model in apps.get_models(include_auto_created=True) if apps and apps.ready else ():
        if model._meta.db_table == table:
            rows = f"apps.get_model({model._meta.label!r}).{model._default_manager.name}.values()"
            return f"from django.apps import apps\nlist({rows})"
    for name, value in names.items():
        if value is database and type(value).__name__ == "Connection":
            return f"{name}.execute({query}).fetchall()"
        session = {"Session": name, "scoped_session": name, "SQLAlchemy": f"{name}.session"}.get(type(value).__name__)
        if session and "sqlalchemy" in sys.modules and not type(value).__module__.startswith(("requests", "_pytest")):
            rows = f"{session}.execute(text({query})).mappings()"
            return f"from sqlalchemy import text\n[dict(row) for row in {rows}]"
    return ""


def _select(connection: Any, what: str) -> _Table | None:
    """None if that cannot be read now, as when the connection is closed or is another thread's."""
    try:
        with sqlite_lock.no_closing, contextlib.closing(connection.cursor()) as cursor:
            if type(cursor).__module__ == "sqlite3":
                cursor.row_factory = None
            cursor.execute(f"select {what} limit {_MAX_ROWS}")
            rows = cursor.fetchall()
            return _Table([column[0] for column in cursor.description], rows) if rows else _EMPTY
    except Exception:
        return None


def _all_tables(connection: Any) -> _Tables | None:
    """Of an SQLite database. Most of an application's tables are empty in a test, and one query shows which."""
    listed = _select(connection, "name from sqlite_master where type = 'table'")
    if listed is None:
        return None
    names = [name for (name,) in listed.rows if not name.startswith("sqlite_")]
    tables: _Tables = {}
    for start in range(0, len(names), _TABLES_IN_A_QUERY):
        some = names[start : start + _TABLES_IN_A_QUERY]
        filled = _select(connection, ", ".join(f'exists(select 1 from "{name}")' for name in some))
        for place, name in enumerate(some):
            is_empty = filled is not None and not filled.rows[0][place]
            tables[name] = _EMPTY if is_empty else _select(connection, f'* from "{name}"')
    return tables


def _all_tables_in_file(path: str) -> _Tables | None:
    """For a connection that may be closed again by the time that the code returns."""
    if not unpatched.exists(path):
        return {}
    sqlite = sys.modules["_sqlite3"]
    try:
        with contextlib.closing(sqlite.connect(f"file:{path}?mode=ro", uri=True, timeout=0)) as connection:
            return _all_tables(connection)
    except sqlite.Error:  # a writer has locked it
        return None


def _forget_unused() -> None:
    """A connection cannot be held weakly, and one that only we hold would keep its locks."""
    with sqlite_lock.no_closing:
        counts = _reference_counts(_connections)
        used = [connection for connection, count in zip(_connections, counts) if count > _count_if_unused()]
        _connections[: len(counts)] = used  # another thread may have opened one since


@functools.cache
def _count_if_unused() -> int:
    """From Python 3.11, a connection's cache of statements refers back to it, so the count is measured."""
    alone = [sys.modules["_sqlite3"].connect(":memory:")]
    (count,) = _reference_counts(alone)
    alone[0].close()
    return count


def _reference_counts(things: list[Any]) -> list[int]:
    return list(map(sys.getrefcount, things))


def find_open_connections() -> None:
    if sqlite := sys.modules.get("_sqlite3"):
        gc.unfreeze()  # what a fork inherits is frozen, and so is not listed
        _connections.extend(thing for thing in gc.get_objects() if issubclass(type(thing), sqlite.Connection))
        gc.freeze()


def note_connection(event: str, subject: Any) -> None:
    """For SQLite's two audit events, which give first the database's name and then the connection."""
    if sys._getframe(2).f_globals is globals():  # one of our own
        return
    if event == "sqlite3.connect/handle":
        _connections.append(subject)
    elif not str(subject).startswith(("file:", ":memory:")):
        _forget_unused()
        for rows in _recording:
            rows.watch(str(subject), functools.partial(_all_tables_in_file, str(subject)))


def hook_libraries() -> None:
    hooks = {"_sqlite3": _hook_sqlite, "django.db.backends.utils": _hook_django, "sqlalchemy": _hook_sqlalchemy}
    for module, hook in hooks.items():
        if module in sys.modules and module not in _hooked:
            _hooked.add(module)
            hook(sys.modules[module])


def _hook_sqlite(sqlite: Any) -> None:
    def counting(execute: Any) -> Callable[..., object]:
        def count_and_execute(self: Any, /, *arguments: Any, **named: Any) -> object:
            # Our own reads do not count. Nor does the cursor's part, where a connection's `execute` calls on one.
            if notes.taking and arguments and sys._getframe(1).f_globals is not globals():
                _count(arguments[0])
            return execute(self, *arguments, **named)

        return count_and_execute

    sqlite_lock.hook(sqlite)
    for kind in (sqlite.Connection, sqlite.Cursor):
        for name in ("execute", "executemany"):
            sqlite_lock.replace_method(kind, name, counting(getattr(kind, name)))


def _count(statement: object) -> None:
    if isinstance(statement, str) and _QUERY.match(statement):
        for taken in notes.taking:
            if taken.is_counting:
                taken.queries[statement] += 1


def _hook_django(utils: Any) -> None:
    execute = utils.CursorWrapper._execute_with_wrappers

    def note_and_execute(self: Any, sql: Any, *rest: Any, **named: Any) -> Any:
        if self.db.vendor != "sqlite":
            _before_statement(self.db.connection, sql)
        return execute(self, sql, *rest, **named)

    utils.CursorWrapper._execute_with_wrappers = note_and_execute


def _hook_sqlalchemy(sqlalchemy: Any) -> None:
    def note(connection: Any, cursor: Any, statement: str, *_: Any) -> None:
        if connection.dialect.name != "sqlite" and not connection.dialect.is_async:
            _before_statement(
                connection.connection.connection
                if sqlalchemy.__version__ < "2"
                else connection.connection.dbapi_connection,
                statement,
            )

    sqlalchemy.event.listen(sqlalchemy.engine.Engine, "before_cursor_execute", note)


def _before_statement(connection: Any, statement: object) -> None:
    _count(statement)
    if _recording and isinstance(statement, str) and (written := _WRITE.match(statement)):
        for rows in _recording:
            rows.watch(connection, functools.partial(_table_on_server, connection, written[1]), written[1])


def _table_on_server(connection: Any, name: str) -> _Tables:
    """A read must leave no new transaction open, or the tests' own clean-up would wait for its lock."""
    was_idle = getattr(getattr(connection, "info", None), "transaction_status", None) == 0
    table = _select(connection, f"* from {name}")
    if was_idle and not connection.autocommit:
        connection.rollback()
    return {name.strip('"`'): table}
