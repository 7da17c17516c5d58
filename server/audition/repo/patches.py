"""A patch file, as the tree that applying it to a commit gives."""

from pathlib import Path

from audition.errors import Refusal
from audition.repo.git import Repository
from audition.repo.patch_text import MAKE_IT_AGAIN, clean_patch

MAX_PATCH_BYTES = 10 * 2**20


async def patched_tree(repo: Repository, commit: str, file: Path, name: str, index: Path) -> str:
    """`name` is the file as the user wrote it. `index` is a path to work in."""
    if file.stat().st_size > MAX_PATCH_BYTES:
        raise Refusal(f"{name} is over {MAX_PATCH_BYTES // 2**20} MB. Review that change as a branch instead.")
    patch = clean_patch(file.read_bytes(), name, await repo.entries(commit))
    await repo.tree_with(commit, {}, index)  # for its effect: the index now holds the commit
    git = repo.using(GIT_INDEX_FILE=index)
    apply = ["apply", "--cached", "--whitespace=nowarn", "--no-ignore-whitespace"]  # whatever the user's settings say
    if not patch.has_context:
        apply.append("--unidiff-zero")  # or git would put every added line at the end of its file
    applied = await git.attempt(*apply, stdin=patch.content)
    if not applied.code or not (await git.attempt(*apply, stdin=patch.for_crlf_files)).code:
        return await git.text("write-tree", "--missing-ok")
    for lenient in ("--ignore-whitespace", "--whitespace=fix"):
        if not (await git.attempt(*apply, "--check", lenient, stdin=patch.content)).code:
            raise Refusal(f"{name} has other line ends or spaces than the files that it changes. {MAKE_IT_AGAIN}")
    why = applied.stderr.strip().rpartition("\n")[2].removeprefix("error: ")[:300] or "git cannot read it"
    raise Refusal(
        f"{name} does not apply to {commit[:7]}: {why}. Its paths must start at the top of the repository. "
        "If it was made on another commit, name that with --base."
    )
