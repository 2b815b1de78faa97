"""Retention, and the sweep's steps that remove what nothing needs."""
