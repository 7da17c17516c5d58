"""Tell a model's answer from the reasoning before it, which often holds wrong drafts."""

import re

_TAGS = "think|thinking|thought|thoughts|reasoning|reflection|analysis|scratchpad|seed:think|mm:think"
_OPENING = (
    rf"<(?:{_TAGS})>|\[THINK\]|◁think▷|<\|begin_of_thought\|>|<\|START_THINKING\|>|<\|think\|>|<\|channel>thought"
)
_CLOSING = rf"</(?:{_TAGS})>|\[/THINK\]|◁/think▷|<\|end_of_thought\|>|<\|END_THINKING\|>|<channel\|>"
_OPENS = re.compile(rf"\s*+(?:{_OPENING})", re.I)
_CLOSES = re.compile(_CLOSING, re.I)
# Some servers swallow the opening marker. A closing one then counts only at the edge of a line, not within code.
_CLOSES_ALONE = re.compile(rf"^(?:{_CLOSING})|(?:{_CLOSING})[ \t]*+$", re.I | re.M)
_ANSWER_OPENS = re.compile(r"\A\s*+(?:<answer>|<\|begin_of_solution\|>|<\|START_RESPONSE\|>)")
_ANSWER_CLOSES = re.compile(r"(?:</answer>|<\|(?:end_of_solution|END_RESPONSE|return|end|im_end|eot_id)\|>)\s*+\Z")
# OpenAI's harmony format. A server that strips its special tokens leaves `analysis...assistantfinal...`.
_HARMONY_OPENS = re.compile(r"\s*+(?:<\|start\|>assistant|<\|channel\|>|<\|message\|>|analysis(?=\S))")
_HARMONY_FINAL = re.compile(r"<\|channel\|>final[^\n]{0,40}?<\|message\|>|assistantfinal")
_FENCE = re.compile(r"^[ \t]*+(?:```|~~~)", re.M)


def without_reasoning(reply: str) -> str:
    """Empty if the reasoning never ends."""
    final = _HARMONY_FINAL.search(reply)
    if final and (_HARMONY_OPENS.match(reply) or reply[: final.start()].endswith("<|start|>assistant")):
        return _ANSWER_CLOSES.sub("", reply[final.end() :])
    if _HARMONY_OPENS.match(reply) and "<|channel|>analysis" in reply:
        return ""
    start = 0
    while opening := _OPENS.match(reply, start):
        if not (closing := _CLOSES.search(reply, opening.end())):
            return ""
        start = closing.end()
    if not start and (closing := _CLOSES_ALONE.search(reply)) and _ends_reasoning(reply, closing):
        start = closing.end()
    return _ANSWER_CLOSES.sub("", _ANSWER_OPENS.sub("", reply[start:]))


def _ends_reasoning(reply: str, closing: re.Match[str]) -> bool:
    """Not if the marker is part of the answer's own code, or if the answer came before it."""
    fences_before = len(_FENCE.findall(reply, 0, closing.start()))
    fences_after = len(_FENCE.findall(reply[closing.end() :]))
    is_in_code = fences_before % 2 == 1 and fences_after % 2 == 1
    return not is_in_code and (fences_after > 0 or bool(re.search(r"\b(?:def|return)\b", reply[closing.end() :])))
