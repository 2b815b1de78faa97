"""Resolvers of subjects, their credentials and their sessions."""
