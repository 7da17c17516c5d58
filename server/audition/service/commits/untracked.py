"""Which of the untracked files in a reviewed working tree belong to its change. Nobody chose the others."""

import posixpath
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from audition.model.code import FileEdit, Target
from audition.model.problems import Blocked, Code, Problem
from audition.model.review import STAGED, WORKING_TREE
from audition.model.run import Candidate, Run
from audition.model.samples import Activity
from audition.model.test_id import TestId
from audition.python.changes.picking import imported_modules
from audition.python.paths import PYTEST_SETTINGS, is_test_file
from audition.repo.git import Repository, literal
from audition.repo.ignored import is_installed
from audition.sampling.context.secrets import has_a_known_key, is_secret_file, redact
from audition.service.checkout import Checkout
from audition.service.commits.prepare import Acceptance, workspace_for
from audition.service.workspace import Workspace
from audition.settings import Settings
from audition.testing.confirming.confirm import confirm_relevant
from audition.testing.confirming.progress import OnProgress

_PACKAGE_FILES = ("__init__.py", "conftest.py")  # Python and pytest find these by themselves
_MIGRATION_FOLDERS = {"migrations", "alembic"}
_RUNNER_SETTINGS = {*PYTEST_SETTINGS, "pyproject.toml"}
_TRIED_SINGLY = 8  # more files than this in one folder are needed together or not at all, since each try runs the tests


async def to_leave(checkout: Checkout, acceptance: Acceptance, settings: Settings, on_progress: OnProgress) -> set[str]:
    """The untracked files that stay out of the commit. There are none unless the candidate is some working tree."""
    candidate = acceptance.candidate
    if (repo := await _repository_of(checkout, acceptance.run, candidate)) is None:
        return await _secrets_if_gone(checkout, acceptance.run, candidate)
    assert candidate.review
    tracked = {row.path for row in await repo.index_rows()} | set(acceptance.include)
    untracked = {edit.path: edit for edit in candidate.edits if edit.after is not None and edit.path not in tracked}
    ignored = await _ignored_by_now(repo, untracked)
    doubtful = {path: edit for path, edit in untracked.items() if path not in ignored}
    if candidate.review.source != WORKING_TREE:
        # The user named that folder as one attempt, and what is left there would be lost when they remove it.
        doubtful = {path: edit for path, edit in doubtful.items() if _looks_secret(edit)}
    chosen = [edit for edit in candidate.edits if edit.path not in doubtful and edit.path not in ignored]

    doubtful = _not_plainly_needed(doubtful, chosen, tracked)
    so_far = without(candidate, {*doubtful, *ignored})
    if doubtful and so_far.edits:
        on_progress(Activity("Finding the untracked files that the tests need"))
        async with workspace_for(checkout, acceptance, settings) as workspace:
            used = await _used_by_the_tests(workspace, acceptance.run, so_far, doubtful)
        chosen = [*so_far.edits, *(doubtful.pop(path) for path in used)]
        doubtful = _not_plainly_needed(doubtful, chosen, tracked)
    taken = without(candidate, {*doubtful, *ignored}).edits
    if imported := doubtful.keys() & {path for edit in taken for path in _newly_imported_files(edit)}:
        raise _needs_secrets(candidate, imported)  # any other that is imported has been taken

    listed = await repo.fields("ls-files", "--others", "--exclude-standard")
    in_an_environment, reviewed = is_installed(repo.root), {edit.path for edit in candidate.edits}
    # These were made since the review, or are of a kind that it does not carry, such as a `.env` or a huge file.
    not_carried = (path for path in listed if path not in reviewed and not in_an_environment(path))
    return {*doubtful, *ignored, *not_carried} - tracked


