"""Resolvers of messages, inboxes, consumers and claims."""
