"""A page, written out for one kind of reader."""
