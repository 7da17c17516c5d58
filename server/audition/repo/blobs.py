"""Read and write one source file's content in git."""

from audition.repo.git import Repository


async def read(repo: Repository, blob: str, path: str) -> bytes:
    if await _is_transformed(repo, path):
        return await repo.output("cat-file", "--filters", f"--path={path}", blob)
    return await repo.output("cat-file", "blob", blob)


async def write(repo: Repository, content: bytes, path: str, from_checkout: bool = False) -> str:
    """Store content that came from `read`, or else from the working tree."""
    filtered = from_checkout or await _is_transformed(repo, path)
    return await repo.text(
        "hash-object", "-w", "--stdin", f"--path={path}" if filtered else "--no-filters", stdin=content
    )


async def _is_transformed(repo: Repository, path: str) -> bool:
    """Whether git stores the file in another form than the checkout has, apart from its line endings.

    Any other blob is edited as it is stored. Converting line endings there and back could change untouched lines.
    """
    cells = await repo.fields("check-attr", "filter", "working-tree-encoding", "--", path)
    return any(value not in ("unspecified", "unset") for value in cells[2::3])
