"""The commands, as used from a terminal."""
