"""Turn a model's reply into edits of files, keeping only what its scope allows."""

from audition.python.replies.reading import Files, OutOfScope, Reading, read_reply
from audition.python.replies.writing import as_reply

__all__ = ["Files", "OutOfScope", "Reading", "as_reply", "read_reply"]
