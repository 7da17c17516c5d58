"""Ways to change a trial by what other tests do with the same call or class.

A regression mostly shows where the changed code meets a feature that its own tests never combine it with. Some other
test in the suite has that feature, written out the way that callers use it.
"""

import ast
import builtins
import copy
import random
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeVar

from audition.behaviour import steps as program
from audition.behaviour.search.fitting import HOLE, DoesNotFit, Fitter
from audition.behaviour.search.places import CONVERSIONS, Places
from audition.behaviour.search.usage import Block, Usage
from audition.behaviour.steps import Steps
from audition.guest.audition_guest.behaviour.messages import Signature
from audition.python.nodes import last_name, statements

Node = TypeVar("Node", bound=ast.AST)
_LONGEST_STEP = 1_500  # characters
# What any object may be put through, whether or not a test does so. Each has its import.
_ON_ANY_OBJECT = {
    f"copy.copy({HOLE})": "import copy",
    f"copy.deepcopy({HOLE})": "import copy",
    f"pickle.loads(pickle.dumps({HOLE}))": "import pickle",
}


@dataclass
class Site:
    """One of a trial's steps, as a tree that may be changed."""

    steps: Steps
    number: int
    statement: ast.stmt

    def replace(self, old: ast.AST, new: ast.AST) -> None:
        self.statement = swapped(self.statement, old, new)

    def written(self, imports: list[str]) -> Steps | None:
        step = program.unparsed(ast.fix_missing_locations(self.statement), like=self.steps[self.number])
        if len(step) > _LONGEST_STEP:
            return None
        return (*self._lacking(imports), *self.steps[: self.number], step, *self.steps[self.number + 1 :])

    def after(self, new: ast.AST, skipped: int, imports: list[str]) -> Steps:
        """The steps with a new one, that many steps after this."""
        at, step = self.number + 1 + skipped, ast.unparse(ast.fix_missing_locations(new))
        return (*self._lacking(imports), *self.steps[:at], step, *self.steps[at:])

    def _lacking(self, imports: list[str]) -> list[str]:
        return [each for each in dict.fromkeys(imports) if each not in self.steps]


def pick(steps: Steps, kind: type[Node], places: Places, chance: random.Random) -> tuple[Site, Node] | None:
    """A call or a class in the steps. One in the last step is likelier, and so is a call of a compared function."""
    found = [
        (number, place, node)
        for number, step in enumerate(steps)
        for place, node in enumerate(ast.walk(program.parsed(step)))
        if isinstance(node, kind) and not _calls_python_itself(node)
    ]
    if not found:
        return None
    weights = [1 + (number == len(steps) - 1) + 2 * (last_name(node) in places.callees) for number, _, node in found]
    number, place, _ = chance.choices(found, weights)[0]
    statement = program.freshly_parsed(steps[number])
    node = list(ast.walk(statement))[place]
    assert isinstance(node, kind)
    return Site(steps, number, statement), node


def _calls_python_itself(node: ast.AST) -> bool:
    """What other tests give to `len` or to `json.dumps` has nothing to do with this one."""
    match node:
        case ast.Call(ast.Name(name)):
            return hasattr(builtins, name) or name in CONVERSIONS
        case ast.Call(ast.Attribute(ast.Name(module))):
            return module in sys.stdlib_module_names
    return False


