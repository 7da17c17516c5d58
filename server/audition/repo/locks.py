"""git's lock files: the one on the index, which Audition takes, and those on refs, which it only reports."""

from pathlib import Path

from audition.errors import Refusal
from audition.platform.files import create_exclusive
from audition.repo import notes
from audition.repo.git import Repository

# This text is how recovery knows that a lock is ours, whichever release left it.
_OUR_LOCK = b"held by `audition accept`; any audition command will clear it\n"


def lock_index(repo: Repository, via: Path) -> None:
    try:
        if not _holds_index_lock(repo):
            create_exclusive(index_lock(repo), _OUR_LOCK, via)
    except FileExistsError:
        raise locked_out([index_lock(repo)]) from None


def unlock_index(repo: Repository) -> None:
    if _holds_index_lock(repo):
        index_lock(repo).unlink()


def index_lock(repo: Repository) -> Path:
    return repo.git_dir / "index.lock"


def ref_locks(repo: Repository, branch: str | None) -> list[Path]:
    """The locks that now stand in the way of moving the branch and the notes. Nothing in them says whose they are."""
    refs = [repo.git_dir / "HEAD", *(repo.common_dir / ref for ref in (branch, notes.REF) if ref)]
    tables = [folder / "reftable/tables.list" for folder in (repo.git_dir, repo.common_dir)]
    return [lock for path in dict.fromkeys((*refs, *tables)) if (lock := Path(f"{path}.lock")).exists()]


def locked_out(locks: list[Path]) -> Refusal:
    return Refusal(f"The repository is locked. {advice(locks)} Then accept again.")


def advice(locks: list[Path]) -> str:
    return f"Let any other git command finish. If none is running, delete {' and '.join(map(str, locks))}."


def _holds_index_lock(repo: Repository) -> bool:
    try:
        return index_lock(repo).read_bytes() == _OUR_LOCK
    except FileNotFoundError:
        return False
