"""The variables that a project's tests may need, for an agent that passes a server only those that are listed."""

import os
import re

from audition.service.checkout import Checkout

# These choose the interpreter, set up test runners and databases, and say where Audition keeps things.
_USUAL = (
    *("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "LD_LIBRARY_PATH", "PYTEST_ADDOPTS", "DJANGO_SETTINGS_MODULE"),
    *("DATABASE_URL", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"),
)
_PREFIXES = ("AUDITION_", "PG", "MYSQL_")
# As in `os.environ["NAME"]`, `os.getenv("NAME")` or `env.bool("NAME")`, in git's syntax for patterns.
_READING = r"""(environ|getenv|env|config)(\.[a-z_]+)?[[(]["'][A-Z][A-Z0-9_]+["']"""


async def needed_by_tests(checkout: Checkout) -> list[str]:
    """Only their names."""
    options = ("--untracked", "--only-matching", "-h", "-I", "--extended-regexp", "--no-color")
    readings = await checkout.repo.optional("grep", *options, _READING, "--", "*.py") or ""
    named_in_code = re.findall(r"""["'](\w+)["']$""", readings, re.MULTILINE)
    set_now = (name for name in os.environ if name.startswith(_PREFIXES))
    return sorted({*_USUAL, *named_in_code, *set_now})
