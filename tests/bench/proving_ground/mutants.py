"""Mutants of a function: copies with one small mistake each."""

import ast
import copy

OPPOSITES = {ast.Lt: ast.LtE, ast.Gt: ast.GtE, ast.Eq: ast.NotEq, ast.Is: ast.IsNot, ast.In: ast.NotIn}
OPPOSITES |= {ast.Add: ast.Sub, ast.Mult: ast.Div, ast.And: ast.Or, ast.BitAnd: ast.BitOr, ast.LShift: ast.RShift}
OPPOSITES |= {opposite: operator for operator, opposite in OPPOSITES.items()}


def mutants(function, chance):
    places = list(range(len(_nodes(function))))
    chance.shuffle(places)
    for place in places:
        mutant = copy.deepcopy(function)
        if _mutate(_nodes(mutant)[place]):
            yield ast.fix_missing_locations(mutant)


def _nodes(function):
    return [node for statement in function.body for node in ast.walk(statement)]


def _mutate(node):
    match node:
        case ast.If() | ast.IfExp() | ast.While():
            node.test = ast.UnaryOp(ast.Not(), node.test)
        case ast.Compare(ops=[operator]) if type(operator) in OPPOSITES:
            node.ops = [OPPOSITES[type(operator)]()]
        case ast.BinOp() | ast.BoolOp() | ast.AugAssign() if type(node.op) in OPPOSITES:
            node.op = OPPOSITES[type(node.op)]()
        case ast.Constant(bool(value)):
            node.value = not value
        case ast.Constant(int(value) | float(value)):
            node.value = value + 1
        case ast.Constant(str(value)):
            node.value = f"{value}X"
        case ast.Call(keywords=[_, *_]):
            node.keywords.pop()
        case ast.Return(ast.expr()) | ast.Expr(ast.Call() | ast.Await()) | ast.Assign():
            node.value = ast.Constant(None)
        case _:
            return False
    return True
