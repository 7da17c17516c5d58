"""What a trial's steps take from around them: in words for its reader, and as the frame of a test."""

import ast
import builtins
import contextlib
import copy
import functools
import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass

from audition.behaviour import steps as program
from audition.behaviour.compared import parameters
from audition.guest.audition_guest.behaviour.messages import Ready, TestCode
from audition.model.agreement import Check, Trial
from audition.model.test_id import TestId
from audition.python.names import Import, bindings, free_names
from audition.python.nodes import FunctionNode, last_name
from audition.python.text import parse

_BORROWING = re.compile(r"(\w+ = )?request\.getfixturevalue\('(\w+)'\)")
_NAMES_EXPLAINED = 6
_LONGEST_VALUE = 100  # characters


@dataclass(frozen=True)
class Frame:
    check: Check | None  # all that a test needs but its body. None if no test could have what the steps use
    legend: tuple[str, ...] = ()
    database_library: str = ""  # through which a test can count queries


def borrowed_fixture(step: str) -> str | None:
    """A trial takes another test's fixture in a step. A reader and a test simply have it by its name."""
    found = _BORROWING.fullmatch(step)
    return found[2] if found and found[1] in (None, f"{found[2]} = ") else None


def frame_for(trial: Trial, steps: Sequence[str], ready: Ready, test: FunctionNode | None) -> Frame:
    """`test` is the trial's home, if that is a test whose code could be read."""
    free = program.free_names(step for step in steps if not (program.is_description(step) or borrowed_fixture(step)))
    library = ready["database_library"]
    if (code := ready["tests"].get(trial.home)) is None:
        imports = ready["imports"].get(trial.home, {})
        return Frame(Check("", tuple(sorted(imports[name] for name in free if name in imports))), (), library)
    test = copy.deepcopy(test) if trial.in_test else None
    if test:
        borrowed = set(filter(None, map(borrowed_fixture, steps))) - {given.arg for given in parameters(test)}
        test.args.args += map(ast.arg, sorted(borrowed))
    return Frame(_check(trial, free, code, test), tuple(_legend(trial, free, ready, test)), library)


def _check(trial: Trial, free: Set[str], code: TestCode, test: FunctionNode | None) -> Check | None:
    home, header = TestId.of(trial.home), _header(test, free, code) if test else None
    given = {parameter.arg for parameter in parameters(header)} if header else set()
    if not free & code["parameters"].keys() <= given & code["cases"].keys():
        return None
    imports: list[str] = []
    if module := code["inherited_from"]:  # the file of the class that runs it may lack that module's names
        needed = {*free, *(free_names(header) if header else ())} - given - set(vars(builtins))
        imports = [f"from {module} import {name}" for name in sorted(needed) if name.isidentifier()]
    if header is None or (isinstance(header, ast.FunctionDef) and not (header.decorator_list or given)):
        return Check("", tuple(imports), home.file)
    return Check("", tuple(imports), home.file, home.qualified_name, header=ast.unparse(header))


def _header(test: FunctionNode, free: Set[str], code: TestCode) -> FunctionNode:
    """The test without its body, to be run once: a list of cases is cut down to the trial's, or goes if unused."""
    header = copy.copy(test)
    header.args = copy.copy(test.args)
    header.body, header.decorator_list, unused = [ast.Pass()], [], set[str]()
    for decorator in copy.deepcopy(test.decorator_list):
        match decorator:
            case ast.Call(args=[names, cases, *_]) if last_name(decorator) == "parametrize":
                varied = set(re.findall(r"\w+", ast.unparse(names)))
                is_used = varied & free or varied - code["parameters"].keys()  # those go to a fixture
                place = next((code["cases"][name] for name in varied if name in code["cases"]), None)
                if not is_used or place is None:
                    unused |= varied
                    continue
                decorator.args[1:] = [_one_case(cases, place)]
                decorator.keywords = [keyword for keyword in decorator.keywords if keyword.arg != "ids"]
        header.decorator_list.append(decorator)
    header.args.args = [parameter for parameter in header.args.args if parameter.arg not in unused]
    return header


def _one_case(cases: ast.expr, place: int) -> ast.expr:
    if isinstance(cases, ast.List | ast.Tuple) and not any(isinstance(case, ast.Starred) for case in cases.elts):
        return ast.List([cases.elts[place]])
    return ast.parse(f"[list({ast.unparse(cases)})[{place}]]", mode="eval").body


def _legend(trial: Trial, free: Set[str], ready: Ready, test: FunctionNode | None) -> Iterator[str]:
    home, code = TestId.of(trial.home), ready["tests"][trial.home]
    given = {parameter.arg for parameter in parameters(test)} if test else set()
    defined = _definitions(ready["test_files"].get(home.file, ""), home.classes)
    said = []
    for name in sorted(free - {"self"}):
        definition = defined.get(name)
        if name in code["parameters"]:
            said.append(f"`{name}` is that test's parameter.")
        elif name in given:
            where = f" at {home.file}:{definition[0].lineno}" if definition else ""
            said.append(f"`{name}` is {'the' if where else 'a'} fixture{where}.")
        elif definition:
            said.append(f"`{name}` is {_described(*definition, home.file)}.")
    unnamed = [f"`{name}`" for name in map(borrowed_fixture, trial.steps) if name and name not in free]
    is_plain = test is not None and not (home.classes or given or test.decorator_list)
    if trial.in_test and (said or unnamed or not is_plain):
        also = f", and needs the fixture {' and '.join(dict.fromkeys(unnamed))} too" if unnamed else ""
        yield f"It runs in place of {trial.home}{also}."
    yield from said[:_NAMES_EXPLAINED]


def _described(statement: ast.stmt, method: str, path: str) -> str:
    where = f"{f'in {method} ' if method else ''}at {path}:{statement.lineno}"
    match statement:
        case ast.Assign([ast.Name() | ast.Attribute()], value) if len(text := ast.unparse(value)) <= _LONGEST_VALUE:
            return f"`{text}`, set {where}"
    return f"defined {where}"


@functools.lru_cache(maxsize=32)
def _definitions(text: str, classes: tuple[str, ...]) -> dict[str, tuple[ast.stmt, str]]:
    """By name, the statement that gives it its value in a test of that class, and the method in which that stands."""
    found: dict[str, tuple[ast.stmt, str]] = {}
    with contextlib.suppress(SyntaxError):  # it is written for a newer Python than Audition's
        top = dict(bindings(parse(text)))
        found = {name: (node, "") for name, node in top.items() if not isinstance(node, Import)}
        for owner in _with_its_bases(classes[0], top) if classes else ():
            found |= _attributes_of(owner)
    return found


def _with_its_bases(name: str, top: dict[str, ast.stmt]) -> list[ast.ClassDef]:
    """Those that its file defines, the class itself last."""
    if not isinstance(owner := top.get(name), ast.ClassDef):
        return []
    others = {other: node for other, node in top.items() if other != name}
    return [*(base for node in reversed(owner.bases) for base in _with_its_bases(last_name(node), others)), owner]


def _attributes_of(owner: ast.ClassDef) -> dict[str, tuple[ast.stmt, str]]:
    found = {f"self.{name}": (node, "") for name, node in bindings(owner)}
    for method in owner.body:
        if isinstance(method, FunctionNode) and not method.name.startswith("test"):
            for statement in (node for node in ast.walk(method) if isinstance(node, ast.Assign)):
                match statement.targets:
                    case [ast.Attribute(ast.Name("self" | "cls"), name)]:
                        found[f"self.{name}"] = statement, method.name
    return found
