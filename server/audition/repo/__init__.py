"""All git. It is always the git command, so that the user's filters, hooks and signing hold."""
