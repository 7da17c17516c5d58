"""A file's bytes as a module."""

from audition.python.definitions import Kind
from audition.python.locate import module_if_python as outline_if_python

__all__ = ["Kind", "outline_if_python"]
