"""All that depends on the operating system: starting and confining processes, locks, links and permissions."""
