"""A git repository, and the way to ask it things."""

import functools
import hashlib
import os
import re
import shutil
from collections.abc import Awaitable, Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

from audition.errors import Refusal
from audition.platform.files import is_executable, real_path
from audition.platform.launch import Completed, call

# Inherited from a hook or a rebase, these would point every command at the wrong repository.
LOCATION_VARIABLES = frozenset(
    {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_NAMESPACE", "GIT_PREFIX"}
    | {"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH"}
)
_OPTIONS = (
    "core.splitIndex=false",  # a split index would write its shared half into the user's git folder
    "index.sparse=false",  # making an index sparse can download the blobs that a partial clone left out
    *("core.fsmonitor=false", "core.safecrlf=false", "gc.auto=0"),
)
# An empty hooksPath stops hook scripts. From git 2.54, hooks can also be named in the config, and need the others.
_NO_HOOKS = (
    f"core.hooksPath={os.devnull}",
    *(f"hook.{event}.enabled=false" for event in ("post-index-change", "reference-transaction")),
)
_OBJECT_ID = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")
_MOST_ANSWERS = 12
T = TypeVar("T")

REGULAR, EXECUTABLE, SYMLINK, SUBMODULE = "100644", "100755", "120000", "160000"


class Entry(NamedTuple):
    """A file in a tree or an index."""

    mode: str
    blob: str


class IndexRow(NamedTuple):
    path: str
    entry: Entry
    stage: int = 0  # 1 to 3 for the sides of a merge conflict
    skip_worktree: bool = False
    assume_unchanged: bool = False

    @classmethod
    def parse(cls, row: str) -> Self:
        """Read a row of `git ls-files -v --stage`."""
        about, path = row.split("\t", 1)
        tag, mode, blob, stage = about.split()
        return cls(path, Entry(mode, blob), int(stage), skip_worktree=tag in "Ss", assume_unchanged=tag.islower())


@dataclass(frozen=True)
class Repository:
    root: Path
    git_dir: Path
    common_dir: Path
    object_format: str
    variables: Mapping[str, str] = field(default_factory=dict)
    _answers: dict[Hashable, Any] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    async def containing(cls, path: Path) -> Self:
        folder = next(parent for parent in (path, *path.parents) if parent.is_dir())
        questions = ("--show-toplevel", "--absolute-git-dir", "--git-common-dir", "--show-object-format")
        try:
            answer = await call(["git", "rev-parse", *questions], folder, {**environment(), "LC_ALL": "C"})
        except FileNotFoundError:
            raise Refusal("git is not on PATH. Install git and try again.") from None
        if "not a git repository" in answer.stderr:
            raise Refusal(f"{folder} is not in a git repository. Run `git init` in the project's folder first.")
        if answer.code:
            raise Refusal(f"git cannot use {folder}: {answer.stderr.strip()}")
        root, git_dir, common_dir, object_format = os.fsdecode(answer.stdout).splitlines()
        return cls(real_path(Path(root)), Path(git_dir), (folder / common_dir).resolve(), object_format)

    @classmethod
    async def create(cls, folder: Path, message: str) -> Self:
        """A new repository with one commit of all that the folder holds. It works even where git has no identity."""
        if shutil.which("git"):
            await call(["git", "init", "--quiet"], folder, environment())
        repo = await cls.containing(folder)
        if (await repo.attempt("var", "GIT_COMMITTER_IDENT")).code:
            await repo.output("config", "user.name", "Audition")
            await repo.output("config", "user.email", "audition@localhost")
        await repo.output("add", "--all")
        await repo.output("commit", "--quiet", "--message", message)
        return repo

    def using(self, **variables: object) -> Self:
        """The same repository, with some of git's variables set."""
        return replace(self, variables={**self.variables, **{name: str(value) for name, value in variables.items()}})

    def writing_to(self, objects: Path) -> Self:
        """The same repository, with new objects going to another folder."""
        return replace(self.using(GIT_OBJECT_DIRECTORY=objects), _answers={})

    async def attempt(self, *arguments: str, stdin: bytes | None = None, hooks: bool = False) -> Completed:
        options = _OPTIONS if hooks else (*_OPTIONS, *_NO_HOOKS)
        command = ["git", *(word for option in options for word in ("-c", option)), *arguments]
        return await call(command, self.root, {**environment(), "GIT_OPTIONAL_LOCKS": "0", **self.variables}, stdin)

    async def output(self, *arguments: str, stdin: bytes | None = None, hooks: bool = False) -> bytes:
        answer = await self.attempt(*arguments, stdin=stdin, hooks=hooks)
        if answer.code and ("No space left on device" in answer.stderr or self._is_full()):
            raise Refusal("The disk is full. Free some space and try again.")
        if answer.code:
            raise Refusal(f"git {arguments[0]} failed: {answer.stderr.strip()[-2000:]}")
        return answer.stdout

    def _is_full(self) -> bool:
        """On a full disk, git often says only that it could not write."""
        return self.git_dir.exists() and shutil.disk_usage(self.git_dir).free < 2**20

    async def text(self, *arguments: str, stdin: bytes | None = None, hooks: bool = False) -> str:
        return os.fsdecode(await self.output(*arguments, stdin=stdin, hooks=hooks)).rstrip("\n")

    async def fields(self, command: str, *arguments: str) -> list[str]:
        """The output of a command that takes -z, split at its NULs."""
        return os.fsdecode(await self.output(command, "-z", *arguments)).split("\0")[:-1]

    async def optional(self, *arguments: str) -> str | None:
        """The output, or None if the command fails."""
        answer = await self.attempt(*arguments)
        return None if answer.code else os.fsdecode(answer.stdout).rstrip("\n")

    async def once(self, objects: tuple[str, ...], question: Hashable, ask: Callable[[], Awaitable[T]]) -> T:
        """For a question that depends only on those objects. It is remembered if they are named by their ids."""
        if not all(map(_OBJECT_ID.fullmatch, objects)):
            return await ask()
        key = objects, question
        answer: T = self._answers.pop(key) if key in self._answers else await ask()
        self._answers[key] = answer
        if len(self._answers) > _MOST_ANSWERS:
            del self._answers[next(iter(self._answers))]  # the longest unused
        return answer

    async def resolve(self, revision: str) -> str | None:
        return await self.optional("rev-parse", "--quiet", "--verify", "--end-of-options", revision)

    async def branch(self) -> str | None:
        """The ref that HEAD names; None if it is detached."""
        return await self.optional("symbolic-ref", "--quiet", "HEAD")

    async def entries(self, tree: str | None, *paths: str) -> dict[str, Entry]:
        """These files of a tree, or all of them."""

        async def ask() -> dict[str, Entry]:
            rows = await self.fields("ls-tree", "-r", tree, "--", *map(literal, paths)) if tree else []
            cells = (row.replace("\t", " ", 1).split(" ", 3) for row in rows)
            return {path: Entry(mode, blob) for mode, _, blob, path in cells}

        return await ask() if paths or not tree else dict(await self.once((tree,), "entries", ask))

    async def contents(self, blobs: Sequence[str]) -> list[bytes]:
        listing = "".join(f"{blob}\n" for blob in blobs).encode()
        output = await self.output("cat-file", "--batch", "--buffer", stdin=listing) if blobs else b""
        contents, at = [], 0
        while at < len(output):
            start = output.index(b"\n", at) + 1
            size = output[at:start].split()[-1]
            at = start + int(size) + 1 if size.isdigit() else start  # a missing blob has no size and no content
            contents.append(output[start : at - 1])
        return contents

    async def files(self, tree: str, paths: Collection[str]) -> dict[str, bytes]:
        """The content of each of these files that the tree has."""
        entries = await self.entries(tree) if paths else {}
        blobs = {path: entries[path].blob for path in paths if path in entries}
        return dict(zip(blobs, await self.contents(list(blobs.values())), strict=True))

    async def write_blob(self, content: bytes) -> str:
        """Store exactly these bytes, with no filter."""
        return await self.text("hash-object", "-w", "--stdin", "--no-filters", stdin=content)

    async def attributes(self, paths: Collection[str], *names: str) -> dict[str, str]:
        """The files that have one of these git attributes, each with its value."""
        answer = await self.output("check-attr", "-z", "--stdin", *names, stdin=nul_joined(paths)) if paths else b""
        cells = os.fsdecode(answer).split("\0")[:-1]
        values = zip(cells[::3], cells[2::3], strict=True)
        return {path: value for path, value in values if value not in ("unspecified", "unset")}

    async def differing(self, paths: Collection[str]) -> list[str]:
        """Those of the files that are not as HEAD has them."""
        flags = ("--porcelain", "--no-renames", "--untracked-files=all")
        return [row[3:] for row in await self.fields("status", *flags, "--", *map(literal, paths))] if paths else []

    async def index_rows(self, *paths: str) -> list[IndexRow]:
        """These files of the index, or all of them."""
        return list(_index_rows(await self.output("ls-files", "-z", "-v", "--stage", "--", *map(literal, paths))))

    async def mode_for(self, path: str, tracked: Entry | None) -> str:
        """The mode that `git add` would give the file, whose entry in the index is `tracked`."""
        file, known = self.root / path, tracked.mode if tracked else REGULAR
        if file.is_symlink():
            return SYMLINK
        if not file.exists() or (known == SYMLINK and not await self._is_enabled("core.symlinks")):
            return known
        if not await self._is_enabled("core.fileMode"):
            return EXECUTABLE if known == EXECUTABLE else REGULAR
        return EXECUTABLE if is_executable(file) else REGULAR

    async def _is_enabled(self, setting: str) -> bool:
        return await self.text("config", "--type=bool", "--default=true", setting) == "true"

    async def set_entries(self, entries: Mapping[str, Entry | None]) -> None:
        """Add or replace these files in the index. None removes one."""
        if entries:
            await self.output("update-index", "-z", "--index-info", stdin=self._index_info(entries))

    async def set_flag(self, flag: str, paths: Collection[str]) -> None:
        """Apply one of `git update-index`'s flags, such as --skip-worktree, to these files."""
        if paths:
            await self.output("update-index", flag, "-z", "--stdin", stdin=nul_joined(paths))

    async def tree_with(self, base: str | None, entries: Mapping[str, Entry | None], index: Path) -> str:
        """`base` with these files added, replaced or, for None, removed. `index` is a path to work in."""
        private = self.using(GIT_INDEX_FILE=index)
        index.unlink(missing_ok=True)
        # In a partial clone, `read-tree` and a plain `write-tree` would download every blob that was left out.
        listing = await self.output("ls-tree", "-r", "-z", base) if base else b""
        await self.require_blobs(entry.blob for entry in entries.values() if entry and entry.mode != SUBMODULE)
        await private.output("update-index", "-z", "--index-info", stdin=listing + self._index_info(entries))
        return await private.text("write-tree", "--missing-ok")

    async def require_blobs(self, blobs: Iterable[str]) -> None:
        """Refuse unless git has them all. A partial clone downloads those that it lacks."""
        listing = "".join(f"{blob}\n" for blob in blobs).encode()
        answers = await self.text("cat-file", "--batch-check", "--buffer", stdin=listing) if listing else ""
        if missing := [row.split()[0] for row in answers.splitlines() if row.endswith(" missing")]:
            raise Refusal(f"git lacks the object {missing[0]}. Check {self.root} with `git fsck`.")

    def _index_info(self, entries: Mapping[str, Entry | None]) -> bytes:
        no_object = "0" * 2 * hashlib.new(self.object_format, usedforsecurity=False).digest_size
        removals = [f"0 {no_object}\t{path}" for path, entry in entries.items() if entry is None]
        additions = [f"{entry.mode} {entry.blob}\t{path}" for path, entry in entries.items() if entry]
        return nul_joined(removals + additions)


@functools.lru_cache(maxsize=4)  # a large index takes longer to parse than to list, and it seldom changes
def _index_rows(listing: bytes) -> tuple[IndexRow, ...]:
    return tuple(map(IndexRow.parse, os.fsdecode(listing).split("\0")[:-1]))


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in LOCATION_VARIABLES}


def literal(path: str) -> str:
    return f":(literal){path}"


def nul_joined(rows: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(row) + b"\0" for row in rows)
