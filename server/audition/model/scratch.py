"""A place to run tests, held by one candidate at a time."""

from pathlib import Path
from typing import NamedTuple


class Scratch(NamedTuple):
    tree: Path  # a checkout of the snapshot
    spare: Path  # a folder outside it, for whatever its holder needs
