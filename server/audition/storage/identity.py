"""Digests that are stored must stay the same when the types that they are made from gain a field."""

import msgspec


def identifying_fields(value: msgspec.Struct, released: str) -> dict[str, object]:
    """The fields to make a digest from. `released` names those of the first release, in order, separated by spaces.

    A field that came later is included only where it differs from its default.
    """
    fields = {name: getattr(value, name) for name in released.split()}
    for field in msgspec.structs.fields(value):
        default = field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
        if field.name not in fields and getattr(value, field.name) != default:
            fields[field.name] = getattr(value, field.name)
    return fields
