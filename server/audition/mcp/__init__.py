"""The face for coding agents: the Model Context Protocol, on stdio."""
