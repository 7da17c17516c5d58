"""Read a reply: find its blocks, give each to a file, merge them in, and check that the result is Python."""

import ast
import functools
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

from msgspec.structs import replace

from audition.errors import InvalidReply, Refusal
from audition.model.code import Dropped, FileEdit, Scope, Target
from audition.python import layout
from audition.python.changes.draft import Draft
from audition.python.definitions import Kind
from audition.python.locate import Function, Module, module_if_python, read_module
from audition.python.names import own_statements
from audition.python.nodes import DefinitionNode, statements
from audition.python.replies.blocks import Block, blocks_in
from audition.python.replies.functions import LEAVES_CODE_OUT
from audition.python.replies.matching import Offer, match
from audition.python.replies.merge import merge
from audition.python.replies.paths import is_off_limits
from audition.python.replies.plan import FilePlan
from audition.python.replies.reasoning import without_reasoning
from audition.python.replies.routing import by_file
from audition.python.text import MAX_DEPTH, decode, encode, is_too_deep, with_lf

MAX_REPLY_CHARACTERS = 200_000
MAX_STATEMENTS = 1000  # outside functions. Ordering them takes time that can grow with the square of their number
_ASSIGNMENT = re.compile(r"^\w++ *+=", re.M)


class Files(Protocol):
    """The repository as the reply's model saw it."""

    @property
    def paths(self) -> Collection[str]:
        """Every file that git does not ignore."""

    def read(self, path: str) -> bytes | None: ...


@dataclass(frozen=True)
class Reading:
    edits: tuple[FileEdit, ...]  # sorted by path, with one for each target's file even if it is unchanged
    dropped: tuple[Dropped, ...]


class OutOfScope(InvalidReply):
    """The reply is of no use without changes that its scope does not allow."""

    def __init__(self, message: str, dropped: tuple[Dropped, ...]) -> None:
        super().__init__(message)
        self.dropped = dropped


def read_reply(
    reply: str, targets: Sequence[Target], scope: Scope, files: Files, forbidden: Collection[str] = ()
) -> Reading:
    """The edits that a reply means. Whatever it gives for a path in `forbidden` is dropped.

    Raises InvalidReply if there are none to be had, and Refusal if a target does not exist.
    """
    if len(reply) > MAX_REPLY_CHARACTERS:
        raise InvalidReply(f"the reply is over {MAX_REPLY_CHARACTERS:,} characters")
    reader = _ReplyReader(targets, scope, files, forbidden)
    answer = without_reasoning(with_lf(reply).removeprefix("\ufeff"))
    if not answer.strip():
        raise InvalidReply("the reply is empty")
    try:
        return reader.read(answer)
    except SyntaxError as error:
        raise InvalidReply(f"syntax error in the reply: {error.msg}") from None
    except RecursionError:
        raise InvalidReply("the reply's code, or what it must be compared with, is nested too deeply") from None
    except UnicodeEncodeError as error:
        raise InvalidReply(f"the file's encoding, {error.encoding}, cannot hold the reply's characters") from None


