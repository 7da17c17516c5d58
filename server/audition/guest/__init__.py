"""Code that runs in the project's interpreter: Python 3.9 and up, with only the standard library and the
project's own test runner.

This folder goes on the tests' PYTHONPATH, which is why all but `sitecustomize` sits in a package with a rare name.
It must emit no warning, since projects turn warnings into errors.
"""
