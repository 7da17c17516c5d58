"""Read and write one source file's content in git."""

from collections.abc import Collection

from audition.repo.git import Repository


async def read(repo: Repository, blob: str, path: str) -> bytes:
    if await transformed(repo, [path]):
        return await repo.output("cat-file", "--filters", f"--path={path}", blob)
    return await repo.output("cat-file", "blob", blob)


async def write(repo: Repository, content: bytes, path: str, from_checkout: bool = False) -> str:
    """Store content that came from `read`, or else from the working tree."""
    if from_checkout or await transformed(repo, [path]):
        return await repo.text("hash-object", "-w", "--stdin", f"--path={path}", stdin=content)
    return await repo.write_blob(content)


async def transformed(repo: Repository, paths: Collection[str]) -> set[str]:
    """The files that git stores in another form than the checkout has, apart from their line endings.

    Any other blob is edited as it is stored. Converting line endings there and back could change untouched lines.
    """
    return set(await repo.attributes(paths, "filter", "working-tree-encoding"))
