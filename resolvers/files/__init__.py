"""Resolvers of files and their transfers."""
