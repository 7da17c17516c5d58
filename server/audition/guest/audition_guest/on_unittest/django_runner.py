"""What Django's runner must do differently for a job. A project without Django never loads any of it."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any


def adapt_on_import(wants_a_database: bool) -> None:
    """Importing Django here would load it before the project's command has set its variables."""
    sys.meta_path.insert(0, _Finder(wants_a_database))


class _Finder:
    def __init__(self, wants_a_database: bool) -> None:
        self._wants_a_database = wants_a_database

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name == "django.test.runner" else None
        if spec:
            execute = spec.loader.exec_module

            def execute_and_adapt(module: Any) -> None:
                execute(module)
                _adapt(module.DiscoverRunner, module.connections, self._wants_a_database)

            spec.loader.exec_module = execute_and_adapt
        return spec  # type: ignore[no-any-return]


def _adapt(runner: Any, connections: Any, wants_a_database: bool) -> None:
    build_suite, get_databases = runner.build_suite, runner.get_databases

    def build_suite_for_this_process(self: Any, *arguments: Any, **named: Any) -> Any:
        self.parallel, self.interactive = 1, False  # nobody could answer whether to replace a killed run's database
        return build_suite(self, *arguments, **named)

    def get_only_test_databases(self: Any, suite: Any) -> Any:
        """Django makes a test database only where a test asks for one, and leaves the others pointing at real data."""
        chosen = get_databases(self, suite)
        if wants_a_database and "default" not in chosen and connections["default"].vendor == "sqlite":
            chosen = {**chosen, "default": False} if isinstance(chosen, dict) else {*chosen, "default"}
        for connection in (connections[alias] for alias in connections if alias not in chosen):
            if connection.vendor != "sqlite":  # whose file the tests see only as a copy
                connection.close()
                connection.settings_dict["NAME"] = connection.creation._get_test_db_name()
        return chosen

    runner.build_suite, runner.get_databases = build_suite_for_this_process, get_only_test_databases
