"""Python source as text: locate a function, extract one from a reply, splice it in. Nothing here does I/O."""
