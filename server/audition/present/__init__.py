"""Runs and records as words, shared by the terminal and the editor."""