def without(candidate: Candidate, paths: Collection[str]) -> Candidate:
    """The candidate as it would be if these files had never been part of it."""

    def targets(found: Iterable[Target]) -> tuple[Target, ...]:
        return tuple(target for target in found if target.path not in paths)

    def files(found: Iterable[str]) -> tuple[str, ...]:
        return tuple(path for path in found if path not in paths)

    assert candidate.review
    old, outcome = candidate.impact, candidate.outcome
    impact = replace(
        old,
        changed=targets(old.changed),
        added=targets(old.added),
        removed=targets(old.removed),
        readers=targets(old.readers),
        tests=targets(old.tests),
        extended=files(old.extended),
        rewritten=files(old.rewritten),
        test_files=files(old.test_files),
        other_files=files(old.other_files),
    )
    functions = tuple(function for function in candidate.review.functions if function.target.path not in paths)
    return replace(
        candidate,
        edits=tuple(edit for edit in candidate.edits if edit.path not in paths),
        impact=impact,
        outcome=outcome and replace(outcome, unreached=targets(outcome.unreached)),
        review=replace(candidate.review, functions=functions, left_out=files(candidate.review.left_out)),
    )


async def _repository_of(checkout: Checkout, run: Run, candidate: Candidate) -> Repository | None:
    """The checkout or the other worktree whose files were reviewed. None for a revision, a patch or the index."""
    assert run.baseline and candidate.review
    if candidate.review.source == WORKING_TREE:
        return checkout.repo
    folder = Path(run.baseline.request.folder, candidate.review.source)
    return await Repository.containing(folder.resolve()) if (folder / ".git").exists() else None


async def _secrets_if_gone(checkout: Checkout, run: Run, candidate: Candidate) -> set[str]:
    """Once a reviewed worktree is removed, nothing tells which of its new files were untracked."""
    assert run.baseline and candidate.review
    source = candidate.review.source
    if source == STAGED or Path(run.baseline.request.folder, source).exists() or await checkout.repo.resolve(source):
        return set()
    return {edit.path for edit in candidate.edits if edit.before is None and _looks_secret(edit)}


async def _ignored_by_now(repo: Repository, paths: Collection[str]) -> set[str]:
    if not paths:
        return set()
    return set(await repo.fields("ls-files", "--others", "--ignored", "--exclude-standard", "--", *map(literal, paths)))


def _not_plainly_needed(
    doubtful: Mapping[str, FileEdit], chosen: Sequence[FileEdit], tracked: Collection[str]
) -> dict[str, FileEdit]:
    """Drop the files that the change needs by their names and text alone, and then those that these need in turn."""
    folders = {str(folder) for path in (*tracked, *(e.path for e in chosen)) for folder in PurePosixPath(path).parents}
    imported = {path for edit in chosen for path in _newly_imported_files(edit)}
    new_packages = {PurePosixPath(e.path).parent for e in chosen if e.before is None and _is_package(e.path)}
    removed = [edit.before for edit in chosen if edit.before and edit.after is None]

    def is_needed(edit: FileEdit) -> bool:
        file = PurePosixPath(edit.path)
        if file.name in _PACKAGE_FILES:
            return str(file.parent) in folders or edit.path in imported
        if file.suffix == ".py" and (is_test_file(file.name) or _MIGRATION_FOLDERS.intersection(file.parts)):
            return True
        is_renamed = any(_is_mostly_the_same(old, edit.after or b"") for old in removed)
        is_in_new_package = file.suffix == ".py" and file.parent in new_packages
        return edit.path in imported or is_renamed or is_in_new_package

    if not (needed := {path: edit for path, edit in doubtful.items() if is_needed(edit) and not _looks_secret(edit)}):
        return dict(doubtful)
    rest = {path: edit for path, edit in doubtful.items() if path not in needed}
    return _not_plainly_needed(rest, [*chosen, *needed.values()], tracked)


def _is_package(path: str) -> bool:
    return path.endswith("/__init__.py") and not is_test_file(path)


def _newly_imported_files(edit: FileEdit) -> set[str]:
    """An older import of an untracked module may be of the user's private settings."""
    return _imported_files(edit.path, edit.after) - _imported_files(edit.path, edit.before)


