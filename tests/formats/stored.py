"""Read the files that stand for what users have stored, and compare what opens with them."""

import json
from pathlib import Path

import msgspec

HERE = Path(__file__).parent


def stored(name):
    return json.loads((HERE / f"{name}.json").read_text())


def as_json(value):
    return json.loads(msgspec.json.encode(value))


def holds(now, stored):
    """Whether everything that was stored is still there. Fields may have been added since."""
    if isinstance(stored, dict):
        return all(name in now and holds(now[name], value) for name, value in stored.items())
    if isinstance(stored, list):
        return len(now) == len(stored) and all(map(holds, now, stored))
    return now == stored
