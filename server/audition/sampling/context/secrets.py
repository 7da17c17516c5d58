"""Recognise credentials by their look. Patterns miss some, so this only backs up the user's own care."""

import re
from pathlib import PurePosixPath

REDACTED = "[redacted]"
_SECRET_FILE = re.compile(
    r"\.env(rc|[._-].*)?|.*\.(env|pem|key|p12|pfx|jks|keystore|kdbx|ppk|tfvars|tfstate)|id_(rsa|dsa|ecdsa|ed25519).*"
    r"|[._](netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials)"
    r"|(.*[._-])?(secrets?|credentials?|passwords?|token|api.?keys?|service.?account)(([._-].*)?\.(json|ya?ml|toml|ini|cfg|conf|txt))?",
    re.I,
)
_SECRET_FOLDERS = {".ssh", ".aws", ".gnupg", ".secrets"}
_KNOWN_SHAPES = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*?)(-----END [A-Z ]*PRIVATE KEY-----|\Z)"
    r"|\b(sk-|[sr]k_(live|test)_|gh[pousr]_|github_pat_|glpat-|hf_|xox[abprs]-|AIza|pypi-)(?=[\w-]{0,40}\d)[\w-]{16,}"
    r"|\b(AKIA|ASIA)[A-Z0-9]{16}\b"
    r"|\beyJ[\w-]{8,500}\.[\w-]{8,}\.[\w-]{8,}"
    r"|(?<=Bearer )(?=[\w.~+/-]*\d)[\w.~+/=-]{12,}"
)
_URL_PASSWORD = re.compile(r"(://[^\s/:@'\"]*:)[^\s/@'\"{}]+(?=@)")
_STRONG = r"passw(?:or)?d|passphrase|secret|(?:api|access|private|secret|signing|encryption)[_-]?key"
_NAME = rf"(?P<lead>(?:(?P<strong>{_STRONG})|token|credentials?|[_-]key)"
# name = "value", "name": "value", name: str = "value", and the default in getenv("NAME", "value")
_QUOTED = re.compile(
    _NAME + r"""(?:["']\]?\s*[:=,]|\s*+(?::[\w |\[\].]{1,40})?=|:)\s*+\(?\s*+[bru]?(?P<quote>["']))"""
    r"""(?P<value>(?:(?!(?P=quote))\S){4,})(?=(?P=quote))""",
    re.I,
)
_BARE = re.compile(_NAME + r"(?: *+= *+|: +))(?P<value>[\w+/=!@#$%^&*~-]{4,})$", re.I | re.M)


def is_secret_file(path: str) -> bool:
    file = PurePosixPath(path)
    return _SECRET_FILE.fullmatch(file.name) is not None or not _SECRET_FOLDERS.isdisjoint(file.parts)


def has_a_known_key(text: str) -> bool:
    """By its shape alone, which a test's made-up password does not have."""
    return _KNOWN_SHAPES.search(text) is not None


def redact(text: str, is_python: bool = True) -> str:
    text = _URL_PASSWORD.sub(rf"\1{REDACTED}", _KNOWN_SHAPES.sub(REDACTED, text))
    text = _QUOTED.sub(_hide, text)
    # In Python, what follows `password=` without quotes is a name.
    return text if is_python else _BARE.sub(_hide, text)


def _hide(match: re.Match[str]) -> str:
    value = match["value"]
    if match["strong"]:
        is_secret = not re.search(_STRONG + "$", value, re.I)  # otherwise it names a field or a variable
    else:  # `token` and `key` also have innocent meanings, so the value must look random
        is_secret = len(value) >= 7 and re.search(r"[A-Za-z]\d|\d[A-Za-z]|\d{5}", value) is not None
    return match["lead"] + REDACTED if is_secret else match[0]
