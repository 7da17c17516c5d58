"""Whether a version's tests pass, and whether a test that does not is worse off than on the base."""
