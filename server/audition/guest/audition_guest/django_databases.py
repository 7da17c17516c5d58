"""Let Django change only databases that are Audition's own, whichever runner or child process has loaded it.

Django drops whatever has its test database's name, and flushes whatever a runner leaves it connected to. So:

- a test database gets a name of Audition's, and is always made anew and dropped afterwards;
- any other database on a server can only be read;
- any other SQLite file outside scratch is replaced by a copy.
"""

from __future__ import annotations

import atexit
import functools
import re

from . import channel, reach
from .after_import import after_import
from .unpatched import os, path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MADE_VARIABLE = "AUDITION_DATABASES"  # tells a child process which test databases its parent has made
_KEPT_OF_A_NAME = 26  # PostgreSQL allows 63 characters, and a clone's name needs a few more than ours
_LISTINGS = {"postgresql": "SELECT datname FROM pg_database", "mysql": "SHOW DATABASES"}
_READS = r"""(?isx) [\s(]* (
    $ | (select|show|describe|set|reset|begin|commit|rollback|savepoint|release)\b
    | (with|explain)\b (?! .* \b(insert|update|delete|merge)\b ) )"""
_ON_A_DATABASE = r"(?i)\s*(?:create|alter|drop)\s+database\s+(?:if\s+(?:not\s+)?exists\s+)?(\S+)"

is_default_optional = False  # no test asks for the default database, so it is made only for a job that does
_scratch = ""
_temp = os.environ.get("TMPDIR", channel.FOLDER)
_undropped: dict[str, tuple[int, Any]] = {}  # by name: the process that made it, and Django's object for doing so


class NotAuditionsDatabase(Exception):
    pass


def install(scratch: str) -> None:
    global _scratch
    _scratch = scratch
    after_import("django.db.backends.base.creation", lambda module: _adapt_creation(module.BaseDatabaseCreation))
    after_import("django.db.backends.base.base", lambda module: _adapt_connection(module.BaseDatabaseWrapper))
    if not reach.is_only_own_servers():  # on a server that the tests started, every database is theirs
        after_import("django.db.backends.utils", lambda module: _adapt_cursor(module.CursorWrapper))


def is_any_in_use() -> bool:
    return bool(_undropped)


def drop_all() -> None:
    """A runner that was told to keep its test database never asks for it to be dropped."""
    for name, (process, creation) in list(_undropped.items()):
        if process == os.getpid():
            _disconnect(creation.connection)
            creation._destroy_test_db(name, verbosity=0)
            del _undropped[name]


def name_for_tests(connection: Any) -> str:
    """What this connection's test database is called under Audition."""
    wanted: str = connection.creation._get_test_db_name()
    return _in_place_of(wanted, connection)


def _adapt_creation(creation: Any) -> None:
    create, clone, destroy = creation.create_test_db, creation.clone_test_db, creation.destroy_test_db

    @functools.wraps(create)
    def create_test_db(self: Any, verbosity: int = 1, autoclobber: bool = False, *rest: Any, **named: Any) -> Any:
        connection, name = self.connection, name_for_tests(self.connection)
        if connection.vendor == "sqlite" and name == self._get_test_db_name():
            return create(self, verbosity, True, *rest, **named)
        _disconnect(connection)
        connection.settings_dict["TEST"]["NAME"] = name
        for option in ("dbname", "database", "db"):  # a driver would take these over the name
            connection.settings_dict["OPTIONS"].pop(option, None)
        if name in _made() and name not in _undropped:  # a parent's, which the child treats as it was told to
            return create(self, verbosity, True, *rest, **named)
        if connection.vendor != "sqlite":
            _drop_leftovers(self)
        # One that was kept would have the tables of whichever version ran last.
        made = create(self, verbosity, True, *rest[:1], **{**named, "keepdb": False})
        if connection.vendor != "sqlite":
            _undropped[name] = os.getpid(), self
            atexit.register(drop_all)
        os.environ[_MADE_VARIABLE] = "\n".join(sorted({*_made(), name}))
        return made

    @functools.wraps(clone)
    def clone_test_db(self: Any, suffix: str, verbosity: int = 1, *_: Any, **__: Any) -> Any:
        _require_ours(self.connection, "clone it")
        return clone(self, suffix, verbosity, autoclobber=True, keepdb=False)

    @functools.wraps(destroy)
    def destroy_test_db(
        self: Any, old_database_name: Any = None, verbosity: int = 1, keepdb: bool = False, suffix: Any = None
    ) -> None:
        name = self.connection.settings_dict["NAME"]
        if not keepdb:
            _require_ours(self.connection, "drop it")
        destroy(self, old_database_name, verbosity, keepdb and name not in _undropped, suffix)
        if suffix is None:
            _undropped.pop(name, None)

    creation.create_test_db, creation.clone_test_db = create_test_db, clone_test_db
    creation.destroy_test_db = destroy_test_db