class _ReplyReader:
    def __init__(self, targets: Sequence[Target], scope: Scope, files: Files, forbidden: Collection[str]) -> None:
        self._scope, self._paths, self._forbidden = scope, files.paths, forbidden
        self._content = functools.cache(files.read)
        self._modules: dict[str, Module | None] = {}
        self._targets: dict[str, list[Function]] = {}
        self._new_paths: list[str] = []
        for target in targets:
            if (content := self._content(target.path)) is None:
                raise Refusal(f"{target.path} does not exist. Name a function in a file that does.")
            module = self._modules[target.path] = read_module(target.path, decode(content, target.path))
            self._targets.setdefault(target.path, []).append(module.named(target.name))
        first = self._targets[targets[0].path][0]
        self._unit = layout.indent_unit(first.module, first)

    def read(self, answer: str) -> Reading:
        names = {function.syntax.name for functions in self._targets.values() for function in functions}
        blocks = blocks_in(answer, names)
        _check_size(blocks)
        routed = by_file(blocks, self._targets, self._paths, self._load)
        self._new_paths = [path for path in routed if path not in self._paths]
        planned, dropped, obstacles, offers, has_target = [], [], [], [], False
        for path in sorted({*self._targets, *routed}):
            its_blocks = routed.get(path, [])
            if path not in self._targets and (self._scope is not Scope.PROJECT or self._is_off_limits(path)):
                dropped += self._changes_in(path, its_blocks)
                continue
            module = self._load(path) or read_module(path, "")
            is_wide = self._scope in (Scope.FILE, Scope.PROJECT)
            _check_syntax(its_blocks, None if is_wide else names)
            offers.append(offer := match(module, self._targets.get(path, ()), its_blocks))
            plan = self._merge(module, offer, Scope.FILE if is_wide else self._scope)
            dropped += plan.dropped
            obstacles += plan.obstacles
            has_target |= plan.has_target
            if plan.draft.is_changed and not module.text:
                _add_docstring(plan.draft, its_blocks)
            if plan.draft.is_changed or path in self._targets:
                planned.append(plan)
        unique = tuple(dict.fromkeys(dropped))
        if obstacles:
            raise OutOfScope(obstacles[0], unique)
        if not has_target and not any(plan.draft.is_changed for plan in planned):
            why = self._why_nothing(offers)
            raise OutOfScope(why, unique) if unique else InvalidReply(why)
        return Reading(tuple(map(self._applied, planned)), unique)

    def _merge(self, module: Module, offer: Offer, scope: Scope) -> FilePlan:
        targets = self._targets.get(module.path, [])
        unit = layout.indent_unit(module, targets[0]) if targets else layout.unit_of(module.walk()) or self._unit
        paths = [*self._paths, *self._new_paths] if self._new_paths else self._paths
        plan = FilePlan(Draft(module, unit), targets, scope, paths, self._load)
        merge(plan, offer)
        return plan

    def _is_off_limits(self, path: str) -> bool:
        is_unreadable = path in self._paths and self._load(path) is None
        return path in self._forbidden or is_off_limits(path, self._paths) or is_unreadable

    def _changes_in(self, path: str, blocks: Sequence[Block]) -> list[Dropped]:
        """What a reply would change in a file that it may not touch."""
        scope = None if self._is_off_limits(path) else Scope.PROJECT
        whole, module = [Dropped("file", path, scope=scope)], self._load(path)
        if not path.endswith(".py") or (path in self._paths and not module) or any(block.error for block in blocks):
            content = self._content(path) if path in self._paths and path not in self._forbidden else None
            text = with_lf((content or b"").decode(errors="replace"))
            return [] if all(block.text.strip() in text for block in blocks) else whole
        module = module or read_module(path, "")
        offer = match(module, (), blocks)
        named = self._merge(module, offer, Scope.BODY).dropped
        if named and scope and path in self._paths:
            return [replace(part, scope=part.scope and scope) for part in named]
        return whole if named or _adds_only_imports(offer, module) else []

    def _load(self, path: str) -> Module | None:
        """None if the repository has no such Python file, or if it cannot be parsed."""
        if path not in self._modules:
            is_readable = path in self._paths and path.endswith(".py") and path not in self._forbidden
            content = self._content(path) if is_readable else None
            self._modules[path] = None if content is None else module_if_python(path, content)
        return self._modules[path]

    def _applied(self, plan: FilePlan) -> FileEdit:
        path = plan.module.path
        before = self._content(path) if self._load(path) else None
        after = encode(plan.draft.text(), like=before or b"") if plan.draft.is_changed else before
        return FileEdit(path, before, after)

    def _why_nothing(self, offers: Sequence[Offer]) -> str:
        functions = [function for in_file in self._targets.values() for function in in_file]
        versions = (offer.functions[f.name] for offer in offers for f in functions if f.name in offer.functions)
        if version := next(versions, None):
            return LEAVES_CODE_OUT if statements(version.node) else "the reply's function has no body"
        return "the reply does not define " + " or ".join(f"`{function.syntax.name}`" for function in functions[:5])


def _adds_only_imports(offer: Offer, module: Module) -> bool:
    """As for a package's `__init__.py`. Imports beside other code may be there just to make that code run."""
    is_new = {name for other in offer.others for name in other.bound}.difference(*(old.bound for old in module.members))
    return bool(is_new) and not offer.functions and all(other.imported for other in offer.others)


def _check_size(blocks: Sequence[Block]) -> None:
    if any(is_too_deep(block.tree) for block in blocks):
        raise InvalidReply(f"the reply's code is nested over {MAX_DEPTH} levels deep")
    # An indented block may be a function's bare body, so only its definitions count.
    outer = [
        node
        for block in blocks
        for node in own_statements(block.tree)
        if not block.is_indented or isinstance(node, DefinitionNode)
    ]
    members = sum(len(node.body) for node in outer if isinstance(node, ast.ClassDef))
    if len(outer) + members + len(blocks) > MAX_STATEMENTS:
        raise InvalidReply(f"the reply has over {MAX_STATEMENTS:,} blocks and statements outside functions")


def _check_syntax(blocks: Sequence[Block], names: set[str] | None) -> None:
    """Raise the error of a block that defines one of `names` (None for any), unless a later block puts it right."""
    corrected: set[str] = set()
    for block in reversed(blocks):
        broken = block.defined - corrected if names is None else block.defined & names - corrected
        is_data_for_a_file = names is None and block.paths and not block.defined and _ASSIGNMENT.search(block.text)
        if block.error and (broken or is_data_for_a_file):
            raise block.error
        corrected |= block.defined


def _add_docstring(draft: Draft, blocks: Sequence[Block]) -> None:
    """For a new file."""
    block = next((block for block in blocks if block.statements), None)
    if block and not block.is_indented and block.statements[0].kind is Kind.DOCSTRING:
        draft.add_to_opening(block.statements[0].text)
