"""Fuzzing, for `make soak`: `python -m tests.chaos.fuzz [TARGET...] --seconds N`.

atheris drives the functions in `parsers`, and schemathesis the two schemas in `schemas`. Bad input
may be refused, but only with a code of its own: a 5xx answer or any other exception is a finding.
"""
