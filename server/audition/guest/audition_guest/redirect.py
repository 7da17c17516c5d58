"""Make every import of the project's code come from scratch, however the project was installed."""

from __future__ import annotations

import functools
import sys
from collections.abc import Sequence
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec
from importlib.util import spec_from_file_location
from json import JSONDecoder
from types import ModuleType

from . import unpatched

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_INSTALLED = {"site-packages", "dist-packages", "__pypackages__", ".eggs"}

is_installed = False  # whether this interpreter, left to itself, would find the project's original code


class Redirect:
    """Asks the other finders, and moves their answer if it lies in the user's checkout.

    Judging the answer and not the finder covers .pth files, symlink trees and every build tool's own finder alike.
    """

    def __init__(self, checkout: str, scratch: str, installed_copy: str | None, builds: Sequence[str] = ()) -> None:
        """`builds` are folders in the checkout that hold generated modules, which are used where they are."""
        self._checkout, self._scratch, self._installed_copy = checkout + "/", scratch + "/", installed_copy
        prefixes = {unpatched.path.realpath(prefix) + "/" for prefix in (sys.prefix, sys.base_prefix, *builds)}
        self._kept = (self._scratch, *(prefix for prefix in prefixes if not self._checkout.startswith(prefix)))

    def moved(self, path: str) -> str | None:
        real = unpatched.path.realpath(path) + "/"
        top, relative = real[: len(self._checkout)], real[len(self._checkout) :]
        if top != self._checkout and top.lower() == self._checkout.lower() and self._is_checkout(top):
            real = self._checkout + relative  # where names ignore case, an install may spell the folder otherwise
        if not real.startswith(self._checkout) or real.startswith(self._kept) or _INSTALLED & {*relative.split("/")}:
            return None
        return (self._scratch + relative).rstrip("/")

    def _is_checkout(self, folder: str) -> bool:
        return unpatched.exists(folder) and unpatched.path.samestat(*map(unpatched.os.stat, (folder, self._checkout)))

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        # Only the finders behind this one, since one in front that also delegates would call back for ever.
        finders = [finder for finder in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(finder, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        if spec is None:
            return self._compiled_in_installed_copy(name)
        moved = self.moved(spec.origin) if spec.has_location and spec.origin else None
        if moved and unpatched.exists(moved):
            return spec_from_file_location(name, moved)
        if moved and moved.endswith(".py"):  # in the checkout, but not in the tree being checked
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return spec

    def _compiled_in_installed_copy(self, name: str) -> ModuleSpec | None:
        """A plain install builds its extension modules straight into site-packages, so scratch has none."""
        if self._installed_copy and "." in name:
            stem = unpatched.path.join(self._installed_copy, *name.split("."))
            for file in filter(unpatched.exists, (stem + suffix for suffix in EXTENSION_SUFFIXES)):
                return spec_from_file_location(name, file)
        return None


def _without_rebuilding(finder: Any) -> str:
    """meson-python's editable install builds again at each import, in the user's checkout. Use what it last built.

    Gives the folder of that build.
    """
    build: str = finder._build_path

    @functools.cache
    def last_built() -> object:
        with unpatched.open_file(f"{build}/meson-info/intro-install_plan.json", encoding="utf-8") as plan:
            return sys.modules[type(finder).__module__].collect(JSONDecoder().decode(plan.read()))

    finder._rebuild = last_built
    return build


def install(checkout: str, scratch: str, installed_copy: str | None) -> None:
    global is_installed
    # Each build tool's finder for an editable install has that word in its module's name.
    has_finder = any("editable" in getattr(finder, "__module__", "") for finder in sys.meta_path)
    is_installed = has_finder or bool(installed_copy)
    builds = [_without_rebuilding(finder) for finder in sys.meta_path if type(finder).__name__ == "MesonpyMetaFinder"]
    redirect = Redirect(checkout, scratch, installed_copy, builds)
    for position, entry in enumerate(sys.path):
        moved = redirect.moved(entry) if unpatched.path.isabs(entry) else None
        if moved and unpatched.exists(moved):
            sys.path[position], is_installed = moved, True
    sys.meta_path.insert(0, redirect)
