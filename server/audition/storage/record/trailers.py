"""The commit's trailers. They must make sense without the record, since clones do not fetch notes."""

import re

from audition.model import digest
from audition.storage.record.statement import Statement

# These match anywhere in the message, even indented, since a squash moves trailers into the message's body.
_RECORD = re.compile(r"^[ \t]*Audition-Record: sha256:([0-9a-f]{64})[ \t\r]*$", re.M)
_FUNCTION = re.compile(r"^[ \t]*Audition-Function: (.+) sha256:([0-9a-f]{64})[ \t\r]*$", re.M)


def write(statement: Statement, line: bytes) -> str:
    predicate, checks = statement.predicate, statement.predicate.checks
    passing = sum(candidate.verdict == "passed" for candidate in predicate.candidates)
    parts = [
        f"{checks.passed}/{len(checks.tests)} tests"
        + (f", {len(checks.excluded)} excluded" if checks.excluded else ""),
        f"{passing} of {len(predicate.candidates)} candidates passed",
    ]
    if count := len(checks.uncommitted):
        parts.append(f"with {count} uncommitted test {'files' if count > 1 else 'file'}")
    if checks.unprobed:
        parts.append(f"{checks.unprobed} not probed")
    if checks.suite and checks.suite.not_run:
        parts.append(f"{checks.suite.not_run} not run")
    named = (f"Audition-Function: {one_line(str(f.target))} sha256:{f.sha256}\n" for f in predicate.functions)
    return "".join(named) + (f"Audition-Checks: {'; '.join(parts)}\nAudition-Record: sha256:{digest(line)}\n")


def append(message: str, trailers: str) -> str:
    """Add them to the message's own trailers if it ends with some, so that git reads both."""
    paragraphs = message.strip().split("\n\n")
    has_trailers = len(paragraphs) > 1 and all(re.match(r"[\w-]+: ", line) for line in paragraphs[-1].split("\n"))
    return message.strip() + ("\n" if has_trailers else "\n\n") + trailers


def records(message: str) -> list[str]:
    return list(dict.fromkeys(_RECORD.findall(message)))


def functions(message: str) -> set[tuple[str, str]]:
    """Each target that the message names, with the digest that it claims."""
    return set(_FUNCTION.findall(message))


def one_line(text: str) -> str:
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)
