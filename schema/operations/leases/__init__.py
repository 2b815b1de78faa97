"""Declarations of advisory holds on names and paths."""
