"""The tests as evidence on a whole change: the suite on it, and the tests that it adds, edits or silences."""
