"""Hold the types that a kept run is read into against `run-v3.schema.json`, which has all that version 3 ever held.

After adding a field or a value to those types, run this file to renew the schema. It refuses any other change.
"""

import json
from pathlib import Path

import msgspec

from audition.storage.runs.codec import KeptRun

FILE = Path(__file__).with_name("run-v3.schema.json")


def schema_of(kind):
    return json.loads(json.dumps(msgspec.json.schema(kind)))


def losses(writer, reader):
    """The places where something that fits the first schema would be dropped or refused by the second."""
    compared = set()

    def within(old, new, place):
        if "$ref" in old and "$ref" in new:
            if (old["$ref"], new["$ref"]) in compared:  # a type may hold itself
                return
            compared.add((old["$ref"], new["$ref"]))
        old, new = resolved(old, writer), resolved(new, reader)
        if "anyOf" in old or "anyOf" in new:
            for option in old.get("anyOf", [old]):
                alike = [other for other in new.get("anyOf", [new]) if kind(other, reader) == kind(option, writer)]
                yield from within(option, alike[0], place) if alike else [f"{place} has lost an alternative"]
        elif kind(old, writer) != kind(new, reader):
            yield f"{place} has another type"
        elif "enum" in new and not set(old.get("enum", ["any text"])) <= set(new["enum"]):
            yield f"{place} has lost a value"
        else:
            old_parts, new_parts = parts(old), parts(new)
            for name in sorted(set(new.get("required", ())) - set(old_parts)):
                yield f"{place}.{name} needs a default"
            for name in sorted(set(new.get("required", ())) & set(old_parts) - set(old.get("required", ()))):
                yield f"{place}.{name} has lost its default"
            for name, part in old_parts.items():
                inner = f"{place}.{name}"
                yield from within(part, new_parts[name], inner) if name in new_parts else [f"{inner} is gone"]

    return list(within(writer, reader, "run"))


def resolved(part, schema):
    return schema["$defs"][part["$ref"].rpartition("/")[2]] if "$ref" in part else part


def kind(part, schema):
    part = resolved(part, schema)
    if "enum" in part:
        return "string" if isinstance(part["enum"][0], str) else "integer", None, None
    return part.get("type"), part.get("contentEncoding"), part.get("maxItems")


def parts(part):
    """A structure's fields, a tuple's places, or the items of a list or a table."""
    items = {name: part[name] for name in ("items", "additionalProperties") if part.get(name)}
    return {**part.get("properties", {}), **dict(enumerate(part.get("prefixItems", ()))), **items}


if __name__ == "__main__":
    now = schema_of(KeptRun)
    if lost := losses(json.loads(FILE.read_text()), now):
        raise SystemExit("\n".join(["That needs a new version of the format, and a migration:", *lost]))
    types = ",\n".join(f"{json.dumps(name)}: {json.dumps(part)}" for name, part in sorted(now["$defs"].items()))
    FILE.write_text(f'{{"$ref": "{now["$ref"]}", "$defs": {{\n{types}\n}}}}\n')
