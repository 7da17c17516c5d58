"""The user's files as they see them: what is on disk, under their unsaved buffers."""

import contextlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from audition import settings
from audition.errors import Refusal
from audition.model.code import Target
from audition.python.locate import Module, read_module
from audition.python.text import MAX_DEPTH, decode, encode, is_too_deep
from audition.repo import transaction
from audition.repo.git import Repository
from audition.service.room import Keeper
from audition.storage.store import Store
from audition.testing.subject import Subject

_MAX_READ_BYTES = 2_000_000


@dataclass(frozen=True)
class Checkout:
    repo: Repository
    unsaved: Mapping[str, bytes] = field(default_factory=dict)
    notices: tuple[str, ...] = ()
    keeper: Keeper | None = None  # keeps test processes warm between runs

    @classmethod
    async def open(cls, path: Path, buffers: Mapping[Path, str] | None = None, keeper: Keeper | None = None) -> Self:
        """The checkout that holds `path`, after dealing with any accept that was killed in it."""
        repo = await Repository.containing(path.resolve())
        recovered = await transaction.recover(repo)
        unsaved = {}
        for file, text in (buffers or {}).items():
            if file.is_relative_to(repo.root):
                saved = file.read_bytes() if file.is_file() else b""
                try:
                    content = encode(text, like=saved or text[:1000].encode("ascii", "replace"))
                except (UnicodeEncodeError, SyntaxError) as error:
                    raise Refusal(f"{file} cannot be saved in its declared encoding: {error}") from None
                if content != saved:
                    unsaved[file.relative_to(repo.root).as_posix()] = content
        return cls(repo, unsaved, (recovered,) if recovered else (), keeper)

    @property
    def root(self) -> Path:
        return self.repo.root

    @property
    def store(self) -> Store:
        return Store(self.root)

    def relative(self, path: Path) -> str:
        if not path.resolve().is_relative_to(self.root):
            raise Refusal(f"{path} is outside the repository {self.root}. Name a file inside it.")
        return path.resolve().relative_to(self.root).as_posix()

    def content(self, path: str) -> bytes:
        if path in self.unsaved:
            return self.unsaved[path]
        if not (self.root / path).is_file():
            raise Refusal(f"There is no file {path} in {self.root}. Check the path and try again.")
        return (self.root / path).read_bytes()

    def text(self, path: str) -> str | None:
        """For context and for guesses, where a file that is unreadable, huge or a link is simply passed over."""
        file = self.root / path
        with contextlib.suppress(Refusal, OSError):
            if path in self.unsaved or not (file.is_symlink() or file.stat().st_size > _MAX_READ_BYTES):
                return decode(self.content(path), path)
        return None

    def module(self, path: str) -> Module:
        return read_module(path, decode(self.content(path), path))

    def subject(self, target: Target) -> Subject:
        return subject_in(self.content(target.path), target)

    def holds(self, target: Target, text: str) -> bool:
        with contextlib.suppress(Refusal):
            return self.subject(target).function.text == text
        return False

    def target(self, file: Path, where: str | int) -> Target:
        """The function of that name, or the one around that line number."""
        module = self.module(self.relative(file))
        function = module.named(where) if isinstance(where, str) else module.around(where - 1)
        if function is None:
            raise Refusal(f"Line {where} of {module.path} is not inside a function. Name one as {module.path}::name.")
        return Target(module.path, function.name)

    def settings_file(self, path: str) -> Path | None:
        return settings.project_file(self.root / path, self.root)


def subject_in(content: bytes, target: Target, on_trial: bool = False) -> Subject:
    module = read_module(target.path, decode(content, target.path))
    if is_too_deep((function := module.named(target.name)).node):
        raise Refusal(f"{target} is nested over {MAX_DEPTH} levels deep, counting each `elif` and `+`. Split it first.")
    return Subject(module, function, content, on_trial)


def parse_target(text: str) -> tuple[Path, str | int]:
    if found := re.fullmatch(r"(.+?)::(.+)", text):
        return Path(found[1]), found[2].replace("::", ".")
    if found := re.fullmatch(r"(.+):(\d+)", text):
        return Path(found[1]), int(found[2])
    raise Refusal(f"`{text}` does not name a function. Write path.py::name, path.py::Class.method or path.py:LINE.")
