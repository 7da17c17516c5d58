"""The tests that have overruled a quick verdict, by target. They are kept for good, and not in the cache."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Literal

import msgspec

from audition.errors import Refusal
from audition.model import Value
from audition.model.code import Target
from audition.model.run import LearnedTest
from audition.platform.files import write_whole


class _LearnedV1(Value, frozen=True):
    format: Literal[1]
    tests: dict[str, dict[str, bool]]  # by target, then by test: whether it needs the tests that precede it


def read(file: Path, targets: Iterable[Target]) -> tuple[LearnedTest, ...]:
    stored = _stored(file)
    tests = {test: in_order for target in targets for test, in_order in stored.get(str(target), {}).items()}
    return tuple(LearnedTest(*pair) for pair in tests.items())


def add(file: Path, targets: Collection[Target], learned: LearnedTest) -> None:
    stored = _stored(file)
    for target in targets:
        stored.setdefault(str(target), {})[learned.test] = learned.in_order
    write_whole(file, msgspec.json.encode(_LearnedV1(1, stored)))


def _stored(file: Path) -> dict[str, dict[str, bool]]:
    try:
        return msgspec.json.decode(file.read_bytes(), type=_LearnedV1).tests if file.exists() else {}
    except msgspec.DecodeError as error:
        raise Refusal(f"{file} cannot be read: {error}. Delete it: it only lists tests that count.") from None
