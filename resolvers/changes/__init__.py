"""Resolvers of the views of a space's feed: activity and sync."""
