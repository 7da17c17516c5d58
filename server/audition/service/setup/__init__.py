"""Set a coding agent up to use Audition in a repository, and undo that."""
