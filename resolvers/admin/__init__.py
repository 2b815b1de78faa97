"""Resolvers of the administration of a server and its spaces."""
