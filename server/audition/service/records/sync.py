"""Share records through a remote."""

import tempfile
from pathlib import Path

from audition.errors import Refusal
from audition.repo import notes
from audition.service.checkout import Checkout


async def sync(checkout: Checkout, remote: str | None, push: bool) -> tuple[str, int, int]:
    """The remote, and how many records came from it and went to it."""
    remotes = (await checkout.repo.text("remote")).split()
    remote = remote or ("origin" if "origin" in remotes else remotes[0] if len(remotes) == 1 else None)
    if remote is None:
        raise Refusal(f"Name a remote to sync with. This repository has {', '.join(remotes) or 'none'}.")
    with tempfile.TemporaryDirectory() as folder:
        return remote, *await notes.sync(checkout.repo, remote, Path(folder, "index"), push)
