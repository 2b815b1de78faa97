"""Declarations of topics and posts."""
