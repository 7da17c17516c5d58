"""A call of one function, as steps."""

import ast
import re
from collections.abc import Mapping

from audition.behaviour.compared import call_of
from audition.behaviour.steps import Steps
from audition.python.locate import Function
from audition.python.text import parse


def steps_calling(function: Function, given: Mapping[str, str]) -> Steps:
    """`given` holds code by parameter. An argument that can be changed gets a variable, to be seen afterwards.

    Raises SyntaxError.
    """
    node, arguments, set_up = function.syntax, dict(given), []
    starred = {parameter.arg for parameter in (node.args.vararg, node.args.kwarg) if parameter}
    for name, code in given.items():
        if name not in starred and (code[0] in "[{" or (code[0].isalpha() and code.endswith(")"))):
            arguments[name] = {"self": variable_for(code), node.name: f"{name}_"}.get(name, name)
            set_up.append(f"{arguments[name]} = {code}")
    return tuple(map(ast.unparse, parse("\n".join((*set_up, *call_of(function, arguments)))).body))


def variable_for(construction: str) -> str:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", construction.partition("(")[0].rpartition(".")[2]).lower()
    return name if name.isidentifier() and name != construction.partition("(")[0] else "subject"
