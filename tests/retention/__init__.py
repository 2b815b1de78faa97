"""Retention, the sweep, and what is stored only once."""
