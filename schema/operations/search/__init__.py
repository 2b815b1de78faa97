"""Declarations of search."""
