"""Versioned memory: collections, their revisions and their items."""
