"""Candidates from git: the working tree, the index, branches, worktrees and patches."""
