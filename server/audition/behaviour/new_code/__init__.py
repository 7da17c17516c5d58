"""Search code that has no earlier version: for its crashes, and for calls that tell its mutants from it."""
