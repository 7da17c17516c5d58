"""The ways in which servers take a request and write a reply. Each has a module of its own."""
