"""Runnable examples. The tests run each of them."""
