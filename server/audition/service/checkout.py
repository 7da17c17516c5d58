"""The user's files as they see them: what is on disk, under their unsaved buffers."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from audition import settings
from audition.errors import Refusal
from audition.model.code import Target
from audition.platform.files import real_path
from audition.python.locate import Module, read_module
from audition.python.text import decode, encode
from audition.repo import transaction
from audition.repo.git import Repository
from audition.service.warm_pool import WarmPool
from audition.storage.store import Store
from audition.testing.parsed_target import ParsedTarget

_MAX_READ_BYTES = 2_000_000


@dataclass(frozen=True)
class Checkout:
    repo: Repository
    unsaved: Mapping[str, bytes] = field(default_factory=dict)
    notices: tuple[str, ...] = ()
    warm_pool: WarmPool | None = None
    buffers: Callable[[], Mapping[Path, str]] = dict  # the text of each open file, at the time of asking

    @classmethod
    async def open(
        cls, path: Path, buffers: Callable[[], Mapping[Path, str]] = dict, warm_pool: WarmPool | None = None
    ) -> Self:
        """The checkout that holds `path`, after dealing with any accept that was killed in it."""
        repo = await Repository.containing(path.resolve())
        recovered = await transaction.recover(repo)
        return cls(repo, {}, (recovered,) if recovered else (), warm_pool, buffers).refreshed()

    def refreshed(self) -> Self:
        """With the buffers as they are now."""
        unsaved = {}
        for file, text in self.buffers().items():
            if file.is_relative_to(self.root):
                saved = file.read_bytes() if file.is_file() else b""
                try:
                    content = encode(text, like=saved or text[:1000].encode("ascii", "replace"))
                except (UnicodeEncodeError, SyntaxError) as error:
                    raise Refusal(f"{file} cannot be saved in its declared encoding: {error}") from None
                if content != saved:
                    unsaved[file.relative_to(self.root).as_posix()] = content
        return replace(self, unsaved=unsaved)

    @property
    def root(self) -> Path:
        return self.repo.root

    @property
    def store(self) -> Store:
        return Store(self.root)

    def relative(self, path: Path) -> str:
        if not (real := real_path(path)).is_relative_to(self.root):
            raise Refusal(f"{path} is outside the repository {self.root}. Name a file inside it.")
        return real.relative_to(self.root).as_posix()

    def content(self, path: str) -> bytes:
        if (content := self.content_if_any(path)) is None:
            raise Refusal(f"There is no file {path} in {self.root}. Check the path and try again.")
        return content

    def content_if_any(self, path: str) -> bytes | None:
        return self.unsaved[path] if path in self.unsaved else self.saved_content(path)

    def saved_content(self, path: str) -> bytes | None:
        return (self.root / path).read_bytes() if (self.root / path).is_file() else None

    def text(self, path: str) -> str | None:
        """For context and for guesses, where a file that is unreadable, huge or a link is simply passed over."""
        file = self.root / path
        with contextlib.suppress(Refusal, OSError):
            if path in self.unsaved or not (file.is_symlink() or file.stat().st_size > _MAX_READ_BYTES):
                return decode(self.content(path), path)
        return None

    def module(self, path: str) -> Module:
        return read_module(path, decode(self.content(path), path))

    def parsed(self, targets: Sequence[Target]) -> tuple[ParsedTarget, ...]:
        contents = {path: self.content(path) for path in {target.path for target in targets}}
        return tuple(ParsedTarget.within(contents[target.path], target) for target in targets)

    def settings_file(self, path: str) -> settings.SettingsFile | None:
        return settings.project_file(self.root / path, self.root)
