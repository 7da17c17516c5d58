"""Prompts, and the models that answer them. All of Audition's network traffic starts here."""
