"""Functions drawn from a project with a seed, each with its candidates. Nothing of Audition's is used here."""

import ast
import copy
import random
import re
import textwrap
from collections import Counter
from dataclasses import dataclass

from mutants import mutants
from rewrites import rewrites

REWRITES, FEWEST_MUTANTS, MOST_MUTANTS = 2, 5, 8
IS_A_TEST = re.compile(r"(^|/|::)(tests?|conftest|migrations)[/_.]")


@dataclass(frozen=True)
class Version:
    definition: str  # as a model would give it
    file: str  # its file's whole text


@dataclass(frozen=True)
class Function:
    path: str
    target: str
    rewrites: list[Version]
    mutants: list[Version]


def draw(subject, suite, seed):
    """Only functions that the suite depends on: it must fail when their body raises. Any other is rightly refused."""
    found = list(_definitions(subject))
    random.Random(f"{seed} {subject.name}").shuffle(found)
    drawn = 0
    for path, target, node in found:
        source, chance = subject.read(path), random.Random(f"{seed} {target}")
        bare = copy.deepcopy(node)
        bare.body, bare.decorator_list = _statements(bare), []
        faithful = _first(REWRITES, rewrites(bare, chance), bare)
        mutated = _first(MOST_MUTANTS, mutants(bare, chance), bare)
        if len(faithful) < REWRITES or len(mutated) < FEWEST_MUTANTS:
            continue
        if suite.passes(path, _with_body(source, node, "raise SystemError")):
            continue
        yield Function(path, target, *([_version(source, node, new) for new in kind] for kind in (faithful, mutated)))
        if (drawn := drawn + 1) == subject.entry.functions:
            return


def _definitions(subject):
    for path in subject.git("ls-files", *subject.entry.code).splitlines():
        if not path.endswith(".py") or IS_A_TEST.search(path):
            continue
        found = list(_named(ast.parse(subject.read(path)), f"{path}::"))
        counts = Counter(target for target, _ in found)
        for target, node in found:
            has_lines_of_its_own = _statements(node) and _statements(node)[0].lineno > node.lineno
            if counts[target] == 1 and has_lines_of_its_own and not IS_A_TEST.search(target):
                yield path, target, node


def _named(scope, prefix):
    for node in scope.body:
        if isinstance(node, ast.ClassDef):
            yield from _named(node, f"{prefix}{node.name}.")
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            yield prefix + node.name, node


def _statements(function):
    return function.body[ast.get_docstring(function) is not None :]


def _first(count, versions, original):
    """Up to that many distinct ones."""
    distinct = {}
    for version in versions:
        if (text := ast.unparse(version)) != ast.unparse(original):
            distinct[text] = version
        if len(distinct) == count:
            break
    return list(distinct.values())


def _version(source, node, new):
    whole = copy.deepcopy(node)
    whole.body[len(node.body) - len(_statements(node)) :] = new.body
    return Version(ast.unparse(whole), _with_body(source, node, "\n".join(map(ast.unparse, new.body))))


def _with_body(source, node, body):
    lines, first = re.split(r"(?<=\n)", source), _statements(node)[0]
    start = min(part.lineno for part in [first, *getattr(first, "decorator_list", [])])
    indent = lines[first.lineno - 1][: first.col_offset]  # which may be tabs
    lines[start - 1 : node.end_lineno] = [textwrap.indent(body, indent), "\n"]
    return "".join(lines)
