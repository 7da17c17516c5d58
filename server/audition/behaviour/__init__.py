"""Comparing behaviour. The guest observes each version in a process of its own; here the observations are compared.

`own_calls` compares the calls that the tests make, and `search` looks for other inputs. Both find `partings`, which
`findings` writes as code, and from which `groups` and `ranking` follow.
"""
