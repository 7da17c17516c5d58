"""Python source as text: find functions, read replies, compare and merge edits. Nothing here does I/O."""