def _imported_files(path: str, content: bytes | None) -> set[str]:
    """Where each module that this file imports may lie."""
    modules = imported_modules(content or b"", path)
    above = PurePosixPath(path).parents
    roots = [*above, *(folder / "src" for folder in above)]
    stems = (root / module.replace(".", "/") for root in roots for module in modules)
    return {f"{stem}{ending}" for stem in stems for ending in (".py", "/__init__.py")}


def _is_mostly_the_same(old: bytes, new: bytes) -> bool:
    """As for a rename in git, half of the lines will do."""
    old_lines, new_lines = set(old.splitlines()) - {b""}, set(new.splitlines()) - {b""}
    shared = len(old_lines & new_lines)
    return shared > 0 and 2 * shared >= max(len(old_lines), len(new_lines))


async def _used_by_the_tests(
    workspace: Workspace, run: Run, candidate: Candidate, doubtful: Mapping[str, FileEdit]
) -> set[str]:
    """Those of the files that hold tests, or that the relevant tests read and have a use for.

    Outside the tests' folders, being read is not enough: code may try a private file, or go through a whole folder.
    """
    elsewhere = [edit for edit in doubtful.values() if workspace.checkout.content_if_any(edit.path) != edit.after]
    base = (await workspace.revision(())).after(elsewhere)
    planner = workspace.cold_planner(base, (), replace(run.request, from_record=True))
    plan, changed = await planner.plan_for(candidate), base.after(candidate.edits)
    planner.runner.takes_turns |= plan.uses_service
    with_all = await confirm_relevant(planner.runner, plan, changed)
    read = doubtful.keys() & with_all.traced.loaded

    async def fail_without(paths: Collection[str]) -> bool:
        if not (paths and with_all.outcome.passed):
            return False
        without_them = await confirm_relevant(planner.runner, plan, changed.with_files(dict.fromkeys(paths)))
        return without_them.outcome.passed < with_all.outcome.passed

    with_tests = doubtful.keys() & {TestId.of(test).file for test in plan.job.known}
    secrets = {path for path in read | with_tests if _looks_secret(doubtful[path])}
    if await fail_without(secrets - with_tests):
        raise _needs_secrets(candidate, secrets - with_tests)
    used = with_tests - secrets
    used |= {path for path in read - secrets if is_test_file(path) or posixpath.basename(path) in _RUNNER_SETTINGS}
    if ran := (read - secrets - used) & (with_all.traced.ran or {}).keys():
        used |= ran - _imported_all_along(workspace.checkout, candidate, with_all.traced.loaded - doubtful.keys())

    async def needed_among(paths: Sequence[str]) -> list[str]:
        if not await fail_without(paths):
            return []
        if len(paths) == 1 or (len(paths) > _TRIED_SINGLY and len(set(map(posixpath.dirname, paths))) == 1):
            return list(paths)
        middle = len(paths) // 2
        return [*await needed_among(paths[:middle]), *await needed_among(paths[middle:])]

    return used | set(await needed_among(sorted(read - secrets - used)))


def _imported_all_along(checkout: Checkout, candidate: Candidate, loaded: Collection[str]) -> set[str]:
    """The files that these imported before the change. Any other module that ran was found by a framework."""
    before = {edit.path: edit.before for edit in candidate.edits}
    contents = {path: before.get(path, checkout.content_if_any(path)) for path in loaded if path.endswith(".py")}
    return {imported for path, content in contents.items() for imported in _imported_files(path, content)}


def _needs_secrets(candidate: Candidate, paths: Collection[str]) -> Blocked:
    return Blocked(Problem(Code.NEEDS_SECRET_FILES, candidate.id, names=tuple(sorted(paths))))


def _looks_secret(edit: FileEdit) -> bool:
    text = (edit.after or b"").decode(errors="replace")
    if edit.path.endswith(".py") and (is_test_file(edit.path) or _MIGRATION_FOLDERS.intersection(edit.path.split("/"))):
        return has_a_known_key(text)
    return is_secret_file(edit.path) or redact(text, is_python=edit.path.endswith(".py")) != text
