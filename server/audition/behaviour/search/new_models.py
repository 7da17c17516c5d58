"""Let given code define a Django model. The steps that make room for it are plain code, so a witness can be a test."""

import ast
from collections.abc import Sequence

from audition.python.nodes import last_name
from audition.python.text import parse

# The registry is put back afterwards, or every later deletion would look for related rows in a table that is gone.
# The schema editor is not entered, since SQLite refuses that inside the transaction which takes the table away again.
_HELPERS = """
import contextlib

@contextlib.contextmanager
def room_for_models():
    from unittest import mock
    from django.apps import apps
    app = apps.get_containing_app_config(__name__) or [*apps.get_app_configs()][-1]
    try:
        with mock.patch.dict(app.models), mock.patch.object(apps, 'get_containing_app_config', return_value=app):
            yield
    finally:
        apps.clear_cache()

def create_table(model):
    from django.db import connection
    if hasattr(model, '_meta') and getattr(model._meta, 'concrete_model', None) is model and not model._meta.abstract:
        editor = connection.schema_editor()
        editor.deferred_sql = []
        editor.create_model(model)
        for statement in editor.deferred_sql:
            editor.execute(statement)

with room_for_models():
    pass
"""


def with_room_for_models(statements: Sequence[ast.stmt]) -> Sequence[ast.stmt]:
    models: list[ast.ClassDef] = []
    for node in statements:
        if isinstance(node, ast.ClassDef) and _looks_like_a_model(node, [model.name for model in models]):
            models.append(node)
    if not models:
        return statements
    *helpers, block = parse(_HELPERS).body
    assert isinstance(block, ast.With)
    first, last = statements.index(models[0]), statements.index(models[-1]) + 1
    # Only after the last, since one may name another that comes later.
    tables = parse("\n".join(f"create_table({model.name})" for model in models)).body
    block.body = [*statements[first:last], *tables, *statements[last:]]
    return [*statements[:first], *helpers, block]


def _looks_like_a_model(node: ast.ClassDef, earlier: Sequence[str]) -> bool:
    if any(last_name(base) == "Model" or last_name(base) in earlier for base in node.bases):
        return True
    for part in ast.walk(node):
        match part:
            case ast.Assign([ast.Name("proxy")]) | ast.Assign(value=ast.Call(ast.Attribute(ast.Name("models")))):
                return bool(node.bases)
    return False
