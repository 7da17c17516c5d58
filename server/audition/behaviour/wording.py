"""Which differences between two exceptions lie only in how they are worded."""

from audition.behaviour.differences import kind_of
from audition.guest.audition_guest.behaviour.messages import MESSAGE, View


def without_wording(view: View) -> View:
    """An exception without its message, and without the sentences that its attributes hold. Others stay as they are."""
    if not kind_of(view).startswith("raises"):
        return view
    parts = {name: _without_sentences(part) for name, part in view[2].items() if name != MESSAGE}
    return [*view[:2], parts, *view[3:]]


def _without_sentences(view: View) -> View:
    """A single word is kept, since it is more likely a code that callers act on."""
    match view:
        case str() if " " in view.strip():
            return ["value", "sentence", "..."]
        case ["items", name, items]:
            return ["items", name, list(map(_without_sentences, items))]
        case ["dict" | "object" | "raises" as kind, name, parts, *rest]:
            return [kind, name, {key: _without_sentences(part) for key, part in parts.items()}, *rest]
    return view
