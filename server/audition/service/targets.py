"""From the words that name code to the functions that they mean."""

import re
from collections.abc import Sequence
from pathlib import Path

from audition.errors import Refusal
from audition.model.code import Target
from audition.python.locate import Module, stubs_in
from audition.service.checkout import Checkout

MAX_TARGETS = 50
_NOT_IN_A_PATH = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")  # the other surrogates stand for bytes that are not UTF-8

Where = str | int | None  # a function's or a class's name; a line number; or None for the whole file


async def locate(texts: Sequence[str], folder: Path = Path()) -> tuple[Checkout, tuple[Target, ...]]:
    """The checkout that holds them, and each function once, in the order given. Paths start from `folder`."""
    places = [_parse(text) for text in texts]
    checkout = await Checkout.open(folder / places[0][0])
    found: list[Target] = []
    for file, where in places:
        # Audition itself prints targets from the root.
        is_from_root = not (folder / file).exists() and (checkout.root / file).exists()
        found += targets_in(checkout, checkout.root / file if is_from_root else folder / file, where)
    return checkout, limited(found)


async def locate_one(text: str) -> tuple[Checkout, Target]:
    """For the commands that take exactly one function."""
    if _parse(text)[1] is None:
        raise _not_a_target(text)
    checkout, targets = await locate([text])
    if len(targets) > 1:
        raise Refusal(f"`{text}` means {len(targets)} functions. Name one of them, such as {targets[0]}.")
    return checkout, targets[0]


def targets_in(checkout: Checkout, file: Path, where: Where) -> list[Target]:
    """A class or a file means the stubs in it."""
    module = checkout.module(checkout.relative(file))
    if isinstance(where, int):
        if function := module.around(where - 1):
            return [Target(module.path, function.name)]
        raise Refusal(f"Line {where} of {module.path} is not inside a function. Name one as {module.path}::name.")
    if where and (where in module.functions or not _is_class(module, where)):
        return [Target(module.path, module.named(where).name)]
    if stubs := stubs_in(module, where):
        return [Target(module.path, stub.name) for stub in stubs]
    example = next((name for name in module.functions if name.startswith(f"{where}." if where else "")), "name")
    raise Refusal(f"{where or module.path} has no stubs. To rewrite a function, name it: {module.path}::{example}")


def limited(targets: Sequence[Target]) -> tuple[Target, ...]:
    if len(distinct := tuple(dict.fromkeys(targets))) > MAX_TARGETS:
        raise Refusal(f"That is {len(distinct)} functions, and a run takes at most {MAX_TARGETS}. Name fewer.")
    return distinct


def _is_class(module: Module, name: str) -> bool:
    return any(function.startswith(f"{name}.") for function in module.functions)


def _parse(text: str) -> tuple[Path, Where]:
    if _NOT_IN_A_PATH.search(text):
        raise _not_a_target(text)
    if found := re.fullmatch(r"(.+?)::(.+)", text):
        return Path(found[1]), found[2].replace("::", ".")
    if found := re.fullmatch(r"(.+):(\d{1,9})", text):
        return Path(found[1]), int(found[2])
    if text.endswith(".py"):
        return Path(text), None
    raise _not_a_target(text)


def _not_a_target(text: str) -> Refusal:
    return Refusal(f"`{text}` does not name a function. Write path.py::name, path.py::Class.method or path.py:LINE.")
