"""Adapt a library as it is imported. Importing it ourselves would load it before the project has set its variables."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Finder:
    def __init__(self) -> None:
        self.adapters: dict[str, list[Callable[[Any], None]]] = {}

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in self.adapters:
            return None
        finders = [finder for finder in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(finder, "find_spec")]
        spec: Any = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        if spec:
            execute = spec.loader.exec_module

            def execute_and_adapt(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == name:  # a loader may serve other modules too
                    for adapt in self.adapters[name]:
                        adapt(module)

            spec.loader.exec_module = execute_and_adapt
        return spec  # type: ignore[no-any-return]


_finder = _Finder()


def after_import(name: str, adapt: Callable[[Any], None]) -> None:
    _finder.adapters.setdefault(name, []).append(adapt)
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
    if name in sys.modules:
        adapt(sys.modules[name])
