"""Changes to Python files, definition by definition: what they touch, and how to make them in another version."""
