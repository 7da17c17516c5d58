"""A candidate's impact: its edits, the functions that they touch, and the trees on which to test it."""

import asyncio
import dataclasses
import functools
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from msgspec.structs import replace

from audition.errors import Refusal
from audition.model.agreement import Difference
from audition.model.checks import Outcome, Verdict
from audition.model.code import FileEdit, Impact, Revision, Target
from audition.model.problems import Code, Problem
from audition.model.review import AddedTest, Reason, Review, ReviewedFunction
from audition.model.run import Candidate, Origin
from audition.python.changes.comparison import FileComparison, compare
from audition.python.changes.defined import defined_names
from audition.python.changes.impact import impact, program_digest
from audition.python.changes.inline_tests import examples_in, with_tests_from
from audition.python.changes.mentions import attributes, mentioned
from audition.python.changes.readers import altered_names, readers_elsewhere
from audition.python.changes.renames import renamed, renames, words_in_texts
from audition.python.changes.reverting import with_former
from audition.python.locate import Module, module_if_python
from audition.python.new_tests import with_tests
from audition.python.paths import is_prose
from audition.repo.git import Entry, Repository
from audition.repo.tree_changes import change_between
from audition.service.checking import unreadable
from audition.service.checking.broken_uses import differences_by_lost_names
from audition.service.checking.configuration import changes_runner_settings
from audition.service.checking.functions import Modules, function_in, listed, with_renamed_compared
from audition.service.checking.kinds import Tree
from audition.testing.reviewing.trees import ReviewedTrees

MAX_FUNCTIONS = 2_000  # that one change edits, adds or removes, outside the tests


@dataclass(frozen=True)
class Change:
    """One candidate beside the base. Most replies need little of this, so each part is worked out on demand."""

    candidate: Candidate  # as it is before any test has run
    base: Revision
    tree: str  # the base's tree, but for the `entries`
    source_edits: tuple[FileEdit, ...]  # to Python code that can be read
    unchanged: Mapping[str, bytes] = field(default_factory=dict)  # the files that it leaves alone, and hold a reader
    # What edits cannot express: modes, links, submodules and huge files.
    entries: Mapping[str, Entry | None] = field(default_factory=dict)
    broken_uses: tuple[Difference, ...] = ()  # of the names that it takes away
    followed: Mapping[str, str] = field(default_factory=dict)  # the renames that the base gets too, to be compared

    @classmethod
    def of_reply(cls, candidate: Candidate, base: Revision) -> Self:
        others = {*candidate.impact.test_files, *candidate.impact.other_files}
        source_edits = tuple(edit for edit in candidate.edits if edit.path not in others)
        return cls(candidate, base.before(candidate.edits), base.base, source_edits)

    @classmethod
    async def between(cls, repo: Repository, base: str, tree: str, name: str, added: Sequence[AddedTest]) -> Self:
        """`name` is what the user calls it. It gains the `added` tests."""
        change, files_after = await change_between(repo, base, tree), Tree(repo, tree)
        edits = await _with_added_tests(files_after, change.edits, added)
        sources = await files_after.sources_among({e.path: (e.before or b"") + (e.after or b"") for e in edits})
        touched = await asyncio.to_thread(impact, edits, sources, _tests_among(edits, sources))
        _require_few_enough_functions(touched, name)
        source_edits = tuple(edit for edit in edits if edit.path in sources and edit.path not in touched.other_files)
        readers, unchanged = await _readers(files_after, source_edits, edited={edit.path for edit in edits})
        outcome = None
        if error := unreadable.syntax_error(edits):
            outcome = Outcome(Verdict.FAILED, error)
        elif not (edits or change.left_out):
            outcome = Outcome(Verdict.INVALID, Problem(Code.NO_CHANGE, "change"))
        candidate = Candidate("", Origin(), edits, (), touched, program_digest(edits), outcome=outcome)
        broken_uses = await differences_by_lost_names(files_after, source_edits)
        found = cls(candidate, Revision(base).before(edits), base, source_edits, unchanged, change.entries, broken_uses)
        functions = tuple(listed(touched, readers, found.before, found.after))
        return found.with_candidate(review=Review(name, functions, modes=change.modes, left_out=change.left_out))

    async def following_renames(self, tree: Tree) -> Self:
        """With each renamed function to be compared with what it was. `tree` is what the change leaves.

        The base then gets the new names. That must not alter what it does, so no text, and no file that the change
        leaves alone, may have the old one.
        """
        assert self.candidate.review
        if not (self.lost_names and self.renames):
            return self
        in_texts = {word for module in self.before.values() for word in words_in_texts(module)}
        followed = {
            old: new
            for old, new in self.renames.items()
            if old in self.lost_names - in_texts and all(map(is_prose, await tree.files_naming([old], "*")))
        }
        functions = tuple(with_renamed_compared(self.functions, followed, self.before))
        review = replace(self.candidate.review, functions=functions)
        return dataclasses.replace(self, followed=followed).with_candidate(review=review)

    def with_new_names(self, base: Revision) -> Revision:
        paths = (edit.path for edit in self.candidate.edits if edit.path.endswith(".py"))
        return base.with_files({path: renamed(base.files[path], self.followed) for path in paths})

    def with_candidate(self, **fields: object) -> Self:
        return dataclasses.replace(self, candidate=replace(self.candidate, **fields))

    @property
    def id(self) -> str:
        return self.candidate.id

    @functools.cached_property
    def test_edits(self) -> tuple[FileEdit, ...]:
        test_files = self.candidate.impact.test_files
        return tuple(edit for edit in self.candidate.edits if edit.path in test_files or changes_runner_settings(edit))

    @functools.cached_property
    def trees(self) -> ReviewedTrees:
        candidate = Revision(self.tree, self.base.files).after(self.candidate.edits)
        return ReviewedTrees(self.base, candidate, self.test_edits, self.source_edits, self.renames)

    @functools.cached_property
    def files(self) -> list[FileComparison]:
        """What each of the source edits does."""
        return list(filter(None, map(compare, self.source_edits)))

    @functools.cached_property
    def before(self) -> Modules:
        """Its source files, and the `unchanged` ones."""
        return _modules([*((edit.path, edit.before) for edit in self.source_edits), *self.unchanged.items()])

    @functools.cached_property
    def after(self) -> Modules:
        return _modules([*((edit.path, edit.after) for edit in self.source_edits), *self.unchanged.items()])

    @functools.cached_property
    def functions(self) -> tuple[ReviewedFunction, ...]:
        if self.candidate.review:
            return self.candidate.review.functions
        return tuple(listed(self.candidate.impact, (), self.before, self.after))

    @functools.cached_property
    def names_before(self) -> set[str]:
        return defined_names(self.before.values())

    @functools.cached_property
    def names_after(self) -> set[str]:
        return defined_names(self.after.values())

    @property
    def lost_names(self) -> set[str]:
        return self.names_before - self.names_after

    @property
    def gained_names(self) -> set[str]:
        return self.names_after - self.names_before

    @property
    def renames(self) -> dict[str, str]:
        moves = {(function.moved_from, function.target.path) for function in self.functions if function.moved_from}
        return renames(self.candidate.edits, self.lost_names, self.gained_names, moves)

    @functools.cached_property
    def names_used(self) -> set[str]:
        """All that its listed functions name, on either side, apart from themselves."""
        targets = [function.target for function in self.functions]
        defined = filter(None, (function_in(side, target) for target in targets for side in (self.before, self.after)))
        nodes = (function.syntax for function in defined)
        return {name for node in nodes for name in (mentioned(node) | attributes(node)) - {node.name}}

    def leads_to(self, new: Target) -> bool:
        """Whether changed code names this new function, or its class, by a name that meant nothing before."""
        return not (self.names_used - self.names_before).isdisjoint(new.name.split("."))

    def without_functions(self) -> Self:
        """For when only the tests' verdict is wanted."""
        assert self.candidate.review
        return self.with_candidate(review=replace(self.candidate.review, functions=()))

    def without_change_to(self, function: ReviewedFunction) -> Revision | None:
        """The candidate with this one function as the base has it. None if there is no such thing."""
        edit = next((edit for edit in self.candidate.edits if edit.path == function.target.path), None)
        has_changed = edit and function.reason is Reason.CODE and not function.moved_from
        if not (edit and has_changed and (content := with_former(edit, [function.target.name]))):
            return None
        # Its new doctests stay, since they may be the tests that show its change.
        return self.trees.candidate.with_files({edit.path: with_tests_from(edit.path, edit.after, content)})


