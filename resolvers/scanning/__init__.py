"""Finds secrets in texts. Nothing here uses the database or the network."""
