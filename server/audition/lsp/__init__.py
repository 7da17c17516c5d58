"""The editor's face: a language server."""
