"""What Django's runner must do differently for a job. A project without Django never loads any of it."""

from __future__ import annotations

from typing import Any

from .. import django_databases
from ..after_import import after_import


def adapt_on_import(wants_a_database: bool) -> None:
    after_import(
        "django.test.runner", lambda module: _adapt(module.DiscoverRunner, module.connections, wants_a_database)
    )


def _adapt(runner: Any, connections: Any, wants_a_database: bool) -> None:
    build_suite, get_databases = runner.build_suite, runner.get_databases

    def build_suite_for_this_process(self: Any, *arguments: Any, **named: Any) -> Any:
        self.parallel = 1
        return build_suite(self, *arguments, **named)

    def get_only_test_databases(self: Any, suite: Any) -> Any:
        """Django makes a test database only where a test asks for one, and leaves the others pointing at real data."""
        chosen = get_databases(self, suite)
        django_databases.is_default_optional = "default" not in chosen and connections["default"].vendor == "sqlite"
        if wants_a_database and django_databases.is_default_optional:
            chosen = {**chosen, "default": False} if isinstance(chosen, dict) else {*chosen, "default"}
        for connection in (connections[alias] for alias in connections if alias not in chosen):
            if connection.vendor != "sqlite":  # whose file the tests see only as a copy
                connection.close()
                connection.settings_dict["NAME"] = django_databases.name_for_tests(connection)
        return chosen

    runner.build_suite, runner.get_databases = build_suite_for_this_process, get_only_test_databases
