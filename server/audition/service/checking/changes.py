"""From a source's tree to a candidate: its edits, and the functions that they touch."""

import asyncio
import dataclasses
import functools
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from msgspec.structs import replace

from audition.errors import Refusal
from audition.model.checks import Outcome, Verdict
from audition.model.code import FileEdit, Impact
from audition.model.problems import Code, Problem
from audition.model.review import AddedTest, Review, ReviewedFunction
from audition.model.run import Candidate, Origin
from audition.python.changes.comparison import FileComparison, compare
from audition.python.changes.defined import defined_names
from audition.python.changes.definitions import outline_if_python
from audition.python.changes.impact import impact, program_digest
from audition.python.changes.inline_tests import examples_in
from audition.python.changes.mentions import attributes, mentioned
from audition.python.changes.readers import altered_names, readers_elsewhere
from audition.python.changes.renames import renames
from audition.python.locate import Module
from audition.python.new_tests import with_tests
from audition.repo.git import Entry, Repository
from audition.repo.tree_changes import change_between
from audition.service.checking import unreadable
from audition.service.checking.configuration import changes_runner_settings
from audition.service.checking.functions import Modules, function_in, listed
from audition.service.checking.kinds import Tree

MAX_FUNCTIONS = 2_000  # that one change edits, adds or removes, outside the tests


@dataclass(frozen=True)
class Change:
    candidate: Candidate  # as it is before any test has run
    test_edits: tuple[FileEdit, ...]
    source_edits: tuple[FileEdit, ...]  # to Python code that can be read
    files: Sequence[FileComparison]  # what each of those does
    unchanged: Mapping[str, bytes]  # the files that it leaves alone, and that hold a reader of what it changes
    before: Modules  # its source files, and the `unchanged` ones
    after: Modules
    entries: Mapping[str, Entry | None]  # what edits cannot express: modes, links, submodules and huge files

    @classmethod
    async def between(cls, repo: Repository, base: str, tree: str, name: str, added: Sequence[AddedTest]) -> Self:
        """`name` is what the user calls it. It gains the `added` tests."""
        change, files_after = await change_between(repo, base, tree), Tree(repo, tree, await repo.entries(tree))
        edits = await _with_added_tests(files_after, change.edits, added)
        sources = await files_after.sources_among({e.path: (e.before or b"") + (e.after or b"") for e in edits})
        touched = await asyncio.to_thread(impact, edits, sources, _tests_among(edits, sources))
        _require_few_enough_functions(touched, name)
        source_edits = tuple(edit for edit in edits if edit.path in sources and edit.path not in touched.other_files)
        files = list(filter(None, map(compare, source_edits)))
        altered = altered_names(files)
        naming = await _sources_naming(files_after, altered, but={edit.path for edit in edits})
        # `touched.readers` leaves out every edited function, even one in which only the docstring was edited.
        edited = {edit.path: edit.after for edit in source_edits if edit.after} if altered else {}
        readers = await asyncio.to_thread(list, readers_elsewhere(files, naming | edited))
        unchanged = {reader.path: naming[reader.path] for reader in readers if reader.path in naming}
        before = _modules([*((edit.path, edit.before) for edit in source_edits), *unchanged.items()])
        after = _modules([*((edit.path, edit.after) for edit in source_edits), *unchanged.items()])

        functions = tuple(listed(touched, readers, before, after))
        review = Review(name, functions, modes=change.modes, left_out=change.left_out)
        outcome = None
        if error := unreadable.syntax_error(edits):
            outcome = Outcome(Verdict.FAILED, error)
        elif not (edits or change.left_out):
            outcome = Outcome(Verdict.INVALID, Problem(Code.NO_CHANGE, "change"))
        candidate = Candidate("", Origin(), edits, (), touched, program_digest(edits), outcome=outcome, review=review)
        test_edits = tuple(edit for edit in edits if edit.path in touched.test_files or changes_runner_settings(edit))
        return cls(candidate, test_edits, source_edits, files, unchanged, before, after, change.entries)

    @functools.cached_property
    def lost_names(self) -> set[str]:
        return defined_names(self.before.values()) - defined_names(self.after.values())

    @functools.cached_property
    def gained_names(self) -> set[str]:
        return defined_names(self.after.values()) - defined_names(self.before.values())

    @property
    def renames(self) -> dict[str, str]:
        moves = {(function.moved_from, function.target.path) for function in self._functions if function.moved_from}
        return renames(self.candidate.edits, self.lost_names, self.gained_names, moves)

    @property
    def _functions(self) -> tuple[ReviewedFunction, ...]:
        assert self.candidate.review
        return self.candidate.review.functions

    @functools.cached_property
    def names_used(self) -> set[str]:
        """All that its listed functions name, on either side, apart from themselves."""
        targets = [function.target for function in self._functions]
        defined = filter(None, (function_in(side, target) for target in targets for side in (self.before, self.after)))
        return {
            name for found in defined for name in (mentioned(found.node) | attributes(found.node)) - {found.node.name}
        }

    def without_functions(self) -> Self:
        """For when only the tests' verdict is wanted."""
        assert self.candidate.review
        review = replace(self.candidate.review, functions=())
        return dataclasses.replace(self, candidate=replace(self.candidate, review=review))


def _tests_among(edits: Sequence[FileEdit], sources: Collection[str]) -> set[str]:
    """The Python files that are no source, and any text whose doctests change."""

    def examples(content: bytes | None) -> list[list[str]]:
        return examples_in((content or b"").decode(errors="replace"))

    python = {edit.path for edit in edits if edit.path.endswith(".py")}
    texts = (edit for edit in edits if edit.path not in python)
    return (python - set(sources)) | {edit.path for edit in texts if examples(edit.before) != examples(edit.after)}


def _require_few_enough_functions(touched: Impact, name: str) -> None:
    if (count := len(touched.changed) + len(touched.added) + len(touched.removed)) > MAX_FUNCTIONS:
        raise Refusal(
            f"The change ({name}) edits, adds or removes {count:,} functions, and a review takes at most "
            f"{MAX_FUNCTIONS:,}. Check the base, or review it in parts: stage some files, and give --staged."
        )


async def _sources_naming(tree: Tree, names: Collection[str], but: Collection[str]) -> dict[str, bytes]:
    files = await tree.contents([path for path in await tree.files_naming(names) if path not in but])
    return {path: files[path] for path in sorted(await tree.sources_among(files))}


async def _with_added_tests(tree: Tree, edits: Sequence[FileEdit], added: Sequence[AddedTest]) -> tuple[FileEdit, ...]:
    by_path = {edit.path: edit for edit in edits}
    contents = await tree.contents({test.path for test in added} & tree.entries.keys())
    for test in added:
        edit = by_path.get(test.path, FileEdit(test.path, contents.get(test.path), contents.get(test.path)))
        after = with_tests(edit.after or b"", test.path, test.function, [test.check])
        by_path[test.path] = FileEdit(test.path, edit.before, after)
    return tuple(by_path.values())


def _modules(files: Iterable[tuple[str, bytes | None]]) -> dict[str, Module]:
    outlines = (outline_if_python(path, content) for path, content in files if content is not None)
    return {outline.module.path: outline.module for outline in outlines if outline}
