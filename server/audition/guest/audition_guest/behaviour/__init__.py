"""Observe what one version of the code does. Audition compares the observations; nothing here sees two versions."""
