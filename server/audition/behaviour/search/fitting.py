"""Make code from another test fit into a trial, where its variables, its imports and its data do not exist."""

import ast
import builtins
import copy
import random
import re
from collections.abc import Iterator
from typing import TypeVar

from audition.behaviour import steps as program
from audition.behaviour.search.usage import Block, File
from audition.behaviour.steps import Steps

Node = TypeVar("Node", bound=ast.AST)
HOLE = "__hole__"  # a name that stands where a part of the trial is to go
_BUILT_IN = frozenset(dir(builtins))
_WORD = re.compile(r"[a-z]+(?:_[a-z]+)*(?!\w*[ /])")
_NOT_FOR_CALLERS = re.compile(r"_[^\W_]\w*|patch|monkeypatch")
_MAX_VARIABLES_WRITTEN_OUT = 4


class DoesNotFit(Exception):
    """The code names something that the trial has nothing like, or that no caller may use."""


class Fitter(ast.NodeTransformer):
    """For one piece of borrowed code. `imports` gains the steps that it needs."""

    def __init__(self, block: Block, home: File | None, earlier: Steps, step: str, chance: random.Random) -> None:
        """The code is to go into `step`, after the `earlier` ones."""
        self.imports: list[str] = []
        self._block, self._home, self._chance, self._steps = block, home, chance, (*earlier, step)
        self._bound = {name for each in earlier for name in program.names_in(each).bound}
        self._imported = {name for each in earlier if program.is_import(each) for name in program.names_in(each).bound}
        self._is_near = home is not None and home.folder == block.file.folder
        # Names of fields and keys mean something only among the data that they were written for.
        self._renames_words = chance.random() < (0.3 if self._is_near else 0.7)
        self._inner: set[str] = set()
        self._written_out = 0

    def fitted(self, node: Node) -> Node:
        """A copy. Raises DoesNotFit."""
        ours = set(re.findall(r"\w+", "\n".join(self._steps)))
        if any(name not in ours for name in _beyond_a_caller(node)):
            raise DoesNotFit
        result: Node = self.visit(self._copied(node))
        return result

    def word_for(self, text: str) -> str:
        """The text, perhaps with one of the trial's own words in place of its first."""
        if not (self._renames_words and (first := _WORD.search(text)) and first.start() < 2):
            return text
        words = _words_in(self._steps)
        return text[: first.start()] + self._chance.choice(words) + text[first.end() :] if words else text

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return ast.Constant(self.word_for(node.value)) if isinstance(node.value, str) else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        is_of_the_test = isinstance(node.value, ast.Name) and node.value.id == "self" and "self" not in self._inner
        if is_of_the_test and not (self._block.file is self._home and self._chance.random() < 0.5):
            return self._one_of_the_trials(is_class=False)
        return node if is_of_the_test else self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        name = node.id
        if name == HOLE or name in self._inner:
            return node
        if name in self._block.variables:
            value = self._block.variables[name]
            if value is None or self._written_out == _MAX_VARIABLES_WRITTEN_OUT:
                return self._one_of_the_trials(is_class=name[0].isupper())
            self._written_out += 1
            return self.fitted(value)
        if name in _BUILT_IN or name in self._imported or (self._home and name in self._home.names):
            return node
        statement = self._block.file.imports.get(name)
        if statement and name not in self._bound and (self._is_near or not statement.startswith("from .")):
            self.imports.append(statement)
            return node
        return self._one_of_the_trials(is_class=name[0].isupper())

    def _copied(self, node: Node) -> Node:
        for part in ast.walk(node):
            match part:
                case ast.Name(name, ast.Store()) | ast.arg(name):
                    self._inner.add(name)
        return copy.deepcopy(node)

    def _one_of_the_trials(self, is_class: bool) -> ast.AST:
        read = {name for step in self._steps for name in program.names_in(step).read}
        if is_class:
            names = {name for name in read | self._bound if name[0].isupper()}
        else:
            names = (self._bound - self._imported) | {name for name in read if name.startswith("self.")}
        if not names:
            raise DoesNotFit
        return ast.Name(self._chance.choice(sorted(names)), ast.Load())


def _beyond_a_caller(tree: ast.AST) -> Iterator[str]:
    """Private names, and `patch`. With either, a faithful refactoring could be told apart."""
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(attr=name) | ast.Name(name) | ast.keyword(str(name)) if _NOT_FOR_CALLERS.fullmatch(name):
                yield name


def _words_in(steps: Steps) -> list[str]:
    """What the steps call their data: the first words of their texts, and the names of their keyword arguments."""
    texts = []
    for node in (node for step in steps for node in ast.walk(program.parsed(step))):
        match node:
            case ast.Constant(str(text)) | ast.keyword(str(text)):
                texts.append(text.removeprefix("-"))
    return [word[0] for word in map(_WORD.match, texts) if word]
