"""Turn a recorded sample into an edit exactly as it is written, which is how published figures score it."""

from dataclasses import dataclass

from audition.errors import InvalidReply
from audition.model.code import Change, FileEdit
from audition.python.splice import splice
from audition.python.text import compiling, encode, encode_as_declared, with_lf
from audition.testing.parsed_target import ParsedTarget


@dataclass(frozen=True)
class AsContinuation:
    """Reads a sample that continues the prompt. Nothing is added to it."""

    opening: str

    def __call__(self, completion: str, target: ParsedTarget) -> FileEdit:
        text = splice(
            target.module, target.function, Change(with_lf(self.opening + completion).removesuffix("\n") + "\n")
        )
        return FileEdit(target.module.path, target.content, encode(text, like=target.content))


def as_whole_program(program: str, target: ParsedTarget) -> FileEdit:
    text = with_lf(program)
    try:
        with compiling():
            compile(content := encode_as_declared(text), target.module.path, "exec", dont_inherit=True)
    except (SyntaxError, UnicodeEncodeError) as error:
        raise InvalidReply(f"syntax error in the reply: {getattr(error, 'msg', error)}") from None
    return FileEdit(target.module.path, target.content, content)
