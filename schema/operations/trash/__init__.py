"""Renaming, deleting and restoring collections, files, topics and repositories."""
