"""Resolvers of grants, share links and observers."""
