"""Runs every request: the Executor, shared transactions, staging and wake-ups."""