def swapped(tree: Node, old: ast.AST, new: ast.AST) -> Node:
    class Swap(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            return new if node is old else self.generic_visit(node)

    result: Node = Swap().visit(tree)  # type: ignore[assignment]
    return result


class Borrowing:
    """In each way, `home` is the file of the trial's test. Each may raise DoesNotFit."""

    def __init__(self, usage: Usage, places: Places, chance: random.Random) -> None:
        self._usage, self._places, self._chance = usage, places, chance
        self._methods: dict[str, list[str]] = {}  # by class, the public ones
        for kind, _, name in (key.partition(".") for key in places.signatures):
            if name and not name.startswith("_"):
                self._methods.setdefault(kind, []).append(name)

    def argument(self, steps: Steps, home: str) -> Steps | None:
        """Give a call an argument that another test gives it, which may be built around one of its own."""
        if not (picked := pick(steps, ast.Call, self._places, self._chance)):
            return None
        site, call = picked
        named = [keyword.arg for keyword in call.keywords if keyword.arg]
        only = self._chance.choice(named) if named and self._chance.random() < 0.2 else None
        usage = self._usage
        drawn = (
            usage.call_with(only, home, self._chance) if only else usage.call_of(last_name(call), home, self._chance)
        )
        if not drawn:
            return None
        block, other = drawn
        given = [keyword for keyword in other.keywords if keyword.arg == only] if only else _arguments(other)
        if not given:
            return None
        fitter = self._fitter(block, home, site)
        for argument in given if self._chance.random() < 0.15 else [self._chance.choice(given)]:
            self._give(call, other, argument, fitter)
        signature = self._places.signatures.get(last_name(call))
        return site.written(fitter.imports) if signature is None or _fits(call, signature) else None

    def use_of_result(self, steps: Steps, home: str) -> Steps | None:
        """Do with a call's result what another test does with it: call a method, wrap it, read it or set a part."""
        if not (picked := pick(steps, ast.Call, self._places, self._chance)):
            return None
        site, call = picked
        if self._chance.random() < 0.08:
            code, statement = self._chance.choice(list(_ON_ANY_OBJECT.items()))
            site.replace(call, _filled(ast.parse(code, mode="eval").body, call))
            return site.written([statement])
        if not (drawn := self._usage.call_of(last_name(call), home, self._chance)):
            return None
        block, other = drawn
        if not (uses := list(_uses_of(other, block))):
            return None
        use, value = self._chance.choice(uses)
        fitter, use = self._fitter(block, home, site), _with_hole(use, value)
        match site.statement:
            case ast.Assign([ast.Name() as variable], whole) if whole is call and self._chance.random() < 0.5:
                later = self._chance.randrange(len(steps) - site.number)
                return site.after(_filled(fitter.fitted(use), variable), later, fitter.imports)
        if isinstance(use, ast.stmt):
            return None
        if _is_nested(call, site.statement) and self._chance.random() < 0.6:  # the use takes the place of the old one
            return site.after(_filled(fitter.fitted(use), _with_its_operators(call, site.statement)), 0, fitter.imports)
        site.replace(call, _filled(fitter.fitted(use), call))
        return site.written(fitter.imports)

    def link_in_chain(self, steps: Steps, home: str) -> Steps | None:
        """Before a method, call the one that another test calls before it. Or else skip a link of the chain."""
        picked = pick(steps, ast.Call, self._places, self._chance)
        if not (picked and isinstance(method := picked[1].func, ast.Attribute)):
            return None
        site, call = picked
        if isinstance(method.value, ast.Call) and self._chance.random() < 0.15:
            site.replace(call, method.value)
            return site.written([])
        match self._usage.call_of(method.attr, home, self._chance):
            case block, ast.Call(ast.Attribute(ast.Call(ast.Attribute(receiver)) as before)):
                fitter = self._fitter(block, home, site)
                method.value = _filled(fitter.fitted(_with_hole(before, receiver)), method.value)
                return site.written(fitter.imports)
        return None

    def further_method(self, steps: Steps, home: str) -> Steps | None:
        """Before or after a method, call any other of its class, with the arguments that some test gives it."""
        picked = pick(steps, ast.Call, self._places, self._chance)
        if not (picked and isinstance(method := picked[1].func, ast.Attribute)):
            return None
        site, call = picked
        called = {last_name(node) for node in ast.walk(site.statement) if isinstance(node, ast.Call)}
        offers = [names for names in self._methods.values() if method.attr in names]
        if not offers:
            return None
        name = self._chance.choice(max(offers, key=lambda names: len(called.intersection(names))))
        match self._usage.call_of(name, home, self._chance):
            case block, ast.Call(ast.Attribute(receiver)) as other:
                fitter = self._fitter(block, home, site)
                further = fitter.fitted(_with_hole(other, receiver))
            case _:
                return None
        is_variable = isinstance(method.value, ast.Name) or ast.unparse(method.value).startswith("self.")
        if is_variable and self._chance.random() < 0.5:
            return site.after(_filled(further, method.value), self._chance.choice((-1, 0)), fitter.imports)
        inner = self._chance.choice((method.value, call))
        site.replace(inner, _filled(further, inner))
        return site.written(fitter.imports)

    def member(self, steps: Steps, home: str) -> Steps | None:
        """Give a class that the trial defines a member of another class with the same base."""
        picked = pick(steps, ast.ClassDef, self._places, self._chance)
        if not (picked and picked[1].bases):
            return None
        site, kind = picked
        if not (drawn := self._usage.subclass_of(last_name(self._chance.choice(kind.bases)), home, self._chance)):
            return None
        fitter = self._fitter(drawn[0], home, site)
        return site.written(fitter.imports) if self._add_member(kind, drawn[1], fitter) else None

    def _add_member(self, kind: ast.ClassDef, other: ast.ClassDef, fitter: Fitter) -> bool:
        """Of a class inside it, which mostly holds options, only one member is taken too."""
        if not (members := [member for member in statements(other) if _name_of(member)]):
            return False
        member = self._chance.choice(members)
        present = next((each for each in kind.body if _name_of(each) == _name_of(member)), None)
        if isinstance(member, ast.ClassDef):
            if not isinstance(present, ast.ClassDef):
                present = program.freshly_parsed(f"class {member.name}: pass")
                kind.body.append(present)
            assert isinstance(present, ast.ClassDef)
            return self._add_member(present, member, fitter)
        member = fitter.fitted(member)
        if isinstance(member, ast.FunctionDef | ast.AsyncFunctionDef):
            member.body = statements(member) or [ast.Pass()]  # a step holds no text that runs over a line
        kind.body = [each for each in kind.body if each is not present and not isinstance(each, ast.Pass)] + [member]
        return True

    def _give(self, call: ast.Call, other: ast.Call, argument: ast.expr | ast.keyword, fitter: Fitter) -> None:
        signature = self._places.signatures.get(last_name(call))
        if isinstance(argument, ast.expr):
            place = other.args.index(argument)
            if signature and signature["takes_more"] and place >= len(signature["in_order"]):
                place = self._chance.randint(min(len(signature["in_order"]), len(call.args)), len(call.args))
            if place > len(call.args):
                raise DoesNotFit
            value = self._value(argument, call.args[place] if place < len(call.args) else None, fitter)
            call.args[place : place + 1] = [value]
            return
        ours = next((keyword for keyword in call.keywords if keyword.arg == argument.arg), None)
        is_option = signature is not None and argument.arg in (*signature["in_order"], *signature["options"])
        if ours is None and not is_option and call.keywords and self._chance.random() < 0.4:
            ours = self._chance.choice(call.keywords)  # each test may have chosen its own name for the same thing
        if ours:
            ours.value = self._value(argument.value, ours.value, fitter)
            return
        name = argument.arg if is_option or not argument.arg else fitter.word_for(argument.arg)
        call.keywords = [keyword for keyword in call.keywords if keyword.arg != name]
        call.keywords.append(ast.keyword(name, fitter.fitted(argument.value)))

    def _value(self, theirs: ast.expr, ours: ast.expr | None, fitter: Fitter) -> ast.expr:
        """Theirs, or theirs with ours in place of one of its parts."""
        parts = [part for node in ast.walk(theirs) for part in _operands(node)]
        if ours is None or not parts or self._chance.random() < 0.5:
            return fitter.fitted(theirs)
        alike = [part for part in parts if type(part) is type(ours)]
        return _filled(fitter.fitted(_with_hole(theirs, self._chance.choice(alike or parts))), ours)

    def _fitter(self, block: Block, home: str, site: Site) -> Fitter:
        steps, number = site.steps, site.number
        return Fitter(block, self._usage.files.get(home), steps[:number], steps[number], self._chance)


def _is_nested(call: ast.Call, statement: ast.stmt) -> bool:
    return getattr(statement, "value", None) is not call


def _with_its_operators(value: ast.expr, statement: ast.stmt) -> ast.expr:
    """`~Exists(rows)` is one value to a reader, though the call is only a part of it."""
    outer = (node for node in ast.walk(statement) if isinstance(node, ast.UnaryOp) and node.operand is value)
    return next((_with_its_operators(node, statement) for node in outer), value)


def _arguments(call: ast.Call) -> list[ast.expr | ast.keyword]:
    return [*call.args, *call.keywords]


def _fits(call: ast.Call, signature: Signature) -> bool:
    """Whether it gives no parameter twice, and not too many."""
    by_position = signature["in_order"][: len(call.args)]
    has_room = len(by_position) == len(call.args) or signature["takes_more"]
    return has_room and not any(keyword.arg in by_position for keyword in call.keywords)


def _operands(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Call(ast.Attribute(ast.Call() as receiver), arguments, keywords):
            return [receiver, *arguments, *(keyword.value for keyword in keywords)]
        case ast.Call(_, arguments, keywords):
            return [*arguments, *(keyword.value for keyword in keywords)]
        case ast.BinOp(left, _, right):
            return [left, right]
        case ast.UnaryOp(_, operand) | ast.Lambda(_, operand):
            return [operand]
        case ast.List(items) | ast.Tuple(items) | ast.Set(items) | ast.Dict(_, items):
            return items
    return []


def _uses_of(call: ast.Call, block: Block) -> Iterator[tuple[ast.AST, ast.expr]]:
    """Each piece of the block's code that uses the call's result, with what stands for the result in it."""
    values: list[ast.expr] = [call]
    match block.parents[call]:
        case ast.Assign([ast.Name(variable)]):
            names = (node for node in block.parents if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load))
            values = [name for name in names if name.id == variable]
    for value in values:
        use = block.parents[value]
        above = block.parents.get(use)
        match use:
            case ast.Attribute() if isinstance(above, ast.Call) and above.func is use:
                yield above, value
            case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
                if isinstance(above, ast.Assign | ast.AugAssign | ast.Delete):
                    yield above, value
            case ast.Attribute() | ast.Subscript() | ast.UnaryOp() | ast.BinOp():
                yield use, value
            case ast.keyword() | ast.Call():
                outer = use if isinstance(use, ast.Call) else above
                if outer and not last_name(outer).startswith("assert"):
                    yield outer, value


def _with_hole(tree: Node, part: ast.AST) -> Node:
    """A copy of the tree without that part."""
    return copy.deepcopy(tree, {id(part): ast.Name(HOLE, ast.Load())})


def _filled(tree: Node, part: ast.AST) -> Node:
    hole = next((node for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id == HOLE), None)
    if hole is None:  # it lay within something that the trial has no use for
        raise DoesNotFit
    return swapped(tree, hole, part)


def _name_of(member: ast.stmt) -> str | None:
    match member:
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return name
        case ast.ClassDef(name) | ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
            return name
    return None
