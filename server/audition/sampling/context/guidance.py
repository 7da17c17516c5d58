"""Whole texts for the model: the project's conventions, the files that the user named, and the intent."""

from collections.abc import Iterator, Sequence

from audition.errors import Refusal
from audition.python.text import fenced, with_lf
from audition.sampling.budget import Excerpt, clipped, shortenings
from audition.sampling.context.project import ProjectSources
from audition.sampling.context.secrets import is_secret_file, redact


def conventions(project: ProjectSources, tokens: int) -> Iterator[Excerpt]:
    for path in dict.fromkeys(found for home in project.target_paths for found in project.upward(home, "AGENTS.md")):
        if text := (project.text(path) or "").strip():
            yield _document(path, text, tokens)


def requested_files(project: ProjectSources, paths: Sequence[str], tokens: int) -> Iterator[Excerpt]:
    for path in dict.fromkeys(paths):
        if is_secret_file(path):
            raise Refusal(f"{path} looks like a file of secrets, so it is never sent. Leave it out of --context.")
        if path not in project.paths:
            raise Refusal(f"{path} is not a file of this repository, or git ignores it. Leave it out of --context.")
        if (text := project.text(path)) is None or "\0" in text:
            raise Refusal(f"{path} cannot be read as text. Leave it out of --context.")
        yield _document(path, text.strip(), tokens // len(paths))


def quoted_intent(intent: str, tokens: int) -> str:
    return fenced(clipped(redact(with_lf(intent), is_python=False), tokens), "")


def _document(path: str, text: str, tokens: int) -> Excerpt:
    # Redacted before it is cut, or half a secret would no longer be recognised.
    safe = redact(with_lf(text[: 10 * tokens + 10_000]), is_python=path.endswith((".py", ".pyi")))
    return Excerpt(path, 1, shortenings(safe, tokens))
