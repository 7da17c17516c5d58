"""How much a prompt may hold, and which excerpts get that room."""

from collections.abc import Sequence

from audition.model import Value
from audition.sampling.endpoint import remote_endpoint
from audition.settings import Settings

_BYTES_PER_TOKEN = 3  # on the safe side for code
_FRAME_TOKENS = 4  # the blank lines and share of a heading that come with an excerpt


class Excerpt(Value, frozen=True):
    path: str
    line: int
    forms: tuple[str, ...]  # ways to show it, the fullest first


def context_tokens(settings: Settings) -> int:
    if settings.context_tokens:
        return settings.context_tokens
    if settings.provider == "embedded":
        return 1000  # on a processor, reading the prompt is a large part of the wait
    # Ollama holds 4,096 tokens unless told otherwise, and silently cuts what is longer.
    return 3000 if settings.uses_a_server and remote_endpoint(settings).is_self_hosted else 8000


def tokens_in(text: str) -> int:
    return len(text.encode(errors="replace")) // _BYTES_PER_TOKEN


def clipped(text: str, tokens: int) -> str:
    """The start of the text, cut at a line's end where there is one."""
    if tokens_in(text) <= tokens:
        return text
    start = text.encode(errors="replace")[: tokens * _BYTES_PER_TOKEN].decode(errors="ignore")
    return (start.rpartition("\n")[0] or start) + "\n[the rest is left out]"


def shortenings(text: str, longest: int) -> tuple[str, ...]:
    """The text at lengths from `longest` tokens down to a few lines."""
    forms = [clipped(text, longest)]
    while (longest := min(longest, tokens_in(text)) * 3 // 4) > 30:
        forms.append(clipped(text, longest))
    return tuple(forms)


def fit(groups: Sequence[tuple[float, Sequence[Excerpt]]], room: int) -> list[dict[Excerpt, str]]:
    """Choose excerpts and their forms. Each group first gets its share of the room; then, in order, what is left."""
    chosen: list[dict[Excerpt, str]] = [{} for _ in groups]

    def fill(taken: dict[Excerpt, str], excerpts: Sequence[Excerpt], allowance: int, each: int) -> int:
        """Add excerpts, or lengthen those taken, by about `each` tokens at most. Gives the tokens spent."""
        spent = 0
        for excerpt in excerpts:
            paid = tokens_in(taken[excerpt]) + _FRAME_TOKENS if excerpt in taken else 0
            for form in excerpt.forms:
                extra = tokens_in(form) + _FRAME_TOKENS - paid
                if spent + extra <= allowance and (
                    extra <= each or form == excerpt.forms[-1] or excerpt is excerpts[0]
                ):
                    taken[excerpt], spent = form, spent + extra
                    break
        return spent

    pairs = list(zip(chosen, groups, strict=True))
    # In the first passes only a group's first excerpt may be long: ten signatures tell a model more than one body.
    modest = room // 12
    room -= sum(fill(taken, excerpts, int(room * share), modest) for taken, (share, excerpts) in pairs)
    for each in (modest, room):
        for taken, (_, excerpts) in pairs:
            room -= fill(taken, excerpts, room, each)
    return [{excerpt: taken[excerpt] for excerpt in excerpts if excerpt in taken} for taken, (_, excerpts) in pairs]
