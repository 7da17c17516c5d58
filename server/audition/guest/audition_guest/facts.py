"""A script that describes the interpreter running it. Any Python 3 can run it, so that too old a one can say so."""

import json
import os
import sys
from importlib.util import cache_from_source, find_spec


def compile_guest() -> None:
    """In the sandbox the guest is read-only, so without this it would be compiled again at every start."""
    for folder, _, names in os.walk(os.path.dirname(os.path.dirname(__file__))):
        for source in (os.path.join(folder, name) for name in names if name.endswith(".py")):
            compiled = cache_from_source(source)
            is_stale = not os.path.exists(compiled) or os.path.getmtime(compiled) < os.path.getmtime(source)
            if is_stale and os.access(folder, os.W_OK):
                __import__("py_compile").compile(source, quiet=2)


if __name__ == "__main__":
    del sys.path[0]
    folders = [entry for entry in sys.path if os.path.isdir(entry)]
    names = [name for folder in reversed(folders) for name in os.listdir(folder)]
    stems = [os.path.splitext(name)[0] for name in names if name.endswith((".dist-info", ".egg-info"))]
    system = os.uname()
    facts = {
        "executable": sys.executable,
        "implementation": sys.implementation.name,
        "version": sys.version_info[:3],
        "platform": system.sysname.lower() + "-" + system.machine,
        "prefixes": [sys.prefix, sys.base_prefix],
        "path": folders,
        "packages": {stem.split("-")[0].lower(): [*stem.split("-"), ""][1] for stem in sorted(stems)},
        "has_pytest": find_spec("pytest") is not None,
    }
    print("\n" + json.dumps(facts), flush=True)
    compile_guest()  # last, so that the answer stands if this fails
