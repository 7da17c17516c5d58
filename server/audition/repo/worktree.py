"""One scratch worktree, and how it is put back to a given tree as cheaply as possible.

It has two git folders. The `.git` in the tree is for the tests. Audition checks files out through the other, which
tests cannot write to. Both read the user's objects, and neither is registered in the user's repository.
"""

import asyncio
import dataclasses
import glob
import os
import posixpath
import shutil
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from audition.errors import Refusal
from audition.model.scratch import Scratch
from audition.platform.files import is_plain_file, overwrite, remove
from audition.platform.watch import Watch
from audition.repo.git import EXECUTABLE, REGULAR, SUBMODULE, SYMLINK, Entry, IndexRow, Repository, nul_joined
from audition.repo.git_folder import GitFolder, GitState, write_git_folder


@dataclass(frozen=True)
class Layout:
    """What a tree object cannot say about its checkout."""

    staged: str | None = None  # the tree that the index holds; None for the user's own index
    filtered: frozenset[str] = frozenset()  # files whose real content differs from what git stores, as with LFS
    folders: frozenset[str] = frozenset()  # these exist even if they are empty


@dataclass(frozen=True)
class Contents:
    """All that decides what a worktree holds."""

    tree: str
    layout: Layout
    state: GitState
    spared: frozenset[str] = frozenset()  # the lease's holder writes these itself, so they are not put back


