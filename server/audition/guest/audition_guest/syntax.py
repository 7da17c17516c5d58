"""A script that parses its input, for an Audition whose own Python is older. It runs none of the code.

Its argument is that Python's minor version. It prints the syntax tree as plain data, or else why there is none.
"""

import ast
import marshal
import sys


def plain(node: object) -> object:
    if isinstance(node, list):
        return [plain(part) for part in node]
    if not isinstance(node, ast.AST):
        return node
    return {
        "_kind": type(node).__name__,
        **{name: plain(getattr(node, name, None)) for name in node._fields + node._attributes},
    }


if __name__ == "__main__" and sys.version_info.minor > int(sys.argv[1]):
    try:
        answer = plain(ast.parse(sys.stdin.buffer.read().decode("utf-8", "surrogatepass")))
    except SyntaxError as error:
        answer = (error.msg, error.lineno or 0)
    sys.stdout.buffer.write(marshal.dumps(answer, 4))  # type: ignore[arg-type]
