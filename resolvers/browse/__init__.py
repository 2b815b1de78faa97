"""Resolvers of reads and lists of any type of resource."""
