"""The map of what each test uses. It says which tests are worth running, and never how one ends on changed code."""
