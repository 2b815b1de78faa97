"""Resolvers of topics and posts."""
