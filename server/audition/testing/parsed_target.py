"""A target, in its file as that was read."""

from dataclasses import dataclass
from typing import Self

from audition.errors import Refusal
from audition.model.code import Target
from audition.python.locate import Function, Module, read_module
from audition.python.text import MAX_DEPTH, decode, is_too_deep


@dataclass(frozen=True)
class ParsedTarget:
    module: Module
    function: Function
    content: bytes  # the file as saved, which shows its encoding

    @classmethod
    def within(cls, content: bytes, target: Target) -> Self:
        module = read_module(target.path, decode(content, target.path))
        if is_too_deep((function := module.named(target.name)).node):
            raise Refusal(
                f"{target} is nested over {MAX_DEPTH} levels deep, counting each `elif` and `+`. Split it first."
            )
        return cls(module, function, content)

    @property
    def target(self) -> Target:
        return Target(self.module.path, self.function.name)