async def _readers(
    tree: Tree, source_edits: Sequence[FileEdit], edited: Collection[str]
) -> tuple[list[Target], dict[str, bytes]]:
    """The functions that read a value which the edits change, and those of their files that are not `edited`."""
    files = list(filter(None, map(compare, source_edits)))
    if not (altered := altered_names(files)):
        return [], {}
    naming = await _sources_naming(tree, altered, but=edited)
    # `Impact.readers` leaves out every edited function, even one in which only the docstring was edited.
    edited_sources = {edit.path: edit.after for edit in source_edits if edit.after}
    readers = await asyncio.to_thread(list, readers_elsewhere(files, naming | edited_sources))
    return readers, {reader.path: naming[reader.path] for reader in readers if reader.path in naming}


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
    files = await tree.repo.files(tree.name, [path for path in await tree.files_naming(names) if path not in but])
    return {path: files[path] for path in sorted(await tree.sources_among(files))}


async def _with_added_tests(tree: Tree, edits: Sequence[FileEdit], added: Sequence[AddedTest]) -> tuple[FileEdit, ...]:
    by_path = {edit.path: edit for edit in edits}
    contents = await tree.repo.files(tree.name, {test.path for test in added})
    for test in added:
        edit = by_path.get(test.path, FileEdit(test.path, contents.get(test.path), contents.get(test.path)))
        after = with_tests(edit.after or b"", test.path, test.function, [test.check])
        by_path[test.path] = FileEdit(test.path, edit.before, after)
    return tuple(by_path.values())


def _modules(files: Iterable[tuple[str, bytes | None]]) -> dict[str, Module]:
    modules = (module_if_python(path, content) for path, content in files if content is not None)
    return {module.path: module for module in modules if module}
