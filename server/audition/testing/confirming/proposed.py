"""The trees that an accept is judged on."""

from collections.abc import Collection
from dataclasses import dataclass

from audition.model.code import Revision, Target
from audition.model.review import Review


@dataclass(frozen=True)
class ProposedCommit:
    commit: Revision  # exactly the tree to be committed
    parent: Revision
    with_tests: Revision  # the commit, with the user's uncommitted tests laid over it
    overlay: Collection[str]  # the files that were laid over it
    uncommitted: Collection[str]  # every file that the checkout has in another form than the commit
    functions: tuple[Target, ...]  # those that it changes
    changed_files: Collection[str]  # between the parent and the commit
    is_for_clones: bool = True  # False if the change is only to be applied, so that no clone will ever see it
    excluded: tuple[str, ...] = ()
    review: Review | None = None  # if the change comes from one, its tests are held to that review's rules
