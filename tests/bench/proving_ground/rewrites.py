"""Faithful rewrites of a function: refactorings that no caller can tell from it."""

import ast
import copy

SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
# A function that reads its own frame, or its callers', can see any refactoring.
SEES_ITS_FRAME = {"locals", "vars", "eval", "exec", "_getframe", "currentframe", "stack", "extract_stack"}


def rewrites(function, chance):
    """Each is a random choice of the refactorings, made wherever they apply."""
    if {getattr(node, "id", getattr(node, "attr", "")) for node in ast.walk(function)} & SEES_ITS_FRAME:
        return
    for _ in range(20):
        rewritten = copy.deepcopy(function)
        for refactor in REFACTORINGS:
            if chance.random() < 0.5:
                refactor(rewritten)
        yield ast.fix_missing_locations(rewritten)


def own_nodes(node):
    """Those below it, less what is inside a nested function or class."""
    for child in ast.iter_child_nodes(node):
        yield child
        if not isinstance(child, SCOPES):
            yield from own_nodes(child)


def blocks(function):
    holders = [function, *(node for node in own_nodes(function) if not isinstance(node, SCOPES))]
    found = (getattr(holder, field, None) for holder in holders for field in ("body", "orelse", "finalbody"))
    return [block for block in found if isinstance(block, list) and block]


def each_statement(replace):
    """A refactoring, from a function that gives the statements to put in place of one, or nothing."""

    def refactor(function):
        for block in blocks(function):
            block[:] = [new for statement in block for new in replace(statement) or [statement]]

    return refactor


@each_statement
def swap_branches(statement):
    match statement:
        case ast.If(test, body, [_, *_] as otherwise):
            return [ast.If(ast.UnaryOp(ast.Not(), test), otherwise, body)]


@each_statement
def nest_conditions(statement):
    match statement:
        case ast.If(ast.BoolOp(ast.And(), [*first, last]), body, []):
            outer = ast.BoolOp(ast.And(), first) if len(first) > 1 else first[0]
            return [ast.If(outer, [ast.If(last, body, [])], [])]


@each_statement
def spell_out_choices(statement):
    match statement:
        case ast.Return(ast.IfExp(test, yes, no)):
            return [ast.If(test, [ast.Return(yes)], []), ast.Return(no)]
        case ast.Assign([ast.Name() as name], ast.IfExp(test, yes, no)):
            return [ast.If(test, [ast.Assign([name], yes)], [ast.Assign([copy.copy(name)], no)])]


@each_statement
def name_results(statement):
    match statement:
        case ast.Return(ast.expr() as value):
            return [
                ast.Assign([ast.Name("returned_value", ast.Store())], value),
                *ast.parse("return returned_value").body,
            ]


def add_else_after_exit(function):
    for block in blocks(function):
        for place, statement in enumerate(block):
            match statement:
                case ast.If(body=[*_, ast.Return() | ast.Raise() | ast.Continue()], orelse=[]):
                    statement.orelse, block[place + 1 :] = block[place + 1 :], []


def rename_variables(function):
    names = [node for statement in function.body for node in ast.walk(statement) if isinstance(node, ast.Name)]
    assigned = {
        target.id
        for node in own_nodes(function)
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name)
    }
    # These are also bound by something that is no `Name`: a parameter, an import, `global`, `except ... as`.
    for node in ast.walk(function):
        assigned -= {getattr(node, field, None) for field in ("arg", "name", "asname", "rest")}
        if isinstance(node, (ast.Global, ast.Nonlocal)):
            assigned -= set(node.names)
        if isinstance(node, ast.ClassDef):  # its variables are attributes
            return
    for name in names:
        if name.id in assigned:
            name.id = f"the_{name.id}"


def move_into_helper(function):
    """The body becomes a nested function, which the function calls."""
    nested = (ast.Yield, ast.YieldFrom, ast.Nonlocal, *SCOPES)  # a nested function's name would change
    for node in (node for statement in function.body for node in ast.walk(statement)):
        if isinstance(node, nested) or getattr(node, "id", "") == "super" or getattr(node, "arg", "") == "stacklevel":
            return
    names = ", ".join(node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg))
    define, wait = ("async def", "await ") if isinstance(function, ast.AsyncFunctionDef) else ("def", "")
    helper, call = ast.parse(f"{define} do_the_work({names}): pass\nreturn {wait}do_the_work({names})").body
    helper.body, function.body = function.body, [helper, call]


REFACTORINGS = (
    swap_branches,
    nest_conditions,
    spell_out_choices,
    name_results,
    add_else_after_exit,
    rename_variables,
    move_into_helper,
)
