"""Audition: generate, verify and accept Python functions. The Python modules are internal; see docs/stability.md."""

__version__ = "0.2.0"
