"""From a source's tree to a candidate: its edits, and the functions that they touch."""

import asyncio
import posixpath
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from audition.errors import Refusal
from audition.model.checks import Outcome, Verdict
from audition.model.code import FileEdit, Impact
from audition.model.problems import Code, Problem
from audition.model.review import AddedTest, Review
from audition.model.run import Candidate, Origin
from audition.python.changes.comparison import compare
from audition.python.changes.definitions import outline_if_python
from audition.python.changes.impact import impact, program_digest
from audition.python.changes.readers import altered_names, readers_elsewhere
from audition.python.locate import Module
from audition.python.new_tests import with_tests
from audition.python.paths import is_test_file
from audition.repo.git import Entry, Repository
from audition.repo.tree_changes import change_between
from audition.service.reviews import remarks
from audition.service.reviews.functions import Modules, listed

MAX_FUNCTIONS = 2_000  # that one change edits, adds or removes, outside the tests


@dataclass(frozen=True)
class Change:
    candidate: Candidate  # as it is before any test has run
    test_edits: tuple[FileEdit, ...]
    unchanged: Mapping[str, bytes]  # the files that it leaves alone, and that hold a reader of what it changes
    before: Modules  # its source files, and the `unchanged` ones
    after: Modules
    entries: Mapping[str, Entry | None]  # what edits cannot express: modes, links, submodules and huge files

    @classmethod
    async def between(cls, repo: Repository, base: str, tree: str, name: str, added: Sequence[AddedTest]) -> Self:
        """`name` is what the user calls it. It gains the `added` tests."""
        change, entries = await change_between(repo, base, tree), await repo.entries(tree)
        edits = await _with_added_tests(repo, entries, change.edits, added)
        sources = _sources_among([edit.path for edit in edits], entries)
        touched = await asyncio.to_thread(impact, edits, sources)
        _require_few_enough_functions(touched, name)
        own = [edit for edit in edits if edit.path in sources and edit.path not in touched.other_files]
        files = list(filter(None, map(compare, own)))
        altered = altered_names(files)
        naming = await _files_naming(repo, tree, altered, entries, {edit.path for edit in edits})
        # `touched.readers` leaves out every edited function, even one in which only the docstring was edited.
        edited = {edit.path: edit.after for edit in own if edit.after} if altered else {}
        readers = await asyncio.to_thread(list, readers_elsewhere(files, naming | edited))
        unchanged = {reader.path: naming[reader.path] for reader in readers if reader.path in naming}
        before = _modules([*((edit.path, edit.before) for edit in own), *unchanged.items()])
        after = _modules([*((edit.path, edit.after) for edit in own), *unchanged.items()])

        error = remarks.syntax_error(edits)
        functions = tuple(listed(touched, readers, before, after))
        said = () if error else tuple(remarks.remarks_on(edits, touched, functions, change.left_out))
        review = Review(name, functions, remarks=said, modes=change.modes, left_out=change.left_out)
        outcome = Outcome(Verdict.FAILED, error) if error else None
        if not (edits or change.left_out):
            outcome = Outcome(Verdict.INVALID, Problem(Code.NO_CHANGE, "change"))
        candidate = Candidate("", Origin(), edits, (), touched, program_digest(edits), outcome=outcome, review=review)
        is_for_tests = (e for e in edits if e.path in touched.test_files or remarks.changes_runner_settings(e))
        return cls(candidate, tuple(is_for_tests), unchanged, before, after, change.entries)


def _require_few_enough_functions(touched: Impact, name: str) -> None:
    if (count := len(touched.changed) + len(touched.added) + len(touched.removed)) > MAX_FUNCTIONS:
        raise Refusal(
            f"The change ({name}) edits, adds or removes {count:,} functions, and a review takes at most "
            f"{MAX_FUNCTIONS:,}. Check the base, or review it in parts: stage some files, and give --staged."
        )


def _sources_among(paths: Iterable[str], tree: Collection[str]) -> set[str]:
    """A package called `testing` is source, as NumPy's is, unless it holds tests."""

    def is_source(path: str) -> bool:
        package, found, _ = f"/{path}".partition("/testing/")
        inside = (other for other in tree if f"/{other}".startswith(f"{package}{found}"))
        is_named_so = bool(found) and not is_test_file(f"/{path}".replace("/testing/", "/"))
        return is_named_so and not any(is_test_file(posixpath.basename(other)) for other in inside)

    return {path for path in paths if path.endswith(".py") and (not is_test_file(path) or is_source(path))}


async def _files_naming(
    repo: Repository, tree: str, names: Collection[str], entries: Mapping[str, Entry], but: Collection[str]
) -> dict[str, bytes]:
    """The source files that hold one of these names as a word."""
    words = [word for name in sorted(names) for word in ("-e", name)]
    found = await repo.optional("grep", "-z", "-l", "-w", "-F", *words, tree, "--", "*.py") if words else None
    paths = (row.partition(":")[2] for row in (found or "").split("\0") if row)
    wanted = sorted(_sources_among(paths, entries) - set(but))
    return dict(zip(wanted, await repo.contents([entries[path].blob for path in wanted]), strict=True))


async def _with_added_tests(
    repo: Repository, entries: Mapping[str, Entry], edits: Sequence[FileEdit], added: Sequence[AddedTest]
) -> tuple[FileEdit, ...]:
    by_path = {edit.path: edit for edit in edits}
    for test in added:
        content = (await repo.contents([entries[test.path].blob]))[0] if test.path in entries else None
        edit = by_path.get(test.path, FileEdit(test.path, content, content))
        after = with_tests(edit.after or b"", test.path, test.function, [test.check])
        by_path[test.path] = FileEdit(test.path, edit.before, after)
    return tuple(by_path.values())


def _modules(files: Iterable[tuple[str, bytes | None]]) -> dict[str, Module]:
    outlines = (outline_if_python(path, content) for path, content in files if content is not None)
    return {outline.module.path: outline.module for outline in outlines if outline}