class Worktree:
    def __init__(self, slot: Path, source: Repository, objects: Path, shared: Path, readable: tuple[Path, ...]) -> None:
        self._root = slot / "tree" / (source.root.name or "root")
        self.scratch = Scratch(self._root, slot / "spare", shared, self._is_untouched, readable)
        self._slot, self._source, self._objects = slot, source, objects
        private = Repository(self._root, slot / "git", slot / "git", source.object_format)
        self._git = private.using(GIT_DIR=private.git_dir, GIT_WORK_TREE=self._root)
        self._git_folder = GitFolder(self._root / ".git", source.object_format, objects)
        self._public_index = private.git_dir / "public-index"  # what `.git/index` is copied from
        self._holds: Contents | None = None
        self._watch: Watch | None = None
        self._new_folders: set[str] = set()  # not in the tree, but the holder may make them for spared files
        self._ever_spared: set[str] = set()
        self._set_up()

    async def restore(self, contents: Contents) -> None:
        """Make the files exactly the tree's, keeping bytecode that is still good.

        If the last holder asked for the same and changed only spared files, those stay as that holder left them.
        """
        self._ever_spared |= contents.spared
        held = self._holds if self._only_spared_files_changed() else None
        if contents == held:
            for folder in self._new_folders:
                remove(self._root / folder)
            if self._git_folder.changed_files():
                self._git_folder.write(contents.state, self._public_index)
            return
        if held and await self._rewrite_files(held, contents):
            return
        self.close()
        try:
            folders = await self._check_out(contents)
        except (Refusal, OSError):  # whatever the last holder did, starting from nothing undoes it
            await self._start_again(contents)
            folders = await self._check_out(contents)
        self._git_folder.write(contents.state, self._public_index)
        self._new_folders = _folders_of(contents.spared) - folders
        self._watch = Watch(self._root, folders, (".git", *contents.spared, *self._new_folders))
        self._holds = contents

    def close(self) -> None:
        if self._watch:
            self._watch.close()
        self._watch = self._holds = None

    def _set_up(self) -> None:
        """Write the private git folder anew, but for its index, which is what makes the next checkout quick."""
        for stale in self._git.git_dir.glob("*"):
            if stale.name != "index":
                remove(stale)
        files = {
            "objects/info/alternates": os.fsencode(f"{self._objects}\n"),
            "info/attributes": b"* -filter\n",  # the trees that are leased already hold such files' real content
        }
        write_git_folder(self._git.git_dir, self._source.object_format, (), files)
        self._root.mkdir(parents=True, exist_ok=True)
        self.scratch.spare.mkdir(exist_ok=True)

    async def _start_again(self, contents: Contents) -> None:
        remove(self._slot)
        self._set_up()
        self.scratch = dataclasses.replace(self.scratch)
        # A partial clone may lack the files of an older commit, and only the user's repository can download them.
        entries = await self._source.entries(contents.tree)
        wanted = (entry for path, entry in entries.items() if path not in contents.state.absent)
        await self._source.require_blobs(entry.blob for entry in wanted if entry.mode != SUBMODULE)

    def _is_untouched(self) -> bool:
        # Even `git status` rewrites the index, to refresh the times in it.
        return self._only_spared_files_changed() and self._git_folder.changed_files() <= {"index"}

    def _only_spared_files_changed(self) -> bool:
        if not (self._holds and self._watch and self._watch.is_untouched()):
            return False
        spared = [self._root / path for path in self._holds.spared]
        expected = {*spared, *(self._root / folder for folder in self._new_folders)}
        # The watch cannot see into folders that were made after it began.
        unwatched = (path for folder in self._new_folders for path in (self._root / folder).glob("*"))
        return all(path in expected or path.name == "__pycache__" for path in unwatched) and all(
            is_plain_file(file) or not os.path.lexists(file) for file in spared
        )

    async def _rewrite_files(self, held: Contents, wanted: Contents) -> bool:
        """The quick way, after an edit or for other spared files. False if more than files' content differs."""
        if self._new_folders or (held.layout.folders, held.state.absent) != (
            wanted.layout.folders,
            wanted.state.absent,
        ):
            return False
        old, new = await self._source.entries(held.tree), await self._source.entries(wanted.tree)
        edited = {path for path, _ in old.items() ^ new.items()} if held.tree != wanted.tree else set()
        for path in edited | (held.spared ^ wanted.spared):
            is_plain = all(path in side and side[path].mode in (REGULAR, EXECUTABLE) for side in (old, new))
            if not is_plain or path in wanted.state.absent or path.endswith(".gitattributes"):
                return False
        self._holds = None  # until it is whole again
        try:
            if edited:
                await self._git.output("read-tree", "--reset", "-i", wanted.tree)
            await self._write_files({path: new[path] for path in edited | (held.spared - wanted.spared)})
            await self._write_public_index(wanted, new)
        except (Refusal, OSError):  # the whole check-out then mends it, or tells of it
            return False
        self._git_folder.write(wanted.state, self._public_index)
        assert self._watch
        self._watch.start_afresh((".git", *wanted.spared))
        self._holds = wanted
        return True

    async def _check_out(self, contents: Contents) -> set[str]:
        """Returns the worktree's folders."""
        await self._git.output("read-tree", "--reset", "-i", contents.tree)  # it keeps what it knows of equal files
        entries, changed, untracked = await asyncio.gather(
            self._source.entries(contents.tree),
            self._git.fields("diff-files", "--name-only", "--ignore-submodules=dirty"),
            self._git.fields("ls-files", "--others", "--directory", "--exclude=__pycache__"),
        )
        absent = contents.state.absent
        present = {path: entry for path, entry in entries.items() if path not in absent}
        submodules = [path for path, entry in present.items() if entry.mode == SUBMODULE]
        empty = [*submodules, *(path for path in contents.layout.folders if _is_free(path, entries))]
        folders = _folders_of([*present, *(f"{folder}/" for folder in empty)])
        for path in untracked:
            remove(self._root / path)
            _forget_bytecode(self._root / path)
        await self._write_files({path: present[path] for path in changed if path in present})
        # git lists none of these as untracked.
        left_out = (entries.keys() - present.keys()) | (_folders_of(absent) - folders)
        for path in (*left_out, *submodules, *(f"{folder}/.git" for folder in folders)):
            if os.path.lexists(f"{self._root}/{path}"):
                remove(self._root / path)
        for folder in empty:
            (self._root / folder).mkdir(parents=True, exist_ok=True)
        await self._write_public_index(contents, entries)
        return folders

    async def _write_files(self, entries: Mapping[str, Entry]) -> None:
        # git would replace a spared file, but a waiting sandbox may have mounted that very inode.
        in_place = {
            path
            for path in self._ever_spared & entries.keys()
            if entries[path].mode not in (SYMLINK, SUBMODULE) and self._is_own_file(path)
        }
        if replaced := [path for path in entries if path not in in_place]:
            await self._git.output("checkout-index", "--force", "--index", "-z", "--stdin", stdin=nul_joined(replaced))
        if in_place:
            copies = self._git.git_dir / "copies"
            remove(copies)
            await self._git.output("checkout-index", f"--prefix={copies}/", "-z", "--stdin", stdin=nul_joined(in_place))
            for path in in_place:
                overwrite(self._root / path, (copies / path).read_bytes())
                shutil.copymode(copies / path, self._root / path)
        for path in entries:
            _forget_bytecode(self._root / path)

    def _is_own_file(self, path: str) -> bool:
        """False if a link in its path leads elsewhere."""
        file = self._root / path
        return file.is_file() and file.resolve() == file

    async def _write_public_index(self, contents: Contents, checked_out: Mapping[str, Entry]) -> None:
        """It starts as a copy of the private index, whose file times save `git status` from reading every file."""
        layout, rows = contents.layout, contents.state.index
        if layout.staged:
            rows = tuple(IndexRow(path, entry) for path, entry in (await self._source.entries(layout.staged)).items())
        staged = {row.path: row.entry for row in rows}
        skipped = {row.path for row in rows if row.skip_worktree or row.path in contents.state.absent}
        assumed = {row.path for row in rows if row.assume_unchanged or row.path in layout.filtered}
        # To a test that asks git whether anything is out of date, a candidate must look as it will once committed.
        assumed |= contents.spared & staged.keys()
        differences: dict[str, Entry | None] = dict.fromkeys(checked_out.keys() - staged.keys())
        differences |= {path: entry for path, entry in staged.items() if checked_out.get(path) != entry}
        shutil.copy2(self._git.git_dir / "index", self._public_index)
        public = self._git.using(GIT_INDEX_FILE=self._public_index)
        await public.set_entries(differences)
        await public.set_flag("--skip-worktree", skipped)
        await public.set_flag("--assume-unchanged", assumed)


def _forget_bytecode(source: Path) -> None:
    """Python trusts bytecode by size and second, so a quick rewrite of the same length would run the old code."""
    if source.suffix == ".py" and (cache := source.parent / "__pycache__").is_dir():
        for compiled in cache.glob(f"{glob.escape(source.stem)}.*.pyc"):
            compiled.unlink()


def _is_free(folder: str, files: Collection[str]) -> bool:
    """Whether no file stands where this folder, or one above it, would go."""
    return not any(path in files for path in _folders_of([f"{folder}/"]))


def _folders_of(paths: Iterable[str]) -> set[str]:
    """Every folder above any of these paths, but for the root."""
    found: set[str] = set()
    parents: Collection[str] = set(map(posixpath.dirname, paths)) - {""}
    while parents:
        found.update(parents)
        parents = set(map(posixpath.dirname, parents)) - found - {""}
    return found
