"""Find what a model needs to see of a project, and keep from it what it must not."""
