"""Comparing behaviour: what the guest is asked to observe, and the groups and ranking that follow."""
