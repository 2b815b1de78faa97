"""Renaming, deleting, restoring and removing."""
