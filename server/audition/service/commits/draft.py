"""What an accept commits and stages: HEAD and the index, each with the function and nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from audition.errors import InvalidReply, Refusal
from audition.model.code import Change
from audition.python.locate import Module, read_module
from audition.python.splice import splice, transplant
from audition.python.text import decode, encode
from audition.repo import blobs, transaction
from audition.repo.git import Entry, file_mode
from audition.service.bench import Bench
from audition.testing.subject import Subject


@dataclass(frozen=True)
class Layer:
    """The target's file in HEAD or in the index, with the function as the run found it put in its place."""

    subject: Subject
    mode: str
    own_text: str | None = None  # the function's text that git has there, if any
    from_checkout: bool = False  # the whole working file, not a version from git


@dataclass(frozen=True)
class Draft:
    bench: Bench
    branch: str | None
    parent: str | None
    committed: Layer
    in_index: Layer
    included: dict[str, Entry]  # other files that go in whole
    staged: dict[str, Entry | None]

    @classmethod
    async def start(cls, bench: Bench, working: Subject, include: Sequence[str], new_text: str) -> Self:
        repo, path, name = bench.checkout.repo, working.module.path, working.function.name
        await transaction.require_calm(repo)
        branch, parent = await repo.branch(), await repo.resolve("HEAD")
        included = await _included(bench, [other for other in include if other != path])
        in_head, staged = (
            await repo.entries(parent, path, *included),
            await transaction.staged_entries(repo, path, *included),
        )
        for other, new in included.items():
            if staged[other] not in (None, new, in_head.get(other)) and await _is_staged(bench, staged[other], other):
                raise Refusal(f"{other} has staged changes that differ from the file. Stage or unstage them first.")
        if path in in_head and staged[path] is None:
            raise Refusal(
                f"The removal of {path} is staged. Unstage it with `git restore --staged`, then accept again."
            )

        whole = Layer(working, file_mode(repo.root / path), from_checkout=True)
        in_place = path in in_head and path not in include
        committed = await _layer(bench, in_head[path], working, "committed") if in_place else whole
        entry = staged[path]
        if entry is None or entry == in_head.get(path) or not await _is_staged(bench, entry, path):
            in_index = committed
        else:
            in_index = await _layer(bench, entry, working, "staged")
            if in_place and in_index.own_text not in (committed.own_text, working.function.text, new_text):
                raise Refusal(
                    f"The staged version of {name} matches neither HEAD nor the file. Commit or unstage it first."
                )
        return cls(bench, branch, parent, committed, in_index, included, staged)

    @property
    def path(self) -> str:
        return self.committed.subject.module.path

    async def tree(self, change: Change | None) -> str:
        """The tree to commit; or, for None, the same tree with the function as it was."""
        entries = {**self.included, self.path: await self._entry(self.committed, change)}
        return await self.bench.checkout.repo.tree_with(self.parent, entries, self.bench.index)

    async def restaged(self, change: Change) -> dict[str, Entry]:
        return {**self.included, self.path: await self._entry(self.in_index, change)}

    async def _entry(self, layer: Layer, change: Change | None) -> Entry:
        content = with_change(layer.subject, change) if change else layer.subject.content
        return Entry(layer.mode, await blobs.write(self.bench.checkout.repo, content, self.path, layer.from_checkout))


def with_change(subject: Subject, change: Change) -> bytes:
    try:
        return encode(splice(subject.module, subject.function, change), like=subject.content)
    except InvalidReply as why:
        raise Refusal(f"The candidate no longer fits {subject.module.path}: {why}. Generate again.") from None


async def _is_staged(bench: Bench, entry: Entry | None, path: str) -> bool:
    """`git add -N` leaves an empty entry, which holds no work."""
    return entry is not None and bool(await blobs.read(bench.checkout.repo, entry.blob, path))


async def _layer(bench: Bench, entry: Entry, working: Subject, where: str) -> Layer:
    path, name = working.module.path, working.function.name
    content = await blobs.read(bench.checkout.repo, entry.blob, path)
    try:
        module: Module = read_module(path, decode(content, path))
    except Refusal as why:
        raise Refusal(f"In its {where} version, {why}") from None
    placed, own = transplant(working.module, name, module), module.functions.get(name)
    try:
        subject = Subject(placed, placed.functions[name], encode(placed.text, like=content))
    except UnicodeEncodeError:
        raise Refusal(f"The {where} {path} has another encoding. Commit the whole file too: --with {path}") from None
    return Layer(subject, entry.mode, own.text if own else None)


async def _included(bench: Bench, paths: Sequence[str]) -> dict[str, Entry]:
    checkout, entries = bench.checkout, {}
    for path in paths:
        if path in checkout.unsaved:
            raise Refusal(f"{path} has unsaved changes. Save it, then accept again.")
        if path not in bench.snapshot.paths or not (checkout.root / path).is_file():
            raise Refusal(f"{path} cannot be included: it is not a file, or git ignores it.")
        blob = await blobs.write(checkout.repo, checkout.content(path), path, from_checkout=True)
        entries[path] = Entry(file_mode(checkout.root / path), blob)
    return entries
