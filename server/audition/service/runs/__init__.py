"""Candidates from a model: the targets, the prompts and the replies, and the runs that are kept of them."""