def _adapt_connection(wrapper: Any) -> None:
    connect = wrapper.connect

    @functools.wraps(connect)
    def connect_to_ours(self: Any) -> Any:
        settings = self.settings_dict
        if settings["NAME"] and not _is_ours(settings["NAME"], self):
            ours = _in_place_of(settings["NAME"], self)
            if ours in _made():  # as when a child process is given the test database's usual name
                settings["NAME"] = ours
            elif self.vendor == "sqlite":
                _copy_once(_file_of(settings["NAME"]), ours)
                settings["NAME"] = ours
        # Noted now, since the settings can change while the connection stays open.
        self._audition_database = settings["NAME"], _is_ours(settings["NAME"], self)
        return connect(self)

    wrapper.connect = connect_to_ours


def _adapt_cursor(cursor: Any) -> None:
    def guarded(execute: Any) -> Any:
        @functools.wraps(execute)
        def execute_if_harmless(self: Any, sql: Any, *rest: Any) -> Any:
            name = self.db.settings_dict["NAME"]
            name, is_ours = getattr(self.db, "_audition_database", None) or (name, _is_ours(name, self.db))
            if not (is_ours or all(map(_is_harmless, str(sql).split(";")))):
                raise _refusal(name, f"run `{' '.join(str(sql).split())[:60]}`")
            return execute(self, sql, *rest)

        return execute_if_harmless

    cursor._execute, cursor._executemany = guarded(cursor._execute), guarded(cursor._executemany)


def _is_harmless(statement: str) -> bool:
    if database := re.match(_ON_A_DATABASE, statement):
        return _checkouts_mark() in database[1]
    return bool(re.match(_READS, statement))


def _require_ours(connection: Any, action: str) -> None:
    name = connection.settings_dict["NAME"]
    if not (_is_ours(name, connection) or (connection.vendor != "sqlite" and reach.is_only_own_servers())):
        raise _refusal(name, action)


def _refusal(name: Any, action: str) -> NotAuditionsDatabase:
    database = f"the database {name}" if name else "the server's database"
    return NotAuditionsDatabase(f"Audition did not make {database}, so tests may not {action}")


def _is_ours(name: Any, connection: Any) -> bool:
    if connection.vendor != "sqlite":
        return _checkouts_mark() in str(name)
    if not name or name == ":memory:" or re.match(r"file:(:memory:|.*mode=(memory|ro)\b)", str(name)):
        return True
    return _file_of(name).startswith((f"{path.realpath(_scratch)}/", f"{path.realpath(_temp)}/"))


def _in_place_of(name: Any, connection: Any) -> str:
    """It starts as the project's name does, since a grant on MySQL usually goes by that."""
    if _is_ours(name, connection):
        return name  # type: ignore[no-any-return]
    if connection.vendor == "sqlite":
        return f"{_temp}/{_digest(_file_of(name))}-{path.basename(_file_of(name))}"
    start = re.sub(r"[^A-Za-z0-9_-]", "", str(name))[:_KEPT_OF_A_NAME]
    return f"{start}{_jobs_mark()}{_digest(name)}"


@functools.cache
def _checkouts_mark() -> str:
    """In the name of every database that this machine makes for this checkout, and in no other."""
    slots = path.dirname(path.dirname(channel.FOLDER))
    return f"_audition_{_digest(os.uname().nodename, slots, reach.is_network_allowed())}"


def _jobs_mark() -> str:
    """Where leftovers cannot be dropped, each worktree keeps one mark, so that its next job replaces them."""
    written = os.stat(f"{channel.FOLDER}/place.json").st_mtime_ns if reach.is_network_allowed() else 0
    return f"{_checkouts_mark()}{_digest(channel.FOLDER, written)}"


def _drop_leftovers(creation: Any) -> None:
    """With the network allowed, one checkout's jobs take turns. So any other job's database is a killed process's."""
    connection = creation.connection
    if not (reach.is_network_allowed() and connection.vendor in _LISTINGS):
        return
    with connection._nodb_cursor() as cursor:
        cursor.execute(_LISTINGS[connection.vendor])
        names = [name for (name,) in cursor.fetchall() if _checkouts_mark() in name and _jobs_mark() not in name]
        for name in names:
            try:
                cursor.execute(f"DROP DATABASE {connection.ops.quote_name(name)}")
            except Exception as error:  # as when the server still runs the killed process's last query
                creation.log(f"Left {name} for a later run to drop: {error}")


def _made() -> list[str]:
    return os.environ.get(_MADE_VARIABLE, "").splitlines()


def _disconnect(connection: Any) -> None:
    connection.close()
    if getattr(connection, "_connection_pools", {}).get(connection.alias):  # it would stay with the old database
        connection.close_pool()


def _file_of(name: Any) -> str:
    from urllib.parse import unquote, urlsplit

    text = os.fsdecode(name)
    return path.realpath(unquote(urlsplit(text).path) if text.startswith("file:") else text)


def _copy_once(file: str, copy: str) -> None:
    import shutil

    if not path.exists(copy):
        for ending in ("", "-wal"):
            if path.exists(file + ending):
                shutil.copyfile(file + ending, copy + ending)


def _digest(*parts: object) -> str:
    import hashlib

    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:7]
